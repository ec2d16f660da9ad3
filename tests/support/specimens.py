"""A small, valid file of each format and layout that the readers know."""

import gzip
import io
import json
from functools import cache

import pandas as pd
import zstandard

from support.readers import PRODUCED, json_lines
from support.traces import trace

CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"n": 1}'}}
MESSAGES = [
    {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c", "content": "Error: none"},
    {"role": "assistant", "content": "Sorry"},
]
ROWS = [
    {"id": n, "question": "Why?", "answer": "So.", "passed": n > 0, "score": n / 2}
    | {
        "timestamp": "2025-01-31 10:00",
        "tags": "a,b",
        "tokens": 9,
        "tool_calls": json.dumps([CALL]),
    }
    for n in range(3)
]
JUNIT = """<testsuites><testsuite name="s" timestamp="2025-01-01T00:00:00">
<testcase name="a" time="1.5"><failure message="No">Trace</failure></testcase>
<testcase name="b"><properties><property name="k" value="v"/></properties><skipped/></testcase>
</testsuite></testsuites>"""


def _native():
    events = [
        {"type": "tool_call", "tool": "find", "arguments": {"n": 1}, "call_id": "c"},
        {"type": "tool_result", "call_id": "c", "error": "Down"},
        {"type": "evaluation", "name": "judge", "score": 0.5},
    ]
    more = {"events": events, "metrics": {"input_tokens": 3}, "run": "r", "trial": 1}
    more |= {"run_info": {"setup": {"tests": {"a": {}}}}, "expected": {"tool_calls": [events[0]]}}
    more |= {"metadata": {"recorded_at": "2025-01-01T00:00:00+02:00", "tags": ["web"]}}
    return [trace(f"t{n}") | more for n in range(3)]


def _spans():
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(MESSAGES[:3]),
        "llm.output_messages.0.message.content": "Sorry",
        "gen_ai.usage.input_tokens": "9",
    }
    listed = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
    event = {"name": "gen_ai.user.message", "attributes": {"content": "Hi"}}
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "startTimeUnixNano": "1700000000000000000"}
    span |= {"attributes": listed, "events": [event], "status": {"code": 2, "message": "No"}}
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    jaeger = {"traceID": "ab", "spanID": "cd", "startTime": 1700000000000000, "duration": 5}
    jaeger |= {"processID": "p", "tags": [{"key": k, "value": v} for k, v in attributes.items()]}
    return {
        "otlp.json": {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]},
        "jaeger.json": {"data": [{"spans": [jaeger], "processes": {"p": {"serviceName": "shop"}}}]},
    }


def _results():
    clio = {"taskId": "fix", "repeatIndex": 0, "target": {"id": "local", "model": "small"}}
    clio |= {"verdict": {"outcome": "fail", "machinery": "ok"}, "metrics": {"tokens.total": 9}}
    clio |= {"behavioral": {"labels": [{"category": "tools", "label": "violated"}]}}
    choices = {f"gen_args_{n}": {"arg_0": "2+2?", "arg_1": f" {n}"} for n in (0, 1)}
    lm_eval = {"doc_id": 0, "doc": {}, "target": "1", "arguments": choices, "metrics": ["acc"]}
    lm_eval |= {"filtered_resps": [["-0.1", "False"], ["-2", "False"]], "acc": 0}
    task = {"instruction": "Ask", "actions": [{"name": "find", "kwargs": {}}], "outputs": ["1"]}
    return {
        "clio.json": {"version": 4, "evalId": "e", "matrix": {}, "results": [clio, clio]},
        "swe-bench.json": {"resolved_ids": ["a"], "unresolved_ids": ["b"], "error_ids": ["c"]},
        "lm-eval.jsonl": [lm_eval, lm_eval | {"doc_id": 1}],
        "tau-bench.json": [{"task_id": 1, "reward": 0, "traj": MESSAGES, "info": {"task": task}}],
    }


def _saved(save):
    save(file := io.BytesIO(), index=False)
    return file.getvalue()


@cache
def specimens():
    """The content of each, by the name of its file."""
    values = _spans() | _results()
    values |= {"native.jsonl": _native(), "array.json": _native(), "rows.jsonl": ROWS}
    values |= {"pages.jsonl": [{"data": ROWS}] * 2, "columns.json": pd.DataFrame(ROWS).to_dict()}
    values["chat.jsonl"] = [{"messages": MESSAGES, "passed": False}] * 2
    values["log.jsonl"] = [{"session_id": "s", "message": message} for message in MESSAGES]
    files = {
        name: (json_lines(value) if name.endswith("l") else json.dumps(value)).encode()
        for name, value in values.items()
    }
    table = pd.DataFrame(ROWS)
    return files | {
        **{p.name: p.read_bytes() for p in sorted(PRODUCED.glob("[!_]*")) if "make_" not in p.name},
        "pretty.json": json.dumps(_native(), indent=2).encode(),
        "native.jsonl.gz": gzip.compress(files["native.jsonl"], mtime=0),
        "otlp.json.zst": zstandard.compress(files["otlp.json"]),
        "junit.xml": JUNIT.encode(),
        "table.csv": _saved(table.to_csv),
        "table.parquet": _saved(table.to_parquet),
        "table.xlsx": _saved(table.to_excel),
    }
