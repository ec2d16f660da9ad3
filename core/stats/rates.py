"""Pass rates and their intervals.

Case i passed `passes[i]` of its `trials[i]` measured trials. Cases weigh the same whatever
their number of trials, and a case with no measured trial is left out.
"""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def z_score(confidence: float) -> float:
    """The half-width of a central normal interval, in standard deviations."""
    return NormalDist().inv_cdf((1 + confidence) / 2)


def wilson(successes: float, n: float, confidence: float = 0.95) -> Interval:
    """The score interval for a proportion (Wilson, 1927). `n` must be positive.

    >>> [round(value, 4) for value in wilson(15, 148)]
    [0.1014, 0.0624, 0.1605]
    """
    p, z = float(successes / n), z_score(confidence)
    shrink = 1 + z * z / n
    centre = (p + z * z / (2 * n)) / shrink
    half = z * sqrt(p * (1 - p) / n + z * z / (4 * n * n)) / shrink
    return Interval(p, float(centre - half) if p else 0.0, float(centre + half) if p < 1 else 1.0)


def measured(passes: ArrayLike, trials: ArrayLike) -> tuple[Counts, Counts]:
    """The counts of the cases that have a measured trial."""
    x, k = np.asarray(passes, dtype=np.int64), np.asarray(trials, dtype=np.int64)
    return x[k > 0], k[k > 0]


def effective_size(rates: Floats) -> float:
    """How many one-trial cases would pin the mean of these case rates down as well.

    One passing and one failing pseudo-case keep the variance positive at 0% and 100%.
    """
    n = len(rates)
    mean = (rates.sum() + 1) / (n + 2)
    variance = ((rates**2).sum() + 1) / (n + 2) - mean**2
    return float(n * mean * (1 - mean) / variance)


def pass_rate(passes: ArrayLike, trials: ArrayLike) -> Interval | None:
    """The mean case rate, with a 95% interval for other cases like these. None if unmeasured.

    This is Wilson's interval on an effective sample size. At one trial a case it is Wilson's
    exactly; beyond that it is our own extension, checked by simulation.
    """
    x, k = measured(passes, trials)
    if not len(k):
        return None
    rate, size = float((x / k).mean()), effective_size(x / k)
    return wilson(rate * size, size)._replace(estimate=rate)


def pass_hat_k(passes: ArrayLike, trials: ArrayLike) -> list[float]:
    """The chance that all of k trials of a case pass, from k = 1 (Yao et al., tau-bench, 2024).

    Each value averages the cases with k trials or more, and the list ends at the last k that
    half of the cases reach.

    >>> pass_hat_k([2, 1], [2, 2])
    [0.75, 0.5]
    """
    x, k = measured(passes, trials)
    if not len(k):
        return []
    chance, curve = np.ones(len(k)), []
    for drawn in range(int(np.sort(k)[len(k) // 2])):
        enough = k > drawn
        x, k = x[enough], k[enough]
        chance = chance[enough] * np.maximum(x - drawn, 0) / (k - drawn)
        curve.append(float(chance.mean()))
    return curve


def pass_at_k(passes: ArrayLike, trials: ArrayLike) -> list[float]:
    """The chance that any of k trials of a case passes, from k = 1 (Chen et al., Codex, 2021).

    >>> pass_at_k([2, 1], [2, 2])
    [0.75, 1.0]
    """
    x, k = measured(passes, trials)
    return [1 - all_fail for all_fail in pass_hat_k(k - x, k)]


def holm(p_values: ArrayLike) -> Floats:
    """P-values adjusted for having looked at all of them (Holm, 1979), in the order given."""
    p = np.asarray(p_values, dtype=np.float64)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)
