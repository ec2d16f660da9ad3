"""Learning from passing traces which differences are faults and which are harmless."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from workbench.core.contrast.matching import is_prose, looks_read_only, mentions
from workbench.core.contrast.pairing import (
    Compares,
    Difference,
    Kind,
    Row,
    accepted_calls,
    counted_calls,
    pair,
)
from workbench.core.models import ExpectedCall, MessageEvent, ToolCall, Trace

_CALL_KINDS: tuple[Kind, ...] = ("wrong_arguments", "extra_call", "missing_call")
# A difference is a fault if passing traces show it in at most this share of their chances to,
_RARE = 0.05
# or if it is this many times commoner among failures, since graders let some faults through.
_LIFT = 8
_MAX_SIBLINGS = 8


class Contrast(BaseModel):
    """Which differences from the expected calls tell failures from passes."""

    faults: dict[str, list[Kind]] = Field(
        default_factory=dict, description="For each tool seen, the differences that matter."
    )
    free_arguments: dict[str, list[str]] = Field(
        default_factory=dict, description="For each tool, the arguments that may differ."
    )
    passes: int = Field(0, description="How many passing traces could be compared.")

    def matters(self, tool: str, kind: Kind | None = None) -> bool:
        """Whether a difference in calls to `tool` (of this kind, or of any) is a fault."""
        if tool not in self.faults:
            return not looks_read_only(tool)
        return kind in self.faults[tool] if kind else bool(self.faults[tool])

    def compares(self, tool: str, argument: str) -> bool:
        """Whether this argument has to be as expected."""
        return argument not in self.free_arguments.get(tool, ())

    def differences(self, trace: Trace, siblings: Sequence[Trace] = ()) -> list[Difference]:
        """The differences that matter: wrong actions in order, then omissions.

        The reference is `trace.expected`, or else the likest passing trial among `siblings`.
        """
        rows = self._rows(trace, siblings)
        found = [row.difference for row in rows if row.difference and row.matters]
        found += _missing_phrases(trace)
        if found or self.passes or trace.status == "success":
            return found
        # No pass has shown that a look-up can be skipped, and nothing else explains the failure.
        return [row.difference for row in rows if row.difference and row.expected]

    def align(self, trace: Trace, siblings: Sequence[Trace] = ()) -> list[Row]:
        """Every call made, in order, beside its expected call; then the calls never made.

        Empty where nothing says what was expected.
        """
        if not references(trace, siblings):
            return []
        rows = self._rows(trace, siblings)
        by_call = {id(row.actual): row for row in rows}
        made = [by_call.get(id(call), Row(None, call, None, False)) for call in trace.tool_calls]
        return made + [row for row in rows if row.actual is None]

    def _rows(self, trace: Trace, siblings: Sequence[Trace]) -> list[Row]:
        known = references(trace, siblings)
        made = counted_calls(trace) if known else {}
        options = (
            [self._weigh(row) for row in pair(expected, made, self.compares)] for expected in known
        )
        return min(options, key=_distance, default=[])

    def _weigh(self, row: Row) -> Row:
        call = row.actual or row.expected
        kind = row.difference.kind if row.difference else None
        return row._replace(matters=call is not None and self.matters(call.tool, kind))


def learn(passing: Sequence[Trace], failing: Sequence[Trace]) -> Contrast:
    """Find the tools and arguments in which passing traces keep to what was expected.

    Where passes say little, names decide: `get_order` is taken for a look-up that may vary.
    """
    by_case: dict[str | None, list[Trace]] = defaultdict(list)
    for trace in passing:
        if trace.case_id is not None:
            by_case[trace.case_id].append(trace)
    good, bad = (list(_comparisons(traces, by_case)) for traces in (passing, failing))

    free: dict[str, list[str]] = defaultdict(list)
    passes, failures = _tally_arguments(good), _tally_arguments(bad)
    for tool, name in sorted(passes.chances | failures.chances):
        doubt = (tool, name) in passes.doubted | failures.doubted
        if not _tells((tool, name), passes, failures, doubt):
            free[tool].append(name)
    contrast = Contrast(free_arguments=dict(free), passes=len(good))

    passes, failures = _tally_calls(good, contrast.compares), _tally_calls(bad, contrast.compares)
    for tool in sorted({tool for tool, _ in passes.chances | failures.chances}):
        doubt = looks_read_only(tool)
        kinds = [kind for kind in _CALL_KINDS if _tells((tool, kind), passes, failures, doubt)]
        # Where a call may be both added and skipped, its arguments cannot be the fault.
        contrast.faults[tool] = [] if kinds == ["wrong_arguments"] else kinds
    return contrast


def references(trace: Trace, siblings: Sequence[Trace]) -> list[list[ExpectedCall]]:
    """The lists of calls that are known to be right for this trace's case."""
    if trace.expected and trace.expected.tool_calls is not None:
        return [trace.expected.tool_calls]
    passed = (other for other in siblings if other is not trace and other.status == "success")
    return [
        [
            ExpectedCall.model_construct(tool=call.tool, arguments=call.arguments)
            for call in accepted_calls(other).values()
        ]
        for _, other in zip(range(_MAX_SIBLINGS), passed, strict=False)
    ]


_Comparison = tuple[list[ExpectedCall], dict[int, ToolCall]]
_Key = tuple[str, str]


@dataclass
class _Tally:
    """In how many traces each difference could have shown, and in how many it did."""

    traces: int
    chances: Counter[_Key] = field(default_factory=Counter)
    shown: Counter[_Key] = field(default_factory=Counter)
    doubted: set[_Key] = field(default_factory=set)


def _comparisons(
    traces: Sequence[Trace], by_case: dict[str | None, list[Trace]]
) -> Iterator[_Comparison]:
    for trace in traces:
        for expected in references(trace, by_case.get(trace.case_id, [])[:2])[:1]:
            yield expected, counted_calls(trace)


def _tally_arguments(comparisons: list[_Comparison]) -> _Tally:
    tally = _Tally(len(comparisons))
    for expected, made in comparisons:
        chances: set[_Key] = set()
        shown: set[_Key] = set()
        for wanted, call, difference, _ in pair(expected, made, lambda *_: True):
            if wanted and call:
                values = call.arguments | wanted.arguments
                chances.update((call.tool, name) for name in values)
                tally.doubted.update((call.tool, name) for name in values if is_prose(values[name]))
                if difference:
                    shown.update((call.tool, name) for name in difference.arguments)
        tally.chances.update(chances)
        tally.shown.update(shown)
    return tally


def _tally_calls(comparisons: list[_Comparison], compares: Compares) -> _Tally:
    tally = _Tally(len(comparisons))
    for expected, made in comparisons:
        chances: set[_Key] = set()
        shown: set[_Key] = set()
        for wanted, call, difference, _ in pair(expected, made, compares):
            if call:
                chances.add((call.tool, "extra_call"))
            if wanted:
                chances.add((wanted.tool, "missing_call"))
            if wanted and call:
                chances.add((call.tool, "wrong_arguments"))
            if difference and difference.tool:
                shown.add((difference.tool, difference.kind))
        tally.chances.update(chances)
        tally.shown.update(shown)
    return tally


def _tells(key: _Key, passes: _Tally, failures: _Tally, doubt: bool) -> bool:
    """Whether a difference marks failure. Doubt counts as one passing trace that shows it."""
    shown = passes.shown[key] + doubt
    if shown <= _RARE * (passes.chances[key] + 1):
        return True
    # Hard cases both fail more and need more look-ups, so that proves nothing against a look-up.
    if doubt and key[1] == "extra_call":
        return False
    return failures.shown[key] * (passes.traces + 1) >= _LIFT * shown * max(failures.traces, 1)


def _missing_phrases(trace: Trace) -> list[Difference]:
    phrases = trace.expected.output_contains if trace.expected else []
    if not phrases:
        return []
    events = trace.conversation()
    said = [e.content for e in events if type(e) is MessageEvent and e.role == "assistant"]
    return [
        Difference("missing_output", expected=phrase, actual=trace.output_text)
        for phrase in phrases
        if not any(mentions(reply, phrase) for reply in said)
    ]


def _distance(rows: list[Row]) -> tuple[int, int]:
    found = [(row.difference, row.matters) for row in rows if row.difference]
    return sum(matters for _, matters in found), sum(1 + len(d.arguments) for d, _ in found)
