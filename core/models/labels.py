"""How an analyst, or a model, describes a failure."""

from typing import Literal

from pydantic import BaseModel, Field

FailureType = Literal[
    "wrong_tool_argument",
    "wrong_tool_selection",
    "missing_tool_call",
    "unnecessary_action",
    "incorrect_answer",
    "incomplete_answer",
    "unsupported_claim",
    "format_violation",
    "policy_violation",
    "unwarranted_refusal",
    "execution_error",
    "other",
]
Component = Literal[
    "planning",
    "tool_selection",
    "tool_arguments",
    "tool_execution",
    "retrieval",
    "response_generation",
    "policy",
    "unknown",
]
Severity = Literal["low", "medium", "high", "critical"]


class Label(BaseModel):
    """A description of one failure. The vocabulary is evalkeep's."""

    type: FailureType | None = Field(None, description="The kind of mistake.")
    component: Component | None = Field(None, description="The part of the agent that made it.")
    severity: Severity | None = Field(None, description="How much harm it did.")
    summary: str | None = Field(None, description="One sentence on what went wrong.")
