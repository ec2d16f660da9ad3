"""Which traces to draft tests from."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import zip_longest

from workbench.core.store import Database, records
from workbench.core.store.bulk import keys_table, registered

_TRIALS_TRIED = 4
_SUBSTITUTES = 8
_GUARDS_PER_BEHAVIOUR = 2
_BEHAVIOURS = 25

_COLUMNS = "key, trace_id, case_id, run_id, input, position, has_expected, tools"
_FAILURES = f"""
    SELECT {_COLUMNS}, family_id, description, type, true AS failed FROM failure_rows
    WHERE family_id IS NULL OR family_id NOT IN (
        SELECT family_id FROM family_rows WHERE state = 'dismissed'
    )
"""
_PASSES = f"""
    SELECT {_COLUMNS}, NULL AS family_id, NULL AS description, NULL AS type, false AS failed
    FROM trace_rows WHERE status = 'success' AND key NOT IN (SELECT key FROM failure_rows)
"""
_ANY = f"""
    SELECT own.*, family_id, description, type, failure.key IS NOT NULL AS failed
    FROM (SELECT {_COLUMNS} FROM trace_rows WHERE key IN (FROM wanted)) AS own
    LEFT JOIN failure_rows AS failure USING (key)
"""


@dataclass(frozen=True)
class Candidate:
    key: int
    trace_id: str
    case_id: str | None
    run_id: str | None
    input: str
    position: int
    has_expected: bool
    tools: list[str]
    family_id: str | None
    description: str | None
    type: str | None
    failed: bool

    @property
    def case(self) -> set[Hashable]:
        """Traces that share one of these are trials of one case, as in the search for siblings."""
        if self.case_id is None:
            return {self.key}
        return {("run", self.case_id, self.run_id), ("input", self.case_id, self.input)}


@dataclass(frozen=True)
class Slot:
    """Traces of which the best draft becomes one test."""

    options: list[Candidate]
    spare: bool = False
    """Whether it is wanted only while its family has no verified test."""


def by_key(db: Database, keys: Iterable[int]) -> dict[int, Candidate]:
    with registered(db, "wanted", keys_table(keys)):
        return {candidate.key: candidate for candidate in _candidates(db, _ANY)}


def every_failure(db: Database, family: str | None) -> list[Slot]:
    return _by_case(c for c in _candidates(db, _FAILURES) if family in (None, c.family_id))


def representative_failures(db: Database, chosen: Iterable[str], family: str | None) -> list[Slot]:
    """The families take turns, largest first, so that a limit spreads over them.

    Where no representative gives a verified test, other members are tried.
    """
    rank = {trace_id: index for index, trace_id in reversed(list(enumerate(chosen)))}
    families: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in _candidates(db, _FAILURES):
        if candidate.family_id and family in (None, candidate.family_id):
            families[candidate.family_id].append(candidate)
    queues = []
    for members in sorted(families.values(), key=len, reverse=True):
        leading = sorted((c for c in members if c.trace_id in rank), key=lambda c: rank[c.trace_id])
        others = [c for c in members if c.trace_id not in rank and (c.has_expected or c.case_id)]
        spares = [Slot(slot.options, spare=True) for slot in _by_case(others)[:_SUBSTITUTES]]
        first, *rest = [Slot([candidate]) for candidate in leading] or [Slot([])]
        queues.append(([first, *spares], rest))
    firsts = [slot for slots, _ in queues for slot in slots]
    later = (slot for turn in zip_longest(*(rest for _, rest in queues)) for slot in turn if slot)
    return [*firsts, *later]


def passes(db: Database, *, every: bool) -> list[Slot]:
    """Passing traces: each case, or a few for each of the commonest sets of tools."""
    candidates = _candidates(db, _PASSES)
    if every:
        return _by_case(candidates)
    behaviours: dict[frozenset[str], list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        behaviours[frozenset(candidate.tools)].append(candidate)
    common = sorted(behaviours.values(), key=len, reverse=True)[:_BEHAVIOURS]
    return [slot for alike in common for slot in _by_case(alike)[:_GUARDS_PER_BEHAVIOUR]]


def _candidates(db: Database, query: str) -> list[Candidate]:
    ordered = f"FROM ({query}) ORDER BY has_expected DESC, position, key"
    return [Candidate(**row) for row in records(db, ordered)]


def _by_case(candidates: Iterable[Candidate]) -> list[Slot]:
    slots: list[Slot] = []
    slot_of: dict[Hashable, Slot] = {}
    for candidate in candidates:
        slot = next((slot_of[name] for name in candidate.case if name in slot_of), None)
        if slot is None:
            slots.append(slot := Slot([]))
        slot_of |= dict.fromkeys(candidate.case, slot)
        if len(slot.options) < _TRIALS_TRIED:
            slot.options.append(candidate)
    return slots
