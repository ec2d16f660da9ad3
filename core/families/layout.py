"""The map: an island for each family, and on it a dot of its own for each failure.

Dots are at least one unit apart. Store positions as they are: `extend_layout` relies on the scale.
"""

from dataclasses import dataclass

import numpy as np

from workbench.core.families.lattice import Lattice, Plane, clear_spot, pack, radius_for, snap
from workbench.core.families.points import UNPLACED, Floats, Ints, Points, members, unit
from workbench.core.families.projection import scale_down, umap_down

MOST_ANCHORS = 4000
UMAP_FROM = 1000
MOST_DISCS = 60
SMALLEST_DISC = 3


@dataclass(frozen=True)
class _Island:
    """A family's rows, each tied to an anchor: its own signature or the nearest sampled one."""

    rows: Ints
    anchor: Ints
    features: Floats
    copies: Ints
    """For each anchor, the failures that have exactly its signature."""


def lay_out(points: Points, labels: Ints) -> Plane:
    """A position for each row. Unplaced failures share an island."""
    positions = np.zeros((len(points), 2))
    if not len(points):
        return positions
    families = members(np.asarray(labels, np.intp) - UNPLACED)
    share = min(1.0, MOST_ANCHORS / len(points.distinct))
    islands = [_anchor(points, rows, share) for rows in families.values()]
    sizes = [len(island.features) for island in islands]
    if sum(sizes) >= UMAP_FROM:
        features = np.vstack([island.features for island in islands])
        plane = umap_down(features, np.repeat(np.arange(len(sizes)), sizes))
        sketches = np.split(plane, np.cumsum(sizes)[:-1])
        targets = np.array([np.median(sketch, axis=0) for sketch in sketches])
    else:
        sketches = [scale_down(island.features) for island in islands]
        means = np.array([island.features.mean(axis=0) for island in islands])
        targets = scale_down(unit(means))
    drawn = [_draw(island, sketch) for island, sketch in zip(islands, sketches, strict=True)]
    radii = np.array([_radius(dots) for dots in drawn]) + _margin(len(points))
    targets = _spread(targets, 0.7 * float(np.linalg.norm(radii))) * [1.3, 0.7]
    for island, dots, centre in zip(islands, drawn, snap(pack(targets, radii)), strict=True):
        positions[island.rows] = dots + centre
    return positions


def _margin(failures: int) -> float:
    """Half the water between islands: room for their names, and for them to grow."""
    return 1.5 + 0.035 * float(np.sqrt(failures))


def _radius(dots: Plane) -> float:
    return float(np.linalg.norm(dots, axis=1).max()) + 0.5


def _anchor(points: Points, rows: Ints, share: float) -> _Island:
    rows = rows[np.argsort(points.signature[rows], kind="stable")]
    signatures, inverse, counts = np.unique(
        points.signature[rows], return_inverse=True, return_counts=True
    )
    chosen = points.sample(signatures, max(5, round(share * len(signatures))), counts)
    features = points.features(signatures[chosen])
    anchor = np.zeros(len(signatures), np.intp)
    if len(chosen) < len(signatures):
        anchor = points.nearest(signatures, features)[0]
    anchor[chosen] = np.arange(len(chosen))
    return _Island(rows, anchor[inverse], features, counts[chosen])


def _spread(sketch: Plane, radius: float, weights: Ints | None = None) -> Plane:
    """The sketch centred, its strays drawn in, its long axis level, and scaled to `radius`."""
    sketch = sketch - np.average(sketch, axis=0, weights=weights)
    lengths = np.linalg.norm(sketch, axis=1, keepdims=True).clip(1e-9)
    rim = float(np.quantile(lengths, 0.8))
    sketch = sketch / lengths * np.tanh(lengths / rim) / np.tanh(1)
    return np.asarray(sketch @ np.linalg.eigh(sketch.T @ sketch)[1][:, ::-1] * radius)


def _draw(island: _Island, sketch: Plane) -> Plane:
    """The island's dots around the origin."""
    tied = members(island.anchor)
    counts = np.bincount(island.anchor)
    targets = _spread(sketch, radius_for(len(island.rows)) * 0.95, counts)
    order = np.argsort(-island.copies, kind="stable")
    repeated = island.copies[order] >= np.maximum(SMALLEST_DISC, counts[order] / 2)
    discs = order[repeated][:MOST_DISCS]
    targets[discs] = pack(targets[discs], np.array([radius_for(n) + 0.55 for n in counts[discs]]))
    lattice, dots = Lattice(), np.empty((len(island.rows), 2))
    for anchor in discs:
        dots[tied[anchor]] = lattice.claim(targets[anchor], counts[anchor], moat=True)
    for anchor in order[~np.isin(order, discs)]:
        dots[tied[anchor]] = lattice.claim(targets[anchor], counts[anchor])
    return dots - snap((dots.min(axis=0) + dots.max(axis=0)) / 2)


def extend_layout(points: Points, labels: Ints, positions: Plane) -> Plane:
    """`positions` with its NaN rows filled in. No other dot moves."""
    positions = np.array(positions, np.float64).reshape(-1, 2)
    missing = np.isnan(positions.sum(axis=1))
    if not missing.any():
        return positions
    lattice = Lattice()
    lattice.occupy(positions[~missing])
    newcomers = []
    families = members(np.asarray(labels, np.intp) - UNPLACED)
    for rows in families.values():
        old, new = rows[~missing[rows]], rows[missing[rows]]
        if not len(old):
            newcomers.append(new)
        elif len(new):
            for host, guests in members(_hosts(points, old, new)).items():
                positions[new[guests]] = lattice.claim(positions[host], len(guests))
    for rows in sorted(newcomers, key=len, reverse=True):
        island = _anchor(points, rows, min(1.0, 500 / len(np.unique(points.signature[rows]))))
        dots = _draw(island, scale_down(island.features))
        positions[island.rows] = dots + _open_water(points, positions, island, dots)
    return positions


def _hosts(points: Points, old: Ints, new: Ints) -> Ints:
    """For each new row, the old row to settle beside: one with its signature, or the most alike."""
    known, first = np.unique(points.signature[old], return_index=True)
    signatures, inverse = np.unique(points.signature[new], return_inverse=True)
    host = np.searchsorted(known, signatures)
    fresh = ~np.isin(signatures, known)
    if fresh.any():
        chosen = points.sample(known, 200)
        host[fresh] = chosen[points.nearest(signatures[fresh], points.features(known[chosen]))[0]]
    return np.asarray(old[first[host]][inverse])


def _open_water(points: Points, positions: Plane, island: _Island, dots: Plane) -> Plane:
    """A centre for a new island, clear of every dot and near the failures most like it."""
    drawn = np.flatnonzero(~np.isnan(positions[:, 0]))
    if not len(drawn):
        return np.zeros(2)
    target = positions[_hosts(points, drawn, island.rows[:1])[0]]
    # Edits scatter a family over the map, so the obstacles are tiles of dots, not families.
    tile = max(2.0, float(np.ptp(positions[drawn], axis=0).max()) / 30)
    keys = np.unique(np.rint(positions[drawn] / tile) @ [1, 1j])
    tiles = np.stack([keys.real, keys.imag], axis=1) * tile
    radius = _radius(dots) + 2 * _margin(len(points))
    return snap(clear_spot(target, radius, tiles, np.full(len(tiles), tile * 0.71)))
