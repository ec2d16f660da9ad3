"""What to call a family, and which of its members are typical."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from workbench.core.families.points import Floats, Ints, Points, centres, members


def centrality(points: Points, labels: Ints) -> Floats:
    """Each row's likeness to its family's centre, from 0 to 1; 0 where it is unplaced."""
    labels = np.asarray(labels, np.intp)
    result = np.zeros(len(labels), np.float32)
    for rows, centre in zip(members(labels).values(), centres(points, labels)[1], strict=True):
        signatures, inverse = np.unique(points.signature[rows], return_inverse=True)
        alike = np.concatenate([block @ centre for _, block in points.blocks(signatures)])
        result[rows] = (alike / alike.max())[inverse].clip(0) if alike.max() > 0 else 1
    return result


def name_families(points: Points, titles: Sequence[str], labels: Ints) -> dict[int, str]:
    """A short name for each family, no two alike."""
    names: dict[int, str] = {}
    for label, rows in members(np.asarray(labels, np.intp)).items():
        name = Counter(sorted(titles[row] for row in rows)).most_common(1)[0][0]
        names[label] = f"{name} ({label})" if name in names.values() else name
    return names
