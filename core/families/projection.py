"""From features to the plane, keeping like things near each other."""

import threading
import warnings
from typing import Any

import numpy as np

from workbench.core.families.factoring import on_one_thread
from workbench.core.families.lattice import Plane
from workbench.core.families.points import Floats, Ints, similarities

NEIGHBOURS = 15
SEED = 0

_IMPORTING = threading.Lock()


def scale_down(features: Floats) -> Plane:
    """Metric multidimensional scaling: classical, then refined by stress majorisation."""
    count = len(features)
    if count < 3:
        return np.array([[0.0, 0.0], [1.0, 0.0]])[:count]
    # Squared distances, to stretch the differences that high dimensions flatten.
    wanted = (1 - similarities(features).astype(np.float64)).clip(1e-3) ** 2
    np.fill_diagonal(wanted, 0)
    centring = np.eye(count) - 1 / count
    with on_one_thread():
        values, vectors = np.linalg.eigh(-centring @ wanted**2 @ centring / 2)
    plane = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(0))
    plane += np.random.default_rng(SEED).normal(0, 1e-3 * wanted.mean(), plane.shape)
    for _ in range(30):
        x, y = plane.T
        pull = wanted / np.hypot(x[:, None] - x, y[:, None] - y).clip(1e-9)
        plane = (pull.sum(axis=1)[:, None] * plane - pull @ plane) / count
    return np.asarray(plane)


def _import_umap() -> Any:
    """Import UMAP without compiling the many kernels that a map never calls.

    Numba compiles a function at import if it declares its types, which costs UMAP and pynndescent
    most of a minute after installation. Without the declaration it compiles on first use. Their
    `utils` keep theirs, as the random number generator there relies on its declared width.
    """
    from unittest.mock import patch

    import numba

    njit: Any = numba.njit

    def on_first_use(*given: Any, **options: Any) -> Any:
        if given and hasattr(given[0], "__code__"):
            return njit(*given, **options)

        def decorate(function: Any) -> Any:
            module = function.__module__
            waits = module.startswith(("umap.", "pynndescent.")) and not module.endswith(".utils")
            return njit(*(() if waits else given), **options)(function)

        return decorate

    with _IMPORTING, patch.object(numba, "njit", on_first_use):
        import umap
    return umap


def _first_sketch(features: Floats) -> Floats:
    """The first two principal components."""
    centred = features - features.mean(axis=0)
    spread = centred.T @ centred
    with on_one_thread():
        plane = centred @ np.linalg.eigh(spread)[1][:, -2:]
    return np.asarray(plane + np.random.default_rng(SEED).normal(0, 1e-3, plane.shape), np.float32)


def umap_down(features: Floats, labels: Ints) -> Plane:
    """UMAP, from exact neighbours that favour a signature's own family."""
    nearest, distances = [], []
    for start in range(0, len(features), 1024):
        block = slice(start, start + 1024)
        apart = (1 - features[block] @ features.T).clip(1e-4)
        apart += 0.1 * (labels[block, None] != labels)
        np.fill_diagonal(apart[:, block], 0)
        near = np.argpartition(apart, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        near = np.take_along_axis(near, np.take_along_axis(apart, near, 1).argsort(axis=1), 1)
        nearest.append(near)
        distances.append(np.take_along_axis(apart, near, 1))
    with warnings.catch_warnings(action="ignore"):
        reducer = _import_umap().UMAP(
            n_neighbors=NEIGHBOURS,
            min_dist=0.5,
            n_epochs=200,
            init=_first_sketch(features),
            random_state=SEED,
            compatibility_layout=True,
            precomputed_knn=(np.vstack(nearest), np.vstack(distances)),
        )
        return np.asarray(reducer.fit_transform(features), np.float64)
