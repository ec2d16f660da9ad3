import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial import KDTree

from support.families import messages, notes, points_of, word
from workbench.core.families.layout import extend_layout, lay_out


def assert_readable(positions, labels):
    """No dot hides another, and each family is an island."""
    assert np.isfinite(positions).all()
    tree = KDTree(positions)
    assert not tree.query_pairs(0.99)
    assert all(labels[a] == labels[b] for a, b in tree.query_pairs(2))


@pytest.mark.parametrize("count", [0, 1, 2, 3, 10])
@pytest.mark.parametrize("families", [0, 1, 3])
def test_small_maps(count, families):
    labels = np.arange(count) % families if families else np.full(count, -1)
    points = points_of(notes()[0][:count], "note")
    positions = lay_out(points, labels)
    assert positions.shape == (count, 2)
    assert_readable(positions, labels)
    assert_readable(extend_layout(points, labels, np.full((count, 2), np.nan)), labels)


def test_identical_failures_form_a_disc():
    positions = lay_out(points_of(["Disk is full"] * 500), np.zeros(500, int))
    assert_readable(positions, np.zeros(500))
    assert np.linalg.norm(positions - positions.mean(axis=0), axis=1).max() < 12.5


def test_a_signature_split_between_families_is_drawn_in_both():
    labels = np.arange(40) % 2
    assert_readable(lay_out(points_of(["Disk is full"] * 40), labels), labels)


def test_within_a_family_like_failures_are_neighbours():
    texts, truth = notes()
    positions = lay_out(points_of(texts, "note", model=True), np.zeros(len(texts), int))
    nearest = KDTree(positions).query(positions, 4)[1][:, 1:]
    assert (truth[nearest] == truth[:, None]).mean() > 0.7


def test_new_dots_join_their_island_and_old_ones_stay():
    texts, labels = messages(30)
    old = np.flatnonzero((labels != 2) & (np.arange(len(texts)) % 7 != 0))
    before = np.full((len(texts), 2), np.nan)
    before[old] = lay_out(points_of([texts[row] for row in old]), labels[old]).astype(np.float32)
    after = extend_layout(points_of(texts), labels, before)
    assert np.array_equal(after[old], before[old])
    assert_readable(after, labels)


def test_a_large_map_is_drawn_by_umap_and_repeats_exactly(monkeypatch):
    monkeypatch.setattr("workbench.core.families.layout.MOST_ANCHORS", 1100)
    faults = ["card declined by bank", "parcel lost in transit", "voucher expired early"]
    texts = [f"{fault} {word(n % 40)} {word(n)}" for fault in faults for n in range(100, 600)]
    labels = np.repeat([0, 0, 1], 500)
    positions = lay_out(points_of(texts), labels)
    assert "umap" in sys.modules
    assert_readable(positions, labels)
    nearest = KDTree(positions).query(positions, 2)[1][:, 1]
    assert (nearest // 500 == np.arange(1500) // 500).mean() > 0.9
    assert np.array_equal(lay_out(points_of(texts), labels), positions)


def test_a_small_project_imports_nothing_heavy():
    script = """if True:
        import sys
        from workbench.core.families import description, grouping, layout, placement, points
        few = points.Points(["a b", "c d", "a b e"], ["note"] * 3, [""] * 3)
        layout.lay_out(few, grouping.group(few))
        print({"umap", "numba", "sklearn", "scipy", "onnxruntime"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
