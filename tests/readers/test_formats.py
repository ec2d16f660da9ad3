"""Shapes that no file at hand shows, built from each producer's schema."""

import csv
import json

import pandas as pd
import pytest

from support.readers import PRODUCED, json_lines, load, outline
from workbench.core.errors import WorkbenchError
from workbench.core.readers.spans import assemble, join_spans

DIALECTS = {
    "openai responses": [
        {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
        {"type": "function_call", "call_id": "c", "name": "f", "arguments": '{"n": 1}'},
        {"type": "function_call_output", "call_id": "c", "output": "ok"},
        {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "Yo"}],
        },
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": "Hi"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"n": 1}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": "ok"}}]},
        {"role": "model", "parts": [{"text": "Yo"}]},
    ],
    "bedrock": [
        {"role": "user", "content": [{"text": "Hi"}]},
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": "c", "name": "f", "input": {"n": 1}}}],
        },
        {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "ok"}]}}],
        },
        {"role": "assistant", "content": [{"text": "Yo"}]},
    ],
    "langchain": [
        {"type": "human", "content": "Hi"},
        {"type": "ai", "content": "", "tool_calls": [{"name": "f", "args": {"n": 1}, "id": "c"}]},
        {"type": "tool", "content": "ok", "tool_call_id": "c"},
        {"type": "ai", "data": {"content": "Yo"}},
    ],
}


@pytest.mark.parametrize("form", [json.dumps, json_lines, lambda m: json_lines([{"messages": m}])])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_message_dialects(dialect, form, write):
    trace = load(write("a.json", form(DIALECTS[dialect]))).trace
    ((call, result),) = trace.exchanges()
    assert (trace.input.text, trace.output.text, len(trace.events)) == ("Hi", "Yo", 4)
    assert (call.tool, call.arguments, result.result) == ("f", {"n": 1}, "ok")


@pytest.mark.parametrize("text", ['{"a": 1}{"b": true}', "{'a': 1, 'b': True}"])
def test_odd_arguments_are_read_and_kept(text):
    call = {"id": "c", "function": {"name": "f", "arguments": text}}
    (made,) = load([{"messages": [{"role": "assistant", "tool_calls": [call]}]}]).trace.tool_calls
    assert (made.arguments, made.raw_arguments) == ({"a": 1, "b": True}, text)


def test_a_row_for_each_message(write):
    rows = "conversation_id,role,content\n1,user,Hi\n2,user,Oi\n1,assistant,Yo\n1,user,Hi\n"
    one, other = load(write("a.csv", rows)).traces
    assert outline(one) == [("user", "Hi"), ("assistant", "Yo"), ("user", "Hi")]
    assert (other.trace_id, outline(other)) == ("2", [("user", "Oi")])


def span(span_id, second, parent="root", **fields):
    times = {
        "start_time": f"2025-01-01T00:00:0{second}",
        "end_time": f"2025-01-01T00:00:0{second}.5",
    }
    return {"trace_id": "t", "span_id": span_id, "parent_id": parent, **times, **fields}


def test_a_loop_with_one_call_id_keeps_every_call():
    call = {"role": "assistant", "tool_calls": [{"id": "c", "name": "f", "arguments": "{}"}]}
    history, spans = [{"role": "user", "content": "Hi"}], []
    for turn in range(3):
        said = {"gen_ai.input.messages": json.dumps(history), "gen_ai.output.messages": [call]}
        ran = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "f",
            "output.value": "[]",
        }
        spans.append(span(f"m{turn}", 2 * turn, attributes=said | {"gen_ai.request.model": "m"}))
        spans.append(span(f"t{turn}", 2 * turn + 1, attributes=ran))
        history += [call, {"role": "tool", "tool_call_id": "c", "content": "[]"}]
    for shown in (spans, spans[::2]):
        trace = load(shown).trace
        assert [kind for kind, _ in outline(trace)][:6] == [
            "user",
            *["tool_call", "tool_result"] * 2,
            "tool_call",
        ]
        assert len(trace.tool_calls) == 3
    assert load(spans).trace.exchanges()[2][1].result == []


def test_messages_and_scores_as_span_events():
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": "Hi"}},
        {"name": "gen_ai.choice", "attributes": {"message": '{"content": "Yo"}'}},
        {"name": "exception", "attributes": {"exception.message": "Retried"}},
        {
            "name": "gen_ai.evaluation.result",
            "attributes": {
                "gen_ai.evaluation.name": "tone",
                "gen_ai.evaluation.score.label": "fail",
            },
        },
    ]
    trace = load([span("a", 0, None, events=events, attributes={})]).trace
    assert outline(trace) == [("user", "Hi"), ("assistant", "Yo")]
    assert (trace.status, trace.outcome.error) == ("failure", None)


def test_a_bad_span_or_a_cycle_costs_no_other(write):
    loaded = load(write("a.json", {"spans": [span("a", 0, "b"), {"name": "x"}, span("b", 1, "a")]}))
    assert (len(loaded.trace.spans), len(loaded.problems)) == (2, 1)


@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "jsonl"])
def test_phoenix_dataframes(form, tmp_path):
    call = {"tool_call.function.name": "f", "tool_call.function.arguments": '{"n": 1}'}
    frame = pd.DataFrame(
        {
            "context.span_id": ["root", "llm", "tool"],
            "context.trace_id": "t",
            "parent_id": [None, "root", "root"],
            "name": ["agent", "chat", "f"],
            "span_kind": ["AGENT", "LLM", "TOOL"],
            "start_time": pd.date_range("2025-01-01", periods=3, freq="s", tz="UTC"),
            "status_code": ["OK", "OK", "ERROR"],
            "status_message": ["", "", "Refused"],
            "attributes.input.value": ["Hi", None, '{"n": 1}'],
            "attributes.output.value": ["Sorry", None, None],
            "attributes.llm.output_messages": [None, [{"message.tool_calls": [call]}], None],
            "attributes.llm.token_count.prompt": [None, 5, None],
            "eval.Hallucination.label": ["hallucinated", None, None],
        }
    ).set_index("context.span_id")
    path = tmp_path / "spans"
    if form == "jsonl":
        frame.reset_index().to_json(path, orient="records", lines=True, date_format="iso")
    elif form != "frame":
        getattr(frame, f"to_{form}")(path)
    trace = load(frame if form == "frame" else path).trace
    assert outline(trace) == [
        ("user", "Hi"),
        ("tool_call", "f"),
        ("tool_result", "Refused"),
        ("assistant", "Sorry"),
    ]
    assert (trace.metrics["input_tokens"], trace.status) == (5, "failure")


def test_langsmith_bulk_export(tmp_path):
    runs = pd.DataFrame(map(json.loads, (PRODUCED / "langsmith.jsonl").read_text().splitlines()))
    nested = ["inputs", "outputs", "extra", "feedback_stats"]
    runs[nested] = runs[nested].map(lambda value: json.dumps(value) if value else None)
    runs.drop(columns="attachments").to_parquet(tmp_path / "runs.parquet")
    assert load(tmp_path / "runs.parquet").data == load(PRODUCED / "langsmith.jsonl").data


def test_a_patch_may_come_in_a_later_import():
    ids = {"id": "r", "trace_id": "r", "dotted_order": "1r"}
    post = ids | {
        "run_type": "llm",
        "inputs": {"prompt": "Hi"},
        "start_time": "2025-01-01T00:00:00",
    }
    patch = ids | {"outputs": {"choices": [{"text": "Yo"}]}, "end_time": "2025-01-01T00:00:02"}
    early, late = (load([part]).data[0]["spans"] for part in (post, patch))
    together = load([post, patch])
    assert [assemble("r", join_spans(late, early))] == together.data
    assert (together.trace.output.text, together.trace.metrics["latency_ms"]) == ("Yo", 2000)


def test_langfuse_batch_export(tmp_path):
    row = {"id": "t1", "timestamp": "2025-01-01T00:00:00Z", "name": "qa", "bookmarked": False}
    row |= {"public": False, "input": {"question": "Hi"}, "output": "Yo", "userId": ""}
    row |= {"correctness": [0], "tone": [0.2]}
    with (tmp_path / "a.csv").open("w", newline="") as file:
        csv.writer(file).writerows([row, map(json.dumps, row.values())])
    trace = load(tmp_path / "a.csv").trace
    assert (trace.trace_id, trace.input.text, trace.output.text) == ("t1", "Hi", "Yo")
    assert [(e.name, e.passed) for e in trace.evaluations] == [
        ("correctness", False),
        ("tone", None),
    ]
    assert load(tmp_path / "a.csv", pass_at=0.5).trace.evaluations[1].passed is False
    assert load([row]).data == load(tmp_path / "a.csv").data


@pytest.mark.parametrize(
    ("name", "data_type", "value", "status"),
    [
        ("user-feedback", "NUMERIC", 0, "failure"),
        ("helpfulness", "NUMERIC", 0, "unknown"),
        ("is_question", "BOOLEAN", 0, "unknown"),
        ("is_helpful", "BOOLEAN", 0, "failure"),
        ("hallucination", "BOOLEAN", 1, "failure"),
        ("error-analysis", "NUMERIC", 1, "unknown"),
    ],
)
def test_a_score_is_a_verdict_only_where_its_direction_is_plain(name, data_type, value, status):
    score = {"id": "s", "name": name, "data_type": data_type, "value": value}
    dump = {"id": "t", "timestamp": "2025-01-01 00:00:00+00:00", "input": "Hi", "observations": []}
    assert load([dump | {"scores": [score]}]).trace.status == status


def test_clio_coder_artifact(write):
    def result(index, outcome, machinery="ok", **more):
        verdict = {"outcome": outcome, "machinery": machinery, "reason": "grader_failed"}
        target = {"id": "local", "model": "small"}
        return {"taskId": "fix", "repeatIndex": index, "target": target, "verdict": verdict} | more

    label = {"category": "tool_choice", "label": "violated", "explanation": "Used bash to read"}
    measured = {"tokens.total": {"value": 90}, "cost.usd": {"value": None}}
    results = [
        result(0, "pass", metrics={"task.solved": True}, behavioralMetrics={"metrics": measured}),
        result(1, "fail", behavioral={"labels": [label]}),
        result(2, "fail", "infrastructure_failure"),
        result(3, "unmeasured"),
        {"target": {"id": "local", "model": "small"}},
    ]
    matrix = {"dimensions": ["wireModel", "recipe"]}
    loaded = load(
        write("a.json", {"version": 4, "evalId": "e1", "matrix": matrix, "results": results})
    )
    assert [t.status for t in loaded.traces] == ["success", "failure", "error", "unknown"]
    assert loaded.traces[0].metrics == {"task.solved": 1, "tokens.total": 90, "total_tokens": 90}
    assert loaded.traces[1].evaluations[1].reason == "Used bash to read"
    assert (loaded.runs[0].name, loaded.runs[0].setup["varied"]) == ("e1", ["model", "prompt"])
    assert [problem.field for problem in loaded.problems] == ["results.4.taskId"]


def test_swe_bench_reports(write):
    lists = {
        "resolved": "a",
        "unresolved": "b",
        "empty_patch": "c",
        "error": "d",
        "incomplete": "e",
    }
    loaded = load(write("a.json", {f"{key}_ids": [value] for key, value in lists.items()}))
    assert [t.status for t in loaded.traces] == ["success", "failure", "failure", "error"]
    assert loaded.runs[0].planned_cases == list("abcde")
    older = load(write("b.json", {"generated": list("abc"), "no_apply": ["b"], "resolved": ["a"]}))
    reasons = [trace.evaluations[0].reason for trace in older.traces]
    assert reasons == [None, "The patch does not apply", "The tests do not pass"]


def test_lm_eval_filters_and_choices(write):
    choices = {f"gen_args_{n}": {"arg_0": "2+2?", "arg_1": f" {n + 3}"} for n in (0, 1)}
    sample = {"doc_id": 0, "doc": {}, "target": "1", "arguments": choices, "metrics": ["acc"]}
    sample |= {"filtered_resps": [["-0.1", "False"], ["-2", "False"]], "acc": 0}
    lines = json_lines(sample | {"filter": name} for name in ("none", "loose"))
    traces = load(write("samples_sums_2025-01-01T00-00-00.1.jsonl", lines)).traces
    assert [trace.run for trace in traces] == ["sums", "sums-loose"]
    assert (traces[0].output.text, traces[0].expected.output) == ("3", "4")


def test_inspect_attachments_and_summary_only_logs(write):
    log = {"status": "success", "eval": {"task": "t", "model": "m"}}
    with pytest.raises(WorkbenchError, match="no samples"):
        load(write("a.json", log))
    sample = {
        "id": 1,
        "input": "attachment://h",
        "attachments": {"h": "Hi"},
        "scores": {"s": {"value": "P"}},
    }
    path = write("b.json", log | {"samples": [sample]})
    assert (load(path).trace.input.text, load(path).trace.status) == ("Hi", "failure")
    assert load(path, pass_at=0.5).trace.status == "success"


@pytest.mark.parametrize("order", [1, -1])
def test_each_span_of_a_document_gets_its_own_resource(order, write):
    def batch(service):
        resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
        spans = [{"traceId": f"{service}{n}", "spanId": "s"} for n in range(200)]
        return dict([("resource", resource), ("scopeSpans", [{"spans": spans}])][::order])

    traces = load(write("a.json", {"resourceSpans": [batch("x"), batch("y")]})).traces
    assert [trace.metadata.agent for trace in traces] == ["x"] * 200 + ["y"] * 200
