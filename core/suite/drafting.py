"""Drafting a test from a trace."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from workbench.core.contrast import Contrast, Difference, Row, mentions, references, satisfies
from workbench.core.errors import WorkbenchError
from workbench.core.models import Expected, ExpectedCall, Trace
from workbench.core.redaction import stand_ins
from workbench.core.suite import demands
from workbench.core.suite.checking import Check, check, corrected, judged_part
from workbench.core.suite.conversation import opening_task, turns_of, user_positions
from workbench.core.suite.expectations import Call, Expectation
from workbench.core.suite.fixtures import gather
from workbench.core.suite.judging import is_call, is_empty_answer, judge, last_words, said
from workbench.core.suite.model import TITLE_LENGTH, FollowUp, RegressionTest, Source, Turn
from workbench.core.suite.moments import last_request, turn_before, when_due
from workbench.core.wording import shortened

_SLUG_WORDS = 5


@dataclass(frozen=True)
class Draft:
    test: RegressionTest
    check: Check

    @property
    def merit(self) -> tuple[bool, ...]:
        """Higher for the better of two drafts of one case."""
        check, asked = self.check, [e.model_dump() for e in self.test.expectations]
        return check.verified, not check.passes_politely, not check.flaws, not stand_ins(asked)


@dataclass(frozen=True)
class _Evidence:
    """A trace, laid out beside what is known to be right for its case."""

    trace: Trace
    contrast: Contrast
    turns: list[Turn]
    passing: list[list[Turn]]
    right_calls: list[list[ExpectedCall]]
    rows: list[tuple[int, Row]]
    """Each call, made or missing, with the position of the user's message that it answers."""
    faults: list[Difference]
    closing: int
    """The position of the user's last request."""
    guard: bool


def draft(
    trace: Trace,
    siblings: Sequence[Trace],
    contrast: Contrast,
    *,
    guard: bool = False,
    complaint: str | None = None,
    mistake: str | None = None,
    correction: Expected | None = None,
) -> Draft | None:
    """A test that the failure breaks or, with `guard`, that holds the agent to this trace.

    `siblings` are passing trials of the same case, and `mistake` is the type in its label.
    None if there is no conversation.
    """
    turns = turns_of(trace)
    answered = any(turn.role in ("assistant", "tool") for turn in turns)
    if not user_positions(turns) or (guard and not answered):
        return None
    siblings = [other for other in siblings if other is not trace and other.status == "success"]
    amended = trace.model_copy(update={"expected": corrected(trace.expected, correction)})
    evidence = _lay_out(amended, turns, [trace] if guard else siblings, contrast, guard)
    start = _start(evidence)
    identity = trace.case_id or trace.trace_id or turns[start].content
    title = _title(evidence, start, complaint)
    expected_calls = [call for calls in references(amended, ()) for call in calls]
    test = RegressionTest(
        test_id=make_id(_topic(evidence), identity),
        title=title,
        tags=trace.metadata.tags,
        source=Source(
            trace_id=trace.trace_id or identity,
            case_id=trace.case_id,
            passing=guard,
            basis=_basis(amended, siblings, guard, correction),
            correction=correction,
        ),
        messages=turns[: start + 1],
        may_ask=len(user_positions(turns)) > 1,
        fixtures=gather(turns, start, [turns_of(other) for other in siblings], expected_calls),
    )
    acts = judged_part(test, turns)
    test.recorded_reply = last_words(acts) or None if test.may_ask and not guard else None
    insisted = correction.output_contains if correction else []
    if _is_judged_whole(evidence):
        mistake = mistake or "wrong_tool_argument"
    test.expectations = _expectations(evidence, start, acts, complaint, mistake, insisted)
    return _loosened(test, trace, siblings)


def make_id(topic: str, identity: str) -> str:
    """Ids enter the edit log, so the topic must hold no free text."""
    words = re.findall(r"[a-z0-9]+", topic.lower())[:_SLUG_WORDS]
    digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
    return "-".join([*(word[:16] for word in words or ["test"]), digest])


def starting_at(test: RegressionTest, source: Trace, turn: int) -> RegressionTest:
    """The test with the agent taking over at the user's `turn`-th message, counted from 1.

    An earlier start keeps the decision where it was: the turns between become follow-ups.
    """
    turns = turns_of(source)
    users = user_positions(turns)
    if not isinstance(turn, int) or not 1 <= turn <= len(users):
        raise WorkbenchError(f"The start must be one of the user's turns, 1 to {len(users)}.")
    decided = len(user_positions(test.messages)) + len(test.follow_ups)
    spanned = users[turn - 1 : max(decided, turn)]
    follow_ups = [
        FollowUp(after=last_words(turns[before:position]), user=turns[position].content)
        for before, position in pairwise(spanned)
    ]
    fixtures = gather(turns, spanned[0], [], [])
    known = [(fixture.tool, fixture.arguments) for fixture in fixtures]
    moved = test.revised(
        messages=turns[: spanned[0] + 1],
        follow_ups=follow_ups,
        fixtures=fixtures + [f for f in test.fixtures if (f.tool, f.arguments) not in known],
    )
    if test.recorded_reply is not None:
        moved.recorded_reply = last_words(judged_part(moved, turns))
    return moved


def _lay_out(
    trace: Trace, turns: list[Turn], siblings: Sequence[Trace], contrast: Contrast, guard: bool
) -> _Evidence:
    if guard:
        # The trace is its own reference, even where nobody recorded a verdict on it.
        calls = [
            ExpectedCall(tool=t.tool, arguments=t.arguments)
            for t in turns
            if t.tool and not t.error
        ]
        expected = (trace.expected or Expected()).model_copy(update={"tool_calls": calls})
        trace = trace.model_copy(update={"expected": expected})
    passing = [turns_of(other) for other in siblings]
    made = iter(index for index, turn in enumerate(turns) if turn.tool)
    rows = []
    for row in contrast.align(trace, siblings):
        if row.actual:
            rows.append((turn_before(turns, next(made)), row))
        elif row.expected:
            rows.append((when_due(demands.essentials(row.expected, contrast), turns, passing), row))
    right_calls = references(trace, siblings)
    closing = last_request(turns, crashed=trace.status == "error")
    faults = contrast.differences(trace, siblings)
    return _Evidence(trace, contrast, turns, passing, right_calls, rows, faults, closing, guard)


def _is_judged_whole(evidence: _Evidence) -> bool:
    """Whether a task is stated before the conversation, and nothing says where that went wrong."""
    trace = evidence.trace
    is_explained = evidence.guard or evidence.passing or trace.expected or trace.status == "error"
    stated = trace.input.text if trace.input else None
    return not is_explained and bool(stated) and stated == opening_task(evidence.turns)


def _start(evidence: _Evidence) -> int:
    """Where the agent takes over: just before the first thing that went wrong."""
    if _is_judged_whole(evidence):
        return 0
    if evidence.guard:
        return max((at for at, row in evidence.rows if row.matters), default=evidence.closing)
    if evidence.faults and evidence.trace.status != "error":
        first = evidence.faults[0]
        return next((at for at, row in evidence.rows if row.difference == first), evidence.closing)
    return evidence.closing


def _expectations(
    evidence: _Evidence,
    start: int,
    acts: Sequence[Turn],
    complaint: str | None,
    mistake: str | None,
    insisted: list[str],
) -> list[Expectation]:
    trace = evidence.trace
    found = _required_calls(evidence, start, acts)
    phrases = trace.expected.output_contains if trace.expected else []
    unsaid = [fault.expected for fault in evidence.faults if start == evidence.closing]
    found += [
        demands.saying(phrase)
        for phrase in phrases
        if phrase.strip() and (mentions(said(acts), phrase) or phrase in [*unsaid, *insisted])
    ]
    limits = _limits(evidence, start, acts)
    reference = trace.expected.output if trace.expected else None
    answers = [reference] if reference else [last_words(trial) for trial in evidence.passing]
    if evidence.guard:
        right = [reference or "", last_words(acts)]
        return (found or demands.answering(right, None) or demands.rubric(right[1], None)) + limits
    if any(judge(expectation, acts)[0] is False for expectation in found + limits):
        return found + limits
    # A figure in a single passing answer may be there by chance.
    telling = demands.answering(answers, acts, figures=bool(reference) or len(answers) > 1)
    if not telling and is_empty_answer([], acts):
        telling = [Expectation(type="output_matches", value=r"\S", category="completion_behavior")]
    if not (telling or answers or evidence.right_calls):
        telling = demands.not_the_last_call(acts, mistake)
        telling = telling or demands.not_again(acts, complaint or "")
    return (telling or demands.rubric(next(iter(answers), None), complaint)) + found + limits


def _required_calls(evidence: _Evidence, start: int, acts: Sequence[Turn]) -> list[Expectation]:
    """The expected calls that fall due in the turn under test, and no later ones."""
    required: list[Expectation] = []
    for at, row in evidence.rows:
        if not row.expected or at != start:
            continue
        needed = evidence.contrast.matters(row.expected.tool, "missing_call")
        if needed or row.difference in evidence.faults:
            call = demands.essentials(row.expected, evidence.contrast, acts)
            gave_up = not row.actual and any(act.error and is_call(act, call) for act in acts)
            required.append(demands.calling(call, accepted=gave_up and bool(evidence.passing)))
    return [e for index, e in enumerate(required) if e not in required[:index]]


def _limits(evidence: _Evidence, start: int, acts: Sequence[Turn]) -> list[Expectation]:
    loops = [] if evidence.guard else demands.no_loop(acts, evidence.passing)
    if not evidence.right_calls:
        return loops
    allowed = demands.allowance(
        [
            [demands.essentials(call, evidence.contrast, acts) for call in calls]
            for calls in evidence.right_calls
        ]
    )
    extras = [fault for fault in evidence.faults if fault.kind == "extra_call"]
    # An agent may report calls from earlier turns again, unless doing one twice was the fault.
    for fault in extras:
        for done in evidence.turns[:start]:
            spent = [call for call in allowed if is_call(done, call) and _is_made_by(fault, call)]
            if spent and not done.error:
                allowed.remove(spent[0])
    tools = list(dict.fromkeys(str(fault.tool) for fault in extras))
    wanted = {call.tool for calls in evidence.right_calls for call in calls}
    # Where a tool is known to refuse, a right agent may try it and be turned down.
    refusing = {t.tool for turns in (evidence.turns, *evidence.passing) for t in turns if t.error}
    bans = [
        Expectation(
            type="tool_not_called", tool=tool, accepted=tool in refusing, category="tool_choice"
        )
        for tool in tools
        if tool not in wanted and any(act.tool == tool for act in acts)
    ]
    return bans + loops + demands.nothing_else(evidence.contrast, allowed, tools)


def _is_made_by(fault: Difference, call: Call) -> bool:
    return fault.tool == call.tool and satisfies(fault.actual, call.arguments)


def _loosened(test: RegressionTest, trace: Trace, siblings: Sequence[Trace]) -> Draft:
    """The draft, less any expectation that a good answer breaks and the test can do without."""
    first = check(test, trace, siblings)
    rows = zip(test.expectations, first.expectations, strict=True)
    kept = [expectation for expectation, row in rows if row.good_passed == row.good_tried]
    if kept and kept != test.expectations:
        looser = test.revised(expectations=kept)
        if (second := check(looser, trace, siblings)).verified:
            return Draft(looser, second)
    return Draft(test, first)


def _topic(evidence: _Evidence) -> str:
    if evidence.guard or evidence.trace.status == "error":
        return "guard" if evidence.guard else "error"
    first = next(iter(evidence.faults), None)
    return f"{first.kind.partition('_')[0]} {first.tool or 'answer'}" if first else "answer"


def _title(evidence: _Evidence, start: int, complaint: str | None) -> str:
    if evidence.guard:
        tools = [
            row.actual.tool
            for at, row in evidence.rows
            if at == start and row.matters and row.actual
        ]
        text = (
            f"Keeps calling {tools[-1]}"
            if tools
            else f"Keeps answering: {evidence.turns[start].content}"
        )
    elif evidence.faults and evidence.trace.status != "error":
        text = evidence.faults[0].describe()
    else:
        text = complaint or evidence.trace.outcome.error or evidence.turns[start].content
    return shortened(text, TITLE_LENGTH)


def _basis(
    trace: Trace, siblings: Sequence[Trace], guard: bool, correction: Expected | None
) -> str | None:
    if guard:
        return "the trace itself"
    if trace.expected:
        return "a correction" if correction else "the expected result"
    return "passing trials" if siblings else None
