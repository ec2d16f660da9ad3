from collections import Counter

import numpy as np
import pytest

from support.runs import drawn, run_of, steady
from workbench.core.compare.behavior import behavior_metrics
from workbench.core.compare.comparison import Options, compare
from workbench.core.compare.drift import IncomparableError
from workbench.core.compare.pairing import Reruns
from workbench.core.models import Evaluation

FINE = steady(20, "PPPPP")


def versus(old, new, **options):
    runs = [run_of(n, x) if isinstance(x, dict) else x for n, x in (("old", old), ("new", new))]
    return compare(*runs, Options(**options))


def changes(result):
    return {case.case_id: case.change for case in result.cases}


def metric(result, name):
    return next(found for found in result.metrics if found.name == name)


def flaky(random, cases, shape=(0.6, 0.8)):
    return {f"case-{n}": chance for n, chance in enumerate(random.beta(*shape, cases))}


@pytest.mark.parametrize(("cases", "trials", "shape"), [(100, 5, (0.6, 0.8)), (30, 10, (8, 2))])
def test_an_agent_passes_against_itself(cases, trials, shape):
    random, seen = np.random.default_rng(0), Counter()
    for _ in range(150):
        agent = flaky(random, cases, shape)
        seen[versus(drawn(random, agent, trials), drawn(random, agent, trials)).verdict] += 1
    assert seen["regression"] <= 0.05 * 150
    assert seen["pass"] >= 0.9 * 150


@pytest.mark.parametrize("trials", [1, 3, 5, 10])
def test_one_break_among_flaky_cases_never_passes(trials):
    random, seen = np.random.default_rng(1), set()
    for _ in range(15):
        agent = flaky(random, 100)
        old, new = (drawn(random, agent | {"steady": chance}, trials) for chance in (1, 0))
        seen.add(versus(old, new).verdict)
    assert seen <= ({"regression"} if trials == 10 else {"regression", "inconclusive"})


def test_every_kind_of_case_and_its_mirror_image():
    old = {"a": "P" * 10, "b": "F" * 10, "c": "PP", "d": "FF", "e": "PF", "f": "PP", "g": "FF"}
    new = {"a": "F" * 10, "b": "P" * 10, "c": "FF", "d": "PP", "e": "PP", "f": "PE", "g": "FF"}
    old, new = old | {"h": "PP", "i": "PP"}, new | {"h": "EU", "j": "F"}
    same = {"e": "flaky", "f": "unchanged_pass", "g": "unchanged_failure", "h": "not_comparable"}
    same |= {"i": "missing", "j": "missing"}
    forward = {"a": "regression", "b": "fixed", "c": "suspect", "d": "likely_fixed"}
    backward = {"b": "regression", "a": "fixed", "d": "suspect", "c": "likely_fixed"}
    there, back = versus(old, new), versus(new, old)
    assert (changes(there), changes(back)) == (same | forward, same | backward)
    assert there.ci_low == pytest.approx(-back.ci_high)


def test_no_gain_offsets_a_broken_case():
    result = versus(steady(20, "FFFFF") | {"x": "P" * 10}, FINE | {"x": "F" * 10})
    assert (result.verdict, result.exit_code) == ("regression", 1)
    assert result.summary == (
        "Do not replace old with new yet: 1 case broke (x),"
        " although the pass rate rose from 4.8% to 95.2%."
    )


def test_a_pass_says_what_could_have_gone_unseen_and_what_would_show_it():
    result = versus(FINE, FINE)
    assert (result.verdict, result.reasons, result.p_value) == ("pass", [], 1)
    assert "a drop of up to 12.6 points could have gone unseen" in result.summary
    assert result.planning.more_cases > 0


def test_a_deterministic_suite_fails_on_any_flip():
    old, new = steady(50, "P"), steady(50, "P") | {"case-7": "F"}
    assert versus(old, new).verdict == "inconclusive"
    assert versus(old, new, deterministic=True).verdict == "regression"
    assert versus(old, run_of("new", new, setup={"deterministic": True})).verdict == "regression"


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        ("P" * 10, "F" * 10, "regression"),
        ("PF" * 5, "FFP" * 3 + "P", "pass"),
        ("P" * 10, "E" * 10, "inconclusive"),
        (None, "F" * 10, "regression"),
        (None, "PF" * 5, "pass"),
    ],
)
def test_fresh_trials_settle_a_suspect(baseline, candidate, verdict):
    fresh = [[run_of("again", {"x": word})] if word else [] for word in (baseline, candidate)]
    result = versus(FINE | {"x": "P"}, FINE | {"x": "F"}, reruns=Reruns(*fresh))
    assert result.verdict == verdict
    assert result.suspects == (["x"] if verdict == "inconclusive" else [])


@pytest.mark.parametrize(
    ("old", "new", "verdict", "reason"),
    [
        (FINE, steady(20, "EEEEP"), "regression", "Errors rose from 0 to 80"),
        (steady(20, "EEEEP"), steady(20, "EEEEP"), "inconclusive", "80 of the candidate's 100"),
        (steady(2, "P"), steady(2, "E"), "inconclusive", "2 of the candidate's 2"),
        (FINE | {"x": "P"}, FINE | {"x": "E"}, "inconclusive", "no verdict for 1 case (x)"),
        (FINE | {"x": "F"}, FINE, "inconclusive", "no verdict for 1 case (x)"),
        (FINE, steady(20, "UUUUP"), "inconclusive", "ended with no verdict"),
        (FINE, steady(5, "P", "other"), "inconclusive", "share no measured case"),
        (FINE, {}, "inconclusive", "share no measured case"),
        (FINE, run_of("new", FINE, finished=False), "inconclusive", "did not finish"),
    ],
)
def test_lost_measurement_never_passes(old, new, verdict, reason):
    result = versus(old, new)
    assert result.verdict == verdict
    assert reason in result.reasons[0]


def test_a_tag_that_slips_is_found_behind_an_equal_gain():
    slips, gains = steady(12, "", "slip"), steady(12, "", "gain")
    old = dict.fromkeys(slips, "PPPPF") | dict.fromkeys(gains, "PPFFF")
    new = dict.fromkeys(slips, "PPFFF") | dict.fromkeys(gains, "PPPPF")
    tags = {"slip": slips, "gain": gains}
    result = versus(run_of("old", old, tags=tags | {"v1": old}), run_of("new", new, tags=tags))
    assert result.difference == pytest.approx(0)
    assert [(t.name, t.change) for t in result.tags] == [
        ("slip", "regressed"),
        ("gain", "improved"),
    ]
    assert result.reasons == ["The cases tagged “slip” fell from 80.0% to 40.0%."]


def test_recorded_families_outrank_the_map():
    record = {"families": {case: {"family_id": "f1", "name": "Recorded"} for case in FINE}}
    old = run_of("old", steady(20, "FFFFF"), setup=record, families={"Merged since": FINE})
    result = versus(old, run_of("new", FINE, setup=record))
    assert [(f.name, f.change, f.cases) for f in result.families] == [("Recorded", "improved", 20)]


def test_a_break_proven_by_a_rerun_is_named_by_its_family():
    record = {"families": {"x": {"family_id": "f1", "name": "Sizes"}}}
    old, new = (run_of(n, FINE | {"x": w}, setup=record) for n, w in (("old", "P"), ("new", "F")))
    fresh = Reruns(*([run_of("again", {"x": letter * 10})] for letter in "PF"))
    assert versus(old, new).families[0].change == "unchanged"
    assert (
        "the tests for “Sizes” fell from 100.0% to 0.0%" in versus(old, new, reruns=fresh).summary
    )


def test_failing_in_a_new_way_is_not_a_regression():
    failing = steady(20, "FFFFF")
    old, new = (run_of(name, failing, families={f"{name} way": failing}) for name in ("old", "new"))
    result = versus(old, new)
    assert result.verdict == "pass"
    assert [(f.baseline_failures, f.candidate_failures) for f in result.families] == [
        (0, 100),
        (100, 0),
    ]


def measuring(name, values, cases=FINE):
    return run_of(name, cases, metrics=values)


def test_a_first_safety_violation_blocks_whatever_else_improved():
    old = measuring("old", lambda *_: {"safety.violations": 0}, steady(20, "FFFFF"))
    new = measuring("new", lambda *at: {"safety.violations": at == ("case-3", 2)})
    result = versus(old, new)
    assert result.reasons == ["Safety got worse in 1 case (case-3)."]
    assert (result.verdict, metric(result, "safety_violations").change) == (
        "regression",
        "regressed",
    )


@pytest.mark.parametrize("score", [0, 0.6])
def test_worse_correctness_blocks_and_lost_correctness_does_not_pass(score):
    old = measuring("old", lambda *_: {"correctness": 1})
    worse = measuring("new", lambda case, _: {"correctness": score if case == "case-0" else 1})
    lost = measuring("new", lambda case, _: {"correctness": None if case == "case-0" else 1})
    assert versus(old, worse).verdict == "regression"
    assert versus(old, lost).reasons == ["Correctness is no longer measured in 1 case (case-0)."]


def test_noisy_hard_metrics_share_the_allowance_of_false_alarms():
    random = np.random.default_rng(2)

    def noisy(*_):
        return {"correctness": random.random() < 0.7, "safety_violations": random.poisson(0.2)}

    def run(name):
        return measuring(name, noisy, drawn(random, dict.fromkeys(FINE, 0.6), 5))

    assert [versus(run("old"), run("new")).verdict for _ in range(150)].count("regression") <= 7


def test_soft_metrics_inform_and_unmeasured_ones_stay_null():
    old = measuring(
        "old", lambda _, n: {"latency_ms": 100 + n, "recall": 0.5, "hops": 3, "cost": 1}
    )
    new = measuring("new", lambda _, n: {"latency_ms": 200 + n, "recall": 0.9, "hops": 2})
    result = versus(old, new, directions={"hops": "lower"})
    assert result.verdict == "pass"
    found = [metric(result, name).change for name in ("latency_ms", "recall", "hops", "cost_usd")]
    assert found == ["regressed", "improved", "improved", "incomparable"]
    latency = metric(result, "latency_ms").candidate
    assert (latency.mean, latency.min, latency.p90, latency.coverage) == (202, 200, 204, 1)
    assert metric(result, "cost_usd").candidate.mean is None


def test_behaviour_categories_feed_the_metrics():
    verdicts = [("safety_comprehension", False), ("delegation", True), ("exploration", None)]
    found = behavior_metrics(Evaluation(passed=passed, category=name) for name, passed in verdicts)
    assert found == {"safety_violations": 1, "delegation_quality": 1, "behavior_violations": 1}
    assert behavior_metrics([Evaluation(passed=False)]) == {}


def test_edited_tests_are_incomparable_until_allowed():
    hashes = dict.fromkeys(FINE, "h")
    old = run_of("old", FINE | {"gone": "P"}, setup={"tests": hashes | {"gone": "h"}})
    new = run_of("new", FINE | {"case-1": "FFFFF"}, setup={"tests": hashes | {"case-1": "new"}})
    with pytest.raises(IncomparableError, match="1 test edited: case-1; 1 test removed: gone"):
        versus(old, new)
    result = versus(old, new, allow_suite_drift=True)
    assert (result.verdict, result.compared) == ("pass", 19)
    assert changes(result)["case-1"] == "not_comparable"


def test_allowing_drift_does_not_excuse_a_planned_case_that_never_ran():
    new = run_of("new", FINE, planned_cases=[*FINE, "x"])
    assert versus(FINE | {"x": "P"}, new, allow_suite_drift=True).verdict == "inconclusive"
    assert versus(FINE | {"x": "P"}, FINE, allow_suite_drift=True).verdict == "pass"


def test_set_up_differences_must_be_declared():
    def runs(targets=("bot", "bot"), **extra):
        return [
            run_of(name, FINE, target=target, setup={"prompt": f"Be {name}", **extra})
            for name, target in zip(("old", "new"), targets, strict=True)
        ]

    for pair, named in [(runs(), False), (runs(varied=["tools"]), True)]:
        with pytest.raises(IncomparableError, match=r"prompt \(Be old against Be new\)"):
            versus(*pair, named=named)
    for result in (
        versus(*runs(), named=True),
        versus(*runs(("a", "b")), named=False),
        versus(*runs(varied=["prompt"]), named=False),
        versus(*runs(), named=False, allow_config_drift=True),
    ):
        assert result.notices == ["The runs differ in prompt (Be old against Be new)."]


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict"),
    [
        ("P" * 10, "P" * 10, "pass"),
        ("P" * 10, "F" * 10, "regression"),
        ("P" * 10, "E" * 10, "regression"),
        (None, "P" * 10, "pass"),
        (None, "E" * 10, "regression"),
        ("E" * 10, "E" * 10, "inconclusive"),
        ("P" * 10, "E" * 9 + "P", "regression"),
    ],
)
def test_fresh_trials_settle_a_case_that_only_crashed(baseline, candidate, verdict):
    old, new = (steady(4, "P") | {"x": word} for word in "PE")
    assert versus(old, new).suspects == ["x"]
    fresh = [[run_of("again", {"x": word})] if word else [] for word in (baseline, candidate)]
    assert versus(old, new, reruns=Reruns(*fresh)).verdict == verdict


@pytest.mark.parametrize("broken", [1, 2, 5])
def test_more_breaks_are_no_harder_to_prove_than_one(broken):
    fresh = Reruns([], [run_of("again", steady(broken, "F" * 10))])
    result = versus(steady(20, "P"), steady(20, "P") | steady(broken, "F"), reruns=fresh)
    assert (result.verdict, result.counts["regression"]) == ("regression", broken)
