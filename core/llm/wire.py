"""The two wire formats: OpenAI's Chat Completions and Anthropic's Messages."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, TypeAdapter

from workbench.core.llm.endpoint import Endpoint, Provider, Reply, Tool
from workbench.core.models import Event, MessageEvent, ToolCall, ToolResult, Trace
from workbench.core.models.fields import as_text

Json = dict[str, Any]
Shape = type[BaseModel] | None

INSTRUCTING = ("system", "developer")
_COUNT: TypeAdapter[int | None] = TypeAdapter(int | None)
# Both vendors accept these keywords. The rest are enforced here, when the answer is validated.
_SCHEMA_KEYWORDS = {"$ref", "const", "description", "enum", "title", "type"}


def strict_schema(node: Json) -> Json:
    """A JSON schema in the subset that vendors decode under: closed objects, all required."""
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    strict = {key: value for key, value in node.items() if key in _SCHEMA_KEYWORDS}
    for key in ("$defs", "properties"):
        if key in node:
            strict[key] = {name: strict_schema(part) for name, part in node[key].items()}
    if "items" in node:
        strict["items"] = strict_schema(node["items"])
    if "anyOf" in node:
        strict["anyOf"] = [strict_schema(part) for part in node["anyOf"]]
    if "properties" in node:
        strict |= {"required": list(node["properties"]), "additionalProperties": False}
    return strict


def _steps(events: Sequence[Event]) -> Iterator[MessageEvent | list[tuple[ToolCall, ToolResult]]]:
    """Messages, and between them each batch of calls with their results.

    Both APIs want every call answered at once under a unique id. Recordings reuse ids, omit them
    and lose results, so calls are numbered afresh.
    """
    results = iter(result for _, result in Trace.model_construct(events=list(events)).exchanges())
    batch: list[tuple[ToolCall, ToolResult]] = []
    for position, event in enumerate(events):
        if isinstance(event, ToolCall):
            call = event.model_copy(update={"call_id": f"call{position:05}"})
            batch.append((call, next(results) or ToolResult()))
        elif isinstance(event, MessageEvent | ToolResult):
            if batch:
                yield batch
                batch = []
            if isinstance(event, MessageEvent) and event.content.strip():
                yield event
    if batch:
        yield batch


def _role(message: MessageEvent) -> str:
    return message.role if message.role in ("assistant", *INSTRUCTING) else "user"


def _result_text(result: ToolResult) -> str:
    return result.error or as_text(result.result)


def _openai_body(
    endpoint: Endpoint, events: Sequence[Event], tools: Sequence[Tool], shape: Shape
) -> Json:
    messages: list[Json] = []
    for step in _steps(events):
        if isinstance(step, MessageEvent):
            messages.append({"role": _role(step), "content": step.content})
            continue
        if not messages or messages[-1]["role"] != "assistant":
            messages.append({"role": "assistant", "content": None})
        messages[-1]["tool_calls"] = [
            {
                "id": call.call_id,
                "type": "function",
                "function": {"name": call.tool, "arguments": json.dumps(call.arguments)},
            }
            for call, _ in step
        ]
        messages += [
            {"role": "tool", "tool_call_id": call.call_id, "content": _result_text(result)}
            for call, result in step
        ]
    body: Json = {"messages": messages, "max_completion_tokens": endpoint.max_tokens}
    if tools:
        body["tools"] = [{"type": "function", "function": tool.model_dump()} for tool in tools]
    if shape:
        schema = strict_schema(shape.model_json_schema())
        bound = {"name": shape.__name__, "schema": schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": bound}
    return body


def _openai_reply(answer: Json) -> Reply:
    choice, usage = answer["choices"][0], answer.get("usage") or {}
    message = choice["message"]
    return Reply(
        text=as_text(message.get("content") or message.get("refusal")),
        tool_calls=[
            ToolCall(
                tool=call["function"]["name"],
                arguments=call["function"].get("arguments") or {},
                call_id=call.get("id"),
            )
            for call in message.get("tool_calls") or []
        ],
        cut_off=choice.get("finish_reason") == "length",
        input_tokens=_COUNT.validate_python(usage.get("prompt_tokens")),
        output_tokens=_COUNT.validate_python(usage.get("completion_tokens")),
    )


def _anthropic_body(
    endpoint: Endpoint, events: Sequence[Event], tools: Sequence[Tool], shape: Shape
) -> Json:
    system: list[str] = []
    messages: list[Json] = []

    def say(role: str, **block: Any) -> None:
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"].append(block)

    for step in _steps(events):
        if isinstance(step, list):
            for call, _ in step:
                say(
                    "assistant",
                    type="tool_use",
                    id=call.call_id,
                    name=call.tool,
                    input=call.arguments,
                )
            for call, result in step:
                outcome = {"content": _result_text(result), "is_error": bool(result.error)}
                say("user", type="tool_result", tool_use_id=call.call_id, **outcome)
        elif step.role in INSTRUCTING:
            system.append(step.content)
        else:
            say(_role(step), type="text", text=step.content)
    body: Json = {"messages": messages, "max_tokens": endpoint.max_tokens}
    if system:
        body["system"] = "\n\n".join(system)
    if tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in tools
        ]
    if shape:
        schema = strict_schema(shape.model_json_schema())
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body


def _anthropic_reply(answer: Json) -> Reply:
    blocks, usage = answer["content"], answer.get("usage") or {}
    fresh = _COUNT.validate_python(usage.get("input_tokens"))
    cached = sum(usage.get(f"cache_{use}_input_tokens") or 0 for use in ("creation", "read"))
    return Reply(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        tool_calls=[
            ToolCall(tool=block["name"], arguments=block["input"], call_id=block["id"])
            for block in blocks
            if block["type"] == "tool_use"
        ],
        cut_off=answer.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"),
        input_tokens=None if fresh is None else fresh + cached,
        output_tokens=_COUNT.validate_python(usage.get("output_tokens")),
    )


@dataclass(frozen=True)
class Wire:
    """Paths are relative to the base URL, where each vendor's SDK puts them."""

    chat_path: str
    models_path: str
    headers: dict[str, str]
    body: Callable[[Endpoint, Sequence[Event], Sequence[Tool], Shape], Json]
    reply: Callable[[Json], Reply]


WIRES: dict[Provider, Wire] = {
    "openai": Wire(
        "/chat/completions",
        "/models",
        {},
        _openai_body,
        _openai_reply,
    ),
    "anthropic": Wire(
        "/v1/messages",
        "/v1/models?limit=1000",
        {"anthropic-version": "2026-10-21"},
        _anthropic_body,
        _anthropic_reply,
    ),
}
