"""From features to the plane, keeping like things near each other."""

import warnings

import numpy as np

from workbench.core.families.lattice import Plane
from workbench.core.families.points import Floats, Ints, similarities

NEIGHBOURS = 15
SEED = 0


def scale_down(features: Floats) -> Plane:
    """Metric multidimensional scaling: classical, then refined by stress majorisation."""
    count = len(features)
    if count < 3:
        return np.array([[0.0, 0.0], [1.0, 0.0]])[:count]
    # Squared distances, to stretch the differences that high dimensions flatten.
    wanted = (1 - similarities(features).astype(np.float64)).clip(1e-3) ** 2
    np.fill_diagonal(wanted, 0)
    centring = np.eye(count) - 1 / count
    values, vectors = np.linalg.eigh(-centring @ wanted**2 @ centring / 2)
    plane = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(0))
    plane += np.random.default_rng(SEED).normal(0, 1e-3 * wanted.mean(), plane.shape)
    for _ in range(30):
        x, y = plane.T
        pull = wanted / np.hypot(x[:, None] - x, y[:, None] - y).clip(1e-9)
        plane = (pull.sum(axis=1)[:, None] * plane - pull @ plane) / count
    return np.asarray(plane)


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
        from umap import UMAP

        reducer = UMAP(
            n_neighbors=NEIGHBOURS,
            min_dist=0.5,
            n_epochs=200,
            init="pca",
            random_state=SEED,
            precomputed_knn=(np.vstack(nearest), np.vstack(distances)),
        )
        return np.asarray(reducer.fit_transform(features), np.float64)
