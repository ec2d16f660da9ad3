"""Pass rates measured by a judge that is sometimes wrong."""

from math import sqrt
from typing import NamedTuple

from workbench.core.stats.rates import Interval, z_score


class Proportion(NamedTuple):
    value: float
    size: float
    """The number of independent observations behind it."""

    def padded(self, each_way: float) -> "Proportion":
        size = self.size + 2 * each_way
        return Proportion((self.value * self.size + each_way) / size, size)

    @property
    def variance(self) -> float:
        return self.value * (1 - self.value) / self.size


class Reviews(NamedTuple):
    """A judge's verdicts that an analyst checked."""

    true_passes: int
    false_passes: int
    true_failures: int
    false_failures: int


def accuracy(reviews: Reviews, judged_rate: float) -> tuple[Proportion, Proportion] | None:
    """The judge's sensitivity and specificity. None until both verdicts have been checked.

    Analysts mostly open failures, which would bias both. So each review is weighted by how
    common its verdict is (Begg and Greenes, 1983), and the sizes are Kish's effective ones.
    """
    passes = reviews.true_passes + reviews.false_passes
    failures = reviews.true_failures + reviews.false_failures
    if not (reviews.true_passes and reviews.true_failures and 0 < judged_rate < 1):
        return None
    per_pass, per_failure = judged_rate / passes, (1 - judged_rate) / failures
    return (
        _weighted(reviews.true_passes, per_pass, reviews.false_failures, per_failure),
        _weighted(reviews.true_failures, per_failure, reviews.false_passes, per_pass),
    )


def _weighted(right: int, right_weight: float, wrong: int, wrong_weight: float) -> Proportion:
    total = right * right_weight + wrong * wrong_weight
    # The size allows for one more mistake, since an unseen one may carry a heavy weight.
    squares = right * right_weight**2 + (wrong + 1) * wrong_weight**2
    return Proportion(right * right_weight / total, total * (total + wrong_weight) / squares)


def corrected_rate(
    judged: Proportion, sensitivity: Proportion, specificity: Proportion, confidence: float = 0.95
) -> Interval | None:
    """The pass rate that a perfect judge would find. None where this one may be guessing.

    The estimate is Rogan and Gladen's (1978). The interval carries the uncertainty of all three
    inputs (Lang and Reiczigel, 2014, as used by Lee et al., arXiv 2511.21140).
    """
    z = z_score(confidence)
    p, q1, q0 = judged.padded(z * z / 2), sensitivity.padded(1), specificity.padded(1)
    skill = q1.value + q0.value - 1
    raw_skill = sensitivity.value + specificity.value - 1
    if min(skill, raw_skill) <= z * sqrt(q1.variance + q0.variance):
        return None
    theta = (p.value + q0.value - 1) / skill
    centre = theta + 2 * z * z * (theta * q1.variance - (1 - theta) * q0.variance)
    half = z * sqrt(p.variance + (1 - theta) ** 2 * q0.variance + theta**2 * q1.variance) / skill
    estimate = (judged.value + specificity.value - 1) / raw_skill
    return Interval(*(min(1.0, max(0.0, x)) for x in (estimate, centre - half, centre + half)))
