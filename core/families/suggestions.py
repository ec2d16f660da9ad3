"""Merges and splits worth an analyst's look."""

from dataclasses import dataclass

import numpy as np

from workbench.core.families.grouping import group
from workbench.core.families.points import Ints, Points, centres, members


@dataclass(frozen=True)
class Merge:
    """Two families that may be one. `strength` runs from 0 to 1."""

    labels: tuple[int, int]
    reason: str
    strength: float


@dataclass(frozen=True)
class Split:
    """Rows that may deserve a family apart from the rest of `label`."""

    label: int
    rows: Ints
    reason: str
    strength: float


def suggest_merges(points: Points, labels: Ints, limit: int = 10) -> list[Merge]:
    """Pairs of families that read alike, strongest first."""
    families, means = centres(points, np.asarray(labels, np.intp))
    if len(families) < 2:
        return []
    alike = np.triu(means @ means.T, 1)
    merges = [
        Merge((int(families[a]), int(families[b])), "They read alike.", float(alike[a, b]))
        for a, b in np.argwhere(alike > 0.6)
    ]
    return sorted(merges, key=lambda merge: -merge.strength)[:limit]


def suggest_splits(points: Points, labels: Ints, limit: int = 10) -> list[Split]:
    """Families that hold two different things, strongest first."""
    splits = []
    for label, rows in members(np.asarray(labels, np.intp)).items():
        apart = rows[group(points, rows) == 1]
        if len(apart) >= 3:
            splits.append(
                Split(label, apart, "These differ from the rest.", len(apart) / len(rows))
            )
    return sorted(splits, key=lambda split: -split.strength)[:limit]
