"""One conversation out of model calls that each repeat the history, and the tools' own spans."""

from collections import Counter, deque
from dataclasses import dataclass
from typing import Any

import orjson

from workbench.core.models.fields import parse_arguments
from workbench.core.readers.messages import conversation, is_message, tool_call, tool_result
from workbench.core.readers.records import Json
from workbench.core.readers.values import mapping, present, unpack


@dataclass(eq=False)
class _Exchange:
    call: Json
    result: Json | None = None
    executed: bool = False


class Dialogue:
    """Takes prompts, replies and tool spans in time order, and says nothing twice."""

    def __init__(self) -> None:
        self.events: list[Json] = []
        self._said: Counter[Any] = Counter()
        self._alike: dict[Any, list[_Exchange]] = {}
        self._by_id: dict[str, _Exchange] = {}
        self._waiting: dict[Any, deque[_Exchange]] = {}
        self._running: dict[str, _Exchange] = {}

    def hear_prompt(self, events: list[Json], at: str | None) -> None:
        """Only what the history has gained is new. A thing said twice in it counts twice."""
        counts: Counter[Any] = Counter()
        asked: list[_Exchange] = []
        for event in events:
            key = _key(event)
            counts[key] += 1
            if event["type"] == "tool_call":
                asked.append(self._recall(event, counts[key], at))
            elif event["type"] == "tool_result" and (exchange := self._answered(event, asked)):
                if exchange.result is None and not exchange.executed:
                    self._answer(exchange, event, at)
            elif counts[key] > self._said[key] and not ("call_id" in event and counts[key] > 1):
                self.add(event, at)

    def add(self, event: Json, at: str | None) -> None:
        if event["type"] == "tool_call":
            self._ask(event, at)
        else:
            self._said[_key(event)] += 1
            self.events.append(event | present(timestamp=at))

    def start_tool(self, span: Json) -> None:
        call = tool_call(
            span.get("tool") or span.get("name"), _arguments(span), span.get("call_id")
        )
        exchange = self._requested(call) or self._ask(call, span.get("start"))
        exchange.executed = True
        self._running[span["span_id"]] = exchange

    def end_tool(self, span: Json) -> None:
        exchange, output = self._running.pop(span["span_id"]), span.get("output")
        if mapping(output).keys() == {"output"}:
            output = mapping(output)["output"]
        wrapped = conversation([output]) if is_message(output) else []
        result = tool_result(None, output)
        if wrapped and wrapped[0]["type"] == "tool_result":
            result = wrapped[0]
        result |= present(error=span.get("error"))
        if exchange.result is not None:
            exchange.result |= present(error=result.get("error"))
        elif result.keys() & {"result", "error"}:
            self._answer(exchange, result, span.get("end"))
        else:
            # The span did not capture the result, but the next prompt may hold it.
            exchange.executed = False

    def _ask(self, call: Json, at: str | None) -> _Exchange:
        exchange = _Exchange(call | present(timestamp=at))
        self.events.append(exchange.call)
        self._alike.setdefault(_key(call), []).append(exchange)
        for handle in _handles(call):
            self._waiting.setdefault(handle, deque()).append(exchange)
        if "call_id" in call:
            self._by_id[call["call_id"]] = exchange
        return exchange

    def _answer(self, exchange: _Exchange, result: Json, at: str | None) -> None:
        call = exchange.call
        exchange.result = {key: value for key, value in result.items() if key != "call_id"}
        exchange.result |= present(tool=call["tool"], call_id=call.get("call_id"), timestamp=at)
        self.events.append(exchange.result)

    def _recall(self, call: Json, occurrence: int, at: str | None) -> _Exchange:
        alike = self._alike.get(_key(call), [])
        same_id = self._by_id.get(call.get("call_id", ""))
        # Where the first telling had other arguments, and not none, the id was reused.
        if same_id and not alike and _key(same_id.call) == _key(call | {"arguments": {}}):
            same_id.call["arguments"] = call["arguments"]
            alike = self._alike[_key(call)] = [same_id]
        if occurrence > len(alike):
            return self._ask(call, at)
        exchange = alike[occurrence - 1]
        if "call_id" in call and "call_id" not in exchange.call:
            self._by_id[call["call_id"]] = exchange
        return exchange

    def _answered(self, result: Json, asked: list[_Exchange]) -> _Exchange | None:
        """The call that a result in a prompt answers, among that prompt's unanswered ones."""
        call_id, tool = result.get("call_id"), result.get("tool")
        named = self._by_id.get(call_id or "")
        same_id = (e for e in asked if e is named or (call_id and e.call.get("call_id") == call_id))
        same_tool = (e for e in asked if tool in (None, e.call["tool"]))
        exchange = next(same_id, None) or named or next(same_tool, None)
        if exchange in asked:
            asked.remove(exchange)
        return exchange

    def _requested(self, call: Json) -> _Exchange | None:
        """The model's request that a tool span carries out."""
        for handle in _handles(call):
            waiting = self._waiting.get(handle, deque())
            by_id = handle[0] == "id"
            while waiting and (waiting[0].executed or (waiting[0].result and not by_id)):
                waiting.popleft()
            if waiting:
                exchange = waiting.popleft()
                for other in _handles(exchange.call):
                    if exchange in self._waiting[other]:
                        self._waiting[other].remove(exchange)
                return exchange
        return None


def _handles(call: Json) -> list[tuple[Any, ...]]:
    """Ways to tell which request is meant, the surest first."""
    by_id = [("id", call["call_id"], call["tool"])] if "call_id" in call else []
    return [*by_id, _key(call), ("tool", call["tool"])]


def _key(event: Json) -> tuple[Any, ...]:
    if event["type"] == "tool_call":
        arguments = event["arguments"]
        if isinstance(arguments, str):
            arguments = parse_arguments(arguments)[0] or arguments
        return "call", event["tool"], _canonical(arguments)
    if event["type"] == "tool_result":
        return "result", event.get("call_id"), _canonical(event.get("result", event.get("error")))
    content = unpack(str(event.get("content")).strip())
    return (
        event["type"],
        event.get("role"),
        content if isinstance(content, str) else _canonical(content),
    )


def _canonical(value: Any) -> bytes | str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        return repr(value)


def _arguments(span: Json) -> Any:
    given = span.get("input")
    if isinstance(given, dict) and given.keys() >= {"args", "kwargs"} and not given["args"]:
        return given["kwargs"]
    inner = mapping(given).get("input") if len(mapping(given)) == 1 else None
    return inner if isinstance(inner, str) and inner.startswith("{") else given
