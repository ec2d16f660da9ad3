"""What a trace's own record holds against it."""

from dataclasses import dataclass
from typing import Literal

from workbench.core.models import Evaluation, ToolResult, Trace

Kind = Literal[
    "explicit_status",
    "negative_feedback",
    "failed_evaluation",
    "unhandled_error",
    "tool_error",
    "rule",
    "analyst",
]


@dataclass(frozen=True, slots=True)
class Evidence:
    """One reason to think that a trace failed. `source` says where to find it."""

    kind: Kind
    source: str
    message: str


def evidence_in(trace: Trace) -> list[Evidence]:
    """A bare score is no evidence, since its scale is unknown."""
    outcome, found = trace.outcome, []
    if outcome.error:
        found.append(Evidence("unhandled_error", "outcome.error", outcome.error))
    for evaluation in trace.evaluations:
        if evaluation.passed is False:
            found.append(Evidence("failed_evaluation", evaluation.name, _reason(evaluation)))
    if outcome.feedback and outcome.feedback.rating == "negative":
        comment = outcome.feedback.comment or "Rated negative"
        found.append(Evidence("negative_feedback", "outcome.feedback", comment))
    if outcome.status in ("failure", "error"):
        found.append(Evidence("explicit_status", "outcome.status", f"Recorded as {outcome.status}"))
    return found


def tool_errors_in(trace: Trace) -> list[Evidence]:
    """Agents often recover from these, so alone they make a candidate and not a failure."""
    return [
        Evidence("tool_error", event.tool or "tool", event.error)
        for event in trace.events
        if type(event) is ToolResult and event.error
    ]


def _reason(evaluation: Evaluation) -> str:
    score = "" if evaluation.score is None else f" with a score of {evaluation.score:g}"
    return evaluation.reason or f"Failed{score}"
