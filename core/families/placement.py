"""Put failures into families that already exist, learning from how they were curated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workbench.core.families.points import UNPLACED, Floats, Ints, Points, members

MOST_EXAMPLES = 2000
MOST_CONTEXTS = 400
RIDGE = 0.3
HAND_WEIGHT = 4.0
SURE_FIT = 0.75
LOOKALIKE = 0.6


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
    """For each family, how like its nearest member a failure must be to join."""

    def judge(self, features: Floats) -> tuple[Floats, Floats]:
        """For each row and family, the score and the similarity to the nearest member."""
        alike = features @ self.features.T
        starts = np.searchsorted(self.family, np.arange(len(self.families)))
        return _kernel(alike) @ self.coefficients, np.maximum.reduceat(alike, starts, axis=1)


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
    inverse_kernel = np.linalg.inv(_kernel(alike) + np.diag(RIDGE / np.concatenate(weights)))
    targets = np.eye(len(families))[family]
    coefficients = inverse_kernel @ targets
    held_out = targets - coefficients / np.diag(inverse_kernel)[:, None]
    np.fill_diagonal(alike, -1)
    reach = [_reach(alike[np.ix_(own, own)].max(axis=1)) for own in members(family).values()]
    return _Model(
        np.array(list(families)),
        signatures,
        family,
        features,
        coefficients.astype(np.float32),
        held_out.astype(np.float32),
        np.array(reach, np.float32),
    )


def _reach(nearest: Floats) -> float:
    """A loose family takes in looser matches than one whose members are near copies."""
    if len(nearest) == 1:
        return SURE_FIT
    return float(np.clip(0.8 * np.quantile(nearest, 0.1), 0.2, SURE_FIT))


def _confidence(chosen: Floats, rival: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-5 * (chosen - rival))), np.float32)


def place(
    points: Points, labels: Ints, by_hand: NDArray[np.bool_], rows: Ints, *, force: bool = False
) -> tuple[Ints, Floats]:
    """A family and a confidence for each of `rows`; -1 where it fits none, unless forced.

    `labels` and `by_hand` cover all points. What they say of `rows` themselves is ignored.
    """
    rows, labels, by_hand = np.asarray(rows, np.intp), np.array(labels), np.asarray(by_hand, bool)
    labels[rows] = UNPLACED
    placed, confidence = np.full(len(rows), UNPLACED), np.zeros(len(rows), np.float32)
    if not len(rows) or (labels == UNPLACED).all():
        return placed, confidence
    wanted = points.signature[rows]
    known = np.flatnonzero((labels != UNPLACED) & np.isin(points.signature, wanted))
    twins = members(points.signature[known])
    for signature, asked in members(wanted).items():
        if signature in twins:
            others = known[twins[signature]]
            placed[asked], confidence[asked] = _by_context(
                points, labels, by_hand, others, rows[asked]
            )
    fresh = np.flatnonzero(placed == UNPLACED)
    if len(fresh):
        signatures, inverse = np.unique(wanted[fresh], return_inverse=True)
        found, sure = _by_signature(points, _learn(points, labels, by_hand), signatures, force)
        placed[fresh], confidence[fresh] = found[inverse], sure[inverse]
    return placed, confidence


def _by_signature(
    points: Points, model: _Model, signatures: Ints, force: bool
) -> tuple[Ints, Floats]:
    found, sure = np.empty(len(signatures), np.intp), np.empty(len(signatures), np.float32)
    for block, features in points.blocks(signatures):
        scores, nearest = model.judge(features)
        each, best = np.arange(len(scores)), scores.argmax(axis=1)
        fits = (nearest[each, best] >= model.reach[best]) | force
        top = scores[each, best]
        scores[each, best] = 0
        found[block] = np.where(fits, model.families[best], UNPLACED)
        sure[block] = np.where(fits, _confidence(top, scores.max(axis=1)), 0)
    return found, sure


def _by_context(
    points: Points, labels: Ints, by_hand: NDArray[np.bool_], twins: Ints, rows: Ints
) -> tuple[Ints, Floats]:
    """Place `rows` among the families of `twins`, the failures with the same signature."""
    sides = members(labels[twins])
    if len(sides) == 1:
        return np.full(len(rows), labels[twins[0]]), np.ones(len(rows), np.float32)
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
    ranked = np.sort(score, axis=1)
    families = np.array([labels[kept[0]] for kept in taught])
    return families[score.argmax(axis=1)], _confidence(ranked[:, -1], ranked[:, -2])


def certainty(points: Points, labels: Ints) -> tuple[Floats, Ints]:
    """For every row, how surely it belongs where it is, and the next best family (or -1).

    An unplaced row has confidence 0, and its best family as the runner-up.
    """
    labels = np.asarray(labels, np.intp)
    confidence, runner_up = np.zeros(len(labels), np.float32), np.full(len(labels), UNPLACED)
    if (labels == UNPLACED).all():
        return confidence, runner_up
    model = _learn(points, labels, np.zeros(len(labels), bool))
    span = int(labels.max()) + 2
    pairs, inverse, copies = np.unique(
        points.signature * span + labels + 1, return_inverse=True, return_counts=True
    )
    signatures, label = pairs // span, pairs % span - 1
    scores = np.concatenate([model.judge(block)[0] for _, block in points.blocks(signatures)])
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
    return sure[inverse].astype(np.float32), second[inverse]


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
    # Where some of a signature's failures were picked out, the signature is not the reason.
    twins = np.flatnonzero(np.isin(points.signature[among], shown))
    alike[twins] = 0
    if len(twins := twins[: 5 * MOST_EXAMPLES]):
        picked = rows[:MOST_CONTEXTS]
        features = points.context_features(np.concatenate([picked, among[twins]]))
        context = (features[len(picked) :] @ features[: len(picked)].T).max(axis=1)
        alike[twins] = np.where(context >= 0.4, 1 + context, 0)
    order = np.argsort(-alike, kind="stable")[:limit]
    return among[order[alike[order] >= LOOKALIKE]]
