from collections import Counter

import pytest

from support.agents import answer, call, chat, drafts_of, play, saying, stepping, written
from workbench.core.contrast import Contrast
from workbench.core.models import Expected, Trace
from workbench.core.suite.checking import check
from workbench.core.suite.drafting import draft, starting_at
from workbench.core.suite.flaws import flaws
from workbench.sample_data import BUGS, generate, live, planted

ASK, WHICH, GIVE = ("user", "I want a refund"), ("assistant", "Which order?"), ("user", "ORD-1")
LOOK = ("get_order", {"order": "ORD-1"}, {"paid": 5})
REFUND = ("refund", {"order": "ORD-1", "amount": 5}, "ok")
DONE, THANKS = ("assistant", "Done."), [("user", "Thanks, bye"), ("assistant", "Bye.")]
RIGHT = call("refund", **REFUND[1])
EXPECTED = {"tool_calls": [RIGHT]}


def drafted(trace, *siblings, **options):
    return draft(trace, siblings, Contrast(), **options)


def test_the_agent_takes_over_just_before_the_wrong_call():
    wrong = ("refund", {"order": "ORD-1", "amount": 9}, "ok")
    made = drafted(chat(ASK, WHICH, GIVE, LOOK, wrong, DONE, *THANKS, expected=EXPECTED))

    assert made.check.verified
    assert [turn.content for turn in made.test.messages] == [ASK[1], WHICH[1], GIVE[1]]
    assert [(f.tool, f.recorded) for f in made.test.fixtures] == [
        ("get_order", True),
        ("refund", True),
        ("refund", False),
    ]
    assert (
        play(made.test, stepping("Done.", call("get_order", order="ORD-1"), RIGHT)).verdict
        == "pass"
    )


def test_a_missing_call_falls_due_at_the_request_and_not_at_later_talk():
    later = [("user", "What are your opening hours?"), ("assistant", "Nine to five.")]
    made = drafted(chat(ASK, WHICH, GIVE, DONE, *later, *THANKS, expected=EXPECTED))
    assert (made.check.verified, made.test.prompt) == (True, "ORD-1")


def test_calls_that_the_user_has_yet_to_ask_for_are_not_required():
    expected = {"tool_calls": [RIGHT, call("close_account")]}
    later = [("user", "Close my account"), ("close_account", {}, "ok"), DONE]
    made = drafted(chat(GIVE, DONE, *later, expected=expected))
    assert play(made.test, saying("Done.", RIGHT)).verdict == "pass"


def test_doing_it_twice_is_caught_across_turns():
    trace = chat(GIVE, REFUND, DONE, ("user", "Is it done?"), REFUND, DONE, expected=EXPECTED)
    made = drafted(trace, chat(GIVE, REFUND, DONE, status="success"))

    assert made.check.verified
    assert made.check.passes_politely
    assert play(made.test, saying("Yes.", RIGHT)).verdict == "fail"


def test_giving_up_after_a_refusal_is_caught_where_a_passing_trial_tried_again():
    busy = ("refund", REFUND[1], TimeoutError("busy"))
    made = drafted(chat(GIVE, busy, DONE), chat(GIVE, busy, REFUND, DONE, status="success"))

    assert made.check.verified
    assert play(made.test, stepping("Done.", RIGHT)).verdict == "fail"
    assert play(made.test, stepping("Done.", RIGHT, RIGHT)).verdict == "pass"


@pytest.mark.parametrize(
    ("reference", "wrong", "right"),
    [
        ("Paris", "Lyon", "It is paris."),
        ("B", "A, because", "The answer is B."),
        ("After the discount you will get $43.20 back on your card.", "You get $54.", "$43.20"),
    ],
)
def test_a_reference_answer_gives_what_to_say(reference, wrong, right):
    made = drafted(chat(ASK, ("assistant", wrong), expected={"output": reference}))
    assert made.check.verified
    assert play(made.test, saying(right)).verdict == "pass"


def test_a_complaint_alone_needs_a_person_until_it_is_corrected():
    trace = chat(GIVE, DONE)
    made = drafted(trace, complaint="It never refunded")

    assert [e.type for e in made.test.expectations] == ["model_rubric"]
    assert not made.check.verified
    assert "Give a correction" in made.check.needs[0]
    assert drafted(trace).check.flaws == ["It has no expectations."]
    assert drafted(trace, correction=Expected(tool_calls=[RIGHT])).check.verified


def test_with_nothing_known_good_the_action_complained_of_is_forbidden():
    made = {"type": "tool_call", "tool": "refund_order", "arguments": {"order": "oldest"}}
    trace = Trace.model_validate({"input": "Refund my latest", "events": [made], "output": "Done"})
    banned = drafted(trace, complaint="Refunded the wrong one")
    assert [(e.type, e.arguments) for e in banned.test.expectations] == [
        ("tool_not_called", {"order": "oldest"})
    ]
    assert banned.check.fails_on_source and not banned.check.verified
    assert drafted(trace, complaint="It was curt").test.expectations[0].type == "model_rubric"


def test_a_trace_with_no_user_gives_no_draft():
    assert drafted(Trace.model_validate({"outcome": {"status": "failure"}})) is None


def test_a_guard_holds_the_agent_to_a_passing_trace():
    made = drafted(
        chat(ASK, WHICH, GIVE, LOOK, REFUND, DONE, *THANKS, status="success"), guard=True
    )

    assert made.check.verified
    assert play(made.test, saying("Ok.", RIGHT)).verdict == "pass"
    assert play(made.test, saying("Ok.")).verdict == "fail"
    assert not drafted(
        chat(ASK, ("assistant", "No " * 9), status="success"), guard=True
    ).check.verified


def test_the_check_names_what_is_wrong_with_an_edited_test():
    source = chat(GIVE, DONE, expected=EXPECTED)
    sibling = chat(GIVE, REFUND, ("assistant", "Refunded."), status="success")

    def needs(expectation, *siblings):
        result = check(written(expectation), source, siblings)
        assert result.verified == (not result.needs)
        return " ".join(result.needs)

    assert "recorded failure passes" in needs({"type": "tool_not_called", "tool": "cancel"})
    assert "rejects 2 of 2" in needs({"type": "tool_called", "tool": "cancel"}, sibling)
    assert "confirms" in needs({"type": "output_contains", "value": "refunded"})
    assert not needs({"type": "output_contains", "value": "refunded"}, sibling)


def test_an_earlier_start_keeps_the_decision_where_it_was():
    source = chat(ASK, WHICH, GIVE, LOOK, DONE, expected=EXPECTED)
    moved = starting_at(drafted(source).test, source, 1)

    def agent(prompt, *_):
        return answer("Done.", RIGHT) if prompt == "ORD-1" else "Which order?"

    assert (moved.prompt, check(moved, source).verified) == (ASK[1], True)
    assert play(moved, agent).verdict == "pass"


CALLS = {"type": "tool_called", "tool": "refund", "arguments": {"n": 1}}
PASSES = {"type": "tool_argument_equals", "tool": "refund", "path": "n", "value": 1}


@pytest.mark.parametrize(
    ("one", "other", "is_contradiction"),
    [
        (CALLS, {"type": "tool_not_called", "tool": "refund"}, True),
        (CALLS, {"type": "tool_not_called", "tool": "refund", "arguments": {"n": 2}}, False),
        (CALLS, {"type": "max_tool_calls", "value": 0}, True),
        (CALLS, {"type": "no_other_calls", "tools": ["refund"]}, True),
        (
            CALLS,
            {"type": "no_other_calls", "tools": ["refund"], "allowed": [call("refund")]},
            False,
        ),
        (CALLS, PASSES | {"type": "tool_argument_not_equals"}, True),
        (PASSES, PASSES | {"type": "tool_argument_not_equals"}, True),
        (PASSES, PASSES | {"type": "tool_argument_not_equals", "value": 2}, False),
        (PASSES, {"type": "tool_not_called", "tool": "refund"}, True),
        (
            {"type": "output_contains", "value": "No refund"},
            {"type": "output_not_contains", "value": "refund"},
            True,
        ),
    ],
)
def test_contradictions(one, other, is_contradiction):
    assert bool(flaws(written(one, other))) is is_contradiction


def test_the_samples_correct_agent_passes_and_each_planted_bug_fails():
    records = generate()
    bugs, caught = planted(), Counter()
    traces = [Trace.model_validate(record) for record in records["v1"] + records["v2"]]
    for trace, made in drafts_of(traces):
        assert made.check.verified, trace.trace_id
        assert play(made.test, live.correct).verdict == "pass", trace.trace_id

        def buggy(prompt, _, context, trace=trace):
            config = {"seed": trace.trace_id, "model": "sim-small"}
            return live.respond(trace.run, prompt, {"config": config}, context)

        try:
            caught[bugs[trace.trace_id]] += play(made.test, buggy).verdict == "fail"
        except KeyError:
            caught[bugs[trace.trace_id]] += 1
    assert set(+caught) == set(BUGS)


def test_a_figure_is_required_only_if_several_passing_trials_give_it():
    def trial(text, status="success"):
        return chat(ASK, ("assistant", f"I have looked into it, and {text}"), status=status)

    failure, one, two = trial("it is 9.", "failure"), trial("in 2023 it was 5."), trial("it is 5.")
    assert not drafted(failure, one).check.verified
    assert [e.value for e in drafted(failure, one, two).test.expectations] == ["5"]
