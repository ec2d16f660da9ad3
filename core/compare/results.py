"""What a comparison finds."""

from collections import Counter
from typing import Literal, get_args

from pydantic import BaseModel, Field

from workbench.core.errors import WorkbenchError
from workbench.core.runs.metrics import Direction, Distribution, canonical_name
from workbench.core.runs.summary import RunSummary

Verdict = Literal["pass", "regression", "inconclusive"]
CaseChange = Literal[
    "regression",
    "suspect",
    "missing",
    "not_comparable",
    "fixed",
    "likely_fixed",
    "flaky",
    "unchanged_failure",
    "unchanged_pass",
]
CASE_CHANGES: tuple[CaseChange, ...] = get_args(CaseChange)
"""In order of how much attention each deserves."""
Change = Literal["improved", "regressed", "unchanged", "incomparable"]


class CaseComparison(BaseModel):
    """One case in both runs. `*_trials` counts those that passed or failed."""

    case_id: str
    change: CaseChange
    family: str | None = Field(description="The family recorded for its test, or of its failures.")
    baseline_passed: int
    baseline_trials: int
    baseline_errors: int
    candidate_passed: int
    candidate_trials: int
    candidate_errors: int
    difference: float | None
    p_value: float | None = Field(description="One-sided, adjusted for all the cases.")
    note: str | None


class GroupComparison(BaseModel):
    """The cases of one family, or with one tag."""

    name: str
    family_id: str | None
    basis: Literal["tests", "failures", "tag"] = Field(
        description="With `failures`, the cases are those that ever failed in this family, and the"
        " rates are the shares of their trials that did not. Otherwise they are pass rates."
    )
    cases: int = Field(description="Those that both runs measured.")
    excluded: int = Field(description="Those that are missing or not comparable.")
    baseline_rate: float | None
    candidate_rate: float | None
    baseline_failures: int
    candidate_failures: int
    baseline_errors: int
    candidate_errors: int
    difference: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None = Field(description="One-sided, adjusted for all families and tags.")
    change: Change


class MetricComparison(BaseModel):
    name: str
    title: str
    direction: Direction = Field(description="Which way is better.")
    hard: bool = Field(description="Whether getting worse blocks.")
    baseline: Distribution
    candidate: Distribution
    difference: float | None = Field(description="The mean change of the cases both measured.")
    relative_difference: float | None
    p_value: float | None
    change: Change


class Finding(BaseModel):
    """One thing that stands in the way of a pass."""

    verdict: Literal["regression", "inconclusive"]
    check: str = Field(description="What found it, such as `suite`, `cases` or `threshold`.")
    text: str


class Planning(BaseModel):
    """What would detect a change of a given size four times in five, on cases like these."""

    change: float
    more_cases: int
    trials: int | None = Field(description="Trials of each case that would do instead, if any.")
    advice: str


class Comparison(BaseModel):
    """A candidate run against a baseline, paired by case."""

    verdict: Verdict
    summary: str = Field(description="The verdict and its main cause, in one sentence.")
    reasons: list[str] = Field(description="Everything that stands in the way of a pass.")
    notices: list[str] = Field(description="Worth knowing, but no part of the verdict.")
    baseline: RunSummary
    candidate: RunSummary
    compared: int = Field(description="The cases that both runs measured.")
    baseline_rate: float | None = Field(description="The pass rate on those cases.")
    candidate_rate: float | None
    difference: float | None = Field(description="Candidate minus baseline.")
    ci_low: float | None
    ci_high: float | None
    p_value: float | None = Field(description="Two-sided, for a change beyond rerun noise.")
    p_worse: float | None
    p_better: float | None
    unseen_drop: float | None = Field(description="The largest drop that the interval allows.")
    planning: Planning | None
    deterministic: bool
    suspects: list[str] = Field(description="The cases that fresh trials would settle.")
    rerun_cases: list[str] = Field(description="The cases that a gate has given fresh trials.")
    rerun_command: str | None = Field(default=None, description="It reruns just the suspects.")
    next_step: str | None = None
    counts: dict[CaseChange, int]
    findings: list[Finding] = Field(repr=False)
    cases: list[CaseComparison] = Field(repr=False)
    families: list[GroupComparison] = Field(repr=False)
    tags: list[GroupComparison] = Field(repr=False)
    metrics: list[MetricComparison] = Field(repr=False)

    @property
    def exit_code(self) -> int:
        """What `workbench gate` exits with."""
        return {"pass": 0, "regression": 1, "inconclusive": 3}[self.verdict]

    def metric(self, name: str) -> MetricComparison:
        """One metric, by our name for it or clio-coder's."""
        for metric in self.metrics:
            if metric.name == canonical_name(name):
                return metric
        names = ", ".join(metric.name for metric in self.metrics)
        raise WorkbenchError(f"There is no metric {name}.", f"Choose from {names}.")

    @property
    def changed_cases(self) -> list[CaseComparison]:
        """Those whose result is not the same in both runs."""
        return [case for case in self.cases if case.difference != 0]


def count_changes(cases: list[CaseComparison]) -> dict[CaseChange, int]:
    counts = Counter(case.change for case in cases)
    return {change: counts[change] for change in CASE_CHANGES}
