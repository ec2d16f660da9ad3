import numpy as np

from support.families import messages, notes, points_of, word
from workbench.core.families.placement import certainty, place, similar


def placed(known, labels, arriving, *, force=False, **options):
    points = points_of([*known, *arriving], **options)
    everyone = np.array([*labels, *[-1] * len(arriving)])
    return place(
        points, everyone, everyone >= 0, np.flatnonzero(everyone < 0), force=force
    ).tolist()


def test_new_wordings_join_their_family_and_strangers_do_not():
    texts, truth = notes()
    arriving = ["Returned twice the amount owed", "Wrote back in Portuguese", "Printer jam"]
    options = {"source": "note", "model": True}
    assert placed(texts, truth * 10, arriving, **options) == [0, 10, -1]
    assert min(placed(texts, truth * 10, arriving, force=True, **options)) >= 0


def test_a_merge_teaches_both_templates_and_attracts_nothing_else():
    texts, truth = messages()
    merged = np.where(truth == 1, 0, truth)
    arriving = [texts[10], "Execution of refund exceeded _ seconds", "Bad gateway for _"]
    assert placed(texts, merged, arriving) == [0, 0, -1]


def test_a_crowd_of_a_new_problem_is_not_absorbed():
    texts, truth = notes()
    crowd = [f"The refund for {name} never arrived at the bank" for name in map(word, range(8))]
    assert placed(texts, truth, crowd, source="note", model=True) == [-1] * 8


def test_a_contrast_joins_only_the_same_kind_and_tool():
    known = ["Extra cancel_order", "Wrong arguments to issue_refund: amount"]
    arriving = [
        "Missing cancel_order",
        "Wrong arguments to issue_refund: card",
        "Extra cancel_trip",
    ]
    assert placed(known, [0, 1], arriving, source="contrast") == [-1, 1, -1]


CONTEXTS = ["cancel my flight to Oslo", "cancel the flight home", "cancel a flight today"]
CONTEXTS += ["drop the hotel room", "I want no hotel room"]


def test_context_decides_where_one_signature_was_split():
    contexts = [*CONTEXTS, "my flight", "that hotel", ""]
    found = placed(["Extra cancel"] * 5, [3, 3, 3, 7, 7], ["Extra cancel"] * 3, contexts=contexts)
    assert found == [3, 7, 3]


def test_with_no_families_nothing_is_placed():
    assert placed([], [], ["Disk is full"], force=True) == [-1]


def test_a_misfiled_failure_is_the_least_certain():
    texts, labels = notes()
    labels[0], labels[17] = 1, -1
    confidence, runner_up = certainty(points_of(texts, "note", model=True), labels)
    assert np.argsort(confidence)[:2].tolist() == [17, 0]
    assert (runner_up[0], runner_up[17]) == (0, 2)


def test_of_very_many_signatures_a_sample_is_judged_as_it_would_be_among_all(monkeypatch):
    monkeypatch.setattr("workbench.core.families.placement.MOST_EXAMPLES", 10)
    texts = [f"{fault} {word(n)}" for fault in ("Disk is full", "Late refund") for n in range(50)]
    points, labels = points_of(texts), np.repeat([0, 1], 50)
    whole, _ = certainty(points, labels)
    monkeypatch.setattr("workbench.core.families.placement.MOST_JUDGED", 30)
    sampled, _ = certainty(points, labels)
    judged = ~np.isnan(sampled)
    assert 30 <= judged.sum() <= 40
    assert np.allclose(sampled[judged], whole[judged])


def test_one_family_has_no_runner_up():
    confidence, runner_up = certainty(points_of(["Disk is full"] * 9), np.zeros(9, int))
    assert confidence.min() > 0.9
    assert set(runner_up) == {-1}


def test_only_true_lookalikes_are_offered():
    points = points_of(messages()[0], model=True)
    offered = similar(points, np.array([0, 1]), np.arange(len(points)), 50)
    assert len(offered) >= 4
    assert set(offered) <= set(range(2, 10))
    assert len(similar(points, np.array([0, 1]), np.arange(len(points)), 2)) == 2


def test_within_one_signature_lookalikes_share_the_context():
    points = points_of(["Extra cancel"] * 5, "contrast", CONTEXTS)
    assert similar(points, np.array([3]), np.arange(5), 10).tolist() == [4]
