"""A first grouping of failures into families."""

from collections.abc import Sequence

import numpy as np

from workbench.core.families.points import UNPLACED, Ints, Points, similarities
from workbench.core.families.tree import link

MOST_LEAVES = 2500


def group(points: Points, rows: Ints | None = None, *, granularity: float = 0.5) -> Ints:
    """A label for each of `rows`, numbered by size; -1 for one-offs."""
    return groupings(points, [granularity], rows)[0]


def groupings(
    points: Points, granularities: Sequence[float], rows: Ints | None = None
) -> list[Ints]:
    """`group` at several granularities, from 0 (coarse) to 1 (fine), for the cost of one."""
    of_rows = points.signature if rows is None else points.signature[np.asarray(rows, np.intp)]
    if not len(of_rows):
        return [np.empty(0, np.intp) for _ in granularities]
    signatures, inverse, counts = np.unique(of_rows, return_inverse=True, return_counts=True)
    chosen = points.sample(signatures, MOST_LEAVES, counts)
    features = points.features(signatures[chosen])
    tree = link(1 - similarities(features), np.sqrt(counts[chosen]))
    leaf = np.concatenate([(b @ features.T).argmax(1) for _, b in points.blocks(signatures)])
    leaf[chosen] = np.arange(len(chosen))
    result = []
    for granularity in granularities:
        labels = tree.labels(tree.heights < 0.95 - 0.9 * granularity)[leaf][inverse]
        _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        rank = np.argsort(np.argsort(-sizes, kind="stable"))
        result.append(np.where(sizes > 1, rank, UNPLACED)[labels])
    return result
