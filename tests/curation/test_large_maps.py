"""A map with more failures than a browser can draw."""

from support.traces import failures


def test_a_sampled_map_keeps_small_families_and_an_outline_holds_undrawn_dots(project, monkeypatch):
    monkeypatch.setattr("workbench.figures.failure_map.MOST_DOTS", 40)
    project.ingest(failures("timeout", 200) + failures("key", 4))
    project.discover()
    figure = project.map()
    large, small = (len(layer.x) for layer in figure.data)
    assert small == 4
    assert 20 < large <= 36
    assert "of 204 failures" in figure.layout.annotations[-1].text

    dots = project.map_points().query("family_id == 'F1'")
    left, right, low, high = dots.x.min() - 0.1, dots.x.max() + 0.1, dots.y.min(), dots.y.max()
    middle = (low + high) / 2 + 0.1
    held = project.failures_within([left, right, right, left], [low - 1, low - 1, middle, middle])
    assert set(held) & set(dots.trace_id) == set(dots.trace_id[dots.y < middle])
    assert len(held) > large
