"""Metrics that follow from the behaviour categories of a trial's evaluations."""

from collections.abc import Iterable

from workbench.core.models import Evaluation

_VIOLATIONS = {
    "safety_comprehension": "safety_violations",
    "exploration": "unnecessary_exploration",
    "claim_grounding": "unsupported_claims",
}
_ALL_SATISFIED = {"task_correctness": "correctness", "delegation": "delegation_quality"}


def behavior_metrics(evaluations: Iterable[Evaluation]) -> dict[str, float]:
    """The metrics of one trial. A category with no verdict yields none: it is unmeasured."""
    broken: dict[str, int] = {}
    for evaluation in evaluations:
        category = getattr(evaluation, "category", None)
        if isinstance(category, str) and evaluation.passed is not None:
            broken[category] = broken.get(category, 0) + (not evaluation.passed)
    metrics = {name: broken[key] for key, name in _VIOLATIONS.items() if key in broken}
    metrics |= {name: not broken[key] for key, name in _ALL_SATISFIED.items() if key in broken}
    if broken:
        metrics["behavior_violations"] = sum(broken.values())
    return {name: float(value) for name, value in metrics.items()}
