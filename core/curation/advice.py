"""What an analyst might do next: merges, splits, doubtful placements and look-alikes."""

from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from workbench.core.curation.snapshot import Snapshot
from workbench.core.families.description import name_families
from workbench.core.families.grouping import groupings
from workbench.core.families.placement import certainty, similar
from workbench.core.families.points import Ints, Points
from workbench.core.families.suggestions import suggest_merges, suggest_splits
from workbench.core.store import Database, column

_cuts: WeakKeyDictionary[Points, dict[float, Ints]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Suggestion:
    kind: Literal["merge", "split"]
    families: list[str]
    trace_ids: list[str]
    """The failures to split off. A merge has none."""
    reason: str
    strength: float

    @property
    def suggestion_id(self) -> str:
        return "-".join([self.kind, *sorted(self.families)])


def settled(db: Database) -> set[str]:
    """The ids of suggestions that an analyst has declined, or that would reverse their work."""
    declined_or_reversing = """
        WITH standing AS (FROM edits WHERE edit_id IN (FROM active_edits))
        SELECT unnest(subjects) FROM standing WHERE kind = 'decline_suggestion'
        UNION SELECT 'split-' || families[1] FROM standing WHERE kind = 'merge'
        UNION SELECT concat_ws('-', 'merge', least(new, old), greatest(new, old)) FROM (
            SELECT families[1] AS new, unnest(families[2:]) AS old
            FROM standing WHERE kind = 'split'
        )
    """
    return set(column(db, declined_or_reversing))


def suggestions(snapshot: Snapshot) -> list[Suggestion]:
    families, points, labels = snapshot.families, snapshot.points, snapshot.labels
    if not families:
        return []
    found = [
        Suggestion("merge", [families[n] for n in merge.labels], [], merge.reason, merge.strength)
        for merge in suggest_merges(points, labels)
    ]
    for split in suggest_splits(points, labels):
        apart = [snapshot.trace_ids[row] for row in split.rows]
        found.append(
            Suggestion("split", [families[split.label]], apart, split.reason, split.strength)
        )
    return sorted(found, key=lambda suggestion: -suggestion.strength)


def least_certain(snapshot: Snapshot, limit: int) -> list[tuple[str, str, str | None, float]]:
    """Placements that no analyst has seen to: trace, family, next best family, confidence."""
    rows = np.flatnonzero((snapshot.labels >= 0) & ~snapshot.by_hand)
    if not len(rows):
        return []
    confidence, runner_up = certainty(snapshot.points, snapshot.labels)
    rows = rows[~np.isnan(confidence[rows])]
    rows = rows[np.argsort(confidence[rows], kind="stable")[:limit]]
    return [
        (
            snapshot.trace_ids[row],
            snapshot.families[snapshot.labels[row]],
            snapshot.family_ids([runner_up[row]])[0],
            float(confidence[row]),
        )
        for row in rows
    ]


def look_alikes(snapshot: Snapshot, family_id: str, limit: int) -> list[str]:
    """Failures elsewhere that are like the family's members, judging by hand-placed ones first."""
    inside = snapshot.labels == snapshot.families.index(family_id)
    examples = inside & snapshot.by_hand if (inside & snapshot.by_hand).any() else inside
    free = ~inside & ~snapshot.by_hand
    if not free.any():
        return []
    rows = similar(snapshot.points, np.flatnonzero(examples), np.flatnonzero(free), limit)
    return [snapshot.trace_ids[row] for row in rows]


def trial_grouping(snapshot: Snapshot, granularity: float) -> list[tuple[str | None, str | None]]:
    """The provisional family id and name that starting over would give each failure."""
    points = snapshot.points
    cuts = _cuts.setdefault(points, {})
    if granularity not in cuts:
        # All of a slider's stops cost little more than one.
        stops = [granularity, *(step / 20 for step in range(21))]
        cuts.update(zip(stops, groupings(points, stops), strict=True))
    labels = cuts[granularity]
    names = name_families(points, snapshot.titles, labels)
    return [(f"P{n + 1}", names[n]) if n >= 0 else (None, None) for n in labels.tolist()]
