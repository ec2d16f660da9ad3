"""Average linkage over weighted signatures, and where to cut it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.core.families.points import Floats, Ints


@dataclass(frozen=True)
class Tree:
    """Merge `m` joins two earlier nodes into node `leaves + m`, at a mean distance `heights[m]`."""

    children: Ints
    heights: NDArray[np.float64]

    @property
    def leaves(self) -> int:
        return len(self.heights) + 1

    def labels(self, merged: NDArray[np.bool_]) -> Ints:
        """For each leaf, the highest node above it among the merges that are made."""
        top = np.arange(2 * self.leaves - 1)
        for merge in np.flatnonzero(merged)[::-1]:
            top[self.children[merge]] = top[self.leaves + merge]
        return top[: self.leaves]


def link(distances: Floats, weights: NDArray[np.float64]) -> Tree:
    """Average linkage by nearest-neighbour chains. SciPy's takes no weights."""
    count = len(weights)
    between, weights = distances.astype(np.float64), weights.astype(np.float64)
    between = np.maximum(between, between.T)
    np.fill_diagonal(between, np.inf)
    node, chain = np.arange(count), [0]
    children, heights = np.empty((count - 1, 2), np.intp), np.empty(count - 1)
    for merge in range(count - 1):
        while True:
            row = between[chain[-1]]
            nearest = int(row.argmin())
            if len(chain) > 1 and row[chain[-2]] <= row[nearest]:
                break
            chain.append(nearest)
        kept, gone = sorted((chain.pop(), chain.pop()))
        children[merge], heights[merge] = (node[kept], node[gone]), between[kept, gone]
        total = weights[kept] + weights[gone]
        joined = (weights[kept] * between[kept] + weights[gone] * between[gone]) / total
        between[kept] = between[:, kept] = joined
        between[gone] = between[:, gone] = np.inf
        weights[kept], node[kept] = total, count + merge
        chain = chain or [kept]
    return Tree(children, heights)
