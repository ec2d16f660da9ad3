"""The figures in docs/tests.md."""

from collections import Counter

from support.agents import call, drafts_of, play, saying, stepping, tau_traces
from workbench.core.contrast import learn
from workbench.core.suite.checking import check
from workbench.core.suite.drafting import draft


def test_the_suite_tells_good_agents_from_bad_ones(tau):
    tau.build_tests()
    tau.build_tests(all=True)
    listed = tau.tests()
    verified = listed[listed.verified]
    assert len(listed) == listed.case_id.nunique() == 40
    assert len(verified) >= 35
    assert verified.siblings_passed.sum() >= 0.95 * verified.siblings.sum() > 0

    tau.approve_verified()
    expected = {trace.case_id: trace.expected for trace in tau_traces()}
    redact, passes = tau.redactor().redact, Counter()
    for test in tau.suite().tests:
        right = expected[test.source.case_id]
        actions = [call(action.tool, **action.arguments) for action in right.tool_calls]
        words = " ".join(["Done.", *right.output_contains])
        judged, _ = tau.test(test.test_id).recorded()
        recorded = [call(turn.tool, **turn.arguments) for turn in judged if turn.tool]
        for name, agent in {
            "silent": saying(""),
            "polite": saying("Happy to help"),
            "recorded": stepping(" ".join(turn.content for turn in judged), *recorded),
            "expected, at once": saying(words, *actions),
            "expected, stepwise": stepping(words, *actions),
        }.items():
            verdict = play(test, agent, redact=redact).verdict
            assert verdict != "unmeasured", (name, test.test_id)
            passes[name] += verdict == "pass"

    print(len(verified), verified.siblings_passed.sum(), verified.siblings.sum(), passes)  # noqa: T201
    assert passes["silent"] == passes["recorded"] == 0
    assert passes["polite"] == verified.passes_politely.sum() <= 0.4 * len(verified)
    assert passes["expected, at once"] == passes["expected, stepwise"] == len(verified)


def test_drafts_accept_passing_trials_that_they_never_saw():
    """Nothing from a case's own passes goes into its draft, not even through the contrast."""
    passing = [trace for trace in tau_traces() if trace.status == "success"]
    failing = [trace for trace in tau_traces() if trace.status == "failure"]
    failed_cases = {trace.case_id for trace in failing}
    contrast = learn([trace for trace in passing if trace.case_id not in failed_cases], failing)
    accepted = offered = 0
    for trace in failing:
        if (made := draft(trace, [], contrast)).check.verified:
            result = check(made.test, trace, [p for p in passing if p.case_id == trace.case_id])
            accepted, offered = accepted + result.siblings_passed, offered + result.siblings

    print(accepted, offered)  # noqa: T201
    assert accepted >= 0.95 * offered > 0


def test_passing_trials_alone_give_verified_tests():
    unlabelled = [trace.model_copy(update={"expected": None}) for trace in tau_traces()]
    with_passes = [(t, made) for t, made in drafts_of(unlabelled) if made.check.siblings]
    cases = {trace.case_id for trace, _ in with_passes}
    verified = {trace.case_id for trace, made in with_passes if made.check.verified}

    print(len(verified), len(cases))  # noqa: T201
    assert len(verified) >= 0.85 * len(cases) > 0
