"""How far apart two runs of the same cases are, and what it would take to be sure."""

from math import ceil, sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from workbench.core.stats.exact import Paired, Tails
from workbench.core.stats.rates import Counts, Floats, Interval, z_score


def paired_difference(paired: Paired) -> Interval | None:
    """Candidate minus baseline, with a 95% interval for other cases like these.

    At one trial a case this is the interval of Bonett and Price (2012). Applying it to
    differences of case rates is our own extension, checked by simulation.
    """
    d = paired.differences
    if not len(d):
        return None
    n = len(d) + 2
    centre = float(d.sum()) / n
    half = z_score(0.95) * sqrt(((float(d @ d) + 2) / n - centre**2) / n)
    return Interval(float(d.mean()), max(-1.0, centre - half), min(1.0, centre + half))


class Moments(NamedTuple):
    """A measurement in one run, one element a case: how many, their mean, their scatter."""

    size: Counts
    mean: Floats
    squares: Floats
    """The sum of squared deviations from the case's mean."""

    @classmethod
    def of(cls, case: Counts, values: Floats, cases: int) -> "Moments":
        """From each trial's case number and value. NaN is unmeasured."""
        known = ~np.isnan(values)
        case, values = case[known], values[known]
        count = np.bincount(case, minlength=cases)
        mean = np.bincount(case, values, cases) / np.maximum(count, 1)
        squares = np.bincount(case, (values - mean[case]) ** 2, cases)
        return cls(count, mean, squares.astype(np.float64))


def mean_test(baseline: Moments, candidate: Moments) -> Tails:
    """Test a measurement's case means, by shuffling trials between the runs within each case.

    This is the normal approximation to that permutation test (Pitman, 1937), whose variance is
    known exactly. At one trial a case it is the sign-flip test.
    """
    both = (baseline.size > 0) & (candidate.size > 0)
    ka, kb = baseline.size[both], candidate.size[both]
    d = (candidate.mean - baseline.mean)[both]
    squares = (baseline.squares + candidate.squares)[both] + d**2 * ka * kb / (ka + kb)
    variance = float((squares / (ka + kb - 1) * (1 / ka + 1 / kb)).sum())
    if variance == 0:
        return Tails(1.0, 1.0)
    z = float(d.sum()) / sqrt(variance)
    return Tails(NormalDist().cdf(z), NormalDist().cdf(-z))


def rerun_variance(passes: Counts, trials: Counts) -> Floats:
    """Each case's unbiased variance from trial to trial. NaN below two trials."""
    pairs = np.where(trials > 1, trials * (trials - 1), np.nan)
    return np.asarray(passes * (trials - passes) / pairs)


def cases_needed(variance: float, change: float, alpha: float = 0.05, power: float = 0.8) -> int:
    """Cases that detect `change`, given the variance of a case's difference (Miller, 2024).

    >>> cases_needed(1 / 9, 0.03)
    969
    """
    return ceil(_z_total(alpha, power) ** 2 * variance / change**2)


class Plan(NamedTuple):
    """Two ways to detect a change of a given size, four times in five."""

    change: float
    cases: int
    """Cases in all, at the present number of trials."""
    trials: int | None
    """Trials of each present case. None where more trials cannot do it, or nobody can tell."""


def plan(paired: Paired, change: float, alpha: float = 0.05, power: float = 0.8) -> Plan | None:
    """What it takes to detect `change` (Miller, "Adding Error Bars to Evals", 2024).

    Miller's variance of a case's difference is floored by the one behind our interval, so that
    runs that agree on every case do not promise certainty from a handful of cases.
    """
    xa, ka, xb, kb = paired = paired.where(paired.comparable)
    d = paired.differences
    if len(d) < 2:
        return None
    total = float(d.var(ddof=1))
    # The interval's two pseudo-cases alone need this many cases to fall below `change`.
    fewest = ceil(sqrt(2) * z_score(1 - alpha) / change)
    if min(ka.min(), kb.min()) < 2:
        return Plan(change, max(fewest, cases_needed(total, change, alpha, power)), None)
    sa, sb = rerun_variance(xa, ka), rerun_variance(xb, kb)
    noise = float((sa / ka + sb / kb).mean())
    between = max(0.0, total - noise)
    cases = max(fewest, cases_needed(between + noise, change, alpha, power))
    room = len(d) * (change / _z_total(alpha, power)) ** 2 - between
    enough = room > 0 and len(d) >= fewest
    return Plan(change, cases, max(1, ceil((sa + sb).mean() / room)) if enough else None)


def _z_total(alpha: float, power: float) -> float:
    return z_score(1 - alpha) + NormalDist().inv_cdf(power)
