"""A honeycomb of cells one unit apart, each holding at most one dot of the map."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from workbench.core.families.points import Ints

Plane = NDArray[np.float64]

_AXES = np.array([[1.0, 0.0], [0.5, 3**0.5 / 2]])
_TO_CELLS = np.linalg.inv(_AXES)


def radius_for(count: float) -> float:
    """The radius of a disc of this many cells."""
    return float(np.sqrt(count * _AXES[1, 1] / np.pi))


def snap(positions: Plane) -> Plane:
    """The positions of nearby cells."""
    return np.asarray(_cells(positions) @ _AXES)


def _cells(positions: Plane) -> Ints:
    return np.rint(positions @ _TO_CELLS).astype(np.intp)


@cache
def _outwards(reach: int) -> Ints:
    """The steps to all cells within `reach`, nearest first."""
    span = np.arange(-2 * reach, 2 * reach + 1)
    steps = np.stack(np.meshgrid(span, span), axis=-1).reshape(-1, 2)
    distance = np.linalg.norm(steps @ _AXES, axis=1).round(6)
    # Measured from a little off centre, three cells make a triangle and not a line.
    order = np.argsort(np.linalg.norm(steps @ _AXES - [0.26, 0.11], axis=1), kind="stable")
    return np.asarray(steps[order[distance[order] <= reach]])


class Lattice:
    """Which cells are taken. It grows as needed."""

    def __init__(self) -> None:
        self._taken = np.zeros((1, 1), bool)

    def occupy(self, positions: Plane) -> None:
        self._mark(_cells(positions))

    def claim(self, target: Plane, count: int, moat: bool = False) -> Plane:
        """Take the free cells nearest to `target`; with `moat`, block those around them too."""
        centre, reach = _cells(target), 2
        while True:
            cells = centre + _outwards(reach)
            index = self._index(cells)
            free = cells[~self._taken[index]][:count]
            if len(free) == count:
                break
            reach *= 2
        self._mark((free[:, None] + _outwards(1)).reshape(-1, 2) if moat else free)
        return np.asarray(free @ _AXES)

    def _mark(self, cells: Ints) -> None:
        index = self._index(cells)
        self._taken[index] = True

    def _index(self, cells: Ints) -> tuple[Ints, Ints]:
        needed, half = int(np.abs(cells).max(initial=0)), len(self._taken) // 2
        if needed > half:
            self._taken = np.pad(self._taken, needed * 3 // 2 - half)
            half = len(self._taken) // 2
        return cells[:, 0] + half, cells[:, 1] + half


def clear_spot(target: Plane, radius: float, centres: Plane, radii: Plane) -> Plane:
    """The point nearest to `target` where a disc overlaps none of the given discs."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    around = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    touching = centres[:, None] + (radii + radius + 1e-6)[:, None, None] * around
    spots = np.vstack([target, touching.reshape(-1, 2)])
    spots = spots[np.argsort(np.linalg.norm(spots - target, axis=1), kind="stable")]
    for start in range(0, len(spots), 128):
        tried = spots[start : start + 128]
        clear = (np.linalg.norm(tried[:, None] - centres, axis=2) >= radii + radius).all(axis=1)
        if clear.any():
            return np.asarray(tried[clear.argmax()])
    raise AssertionError("the outermost spot is always clear")


def pack(targets: Plane, radii: Plane) -> Plane:
    """Centres as near to `targets` as discs of these radii can be, the largest placed first."""
    order = np.argsort(-radii, kind="stable")
    centres = np.empty((len(order), 2))
    for done, disc in enumerate(order):
        earlier = order[:done]
        centres[disc] = clear_spot(targets[disc], radii[disc], centres[earlier], radii[earlier])
    return centres
