"""The seeded traces as other tools would have saved them."""

import csv
import gzip
import random
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import orjson
import pandas as pd
from workloads import traces

Json = dict[str, Any]
Write = Callable[[Path, int], None]
"""Writes a file of so many traces."""

_RESOURCE = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
_TASK = {"task": "shop", "model": "small"}


def _text(value: Any) -> str:
    return orjson.dumps(value).decode()


def _passed(trace: Json) -> bool:
    return trace["outcome"]["status"] == "success"


def _note(trace: Json) -> str | None:
    return trace["outcome"].get("feedback", {}).get("comment")


def _messages(trace: Json) -> list[Json]:
    messages = [{"role": "user", "content": trace["input"]["text"]}]
    for call, result in zip(trace["events"][::2], trace["events"][1::2], strict=True):
        function = {"name": call["tool"], "arguments": _text(call["arguments"])}
        asked = {"id": call["call_id"], "type": "function", "function": function}
        messages.append({"role": "assistant", "tool_calls": [asked]})
        messages.append(
            {"role": "tool", "tool_call_id": call["call_id"], "content": _text(result["result"])}
        )
    return [*messages, {"role": "assistant", "content": trace["output"]["text"]}]


def _steps(trace: Json) -> Iterator[tuple[str, str, Any, Any]]:
    """Eight (kind, name, input, output): the agent, its tools, and model calls with the history."""
    yield "agent", "shop", trace["input"]["text"], trace["output"]["text"]
    messages, events = _messages(trace), trace["events"]
    for turn in range(1, len(messages), 2):
        yield "model", "chat", messages[:turn], messages[turn : turn + 1]
        if turn < len(events):
            call, result = events[turn - 1 : turn + 1]
            yield "tool", call["tool"], call["arguments"], result["result"]


def _otlp_spans(trace: Json) -> Iterator[Json]:
    number = int(trace["trace_id"][1:])
    for step, (kind, name, given, made) in enumerate(_steps(trace)):
        operation, *sides = {
            "agent": ("invoke_agent", "input.value", "output.value"),
            "model": ("chat", "gen_ai.input.messages", "gen_ai.output.messages"),
            "tool": ("execute_tool", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"),
        }[kind]
        texts = [side if isinstance(side, str) else _text(side) for side in (given, made)]
        attributes = {"gen_ai.operation.name": operation, **dict(zip(sides, texts, strict=True))}
        start = (1_700_000_000 + 10 * number + step) * 10**9
        yield {
            "traceId": f"{(number + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 16**32:032x}",
            "spanId": f"a{step:015x}",
            "parentSpanId": f"a{0:015x}" if step else "",
            "name": name,
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(start + (1 if step else 9) * 10**9),
            "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
            "status": {} if step or _passed(trace) else {"code": 2, "message": _note(trace)},
        }


def _otlp_batches(count: int) -> Iterator[Json]:
    spans = chain.from_iterable(map(_otlp_spans, traces(count)))
    while batch := list(islice(spans, 500)):
        yield {"resource": _RESOURCE, "scopeSpans": [{"spans": batch}]}


def _times(step: int) -> Json:
    last = step + 1 if step else 9
    return {"start_time": f"2025-01-01T00:00:0{step}Z", "end_time": f"2025-01-01T00:00:0{last}Z"}


def _langsmith_runs(trace: Json) -> Iterator[Json]:
    root = trace["trace_id"]
    for step, (kind, name, given, made) in enumerate(_steps(trace)):
        yield _times(step) | {
            "id": f"{root}-{step}" if step else root,
            "trace_id": root,
            "parent_run_id": root if step else None,
            "name": name,
            "run_type": {"agent": "chain", "model": "llm"}.get(kind, kind),
            "inputs": {"messages" if kind == "model" else "input": given},
            "outputs": {"messages" if kind == "model" else "output": made},
            "error": None if step else _note(trace),
        }


def _langfuse(trace: Json) -> Iterator[Json]:
    observations = [
        _times(step)
        | {"id": f"o{step}", "type": "GENERATION" if kind == "model" else kind.upper()}
        | {"name": name, "input": given, "output": made}
        for step, (kind, name, given, made) in enumerate(_steps(trace))
    ]
    yield {
        "id": trace["trace_id"],
        "timestamp": trace["metadata"]["recorded_at"],
        "observations": observations,
        "scores": [{"name": "correctness", "value": int(_passed(trace)), "comment": _note(trace)}],
    }


def _chat(trace: Json) -> Iterator[Json]:
    yield {"id": trace["trace_id"], "messages": _messages(trace), "passed": _passed(trace)}


def _message_log(trace: Json) -> Iterator[Json]:
    return ({"session_id": trace["trace_id"], "message": said} for said in _messages(trace))


def _inspect_sample(trace: Json) -> Json:
    return {
        "id": trace["trace_id"],
        "epoch": 1,
        "input": trace["input"]["text"],
        "messages": _messages(trace),
        "scores": {"judge": {"value": "C" if _passed(trace) else "I", "explanation": _note(trace)}},
    }


def _promptfoo_row(trace: Json) -> Json:
    return {
        "provider": {"id": "small"},
        "prompt": {"raw": trace["input"]["text"], "label": "{{question}}"},
        "testIdx": int(trace["trace_id"][1:]),
        "vars": {"question": trace["input"]["text"]},
        "response": {"output": trace["output"]["text"]},
        "success": _passed(trace),
        "gradingResult": {"pass": _passed(trace), "reason": _note(trace)},
    }


def _row(trace: Json) -> Json:
    return {
        "id": trace["trace_id"],
        "question": trace["input"]["text"],
        "answer": trace["output"]["text"],
        "passed": _passed(trace),
        "reason": _note(trace),
        "timestamp": trace["metadata"]["recorded_at"],
    }


def _write_json(path: Path, values: Iterable[Any], around: str = "%s", between: str = "\n") -> None:
    opening, closing = around.encode().split(b"%s")
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        file.write(opening)
        for position, value in enumerate(values):
            file.write(between.encode() * bool(position) + orjson.dumps(value))
        file.write(closing)


def _lines_of(records: Callable[[Json], Iterator[Json]]) -> Write:
    return lambda path, count: _write_json(path, chain.from_iterable(map(records, traces(count))))


def array(path: Path, count: int) -> None:
    _write_json(path, traces(count), "[%s]", ",")


def otlp_document(path: Path, count: int) -> None:
    _write_json(path, _otlp_batches(count), '{"resourceSpans":[%s]}', ",")


def otlp_lines(path: Path, count: int) -> None:
    _write_json(path, ({"resourceSpans": [batch]} for batch in _otlp_batches(count)))


def otlp_scattered(path: Path, count: int) -> None:
    """A span to a line, in random order."""
    spans = [orjson.dumps(span) for trace in traces(count) for span in _otlp_spans(trace)]
    random.Random(0).shuffle(spans)
    _write_json(path, map(orjson.Fragment, spans))


langsmith, langfuse = _lines_of(_langsmith_runs), _lines_of(_langfuse)
chat, message_log = _lines_of(_chat), _lines_of(_message_log)


def inspect_json(path: Path, count: int) -> None:
    around = f'{{"status":"success","eval":{_text(_TASK)},"samples":[%s]}}'
    _write_json(path, map(_inspect_sample, traces(count)), around, ",")


def inspect_archive(path: Path, count: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", _text({"status": "success", "eval": _TASK}))
        for sample in map(_inspect_sample, traces(count)):
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", _text(sample))


def promptfoo(path: Path, count: int) -> None:
    around = '{"evalId":"e","results":{"version":3,"results":[%s]}}'
    _write_json(path, map(_promptfoo_row, traces(count)), around, ",")


def junit(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write('<testsuite name="shop">')
        for row in map(_row, traces(count)):
            failure = "" if row["passed"] else f"<failure message={quoteattr(row['reason'])}/>"
            output = f"<system-out>{escape(row['question'] + row['answer'])}</system-out>"
            file.write(f'<testcase name="{row["id"]}" time="0.5">{failure}{output}</testcase>\n')
        file.write("</testsuite>")


def comma_separated(path: Path, count: int) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, _row(next(traces(1))))
        writer.writeheader()
        writer.writerows(map(_row, traces(count)))


def parquet(path: Path, count: int) -> None:
    pd.DataFrame(map(_row, traces(count))).to_parquet(path)


def workbook(path: Path, count: int) -> None:
    pd.DataFrame(map(_row, traces(count))).to_excel(path, index=False)
