"""Whether more reading would still turn up new kinds of failure.

Each function takes the kind of each trace in the order read, or None where nothing was wrong.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from workbench.core.stats.rates import wilson


class Chance(NamedTuple):
    estimate: float
    at_most: float


def kinds_so_far(read: Sequence[Hashable | None]) -> list[int]:
    """How many different kinds had been seen after each trace.

    >>> kinds_so_far(["a", None, "a", "b"])
    [1, 1, 1, 2]
    """
    seen: set[Hashable] = {None}
    curve = []
    for kind in read:
        seen.add(kind)
        curve.append(len(seen) - 1)
    return curve


def chance_of_new(read: Sequence[Hashable | None]) -> Chance | None:
    """The chance that the next trace, picked as these were, is of a kind not yet seen.

    The estimate is the share of traces whose kind was seen once (Good, 1953). Its variance is
    about (once + 2 twice) / n^2 (Esty, 1983). Putting that into Wilson's interval as an effective
    size is our own step, so that the bound stays above zero; it is checked by simulation.
    There is no lower bound, since every kind may already have been seen.

    >>> chance_of_new(["a", "a", "b", None]).estimate
    0.25
    """
    if not read:
        return None
    times_seen = Counter(Counter(kind for kind in read if kind is not None).values())
    once, twice = times_seen[1], times_seen[2]
    chance, size = once / len(read), len(read) * (once + 1) / (once + 2 * twice + 1)
    return Chance(chance, wilson(chance * size, size).high)
