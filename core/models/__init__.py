"""The shapes that every stage shares."""

from workbench.core.models.events import (
    Evaluation,
    EvaluationEvent,
    Event,
    Message,
    MessageEvent,
    OtherEvent,
    ToolCall,
    ToolResult,
)
from workbench.core.models.labels import Component, FailureType, Label, Severity
from workbench.core.models.run import RunInfo
from workbench.core.models.trace import (
    Content,
    Expected,
    ExpectedCall,
    Feedback,
    Metadata,
    Outcome,
    Trace,
)
from workbench.core.models.verdicts import Status

__all__ = [
    "Component",
    "Content",
    "Evaluation",
    "EvaluationEvent",
    "Event",
    "Expected",
    "ExpectedCall",
    "FailureType",
    "Feedback",
    "Label",
    "Message",
    "MessageEvent",
    "Metadata",
    "OtherEvent",
    "Outcome",
    "RunInfo",
    "Severity",
    "Status",
    "ToolCall",
    "ToolResult",
    "Trace",
]
