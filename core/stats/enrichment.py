"""Which traits are more or less common in one group of traces than in another."""

from math import hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.core.stats.exact import Paired, fisher
from workbench.core.stats.rates import Counts, Floats, Interval, wilson

Flags = NDArray[np.bool_]

_FEWEST_HOLDERS = 3


class Tally(NamedTuple):
    """`hits` of `size` traces have a trait. They are worth `effective` independent traces."""

    hits: int
    size: int
    effective: float

    def rate(self, confidence: float = 0.95) -> Interval:
        share = self.hits / self.size
        return wilson(share * self.effective, self.effective, confidence)._replace(estimate=share)


class Trait(NamedTuple):
    code: int
    inside: Tally
    outside: Tally
    p_value: float


def compare_traits(inside: Flags, cases: Counts, holders: Counts, traits: Counts) -> list[Trait]:
    """A two-sided test of each trait that varies, not yet corrected for their number.

    Trace i is in the group if `inside[i]`, and is a trial of the case `cases[i]`. Trace
    `holders[j]` has the trait `traits[j]`. Cases and traits are codes from 0.

    Trials of one case share its tags and most of its tools, so counts are shrunk by the design
    effect (Donner, 1989) before Fisher's exact test. At one trial a case that changes nothing.
    Traits too rare to show anything are not tried, a choice that ignores who holds them.
    """
    if inside.all() or not inside.any():
        return []
    held = np.bincount(traits)
    codes = np.flatnonzero((held >= _FEWEST_HOLDERS) & (held < len(inside)))
    if not len(codes):
        return []
    likeness = _likeness_within_cases(cases, holders, traits, codes)

    def side(members: Flags) -> tuple[list[Tally], Floats, Floats]:
        size = int(members.sum())
        hits = np.bincount(traits[members[holders]], minlength=len(held))[codes]
        usual_trials = (np.bincount(cases[members]) ** 2).sum() / size
        effective = size / (1 + (usual_trials - 1) * likeness)
        tallies = [Tally(int(x), size, float(n)) for x, n in zip(hits, effective, strict=True)]
        return tallies, np.rint(hits / size * np.rint(effective)), np.rint(effective)

    (ins, x, n), (outs, y, m) = side(inside), side(~inside)
    tail = np.minimum(fisher(Paired.of(y, m, x, n)), fisher(Paired.of(m - y, m, n - x, n)))
    rows = zip(codes.tolist(), ins, outs, np.minimum(2 * tail, 1).tolist(), strict=True)
    return [Trait(*row) for row in rows]


def difference(first: Tally, second: Tally, confidence: float = 0.95) -> Interval:
    """The first rate minus the second (Newcombe, 1998, method 10).

    >>> [round(value, 4) for value in difference(Tally(56, 70, 70), Tally(48, 80, 80))]
    [0.2, 0.0524, 0.3339]
    """
    a, b = first.rate(confidence), second.rate(confidence)
    gap = a.estimate - b.estimate
    return Interval(
        gap,
        gap - hypot(a.estimate - a.low, b.high - b.estimate),
        gap + hypot(a.high - a.estimate, b.estimate - b.low),
    )


def _likeness_within_cases(cases: Counts, holders: Counts, traits: Counts, codes: Counts) -> Floats:
    """For each trait, the correlation between two trials of one case, from 0 to 1."""
    trials = np.bincount(cases)
    pairs = float((trials * (trials - 1)).sum())
    if not pairs:
        return np.zeros(len(codes))
    cells, held = np.unique(traits * len(trials) + cases[holders], return_counts=True)
    trait, case = np.divmod(cells, len(trials))
    both = np.bincount(trait, held * (held - 1))[codes] / pairs
    either = np.bincount(trait, held * (trials[case] - 1))[codes] / pairs
    spread = either * (1 - either)
    # A trait that no repeated case varies in is taken to belong to the case.
    likeness = np.divide(both - either**2, spread, out=np.ones(len(codes)), where=spread > 0)
    return np.clip(likeness, 0, 1)
