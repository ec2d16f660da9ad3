"""Put failures into families that already exist, learning from how they were curated."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.core.families.factoring import on_one_thread
from workbench.core.families.grouping import smallest_family
from workbench.core.families.points import UNPLACED, Floats, Ints, Points, members
from workbench.core.families.templates import looks_machine_written, numbered, shapes
from workbench.core.families.wording import without_arguments

MOST_EXAMPLES = 2000
MOST_CONTEXTS = 400
MOST_JUDGED = 5000
RIDGE = 0.3
HAND_WEIGHT = 4.0
"""How many automatic placements one made by hand is worth."""

# Similarities, as dot products of `Points.features`.
SAME_TEMPLATE = 0.6
NOTE_REACH = (0.18, 0.35)
LOOKALIKE = (0.4, 0.6)
NOVELTY = 0.08

CROWD = 5
"""This many newcomers, nearer to each other than to any family by `NOVELTY`, are a new problem."""


@dataclass(frozen=True)
class _Model:
    """Kernel ridge regression from signatures to families, one against the rest."""

    families: Ints
    signatures: Ints
    family: Ints
    """For each example, its position in `families`. Examples are sorted by it."""
    features: Floats
    coefficients: Floats
    held_out: Floats
    """Each example's scores from a model that never saw it."""
    reach: Floats
    """For each example, how like it a failure must be to join its family."""

    def scores(self, alike: Floats) -> Floats:
        """For each family, from rows of similarities to the examples."""
        return _kernel(alike) @ self.coefficients


def _kernel(alike: Floats) -> Floats:
    return alike * (1 + alike) / 2


def _learn(points: Points, labels: Ints, by_hand: NDArray[np.bool_]) -> _Model:
    families = members(labels)
    quota = max(MOST_EXAMPLES // len(families), 5)
    chosen, weights = [], []
    for rows in families.values():
        signatures, inverse = np.unique(points.signature[rows], return_inverse=True)
        taught = np.bincount(inverse, by_hand[rows]) > 0
        kept = points.sample(signatures, quota, np.bincount(inverse) * np.where(taught, 1000, 1))
        chosen.append(signatures[kept])
        weights.append(np.where(taught[kept], HAND_WEIGHT, 1.0))
    signatures = np.concatenate(chosen)
    family = np.repeat(np.arange(len(families)), [len(kept) for kept in chosen])
    features = points.features(signatures)
    alike = features @ features.T
    alike[signatures[:, None] == signatures] = 1
    with on_one_thread():
        inverse_kernel = np.linalg.inv(_kernel(alike) + np.diag(RIDGE / np.concatenate(weights)))
    targets = np.eye(len(families))[family]
    coefficients = inverse_kernel @ targets
    held_out = targets - coefficients / np.diag(inverse_kernel)[:, None]
    np.fill_diagonal(alike, -1)
    nearest = np.where(family[:, None] == family, alike, -1).max(axis=1)
    source, copies = points.source_of[signatures], np.bincount(points.signature)[signatures]
    marked = np.array([looks_machine_written(points.distinct[index]) for index in signatures])
    templated = (source == "message") & marked & ((copies > 1) | (nearest > SAME_TEMPLATE))
    reach = np.where(templated | np.isin(source, ["contrast", "behaviour"]), SAME_TEMPLATE, 0)
    for own in members(np.where(reach == 0, family, UNPLACED)).values():
        # A loose family of notes takes in looser matches than one of near copies.
        usual = np.quantile(nearest[own], 0.25) if len(own) > 1 else 0.7
        reach[own] = np.clip(0.45 * usual, *NOTE_REACH)
    return _Model(
        np.array(list(families)),
        signatures,
        family,
        features,
        coefficients.astype(np.float32),
        held_out.astype(np.float32),
        reach.astype(np.float32),
    )


def place(
    points: Points, labels: Ints, by_hand: NDArray[np.bool_], rows: Ints, *, force: bool = False
) -> Ints:
    """A family for each of `rows`; -1 where it fits none, unless forced.

    `labels` and `by_hand` cover all points. What they say of `rows` themselves is ignored.
    """
    rows, labels, by_hand = np.asarray(rows, np.intp), np.array(labels), np.asarray(by_hand, bool)
    labels[rows] = UNPLACED
    placed = np.full(len(rows), UNPLACED)
    if not len(rows) or (labels == UNPLACED).all():
        return placed
    for key in (points.signature, _template_of(points, rows)[points.signature]):
        waiting = np.flatnonzero(placed == UNPLACED)
        known = np.flatnonzero((labels != UNPLACED) & np.isin(key, key[rows[waiting]]))
        asking = members(key[rows[waiting]])
        for shared, twins in members(key[known]).items():
            asked = waiting[asking[shared]]
            placed[asked] = _by_context(points, labels, by_hand, known[twins], rows[asked])
    if len(fresh := np.flatnonzero(placed == UNPLACED)):
        model, wanted = _learn(points, labels, by_hand), points.signature[rows[fresh]]
        placed[fresh] = _by_signature(points, model, wanted, force)
    return placed


def _template_of(points: Points, rows: Ints) -> Ints:
    """A number shared by the signatures of one template or one kind of contrast; -1 for notes."""
    keys: dict[int, Hashable] = {
        index: without_arguments(points.distinct[index])
        for index in np.flatnonzero(points.source_of == "contrast").tolist()
    }
    messages = np.flatnonzero(np.isin(points.source_of, ["message", "behaviour"]))
    arriving = np.isin(messages, points.signature[rows])
    sides = (messages[arriving], messages[~arriving])
    read = np.concatenate([side[points.sample(side, MOST_EXAMPLES)] for side in sides]).tolist()
    keys.update(zip(read, shapes([points.distinct[index] for index in read]), strict=True))
    numbers = np.full(len(points.distinct), UNPLACED)
    numbers[list(keys)] = numbered(keys.values())
    return numbers


def _by_signature(points: Points, model: _Model, wanted: Ints, force: bool) -> Ints:
    signatures, inverse, counts = np.unique(wanted, return_inverse=True, return_counts=True)
    found = np.empty(len(signatures), np.intp)
    nearest = np.empty(len(signatures), np.float32)
    starts = np.searchsorted(model.family, np.arange(len(model.families)))
    for block, features in points.blocks(signatures):
        alike = features @ model.features.T
        scores, each = model.scores(alike), np.arange(len(alike))
        within_reach = np.logical_or.reduceat(alike >= model.reach, starts, axis=1) | force
        best = np.where(within_reach, scores, -np.inf).argmax(axis=1)
        found[block] = np.where(within_reach[each, best], model.families[best], UNPLACED)
        nearest[block] = alike.max(axis=1)
    if not force:
        # A new kind of difference is a new family, however like an old one it reads.
        found[points.source_of[signatures] == "contrast"] = UNPLACED
        found[_newcomers(points, signatures, counts, nearest)] = UNPLACED
    return found[inverse]


def _newcomers(points: Points, signatures: Ints, counts: Ints, nearest: Floats) -> Ints:
    """Those that come in a crowd, far more like each other than like anything known."""
    doubtful = np.flatnonzero(nearest < SAME_TEMPLATE)
    crowd = doubtful[points.sample(signatures[doubtful], MOST_EXAMPLES, counts[doubtful])]
    features = points.features(signatures[crowd])
    fellows = np.zeros(len(doubtful))
    for block, rows in points.blocks(signatures[doubtful]):
        alike = rows @ features.T
        alike[doubtful[block, None] == crowd] = 1
        fellows[block] = (alike > nearest[doubtful[block], None] + NOVELTY) @ counts[crowd]
    return np.asarray(doubtful[fellows >= max(CROWD, smallest_family(len(points)) / 2)])


def _by_context(
    points: Points, labels: Ints, by_hand: NDArray[np.bool_], twins: Ints, rows: Ints
) -> Ints:
    """Place `rows` among the families of `twins`, the failures with the same signature."""
    sides = members(labels[twins])
    if len(sides) == 1:
        return np.full(len(rows), labels[twins[0]])
    # Largest first, so that a context that says nothing goes with the majority.
    ordered = sorted((twins[side] for side in sides.values()), key=len, reverse=True)
    taught = [side[np.argsort(~by_hand[side], kind="stable")[:MOST_CONTEXTS]] for side in ordered]
    examples = np.concatenate(taught)
    side = np.repeat(np.arange(len(taught)), [len(kept) for kept in taught])
    scores = []
    for start in range(0, len(rows), 2000):
        features = points.context_features(np.concatenate([examples, rows[start : start + 2000]]))
        alike = features @ features[: len(examples)].T + 0.1
        ridged = alike[: len(examples)] + RIDGE * np.eye(len(examples))
        scores.append(alike[len(examples) :] @ np.linalg.solve(ridged, np.eye(len(taught))[side]))
    score = np.concatenate(scores).round(4)
    families = np.array([labels[kept[0]] for kept in taught])
    return np.asarray(families[score.argmax(axis=1)])


def certainty(points: Points, labels: Ints) -> tuple[Floats, Ints]:
    """For every row, how surely it belongs where it is, and the next best family (or -1).

    An unplaced row has confidence 0, and its best family as the runner-up. Of very many
    signatures a sample is judged, and the others' confidence is NaN.
    """
    labels = np.asarray(labels, np.intp)
    confidence, runner_up = np.zeros(len(labels), np.float32), np.full(len(labels), UNPLACED)
    if (labels == UNPLACED).all():
        return confidence, runner_up
    model = _learn(points, labels, np.zeros(len(labels), bool))
    span = int(labels.max()) + 2
    sampled = points.sample(np.arange(len(points.distinct)), MOST_JUDGED)
    judged = np.isin(points.signature, np.concatenate([sampled, model.signatures]))
    pairs, inverse, copies = np.unique(
        (points.signature * span + labels + 1)[judged], return_inverse=True, return_counts=True
    )
    signatures, label = pairs // span, pairs % span - 1
    scores = np.concatenate(
        [model.scores(block @ model.features.T) for _, block in points.blocks(signatures)]
    )
    examples = np.searchsorted(pairs, model.signatures * span + model.families[model.family] + 1)
    scores[examples] = model.held_out
    placed = np.flatnonzero(label != UNPLACED)
    column = np.searchsorted(model.families, label[placed])
    own = np.zeros(len(pairs), np.float32)
    # A signature's other failures in the family vouch for it.
    own[placed] = 1 - (1 - scores[placed, column]) / copies[placed]
    scores[placed, column] = -np.inf
    rival = scores.max(axis=1)
    sure = np.where(label != UNPLACED, _confidence(own, np.maximum(rival, 0)), 0)
    second = np.where(np.isfinite(rival), model.families[scores.argmax(axis=1)], UNPLACED)
    confidence[~judged] = np.nan
    confidence[judged], runner_up[judged] = sure[inverse], second[inverse]
    return confidence, runner_up


def _confidence(chosen: Floats, rival: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-5 * (chosen - rival))), np.float32)


def similar(points: Points, rows: Ints, among: Ints, limit: int = 50) -> Ints:
    """Those of `among` that look like `rows`, most alike first."""
    rows = np.asarray(rows, np.intp)
    among = np.setdiff1d(np.asarray(among, np.intp), rows)
    if not len(rows) or not len(among):
        return among[:0]
    shown = np.unique(points.signature[rows])
    examples = points.features(shown[points.sample(shown, 200)])
    signatures, inverse = np.unique(points.signature[among], return_inverse=True)
    alike = points.nearest(signatures, examples)[1][inverse]
    alike[points.source_of[signatures][inverse] == "contrast"] = 0
    # Where some of a signature's failures were picked out, the signature is not the reason.
    twins = np.flatnonzero(np.isin(points.signature[among], shown))
    alike[twins] = 0
    if len(twins := twins[: 5 * MOST_EXAMPLES]):
        picked = rows[:MOST_CONTEXTS]
        features = points.context_features(np.concatenate([picked, among[twins]]))
        context = (features[len(picked) :] @ features[: len(picked)].T).max(axis=1)
        alike[twins] = np.where(context >= 0.4, 1 + context, 0)
    # Examples that are paraphrases of each other ask for paraphrases, and copies for copies.
    fellows = (examples @ examples.T - 2 * np.eye(len(examples))).max(axis=1)
    needed = np.clip(np.median(fellows), *LOOKALIKE) if len(examples) > 1 else LOOKALIKE[1]
    order = np.argsort(-alike, kind="stable")[:limit]
    return among[order[alike[order] >= needed]]
