"""What one run shows: its pass rate, overall and by tag, family and case."""

from datetime import datetime
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from workbench.core.runs.metrics import BUILT_IN, Distribution, distribution
from workbench.core.runs.run import Mask, Run
from workbench.core.stats.differences import rerun_variance
from workbench.core.stats.rates import Counts, Floats, pass_at_k, pass_hat_k, pass_rate


class Rate(BaseModel):
    """A pass rate, with everything that it leaves out."""

    cases: int
    trials: int = Field(description="All of them: passed, failed, errors and unmeasured.")
    passed: int
    failed: int
    errors: int = Field(description="Trials that crashed or timed out.")
    unmeasured: int = Field(description="Trials that ended with no verdict.")
    pass_rate: float | None = Field(description="The mean over cases of passed / measured.")
    ci_low: float | None
    ci_high: float | None


class RunSummary(Rate):
    run_id: str
    name: str
    target: str | None
    model: str | None
    started_at: datetime | None
    finished: bool
    missing: int = Field(description="Planned cases that have no trial.")
    pass_at_k: list[float] = Field(description="Any of k trials passes, from k = 1.")
    pass_hat_k: list[float] = Field(description="All of k trials pass, from k = 1.")


class TagRate(Rate):
    tag: str


class FamilyCount(BaseModel):
    family_id: str
    name: str
    failures: int
    share: float = Field(description="Of all the run's trials.")


class CaseResult(BaseModel):
    case_id: str
    outcome: Literal["pass", "fail", "flaky", "error", "unmeasured", "missing"]
    passed: int = 0
    failed: int = 0
    errors: int = 0
    unmeasured: int = 0


class JudgeCheck(BaseModel):
    """How a run's verdicts stood up to analysts' reviews."""

    reviewed: int
    agreement: float = Field(description="The share of reviews that upheld the verdict.")
    sensitivity: float | None = Field(description="The share of good trials that it passes.")
    specificity: float | None = Field(description="The share of bad trials that it fails.")
    corrected_pass_rate: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    refusal: str | None = Field(default=None, description="Why there is no corrected rate.")


class RunDetails(RunSummary):
    tags: list[TagRate]
    families: list[FamilyCount]
    metrics: dict[str, Distribution]
    judge: JudgeCheck | None
    setup: dict[str, Any]
    results: list[CaseResult] = Field(repr=False)


def rate_of(run: Run, trials: Mask | Counts | slice = slice(None)) -> Rate:
    """The pass rate over some of a run's trials."""
    case, passed, measured = run.case[trials], run.passed[trials], run.measured[trials]
    errors = int(run.errored[trials].sum())
    interval = pass_rate(np.bincount(case, passed), np.bincount(case, measured))
    estimate, low, high = interval or (None, None, None)
    return Rate(
        cases=int(np.count_nonzero(np.bincount(case))),
        trials=len(case),
        passed=int(passed.sum()),
        failed=int(measured.sum() - passed.sum()),
        errors=errors,
        unmeasured=len(case) - int(measured.sum()) - errors,
        pass_rate=estimate,
        ci_low=low,
        ci_high=high,
    )


def summarize(run: Run) -> RunSummary:
    model = run.info.setup.get("model")
    passes, measured = run.per_case(run.passed), run.per_case(run.measured)
    return RunSummary(
        **dict(rate_of(run)),
        run_id=run.run_id,
        name=run.name,
        target=run.info.target,
        model=model if isinstance(model, str) else None,
        started_at=run.info.started_at,
        finished=run.info.finished,
        missing=len(run.never_run),
        pass_at_k=pass_at_k(passes, measured),
        pass_hat_k=pass_hat_k(passes, measured),
    )


def details(run: Run, judge: JudgeCheck | None = None) -> RunDetails:
    passes, measured = run.per_case(run.passed), run.per_case(run.measured)
    names = dict.fromkeys([*BUILT_IN, *sorted(run.metrics)])
    metrics = {name: distribution(metric_values(run, name)) for name in names}
    metrics["repeat_variability"] = distribution(disagreement(passes, measured))
    families = [
        FamilyCount(family_id=key, name=name, failures=len(rows), share=len(rows) / len(run.case))
        for (key, name), rows in run.families.items()
    ]
    return RunDetails(
        **dict(summarize(run)),
        tags=[TagRate(tag=tag, **dict(rate_of(run, run.tags[tag]))) for tag in sorted(run.tags)],
        families=sorted(families, key=lambda family: (-family.failures, family.name)),
        metrics={name: found for name, found in metrics.items() if found.measured},
        judge=judge,
        setup=run.info.setup,
        results=case_results(run),
    )


def case_results(run: Run) -> list[CaseResult]:
    kinds = (run.passed, run.measured & ~run.passed, run.errored, ~run.measured & ~run.errored)
    results = []
    for case, passed, failed, errors, unmeasured in zip(
        run.cases, *(run.per_case(kind).tolist() for kind in kinds), strict=True
    ):
        judged = ("flaky" if failed else "pass") if passed else "fail"
        outcome = judged if passed or failed else "error" if errors else "unmeasured"
        counts = {"passed": passed, "failed": failed, "errors": errors, "unmeasured": unmeasured}
        results.append(CaseResult.model_validate({"case_id": case, "outcome": outcome, **counts}))
    return results + [CaseResult(case_id=case, outcome="missing") for case in run.never_run]


def metric_values(run: Run, name: str) -> Floats:
    """A metric for each trial. A crash is not cheap or fast, so only hard metrics count there."""
    values = run.metrics.get(name, np.full(len(run.case), np.nan))
    hard = name in BUILT_IN and BUILT_IN[name].hard
    return values if hard else np.where(run.errored, np.nan, values)


def disagreement(passes: Counts, trials: Counts) -> Floats:
    """Repeat variability: for each case, the chance that two of its trials end differently."""
    return 2 * rerun_variance(passes, trials)
