"""Checking a test against the record: it must fail what was wrong and pass what was right."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from workbench.core.models import Expected, Trace
from workbench.core.suite.bindings import unbound
from workbench.core.suite.conversation import opening_task, turns_of, user_positions
from workbench.core.suite.expectations import ON_TEXT, Call, Expectation
from workbench.core.suite.flaws import flaws, passes_politely
from workbench.core.suite.judging import fails, is_call, is_empty_answer, judge
from workbench.core.suite.model import RegressionTest, Turn


class ExpectationCheck(BaseModel):
    """How one expectation fares on the record."""

    expected: str
    on_source: bool | None = Field(description="None where only a judge could tell.")
    happened: str
    good_passed: int
    good_tried: int


class Check(BaseModel):
    """What the record says about a test."""

    verified: bool
    fails_on_source: bool | None = Field(description="None where there is no source trace.")
    siblings: int = Field(description="Passing trials of the same case.")
    siblings_passed: int
    accepts_expected: bool | None = Field(description="None where nothing says what was right.")
    passes_politely: bool
    stand_ins: list[str] = Field(description="Those not bound to a test account's value.")
    flaws: list[str] = Field(description="What prevents approval.")
    needs: list[str] = Field(description="What a person must do before it can be verified.")
    expectations: list[ExpectationCheck]


def check(test: RegressionTest, source: Trace | None, siblings: Sequence[Trace] = ()) -> Check:
    """Judge the test's source trace, the passing trials of its case and its expected actions."""
    expectations = test.expectations
    recorded = None if source is None else judged_part(test, turns_of(source))
    passing = [_beyond(test, turns_of(trial)) for trial in siblings if trial.status == "success"]
    correction = test.source.correction if test.source else None
    expected = corrected(source.expected if source else None, correction)
    ideal = _beyond(test, _acted_out(expected)) if expected else []
    verdicts = [judge(e, ideal)[0] if _speaks_to(expected, e) else None for e in expectations]

    rows = []
    for expectation, on_expected in zip(expectations, verdicts, strict=True):
        on_source, happened = (None, "") if recorded is None else judge(expectation, recorded)
        tried = [*(judge(expectation, acts)[0] for acts in passing), on_expected]
        rows.append(
            ExpectationCheck(
                expected=expectation.describe(),
                on_source=on_source,
                happened=happened,
                good_passed=tried.count(True),
                good_tried=len(tried) - tried.count(None),
            )
        )
    result = Check(
        verified=False,
        fails_on_source=None if recorded is None else fails(expectations, recorded),
        siblings=len(passing),
        siblings_passed=sum(_passes(expectations, acts) for acts in passing),
        accepts_expected=False not in verdicts if set(verdicts) - {None} else None,
        passes_politely=passes_politely(test),
        stand_ins=unbound(test),
        flaws=flaws(test),
        needs=[],
        expectations=rows,
    )
    result.needs = _needs(test, result)
    result.verified = not result.needs and not result.flaws
    return result


def corrected(expected: Expected | None, correction: Expected | None) -> Expected | None:
    """A correction replaces only what it speaks of."""
    if not expected or not correction:
        return correction or expected
    given = correction.model_dump(exclude_defaults=True)
    return Expected.model_validate(expected.model_dump() | given)


def judged_span(test: RegressionTest, recorded: Sequence[Turn]) -> tuple[int, int]:
    """Where in a recording the test hands over to the agent, and where it stops judging."""
    users = user_positions(recorded)
    turn = len(user_positions(test.messages))
    if turn > len(users):
        return len(recorded), len(recorded)
    if turn == 1 and test.prompt == opening_task(recorded):
        return 1, len(recorded)
    supplied = len(test.messages) - 1 - user_positions(test.messages)[-1]
    last = users[min(turn + len(test.follow_ups), len(users)) - 1]
    later = (index for index in range(last + 1, len(recorded)) if recorded[index].role == "user")
    return users[turn - 1] + 1 + supplied, next(later, len(recorded))


def judged_part(test: RegressionTest, recorded: Sequence[Turn]) -> Sequence[Turn]:
    start, end = judged_span(test, recorded)
    return recorded[start:end]


def _beyond(test: RegressionTest, acts: list[Turn]) -> list[Turn]:
    """A whole good conversation, less the calls that the test's own opening has made."""
    remaining = list(acts)
    listed = [call for expectation in test.expectations for call in expectation.allowed]
    for done in test.messages:
        if done.tool and not done.error:
            exact = Call.model_construct(tool=done.tool, arguments=done.arguments)
            pattern = next((call for call in listed if is_call(done, call)), exact)
            twins = (act for act in remaining if is_call(act, pattern) and not act.error)
            if twin := next(twins, None):
                remaining.remove(twin)
    return remaining


def _acted_out(expected: Expected) -> list[Turn]:
    calls = [
        Turn.model_construct(role="tool", tool=call.tool, arguments=call.arguments)
        for call in expected.tool_calls or []
    ]
    words = filter(None, [expected.output, *expected.output_contains])
    return [*calls, Turn(role="assistant", content="\n".join(words))]


def _speaks_to(expected: Expected | None, expectation: Expectation) -> bool:
    if expected is None:
        return False
    if expectation.type in ON_TEXT:
        listed = (
            expectation.type == "output_contains" and expectation.value in expected.output_contains
        )
        return bool(expected.output) or listed
    return expected.tool_calls is not None


def _passes(expectations: Sequence[Expectation], acts: Sequence[Turn]) -> bool:
    held = all(judge(expectation, acts)[0] for expectation in expectations)
    return bool(expectations) and held and not is_empty_answer(expectations, acts)


def _needs(test: RegressionTest, result: Check) -> list[str]:
    if not test.expectations:
        return ["Say what the agent should have done: add an expectation."]
    if result.fails_on_source is None:
        return ["No recorded trace stands behind it. Read it and decide."]
    needs = []
    guard = bool(test.source and test.source.passing)
    unjudged = any(row.on_source is None for row in result.expectations)
    if unjudged:
        needs.append(
            "The record cannot check a rubric or grader. Give a correction, or read it and decide."
        )
    elif guard and result.fails_on_source:
        needs.append("It fails the passing trace that it guards. Loosen it.")
    elif guard and result.passes_politely:
        needs.append("It asks nothing of the agent. Add what a right answer must say or do.")
    elif not guard and not result.fails_on_source:
        needs.append("The recorded failure passes it. Add an expectation that the failure breaks.")
    for row in result.expectations:
        if row.good_passed < row.good_tried:
            share = f"{row.good_tried - row.good_passed} of {row.good_tried}"
            needs.append(f"“{row.expected}” rejects {share} known good answers. Loosen it.")
    untried = [row for row in result.expectations if not row.good_tried]
    if untried and not guard and not unjudged:
        needs.append(
            f"No passing trial or expected answer confirms “{untried[0].expected}”."
            " Give a correction, or read it and decide."
        )
    if not needs and result.siblings_passed < result.siblings:
        needs.append("A passing trial of its case gave no answer, which no test accepts.")
    return needs
