"""Whether one rule matches one trace.

A match's message is its evidence and feeds the failure's signature, so it says what went wrong
in the same words each time.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import orjson

from workbench.core.models import MessageEvent, ToolResult, Trace
from workbench.core.models.fields import as_text
from workbench.core.models.verdicts import status_of
from workbench.core.readers.payloads import token_limit
from workbench.core.readers.values import dig, unpack
from workbench.core.redaction.settings import compile_pattern
from workbench.core.rules.model import Kind, Place, Rule

_SAYS_ERROR = re.compile(r"\s*(?:(?:\w*(?:Error|Exception)|ERROR|error):|Traceback \(most recent)")
_DANGLING = re.compile(r"(?:,|\b(?:a|an|the|and|or|but|of|because|your|my|our))\Z")
_SPEAKERS: dict[str, tuple[Place, str]] = {
    "assistant": ("answer", "Agent"),
    "user": ("user", "User"),
}


def match(rule: Rule, trace: Trace) -> str | None:
    """What the rule found in the trace, or None."""
    return next(_FINDERS[rule.kind](rule, trace), None)


def _tool_errors(rule: Rule, trace: Trace) -> Iterator[str]:
    answered = [(call.tool, result) for call, result in trace.exchanges() if result]
    paired = {id(result) for _, result in answered}
    results = (event for event in trace.events if type(event) is ToolResult)
    answered += [
        (result.tool or "A tool", result) for result in results if id(result) not in paired
    ]
    for tool, result in reversed(dict(answered).items() if rule.unrecovered else answered):
        if rule.tool in (None, tool) and (error := result.error or _stated_error(result.result)):
            last_line = error.strip().rpartition("\n")[2]
            yield f"{tool} failed: {last_line[:300]}"


def _stated_error(result: Any) -> str:
    """OpenAI's messages have no flag for an error, so a tool can only say so in its result."""
    if isinstance(result, str) and _SAYS_ERROR.match(result):
        return result
    error = dig(unpack(result), "error")
    is_stated = error and isinstance(error, str | dict | bool) and status_of(error) != "unknown"
    return as_text(dig(error, "message") or error) if is_stated else ""


def _loops(rule: Rule, trace: Trace) -> Iterator[str]:
    calls = Counter(
        (call.tool, orjson.dumps(call.arguments or call.raw_arguments, option=orjson.OPT_SORT_KEYS))
        for call in trace.tool_calls
        if rule.tool in (None, call.tool)
    )
    for (tool, _), count in calls.most_common(1):
        if count >= rule.times:
            yield f"Repeats {tool} in a loop, {count} times"
    replies = Counter(text for _, text in _texts(trace, "answer") if text.strip())
    for _, count in replies.most_common(1):
        if count >= rule.times and rule.tool is None:
            yield f"Gives the same reply {count} times"


def _empty_answer(rule: Rule, trace: Trace) -> Iterator[str]:
    """A step that ends by calling a tool owes no answer, and neither does a bare test result."""
    last = next((e for e in reversed(trace.events) if e.type != "evaluation"), None)
    awaits_tool = last is not None and last.type == "tool_call"
    # Without an output of its own, a trace's answer is the last reply that said anything.
    ends_blank = type(last) is MessageEvent and (last.role, last.content) == ("assistant", "")
    is_blank = (ends_blank and not trace.output) or not trace.output_text.strip()
    if trace.input_text and is_blank and not awaits_tool:
        yield "Empty answer"


def _cut_off(rule: Rule, trace: Trace) -> Iterator[str]:
    """Many whole answers lack a full stop, so that alone is no sign."""
    answer = trace.output_text.rstrip()
    if token_limit(trace.metadata.extra, trace.metadata.model_extra, trace.model_extra):
        yield "Answer cut off at the token limit"
    unclosed = answer.count("```") % 2 or (
        answer.startswith(('{"', "[{", "{\n")) and not answer.endswith(("}", "]"))
    )
    if unclosed or (" " in answer and _DANGLING.search(answer[-20:])):
        yield "Answer cut off before its end"


def _texts(trace: Trace, where: Place) -> Iterator[tuple[str, str]]:
    """The speaker and the text of everything said there."""
    for event in trace.conversation():
        if type(event) is MessageEvent and event.role in _SPEAKERS:
            place, speaker = _SPEAKERS[event.role]
            if where in (place, "anywhere"):
                yield speaker, event.content
        elif type(event) is ToolResult and where in ("tools", "anywhere"):
            yield event.tool or "Tool", f"{as_text(event.result)}\n{event.error or ''}"


def _folded(text: str) -> str:
    return " ".join(text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").split())


def _phrases(rule: Rule, trace: Trace) -> Iterator[str]:
    for speaker, text in _texts(trace, rule.where):
        said = _folded(text)
        yield from (f"{speaker} says: {p}" for p in rule.phrases if _folded(p) in said)


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    return compile_pattern(pattern, across_lines=True)


def _pattern(rule: Rule, trace: Trace) -> Iterator[str]:
    for speaker, text in _texts(trace, rule.where):
        if found := _compiled(rule.pattern).search(text.encode()):
            yield f"{speaker} says: {found[0][:200].decode(errors='ignore')}"


def _beyond(rule: Rule, name: str, value: float | None, unit: str = "") -> Iterator[str]:
    """An unmeasured value is beyond no limit."""
    if value is not None and rule.below is not None and value < rule.below:
        yield f"Low {name}: {value:,.6g}{unit}, below {rule.below:,.10g}{unit}"
    if value is not None and rule.above is not None and value > rule.above:
        yield f"High {name}: {value:,.6g}{unit}, above {rule.above:,.10g}{unit}"


def _scores(rule: Rule, trace: Trace) -> Iterator[str]:
    for evaluation in trace.evaluations:
        if rule.score in (None, evaluation.name):
            for message in _beyond(rule, evaluation.name, evaluation.score):
                yield f"{message}. {evaluation.reason}" if evaluation.reason else message
    if rule.score:
        yield from _beyond(rule, rule.score, trace.metrics.get(rule.score))
    if rule.score == "feedback" and trace.outcome.feedback:
        yield from _beyond(rule, "feedback score", trace.outcome.feedback.score)


def _latency(rule: Rule, trace: Trace) -> Iterator[str]:
    return _beyond(rule, "latency", trace.metrics.get("latency_ms"), " ms")


_FINDERS: dict[Kind, Callable[[Rule, Trace], Iterator[str]]] = {
    "tool_error": _tool_errors,
    "loop": _loops,
    "empty_answer": _empty_answer,
    "cut_off": _cut_off,
    "phrase": _phrases,
    "pattern": _pattern,
    "score": _scores,
    "latency": _latency,
}
