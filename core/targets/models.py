"""A language model called directly, with the tests' recorded results standing in for its tools."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from workbench.core.llm.client import ModelClient
from workbench.core.llm.endpoint import Tool, Usage
from workbench.core.llm.env import resolve_env
from workbench.core.models import MessageEvent
from workbench.core.suite.model import RegressionTest, Turn
from workbench.core.suite.replies import Reply
from workbench.core.suite.trial import Request
from workbench.core.targets.answers import Ask, Meter
from workbench.core.targets.target import Target

_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", dict: "object"}


@asynccontextmanager
async def connect_model(target: Target, suite: Sequence[RegressionTest]) -> AsyncIterator[Ask]:
    endpoint = target.endpoint()
    filled = resolve_env({"model": endpoint.model, "options": endpoint.options})
    tools = target.tools or tools_in(suite)
    async with ModelClient(endpoint.model_copy(update=filled)) as client:

        async def ask(request: Request, meter: Meter) -> Reply:
            events, usage = request.events, Usage()
            if target.system is not None:
                kept = (e for e in events if getattr(e, "role", "") not in ("system", "developer"))
                events = [MessageEvent(role="system", content=target.system), *kept]
            try:
                with meter.timing():
                    reply = await client.chat(events, tools=tools, usage=usage)
            finally:
                meter.add(retries=usage.retries)
            meter.add(
                input_tokens=usage.input_tokens,
                output_tokens=usage.output_tokens,
                cost_usd=endpoint.cost(usage),
            )
            if reply.cut_off:
                meter.extra["finish_reason"] = "length"
            calls = [
                Turn(role="tool", tool=c.tool, arguments=c.arguments) for c in reply.tool_calls
            ]
            return Reply(reply.text, calls, done=False)

        yield ask


def tools_in(suite: Sequence[RegressionTest]) -> list[Tool]:
    """Every tool that the tests know, forbidden ones too: avoiding those must be a choice."""
    seen: dict[str, dict[str, Any]] = {}
    for tool, arguments in _calls(suite):
        seen.setdefault(tool, {}).update({k: _schema(v) for k, v in arguments.items()})
    return [
        Tool(name=tool, parameters={"type": "object", "properties": properties})
        for tool, properties in sorted(seen.items())
    ]


def _calls(suite: Sequence[RegressionTest]) -> Iterator[tuple[str, dict[str, Any]]]:
    for test in suite:
        for expectation in test.expectations:
            yield from ((tool, {}) for tool in expectation.tools)
            if expectation.tool and expectation.path and "." not in expectation.path:
                yield expectation.tool, {expectation.path: expectation.value}
        for calls in (test.expectations, test.messages, test.fixtures):
            yield from ((call.tool, call.arguments) for call in calls if call.tool)


def _schema(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "array", "items": _schema(value[0] if value else "")}
    schema: dict[str, Any] = {"type": _JSON_TYPES.get(type(value), "string")}
    if isinstance(value, dict):
        schema["properties"] = {name: _schema(item) for name, item in value.items()}
    return schema
