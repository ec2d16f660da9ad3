"""Two runs, lined up case by case."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from workbench.core.runs.run import Mask, Run, pooled
from workbench.core.stats.exact import Paired
from workbench.core.stats.rates import Counts

SUITE_ALPHA, GROUP_ALPHA, CASE_ALPHA = 0.015, 0.005, 0.03
"""The 5% of false alarms, shared among the three levels."""

Outcome = Callable[[Run], tuple[Mask, Mask]]
"""For each trial of a run: whether it went well, and whether that is known."""


def passing(run: Run) -> tuple[Mask, Mask]:
    return run.passed, run.measured


def not_crashing(run: Run) -> tuple[Mask, Mask]:
    return ~run.errored, np.ones_like(run.errored)


def reaching_a_verdict(run: Run) -> tuple[Mask, Mask]:
    return run.measured, ~run.errored


class Reruns(NamedTuple):
    """Fresh trials of suspects. The baseline has none where its agent is no longer at hand."""

    baseline: Sequence[Run] = ()
    candidate: Sequence[Run] = ()


def _lost_cases(baseline: Run, candidate: Run) -> set[str]:
    """Those that the baseline measured, and that the candidate tried without reaching a verdict."""
    old, new = (set(compress(run.case_id, run.measured)) for run in (baseline, candidate))
    return old & set(candidate.cases) - new


class Pairing:
    """Counts for every case of either run, in one order."""

    def __init__(
        self, baseline: Run, candidate: Run, set_aside: Mapping[str, str], reruns: Reruns
    ) -> None:
        # Nothing about passing led to the rerun of a lost case, so its trials simply count.
        lost = _lost_cases(baseline, candidate) if reruns.candidate else set()
        for more in reruns.baseline:
            baseline = pooled(baseline, more, lost)
        for more in reruns.candidate:
            candidate = pooled(candidate, more, lost)
        self.runs = (baseline, candidate)
        self.reruns = reruns
        self.set_aside = set_aside
        everyone = (*self.runs, *reruns.baseline, *reruns.candidate)
        listed = (case for run in everyone for case in (*run.cases, *run.never_run))
        self.cases = list(dict.fromkeys(listed))
        self.position = {run: run.positions_in(self.cases) for run in everyone}
        self.included = np.array([case not in set_aside for case in self.cases], dtype=bool)
        self.retried = np.array([case in lost for case in self.cases], dtype=bool)
        self.passes = self.paired(passing)
        self.successes = self.paired(lambda run: (run.passed, run.measured | run.errored))
        """As `passes`, but with a crash counted as a trial that did not pass."""
        self.errors = [self.tally(run, run.errored) for run in self.runs]

    def tally(self, run: Run, trials: Mask | Counts | slice = slice(None)) -> Counts:
        """How many of these trials each case has."""
        return np.bincount(self.position[run][trials], minlength=len(self.cases))

    def paired(self, outcome: Outcome) -> Paired:
        """An outcome in both runs. Cases that were set aside count as having no trials."""
        return self._count(outcome, [[run] for run in self.runs])

    def fresh(self, outcome: Outcome) -> Paired:
        """An outcome in the reruns alone."""
        return self._count(outcome, self.reruns)

    def names(self, chosen: Mask) -> list[str]:
        return [self.cases[index] for index in np.flatnonzero(chosen)]

    def _count(self, outcome: Outcome, sides: Sequence[Sequence[Run]]) -> Paired:
        counts = np.zeros((2, 2, len(self.cases)), dtype=np.int64)
        for side, runs in enumerate(sides):
            for run in runs:
                good, known = outcome(run)
                counts[side] += [self.tally(run, good & known), self.tally(run, known)]
        return Paired(*(counts * self.included).reshape(4, -1))
