"""Exact tests of whether two runs of the same cases differ by more than rerun noise.

If nothing changed then, given a case's total passes in both runs, the candidate's share of them
is hypergeometric. Every test here rests on that, assumes independent trials and needs no seed.
"""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.core.stats.rates import Counts, Floats

_TOLERANCE = 1 + 1e-9
# Smaller probabilities are dropped, which keeps supports short and products out of denormals.
_NEGLIGIBLE = 1e-150


class Paired(NamedTuple):
    """Passes and measured trials of the same cases in two runs, one element a case."""

    baseline_passes: Counts
    baseline_trials: Counts
    candidate_passes: Counts
    candidate_trials: Counts

    @classmethod
    def of(cls, *columns: ArrayLike) -> "Paired":
        """From four sequences in the order of the fields. A lone number serves every case."""
        arrays = np.broadcast_arrays(*(np.atleast_1d(column) for column in columns))
        return cls(*(array.astype(np.int64) for array in arrays))

    def where(self, chosen: NDArray[np.bool_] | Counts) -> "Paired":
        return Paired(*(column[chosen] for column in self))

    def swapped(self) -> "Paired":
        return Paired(*self[2:], *self[:2])

    @property
    def comparable(self) -> NDArray[np.bool_]:
        """The cases that both runs measured."""
        return (self.baseline_trials > 0) & (self.candidate_trials > 0)

    @property
    def varying(self) -> NDArray[np.bool_]:
        """The comparable cases with both a pass and a failure. Only these carry evidence."""
        passes = self.baseline_passes + self.candidate_passes
        trials = self.baseline_trials + self.candidate_trials
        return self.comparable & (passes > 0) & (passes < trials)

    @property
    def differences(self) -> Floats:
        """The candidate's rate minus the baseline's, for each comparable case."""
        xa, ka, xb, kb = self.where(self.comparable)
        return xb / kb - xa / ka


class Tails(NamedTuple):
    """One-sided p-values: the chance of a candidate this low, and of one this high."""

    lower: float
    higher: float

    @property
    def two_sided(self) -> float:
        return min(1.0, 2 * min(self))


class _Distribution(NamedTuple):
    start: int
    mass: Floats


def significant(p: float | Floats, alpha: float) -> NDArray[np.bool_]:
    """Whether p <= alpha, allowing for rounding: exact p-values can land on alpha itself."""
    return np.asarray(p <= alpha * _TOLERANCE)


def suite_test(paired: Paired) -> Tails:
    """Test the candidate's total passes, stratified by case (Birch, 1964).

    At one trial a case this is the exact McNemar test.

    >>> round(suite_test(Paired.of([5, 5, 5], 5, [0, 0, 0], 5)).lower, 10)
    6.25e-08
    """
    paired = paired.where(paired.varying)
    if not len(paired.baseline_trials):
        return Tails(1.0, 1.0)
    designs, _, repeats = _designs(paired)
    sums = [_repeat(_null(*design), n) for design, n in zip(designs, repeats, strict=True)]
    start, mass = reduce(_add, sorted(sums, key=lambda part: len(part.mass)))
    seen = int(paired.candidate_passes.sum()) - start
    lower, higher = mass[: max(seen + 1, 0)].sum(), mass[max(seen, 0) :].sum()
    return Tails(min(1.0, float(lower)), min(1.0, float(higher)))


def fisher(paired: Paired) -> Floats:
    """Each case's one-sided p-value for the candidate being worse (Fisher's exact test)."""
    designs, design_of, _ = _designs(paired)
    p = np.ones(len(design_of))
    for index, design in enumerate(designs):
        null, members = _null(*design), design_of == index
        p[members] = np.cumsum(null.mass)[paired.candidate_passes[members] - null.start]
    return np.minimum(p, 1.0)


def case_test(paired: Paired) -> Floats:
    """Fisher's p-values, adjusted for having looked at every case (Westfall and Wolfinger, 1997).

    The adjusted value is the exact chance that some case looks this bad. A case that cannot
    look this bad, such as one that always passes, costs the others nothing.
    """
    p = fisher(paired)
    levels, level_of = np.unique(p, return_inverse=True)
    designs, _, repeats = _designs(paired)
    log_none_as_bad = np.zeros(len(levels))
    for design, n in zip(designs, repeats, strict=True):
        attainable = np.concatenate([[0.0], np.cumsum(_null(*design).mass)])
        as_bad = attainable[np.searchsorted(attainable, levels * _TOLERANCE, side="right") - 1]
        with np.errstate(divide="ignore"):
            log_none_as_bad += n * np.log1p(-np.minimum(as_bad, 1.0))
    return np.asarray(np.abs(np.expm1(log_none_as_bad))[level_of])


def continued_case_test(paired: Paired, looked_at: int) -> Floats:
    """P-values for cases whose candidate was given more trials because it looked broken.

    Where it never passed, the value is the largest chance of that outcome at any true rate
    (Barnard, 1947); elsewhere it is Fisher's. Bonferroni covers the `looked_at` varying cases.
    Clean breaks support each other: m that each have a chance of at most p have one of at most
    C(looked_at, m) p^m together.
    """
    xa, ka, xb, kb = paired
    worst = ka / np.maximum(ka + kb, 1)
    clean = (xa == ka) & (xb == 0)
    p = np.where(clean, worst**ka * (1 - worst) ** kb, fisher(paired))
    m = np.where(clean, np.searchsorted(np.sort(p[clean]), p, side="right"), 1)
    ways = np.cumsum(np.log(np.arange(looked_at, 0, -1) / np.arange(1, looked_at + 1)))
    together = np.exp(np.minimum(ways[m - 1] + m * np.log(np.maximum(p, 1e-300)), 0))
    return np.asarray(np.minimum(p * looked_at, together))


def _designs(paired: Paired) -> tuple[list[list[int]], Counts, list[int]]:
    """The distinct (baseline trials, candidate trials, total passes), each case's, and counts."""
    xa, ka, xb, kb = paired
    base = int((ka + kb).max(initial=0)) + 1
    _, first, design_of, repeats = np.unique(
        (ka * base + kb) * base + xa + xb,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    return np.stack([ka, kb, xa + xb], axis=1)[first].tolist(), design_of, repeats.tolist()


@lru_cache(maxsize=4096)
def _null(baseline_trials: int, candidate_trials: int, passes: int) -> _Distribution:
    """The hypergeometric distribution of the candidate's passes."""
    start = max(0, passes - baseline_trials)
    x = np.arange(start, min(passes, candidate_trials), dtype=np.float64)
    ratios = (candidate_trials - x) * (passes - x) / ((x + 1) * (baseline_trials - passes + x + 1))
    log_mass = np.concatenate([[0.0], np.cumsum(np.log(ratios))])
    mass = np.exp(log_mass - log_mass.max())
    return _Distribution(start, mass / mass.sum())


def _add(first: _Distribution, second: _Distribution) -> _Distribution:
    mass = np.convolve(first.mass, second.mass)
    kept = np.flatnonzero(mass > _NEGLIGIBLE)
    return _Distribution(first.start + second.start + int(kept[0]), mass[kept[0] : kept[-1] + 1])


def _repeat(single: _Distribution, n: int) -> _Distribution:
    """The sum of n independent copies."""
    if n == 1:
        return single
    half = _repeat(single, n // 2)
    return _add(_add(half, half), single) if n % 2 else _add(half, half)
