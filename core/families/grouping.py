"""A first grouping of failures into families.

Each kind of signature is grouped in the way that suits it: contrasts by tool, messages by
template, and notes by meaning. The result depends on the failures, never on their order.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from workbench.core.families.echoes import echoed
from workbench.core.families.masking import is_exception
from workbench.core.families.points import UNPLACED, Floats, Ints, Points, similarities
from workbench.core.families.templates import group_shapes, looks_machine_written, numbered, shapes
from workbench.core.families.themes import group_themes
from workbench.core.families.tree import Tree, link
from workbench.core.families.wording import without_arguments

MOST_LEAVES = 2000
MOST_ODD_LEAVES = 500
RANGE = 4
"""At its ends, the granularity divides or multiplies the number of families by up to this."""
MANY_WORDINGS = 10


def group(points: Points, rows: Ints | None = None, *, granularity: float = 0.5) -> Ints:
    """A label for each of `rows` (by default all), numbered by size; -1 for rare one-offs."""
    return groupings(points, [granularity], rows)[0]


def groupings(
    points: Points, granularities: Sequence[float], rows: Ints | None = None
) -> list[Ints]:
    """`group` at several granularities, from 0 (coarse) to 1 (fine), for the cost of one."""
    rows = np.arange(len(points)) if rows is None else np.asarray(rows, np.intp)
    of_rows = points.signature[rows]
    if not len(of_rows):
        return [np.empty(0, np.intp) for _ in granularities]
    signatures, inverse, counts = np.unique(of_rows, return_inverse=True, return_counts=True)
    leaves, leaf_of = _leaves(points, signatures, counts)
    leaf_of = leaf_of[inverse]
    sizes = np.bincount(leaf_of[leaf_of != UNPLACED], minlength=len(leaves))
    smallest = smallest_family(len(points))
    default = _by_kind(points, leaves, sizes, smallest)
    notes = np.flatnonzero(points.source_of[leaves] == "note")
    echoes = echoed(points, leaves[notes], rows, np.append(default, UNPLACED)[leaf_of])
    default[notes] = np.where(echoes == UNPLACED, default[notes], echoes)
    cuts = [default] * len(granularities)
    if any(granularity != 0.5 for granularity in granularities):
        tree = _tree(points.features(leaves), default, sizes)
        cuts = [_cut(tree, default, sizes, smallest, granularity) for granularity in granularities]
    return [np.append(_by_size(cut, sizes, smallest), UNPLACED)[leaf_of] for cut in cuts]


def smallest_family(failures: int) -> int:
    """Fewer failures than this are one-offs. It grows slowly, to keep the list readable."""
    if failures < 150:
        return 1 if failures <= 5 else 2
    return max(3, round(failures**0.5 / 10))


def _leaves(points: Points, signatures: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """A bounded number of signatures to cluster, and which of them stands for each signature."""
    chosen = points.sample(signatures, MOST_LEAVES, counts)
    if len(chosen) == len(signatures):
        return signatures, chosen
    features = points.features(signatures[chosen])
    leaf, alike = points.nearest(signatures, features)
    leaf[chosen], alike[chosen] = np.arange(len(chosen)), 1
    # A rare family can miss the sample, so the worst represented signatures get a second draw.
    typical = float(np.median(alike[alike < 1])) if (alike < 1).any() else 1.0
    odd = np.argsort(alike, kind="stable")[: 10 * MOST_ODD_LEAVES]
    odd = odd[alike[odd] < 0.75 * typical]
    if len(odd):
        drawn = odd[points.sample(signatures[odd], MOST_ODD_LEAVES, counts[odd])]
        other, closer = points.nearest(signatures[odd], points.features(signatures[drawn]))
        leaf[odd] = np.where(closer > alike[odd], len(chosen) + other, leaf[odd])
        leaf[odd[np.maximum(closer, alike[odd]) < 0.5 * typical]] = UNPLACED
        leaf[drawn] = len(chosen) + np.arange(len(drawn))
        chosen = np.concatenate([chosen, drawn])
    return signatures[chosen], leaf


def _by_kind(points: Points, leaves: Ints, sizes: Ints, smallest: int) -> Ints:
    labels = np.zeros(len(leaves), np.intp)
    texts = np.array([points.distinct[leaf] for leaf in leaves], object)
    sources = points.source_of[leaves]
    prose = sources == "note"

    def assign(pool: NDArray[np.bool_], found: Ints) -> None:
        labels[pool] = labels.max() + 1 + found

    if (pool := sources == "contrast").any():
        assign(pool, _contrasts(texts[pool].tolist(), sizes[pool], smallest))
    if (pool := np.isin(sources, ["message", "behaviour"])).any():
        found, free = _messages(texts[pool].tolist(), sizes[pool], max(3, smallest))
        assign(pool, found)
        prose[pool] = free & (sources[pool] == "message")
    for pool, source in ((prose, "note"), (sources == "input", "input")):
        if pool.any():
            assign(pool, _themes(points, leaves[pool], source))
    return numbered(labels.tolist())


def _contrasts(texts: list[str], sizes: Ints, smallest: int) -> Ints:
    """By kind of difference and tool. Where many tools fail once each, those go by kind alone."""
    titles = [without_arguments(text) for text in texts]
    labels = numbered(titles)
    rare = np.bincount(labels, sizes)[labels] < smallest
    if sizes[rare].sum() < max(MANY_WORDINGS, sizes.sum() / 5):
        return labels
    pairs = zip(titles, rare, strict=True)
    return numbered(title.rpartition(" ")[0] if alone else title for title, alone in pairs)


def _messages(texts: list[str], sizes: Ints, established: int) -> tuple[Ints, NDArray[np.bool_]]:
    """Labels by template, and which of the texts are a judge's or a person's prose instead."""
    labels = group_shapes(shapes(texts), sizes, established)
    totals = np.bincount(labels, sizes)[labels]
    marked = np.bincount(labels, sizes * [looks_machine_written(text) for text in texts])[labels]
    raised = np.array([is_exception(text) for text in texts])
    prose = ((totals < established) | (2 * marked < totals)) & ~raised
    wordings = len(np.unique(labels[prose]))
    return labels, prose & (wordings >= max(MANY_WORDINGS, len(np.unique(labels)) / 3))


def _themes(points: Points, leaves: Ints, source: str) -> Ints:
    others = np.union1d(np.flatnonzero(points.source_of == source), leaves)
    background = points.meaning(others[points.sample(others, MOST_LEAVES)])
    texts = [points.distinct[leaf] for leaf in leaves]
    return group_themes(texts, points.meaning(leaves), background, model=points.vectors is not None)


def _tree(features: Floats, default: Ints, sizes: Ints) -> Tree:
    """A hierarchy in which the default families are whole before any two of them merge."""
    return link(1 - similarities(features) + 2 * (default[:, None] != default), np.sqrt(sizes))


def _cut(tree: Tree, default: Ints, sizes: Ints, smallest: int, granularity: float) -> Ints:
    """The cut nearest to the default that has the number of families asked for."""
    totals = np.concatenate([sizes, np.zeros(len(tree.heights), np.intp)])
    for merge, children in enumerate(tree.children):
        totals[tree.leaves + merge] = totals[children].sum()
    large = (totals >= smallest).astype(np.intp)
    order = np.argsort(tree.heights, kind="stable")
    change = (large[tree.leaves :] - large[tree.children].sum(axis=1))[order]
    families = large[: tree.leaves].sum() + np.concatenate([[0], np.cumsum(change)])
    start = tree.leaves - len(np.unique(default))
    lean = float(np.clip(2 * granularity - 1, -1, 1))
    if lean >= 0:
        finer = families[: start + 1][::-1]
        wanted = families[start] * min(RANGE, finer.max() / max(families[start], 1)) ** lean
        merges = start - int(np.argmax(finer >= round(wanted)))
    else:
        wanted = max(families[start] * RANGE**lean, min(2, families[start]))
        merges = start + int(np.argmax(families[start:] <= round(wanted)))
    made = np.zeros(len(order), bool)
    made[order[:merges]] = True
    return numbered(tree.labels(made).tolist())


def _by_size(labels: Ints, sizes: Ints, smallest: int) -> Ints:
    totals = np.bincount(labels, sizes)
    rank = np.argsort(np.argsort(-totals, kind="stable"))
    return np.asarray(np.where(totals >= smallest, rank, UNPLACED)[labels])
