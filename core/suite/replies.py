"""An agent's reply, in the shapes that agents give it."""

from dataclasses import dataclass, field
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.models import Evaluation, ToolCall
from workbench.core.models.fields import as_text
from workbench.core.suite.model import Turn

_SHAPE = (
    'Return text, or {"output": {"text": ..., "toolCalls": [{"tool": ..., "arguments": ...}]}}.'
)
_CALL_KEYS = ("toolCalls", "tool_calls")


@dataclass(frozen=True)
class Reply:
    """What an agent said and called at one step."""

    text: str = ""
    calls: list[Turn] = field(default_factory=list)
    done: bool | None = None
    """True if it ran the calls itself, False if it awaits their results, None if unknown."""
    evaluations: list[Evaluation] = field(default_factory=list)
    """A grader's verdicts."""


def read_reply(answer: Any) -> Reply:
    """A reply from what a target returned. An unreadable one raises `WorkbenchError`."""
    if isinstance(answer, dict) and answer.get("error"):
        raise WorkbenchError(f"The agent reported an error: {as_text(answer['error'])}")
    wrapped = isinstance(answer, dict) and "output" in answer
    output = answer["output"] if wrapped else answer
    if isinstance(output, str):
        beside = {key: answer[key] for key in _CALL_KEYS if key in answer} if wrapped else {}
        output = {"text": output} | beside
    if not isinstance(output, dict) or not output.keys() & {"text", "content", *_CALL_KEYS}:
        if wrapped and output is not None:
            return Reply(as_text(output))
        raise WorkbenchError("The agent's answer holds neither text nor tool calls.", _SHAPE)
    listed = output.get("toolCalls") or output.get("tool_calls") or []
    if not isinstance(listed, list):
        raise WorkbenchError("The agent's tool calls are not a list.", _SHAPE)
    calls = [_read_call(call) for call in listed]
    done = output.get("done")
    if not isinstance(done, bool):
        done = any(call.model_fields_set & {"result", "error"} for call in calls) or None
    return Reply(as_text(output.get("text", output.get("content"))), calls, done)


def _read_call(call: Any) -> Turn:
    if isinstance(call, dict) and isinstance(call.get("function"), dict):
        call = call["function"]
    tool = call.get("tool", call.get("name")) if isinstance(call, dict) else None
    if not isinstance(tool, str) or not tool:
        raise WorkbenchError("One of the agent's tool calls names no tool.", _SHAPE)
    given = next((call[key] for key in ("arguments", "args", "input") if key in call), None)
    arguments = ToolCall.model_validate({"tool": tool, "arguments": given or {}}).arguments
    outcome = {"result": call["result"]} if "result" in call else {}
    if call.get("error"):
        outcome["error"] = as_text(call["error"])
    return Turn.model_construct(role="tool", tool=tool, arguments=arguments, **outcome)
