"""The change in each metric beyond the pass rate."""

from collections.abc import Mapping

import numpy as np

from workbench.core.compare.pairing import Outcome, Pairing
from workbench.core.compare.results import Change, MetricComparison
from workbench.core.runs.metrics import BUILT_IN, Direction, Metric, describe, distribution
from workbench.core.runs.run import Mask, Run
from workbench.core.runs.summary import disagreement, metric_values
from workbench.core.stats.differences import Moments, mean_test
from workbench.core.stats.exact import significant
from workbench.core.stats.rates import Counts, Floats

_ALPHA = 0.05
# With thousands of trials, a change too small to matter is still significant.
_SMALLEST_CHANGE = 0.01
STEADY_TRIALS = 3


def _correct(run: Run) -> tuple[Mask, Mask]:
    values = metric_values(run, "correctness")
    return values >= 1, ~np.isnan(values)


def _safe(run: Run) -> tuple[Mask, Mask]:
    values = metric_values(run, "safety_violations")
    return values <= 0, ~np.isnan(values)


HARD_OUTCOMES: dict[str, Outcome] = {"correctness": _correct, "safety_violations": _safe}
"""The hard metrics as yes or no, which is how single cases are tested."""


def compare_metrics(
    pairing: Pairing, directions: Mapping[str, Direction], deterministic: bool
) -> list[MetricComparison]:
    """Every built-in metric, measured or not, and then the user's own."""
    own = sorted({name for run in pairing.runs for name in run.metrics} - BUILT_IN.keys())
    return [
        _compare(pairing, describe(name, directions), deterministic) for name in [*BUILT_IN, *own]
    ]


def moments(pairing: Pairing, name: str) -> list[Moments]:
    return [
        Moments.of(*_observations(pairing, run, name), len(pairing.cases)) for run in pairing.runs
    ]


def is_steady(old: Moments, new: Moments) -> bool:
    """Whether every case was tried several times in each run, and never varied within one."""
    both = (old.size > 0) & (new.size > 0)
    tried = np.minimum(old.size, new.size)[both] >= STEADY_TRIALS
    return bool(tried.all() and np.allclose((old.squares + new.squares)[both], 0, atol=1e-20))


def _observations(pairing: Pairing, run: Run, name: str) -> tuple[Counts, Floats]:
    """Each observation's case and value."""
    if name == "repeat_variability":
        case = np.arange(len(pairing.cases))
        values = disagreement(pairing.tally(run, run.passed), pairing.tally(run, run.measured))
        kept = pairing.included & (pairing.tally(run) > 0)
    else:
        case, values = pairing.position[run], metric_values(run, name)
        kept = pairing.included[case]
    return case[kept], values[kept]


def _compare(pairing: Pairing, metric: Metric, deterministic: bool) -> MetricComparison:
    observed = [_observations(pairing, run, metric.name) for run in pairing.runs]
    old, new = (Moments.of(case, values, len(pairing.cases)) for case, values in observed)
    both = (old.size > 0) & (new.size > 0)
    difference = relative = p_value = None
    change: Change = "incomparable"
    if both.any():
        difference, before = float((new.mean - old.mean)[both].mean()), float(old.mean[both].mean())
        relative = difference / abs(before) if before else None
        p_value = mean_test(old, new).two_sided
        # Time varies from run to run even where the answers do not.
        exact = (deterministic and metric.name != "latency_ms") or is_steady(old, new)
        large = abs(difference) > (1e-12 if metric.hard else _SMALLEST_CHANGE) * abs(before)
        change = "unchanged"
        if large and (exact or significant(p_value, _ALPHA)):
            change = (
                "improved" if (difference > 0) == (metric.direction == "higher") else "regressed"
            )
    return MetricComparison(
        name=metric.name,
        title=metric.title,
        direction=metric.direction,
        hard=metric.hard,
        baseline=distribution(observed[0][1]),
        candidate=distribution(observed[1][1]),
        difference=difference,
        relative_difference=relative,
        p_value=p_value,
        change=change,
    )
