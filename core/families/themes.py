"""Group notes that people wrote, by what they mean."""

import numpy as np

from workbench.core.families.points import Floats, Ints, similarities, unit, word_features
from workbench.core.families.tree import link

SEED_LIKENESS = 0.15
"""Notes start in one theme if this alike on average, once what all notes share is taken away."""
SAME_DIRECTION = 0.1
TIGHTNESS = 0.3
SAME_MEANING = 0.85
NEAR_COPY = 0.4
DAMPING = 0.003
STRAY = 0.2
PRIOR = 8


def group_themes(texts: list[str], vectors: Floats, background: Floats, *, model: bool) -> Ints:
    """A label for each text. `background` holds the vectors of the project's notes at large."""
    plain = _without_details(texts, vectors) if model else np.eye(vectors.shape[1], dtype="f4")
    usual = unit(background @ plain)
    # Centring few notes on their own mean would make even the same complaint look opposed.
    centred = unit(unit(vectors @ plain) - usual.sum(axis=0) / (len(usual) + PRIOR))
    tree = link(1 - similarities(centred), np.ones(len(texts)))
    labels = tree.labels(tree.heights < 1 - SEED_LIKENESS)
    for _ in range(2):
        labels = _join(centred, vectors, _settle(centred, labels))
    labels = _settle(centred, labels)
    if model:
        sums, sizes = _sums(vectors, labels)
        fellowship = ((vectors * sums[labels]).sum(axis=1) - 1) / (sizes[labels] - 1).clip(1)
        strays = np.flatnonzero(fellowship < STRAY)
        labels[strays] = len(sizes) + np.arange(len(strays))
    return labels


def _without_details(texts: list[str], vectors: Floats) -> Floats:
    """A matrix that damps the ways in which near copies differ: a product's name, a sign-off.

    This is within-class covariance normalisation (Hatch et al., 2006), with near copies as classes.
    """
    alike = 0.7 * similarities(word_features(texts)) + 0.3 * similarities(vectors)
    np.fill_diagonal(alike, -1)
    differences = []
    for _ in range(2):
        each, nearest = np.arange(len(texts)), alike.argmax(axis=1)
        differences.append((vectors - vectors[nearest])[alike[each, nearest] > NEAR_COPY])
        alike[each, nearest] = -1
    spread = np.vstack(differences)
    variances, directions = np.linalg.eigh(spread.T @ spread / (2 * len(texts) + 4 * PRIOR))
    return np.asarray(directions / np.sqrt(variances.clip(0) + DAMPING), np.float32)


def _sums(vectors: Floats, labels: Ints) -> tuple[Floats, Ints]:
    sizes = np.bincount(labels)
    return (np.arange(len(sizes))[:, None] == labels).astype(np.float32) @ vectors, sizes


def _settle(centred: Floats, labels: Ints) -> Ints:
    """Move each note to the theme that it is nearest to, not counting its own pull."""
    each = np.arange(len(labels))
    for _ in range(10):
        labels = np.unique(labels, return_inverse=True)[1]
        sums, sizes = _sums(centred, labels)
        pull, lengths = centred @ sums.T, (sums * sums).sum(axis=1)
        own = pull[each, labels]
        pull /= np.sqrt(lengths).clip(1e-3)
        others = (own - 1) / np.sqrt((lengths[labels] - 2 * own + 1).clip(1e-6))
        pull[each, labels] = np.where(sizes[labels] > 1, others, SEED_LIKENESS * 1.5)
        # A note that is alone follows others, so that two lone notes cannot swap for ever.
        pull[:, sizes == 1] *= labels[:, None] == np.flatnonzero(sizes == 1)
        moved = pull.argmax(axis=1)
        if (moved == labels).all():
            break
        labels = moved
    return np.unique(labels, return_inverse=True)[1]


def _join(centred: Floats, vectors: Floats, labels: Ints) -> Ints:
    """Merge themes that point the same way. Tight themes need closer agreement than loose ones."""
    sums, sizes = _sums(centred, labels)
    raw = _sums(vectors, labels)[0]
    products = [sums @ sums.T, raw @ raw.T]
    while len(sizes) > 1:
        direction, tightness = _agreement(products[0], sizes, 0.4)
        surplus = np.maximum(
            direction - SAME_DIRECTION - TIGHTNESS * tightness,
            _agreement(products[1], sizes, 0.7)[0] - SAME_MEANING,
        )
        np.fill_diagonal(surplus, -1)
        kept, gone = sorted(divmod(int(surplus.argmax()), len(sizes)))
        if surplus[kept, gone] < 0:
            break
        for matrix in products:
            matrix[kept] += matrix[gone]
            matrix[:, kept] += matrix[:, gone]
        products = [np.delete(np.delete(matrix, gone, 0), gone, 1) for matrix in products]
        sizes[kept] += sizes[gone]
        sizes = np.delete(sizes, gone)
        labels = np.where(labels == gone, kept, labels - (labels > gone))
    return labels


def _agreement(products: Floats, sizes: Ints, usual: float) -> tuple[Floats, Floats]:
    """The cosine between themes' true centres, and the geometric mean of their inner likeness.

    A small theme's inner likeness is mostly chance, so it is drawn towards `usual`.
    """
    inner = ((np.diag(products) - sizes + 2 * usual) / (sizes * (sizes - 1) + 2)).clip(1e-3)
    tightness = np.sqrt(np.outer(inner, inner))
    return products / np.outer(sizes, sizes) / tightness, tightness
