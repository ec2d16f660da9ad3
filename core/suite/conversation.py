"""One conversation in three forms: a test's turns, a trace's events, and chat messages."""

import json
from collections.abc import Sequence
from typing import Any

from workbench.core.models import Event, MessageEvent, ToolCall, ToolResult, Trace
from workbench.core.suite.model import Turn

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant"}


def turns_of(trace: Trace) -> list[Turn]:
    """What was said and done in a trace, each call joined to its answer."""
    answers = {id(call): result for call, result in trace.exchanges()}
    turns = []
    for event in trace.conversation():
        if type(event) is MessageEvent and event.content and event.role != "tool":
            role = _ROLES.get(event.role, event.role)
            turns.append(Turn.model_construct(role=role, content=event.content))
        elif type(event) is ToolCall:
            answer = answers[id(event)] or ToolResult()
            blank = answers[id(event)] and answer.result is None and not answer.error
            turns.append(
                Turn.model_construct(
                    role="tool",
                    tool=event.tool,
                    arguments=event.arguments,
                    result="" if blank else answer.result,
                    error=answer.error,
                )
            )
    return turns


def user_positions(turns: Sequence[Turn]) -> list[int]:
    """Where the agent gets the word: at the last of each row of messages from the user."""
    return [
        index
        for index, turn in enumerate(turns)
        if turn.role == "user" and (index + 1 == len(turns) or turns[index + 1].role != "user")
    ]


def opening_task(turns: Sequence[Turn]) -> str | None:
    """A first message that gets no answer, but sets out a conversation of several turns."""
    users = user_positions(turns)
    is_stated = len(users) > 1 and users[0] > 0 and turns[0].role == "user"
    return turns[0].content if is_stated else None


def events_of(turns: Sequence[Turn]) -> list[Event]:
    events: list[Event] = []
    for index, turn in enumerate(turns):
        if turn.tool is None:
            events.append(MessageEvent(role=turn.role, content=turn.content))
        else:
            call_id = f"call_{index}"
            events += [
                ToolCall(tool=turn.tool, arguments=turn.arguments, call_id=call_id),
                ToolResult(tool=turn.tool, call_id=call_id, result=turn.result, error=turn.error),
            ]
    return events


def chat_of(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """OpenAI chat messages, which an agent can hand straight to its model."""
    messages: list[dict[str, Any]] = []
    for index, turn in enumerate(turns):
        if turn.tool is None:
            messages.append({"role": turn.role, "content": turn.content})
            continue
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": ""})
        call_id = f"call_{index}"
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments, ensure_ascii=False)}
        messages[-1]["tool_calls"] = [{"id": call_id, "type": "function", "function": function}]
        messages.append(
            {"role": "tool", "tool_call_id": call_id, "name": turn.tool, "content": _answer(turn)}
        )
    return messages


def _answer(turn: Turn) -> str:
    if turn.error:
        return turn.error if turn.error.startswith("Error") else f"Error: {turn.error}"
    if isinstance(turn.result, str):
        return turn.result
    return json.dumps(turn.result, ensure_ascii=False)
