"""Runs in order of pass rate, and which of them cannot be told apart."""

from collections.abc import Sequence

import numpy as np

from workbench.core.runs.run import Run
from workbench.core.runs.summary import rate_of
from workbench.core.stats.differences import paired_difference
from workbench.core.stats.exact import Paired


def tiers(runs: Sequence[Run]) -> dict[str, int]:
    """Each measured run's tier by its id, from 1 for the best.

    A tier is its leader and the runs after it that cannot be told from it: the paired interval
    includes zero or, where they share under half their cases, their own intervals overlap.
    """
    rates = {run: rate_of(run) for run in runs}
    measured = [run for run in runs if rates[run].pass_rate is not None]
    tier_of: dict[str, int] = {}
    leader, tier = None, 0
    for run in sorted(measured, key=lambda run: -(rates[run].pass_rate or 0)):
        if leader is None:
            apart = True
        elif (shared := _shared(leader, run)) and (interval := paired_difference(shared)):
            apart = interval.high < 0
        else:
            apart = (rates[run].ci_high or 0) < (rates[leader].ci_low or 0)
        if apart:
            leader, tier = run, tier + 1
        tier_of[run.run_id] = tier
    return tier_of


def likely_baseline(runs: Sequence[Run], candidate: Run, promoted: str | None) -> Run | None:
    """The promoted run, the one before the candidate, or any: the first that shares its cases.

    `runs` is newest first.
    """
    earlier = runs[runs.index(candidate) + 1 :]
    choices = [*(run for run in runs if run.run_id == promoted), *earlier, *runs]
    others = [run for run in choices if run is not candidate]
    return next((run for run in others if _shared(run, candidate)), next(iter(others), None))


def _shared(first: Run, second: Run) -> Paired | None:
    _, i, j = np.intersect1d(first.cases, second.cases, assume_unique=True, return_indices=True)
    if 2 * len(i) < max(len(first.cases), len(second.cases)):
        return None
    sides = ((first, i), (second, j))
    return Paired(
        *(run.per_case(kind)[at] for run, at in sides for kind in (run.passed, run.measured))
    )
