"""Pairing the calls that were expected with the calls that were made."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from workbench.core.contrast.matching import satisfies
from workbench.core.models import ExpectedCall, ToolCall, Trace

Kind = Literal["missing_call", "extra_call", "wrong_arguments", "missing_output"]
Compares = Callable[[str, str], bool]
"""Whether an argument of a tool is worth comparing."""

# Past this many calls to one tool, only calls this near in order are compared.
_REACH = 25


@dataclass(frozen=True, slots=True)
class Difference:
    """One way in which a trace departs from what was expected."""

    kind: Kind
    tool: str | None = None
    arguments: tuple[str, ...] = ()
    expected: dict[str, Any] | str | None = None
    actual: dict[str, Any] | str | None = None
    position: int | None = None
    """The index in `trace.events` of the call. None where the fault is an omission."""

    def __hash__(self) -> int:
        return hash((self.kind, self.tool, self.arguments, self.position))

    def describe(self) -> str:
        return {
            "missing_call": f"Missing {self.tool}",
            "extra_call": f"Extra {self.tool}",
            "wrong_arguments": f"Wrong arguments to {self.tool}",
            "missing_output": "Missing information in the answer",
        }[self.kind]


class Row(NamedTuple):
    """One line of a side-by-side view.

    A call that the tool rejected has neither an expected call nor a difference.
    """

    expected: ExpectedCall | None
    actual: ToolCall | None
    difference: Difference | None
    matters: bool


def accepted_calls(trace: Trace) -> dict[int, ToolCall]:
    """The calls that the tools did not reject, by their index in `trace.events`."""
    return _sorted_calls(trace)[0]


def counted_calls(trace: Trace) -> dict[int, ToolCall]:
    """The accepted calls, and any rejected one that was just what the trace expected."""
    accepted, rejected = _sorted_calls(trace)
    expected = trace.expected.tool_calls if trace.expected and rejected else None
    for wanted in expected or []:
        exact = [
            position
            for position, call in (accepted | rejected).items()
            if call.tool == wanted.tool and satisfies(call.arguments, wanted.arguments)
        ]
        if exact and wanted.arguments and exact[0] not in accepted:
            accepted[exact[0]] = rejected[exact[0]]
    return dict(sorted(accepted.items()))


def _sorted_calls(trace: Trace) -> tuple[dict[int, ToolCall], dict[int, ToolCall]]:
    accepted: dict[int, ToolCall] = {}
    rejected: dict[int, ToolCall] = {}
    positions = (index for index, event in enumerate(trace.events) if type(event) is ToolCall)
    for position, (call, result) in zip(positions, trace.exchanges(), strict=True):
        (rejected if result and result.error else accepted)[position] = call
    return accepted, rejected


def pair(
    expected: Sequence[ExpectedCall], made: dict[int, ToolCall], compares: Compares
) -> list[Row]:
    """A row for each call made, in order, then one for each expected call left over."""
    partners = {
        position: (index, names) for position, index, names in _closest(expected, made, compares)
    }
    rows = []
    for position, call in made.items():
        if position in partners:
            index, names = partners[position]
            wanted = expected[index]
            wrong = Difference(
                "wrong_arguments", call.tool, names, wanted.arguments, call.arguments, position
            )
            rows.append(Row(wanted, call, wrong if names else None, True))
        else:
            extra = Difference("extra_call", call.tool, actual=call.arguments, position=position)
            rows.append(Row(None, call, extra, True))
    taken = {index for index, _ in partners.values()}
    return rows + [
        Row(wanted, None, Difference("missing_call", wanted.tool, expected=wanted.arguments), True)
        for index, wanted in enumerate(expected)
        if index not in taken
    ]


def _closest(
    expected: Sequence[ExpectedCall], made: dict[int, ToolCall], compares: Compares
) -> Iterator[tuple[int, int, tuple[str, ...]]]:
    """Position, expected index and differing arguments of each pair, likest first."""
    by_tool: dict[str, list[int]] = defaultdict(list)
    for index, wanted in enumerate(expected):
        by_tool[wanted.tool].append(index)
    seen: dict[str, int] = defaultdict(int)
    candidates = []
    for position, call in made.items():
        nth, indices = seen[call.tool], by_tool[call.tool]
        seen[call.tool] += 1
        start = max(0, min(nth, len(indices)) - _REACH)
        for index in indices[start : nth + _REACH]:
            names = _differing(expected[index], call, compares)
            candidates.append((len(names), position, index, names))
    positions, taken = set(), set()
    for _, position, index, names in sorted(candidates):
        if position not in positions and index not in taken:
            positions.add(position)
            taken.add(index)
            yield position, index, names


def _differing(wanted: ExpectedCall, call: ToolCall, compares: Compares) -> tuple[str, ...]:
    # An expected call that lists no arguments names only the tool.
    names = wanted.arguments | call.arguments if wanted.arguments else {}
    return tuple(
        name
        for name in sorted(names)
        if not satisfies(call.arguments.get(name), wanted.arguments.get(name))
        and compares(call.tool, name)
    )
