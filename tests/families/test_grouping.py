import numpy as np
import pytest

from support.families import messages, notes, partition, points_of, word
from workbench.core.families.grouping import group, groupings


def test_messages_group_by_template_and_like_templates_stay_apart():
    texts, truth = messages()
    assert partition(group(points_of(texts))) == partition(truth)


@pytest.mark.parametrize("source", ["note", "message"])
def test_paraphrases_group_by_meaning(source):
    texts, truth = notes()
    assert partition(group(points_of(texts, source, model=True))) == partition(truth)


def test_contrasts_group_by_kind_and_tool():
    texts = ["Extra refund", "Missing refund", "Wrong arguments to refund: amount"] * 3
    labels = group(points_of([*texts, "Wrong arguments to refund: card"], "contrast"))
    assert partition(labels) == {frozenset(s) for s in [(0, 3, 6), (1, 4, 7), (2, 5, 8, 9)]}


def test_many_tools_that_fail_once_group_by_kind():
    texts = [f"{kind} {word(n)}" for kind in ("Extra", "Missing") for n in range(15)]
    assert partition(group(points_of(texts, "contrast"))) == partition(np.repeat([0, 1], 15))


def test_status_codes_and_error_names_are_not_values():
    texts = [f"The request to the model ended with HTTP {code}" for code in (401, 429, 500, 503)]
    texts += [f"The call to the model raised {name}Error" for name in ("Auth", "Quota", "Parse")]
    assert len(set(group(points_of(texts * 4)))) == len(texts)


def test_a_complaint_joins_the_family_that_drew_it():
    texts = ["Missing send_label"] * 5 + ["Extra refund"] * 5 + ["I never got a return label"]
    contexts = ["I never got my return label\n"] * 5 + ["\n"] * 6
    labels = group(points_of(texts, ["contrast"] * 10 + ["note"], contexts))
    assert labels.tolist() == [0] * 5 + [1] * 5 + [0]


@pytest.mark.parametrize("model", [True, False])
def test_order_does_not_matter(model):
    texts = np.array(messages()[0] + notes()[0] * 2)
    sources = np.array(["message"] * 40 + ["note"] * 36)
    order = np.random.default_rng(0).permutation(len(texts))
    labels = group(points_of(texts.tolist(), sources.tolist(), model=model))
    shuffled = group(points_of(texts[order].tolist(), sources[order].tolist(), model=model))
    assert np.array_equal(shuffled, labels[order])


def test_families_are_numbered_by_size_and_one_offs_stay_unplaced():
    texts = ["Disk is full"] * 3 + ["Card was declined"] * 5 + ["Nobody answered the phone"]
    assert group(points_of(texts)).tolist() == [1] * 3 + [0] * 5 + [-1]


@pytest.mark.parametrize("model", [True, False])
@pytest.mark.parametrize("source", ["note", "contrast", "message", "behaviour", "input"])
def test_the_smallest_projects(source, model):
    def labels(*texts):
        coarse, default, fine = groupings(points_of(texts, source, model=model), [0, 0.5, 1])
        assert len(coarse) == len(fine) == len(texts)
        return default.tolist()

    assert labels() == []
    assert labels("Too slow") == [0]
    assert labels("Too slow", "Wrong refund amount") == [0, 1]
    assert labels("Too slow", "Wrong refund amount", "Wrong refund amount") == [1, 0, 0]
    assert labels(*["Too slow"] * 50) == [0] * 50
    assert len(labels("_", "the")) == 2


def test_some_rows_can_be_grouped_apart_from_the_rest():
    texts, truth = notes()
    points = points_of(texts, "note", model=True)
    assert group(points, np.flatnonzero(truth == 1)).tolist() == [0] * 6


def test_granularity_gives_nested_groupings():
    points = points_of(messages(20)[0])
    coarse, default, fine = groupings(points, [0, 0.5, 1])
    assert coarse.max() < default.max() < fine.max()
    assert np.array_equal(fine, group(points, granularity=1))
    for wider, narrower in ((coarse, default), (default, fine)):
        assert all(any(part <= whole for whole in partition(wider)) for part in partition(narrower))


def test_beyond_the_sample_every_family_is_found_even_a_rare_one(monkeypatch):
    monkeypatch.setattr("workbench.core.families.grouping.MOST_LEAVES", 60)
    common = [
        "Payment of order {} was declined by the bank",
        "Parcel for {} went to an old address",
    ]
    texts = [template.format(word(n)) for template in common for n in range(1500)]
    texts += [f"Voucher {word(n)} expired before checkout began" for n in range(8)]
    assert partition(group(points_of(texts))) == partition(np.repeat([0, 1, 2], [1500, 1500, 8]))


def test_tau_bench_gives_a_short_list_of_actionable_families(tau):
    families = tau.families()
    assert 5 <= len(families) <= 20
    assert families.share.max() <= 0.35
    assert families.share.sum() >= 0.9
    assert "Extra cancel_reservation" in set(families.name)
