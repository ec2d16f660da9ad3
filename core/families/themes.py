"""Group notes that people wrote, by what they mean.

No fixed distance suits both terse notes and long critiques. So vectors are centred, which takes
away what all notes share, and groups merge for as long as their centres point the same way.
"""

from collections.abc import Iterator

import numpy as np

from workbench.core.families.factoring import on_one_thread
from workbench.core.families.points import Floats, Ints, similarities, unit, word_features
from workbench.core.families.tree import link

# Cosines between centred vectors.
SAME_WORDING = 0.7
SEEDS = (0.08, 0.2)
SAME_DIRECTION = 0.04
TIGHTNESS = 0.6
"""How much closer the directions of two themes must be for each unit of their inner likeness."""
USUAL_TIGHTNESS = 0.5
ALONE = 0.05

# Cosines between the vectors as given.
NEAR_COPY = 0.55
RELATED = 0.1
SLACK = 0.2
"""How much looser than the project's usual a theme may be."""

# Each pair of a seed and a damping is one vote.
DAMPINGS = (0.0006, 0.0012, 0.0025)
QUORUM = 0.45


def group_themes(texts: list[str], vectors: Floats, background: Floats, *, model: bool) -> Ints:
    """A label for each text. `background` holds the vectors of the project's notes at large."""
    lenses = _without_details(texts, vectors) if model else [np.eye(vectors.shape[1], dtype="f4")]
    views = []
    for lens in lenses:
        usual = unit(background @ lens).sum(axis=0) / (len(background) + 2)
        views.append(unit(unit(vectors @ lens) - usual))
    # A wording counts once however often it recurs, or each would pass for a theme.
    wording = _linked(similarities(views[len(views) // 2]), SAME_WORDING)
    # Any one clustering of loose notes turns on small things, so several of them vote.
    votes = [labels for view in views for labels in _themes(unit(_sums(view, wording)[0]))]
    together = np.mean([labels[:, None] == labels for labels in votes], axis=0).astype(np.float32)
    return _without_strays(vectors, _linked(together, QUORUM)[wording], RELATED if model else 1e-3)


def _themes(centred: Floats) -> Iterator[Ints]:
    tree = link(1 - similarities(centred), np.ones(len(centred)))
    for likeness in SEEDS:
        labels = np.unique(tree.labels(tree.heights < 1 - likeness), return_inverse=True)[1]
        for _ in range(2):
            labels = _join(centred, _settle(centred, labels))
        yield _settle(centred, labels)


def _linked(alike: Floats, likeness: float) -> Ints:
    tree = link(1 - alike, np.ones(len(alike)))
    return np.unique(tree.labels(tree.heights < 1 - likeness), return_inverse=True)[1]


def _without_strays(vectors: Floats, labels: Ints, least: float) -> Ints:
    """Centring makes some notes neighbours only because both are unlike the rest."""
    sums, sizes = _sums(vectors, labels)
    fellowship = (vectors * (sums[labels] - vectors)).sum(axis=1) / (sizes[labels] - 1).clip(1)
    usual = (np.bincount(labels, fellowship) / sizes)[labels]
    strays = (usual < max(least, np.median(usual) - SLACK)) | (
        fellowship < (usual - 1.5 * SLACK) / 2
    )
    return np.where(strays, len(sizes) + np.arange(len(labels)), labels)


def _without_details(texts: list[str], vectors: Floats) -> list[Floats]:
    """Matrices that damp the ways in which near copies differ: a product's name, a sign-off.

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
    with on_one_thread():
        variances, directions = np.linalg.eigh(spread.T @ spread / (2 * len(texts) + 32))
    return [directions / np.sqrt(variances.clip(0) + damping) for damping in DAMPINGS]


def _sums(vectors: Floats, labels: Ints) -> tuple[Floats, Ints]:
    sizes = np.bincount(labels)
    return (np.arange(len(sizes))[:, None] == labels).astype(np.float32) @ vectors, sizes


def _settle(centred: Floats, labels: Ints) -> Ints:
    """Move each note to the theme that it is nearest to, not counting its own pull."""
    each = np.arange(len(labels))
    for _ in range(10):
        sums, sizes = _sums(centred, labels)
        pull, lengths = centred @ sums.T, (sums * sums).sum(axis=1)
        own = pull[each, labels]
        pull /= np.sqrt(lengths).clip(1e-3)
        # Nobody follows a lone note, or two of them would swap places for ever.
        pull[:, sizes == 1] = -1
        others = (own - 1) / np.sqrt((lengths[labels] - 2 * own + 1).clip(1e-6))
        pull[each, labels] = np.where(sizes[labels] > 1, others, ALONE)
        before, labels = labels, np.unique(pull.argmax(axis=1), return_inverse=True)[1]
        if (before == labels).all():
            break
    return labels


def _join(centred: Floats, labels: Ints) -> Ints:
    """Merge themes that point the same way. Tight themes need closer agreement than loose ones."""
    sums, sizes = _sums(centred, labels)
    products = sums @ sums.T
    while len(sizes) > 1:
        # A small theme's inner likeness is mostly chance, so it is drawn towards the usual.
        inner = (np.diag(products) - sizes + 2 * USUAL_TIGHTNESS) / (sizes * (sizes - 1) + 2)
        tightness = np.sqrt(np.outer(inner.clip(1e-3), inner.clip(1e-3)))
        direction = products / np.outer(sizes, sizes) / tightness
        surplus = direction - SAME_DIRECTION - TIGHTNESS * tightness
        np.fill_diagonal(surplus, -1)
        kept, gone = sorted(divmod(int(surplus.argmax()), len(sizes)))
        if surplus[kept, gone] < 0:
            break
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        sizes[kept] += sizes[gone]
        products, sizes = np.delete(np.delete(products, gone, 0), gone, 1), np.delete(sizes, gone)
        labels = np.where(labels == gone, kept, labels - (labels > gone))
    return labels
