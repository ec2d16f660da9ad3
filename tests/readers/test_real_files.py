"""Files from other tools, against the counts that their manifest gives."""

import json
from collections import Counter

import pytest

from support import shared
from support.readers import load, outline
from workbench.core.errors import WorkbenchError
from workbench.core.readers.spans import assemble, join_spans


def real(name):
    manifest = json.loads(shared("formats/manifest.json").read_text())
    counts = next(entry["counts"] for entry in manifest if entry["file"] == name)
    return load(shared(f"formats/{name}")), counts


def total(loaded, of):
    return sum(of(trace) for trace in loaded.traces)


def results(trace):
    return [event for event in trace.events if event.type == "tool_result"]


# File, tool calls, the start of the request, and the kind of span whose tokens count.
SPAN_FILES = [
    ("openinference/openai-agents.spans.json", 4, "What is 42", "LLM"),
    ("openinference/rag-earnings.otlp.json", 0, "what was meta's", "LLM"),
    ("openinference/smolagents-research.otlp.json", 2, "You are a world", "LLM"),
    ("otel-genai/any-agent-int-ids.json", 2, "Find what year", "call_llm"),
    ("otel-genai/openllmetry-indexed.jaeger.json", 1, "list all Helm", "other"),
    ("otel-genai/openllmetry-indexed.tempo.json", 1, "list all helm", "generate_content"),
    ("otel-genai/openllmetry-new.spans.json", 5, "Look up the stock", "chat"),
]


@pytest.mark.parametrize(("name", "calls", "request_text", "counted"), SPAN_FILES)
def test_spans_make_one_conversation_with_tokens_counted_once(name, calls, request_text, counted):
    loaded, counts = real(name)
    trace = loaded.trace
    given, made = [sums[counted] for key, sums in counts.items() if key.startswith("sum:")][:2]
    assert (len(trace.spans), len(trace.tool_calls)) == (counts["unique_span_ids"], calls)
    assert (trace.metrics["input_tokens"], trace.metrics["output_tokens"]) == (given, made)
    assert trace.input.text.startswith(request_text)
    assert outline(trace)[-1] == ("assistant", trace.output.text)
    assert trace.metrics["latency_ms"] > 1000
    assert len(bytes.fromhex(trace.trace_id)) == 16
    assert (trace.status, loaded.problems) == ("unknown", [])
    if "smolagents" not in name:
        assert len(results(trace)) == calls


@pytest.mark.parametrize("name", ["collector-plain", "collector-two-lines"])
def test_collector_containers(name):
    loaded, counts = real(f"otel-genai/{name}.otlp.jsonl")
    assert len(loaded.traces) == counts["traces"]
    assert total(loaded, lambda trace: len(trace.spans)) == counts["spans"]
    assert loaded.traces[0].trace_id == counts["example_trace_id"]


def test_messages_logged_as_events():
    loaded, _ = real("otel-genai/strands-old-events.logs.json")
    trace = loaded.trace
    assert (trace.input.text, trace.output.text[:15]) == ("Hello", "Hello! I'm here")
    assert outline(trace)[1] == ("user", "Tell me about myself?")
    assert len({event.call_id for event in results(trace)}) == len(results(trace)) > 0


@pytest.mark.parametrize(
    ("name", "calls", "tokens"),
    [("sql-agent-albums.ops.jsonl", 3, 7313), ("wrap-openai.batch.json", 0, 18)],
)
def test_langsmith_posts_meet_their_patches(name, calls, tokens):
    loaded, counts = real(f"langsmith/{name}")
    trace = loaded.trace
    assert len(trace.spans) == counts["runs"]
    assert len(trace.tool_calls) == len(results(trace)) == calls
    assert trace.metrics["total_tokens"] == tokens
    assert trace.input.text and outline(trace)[-1] == ("assistant", trace.output.text)


@pytest.mark.parametrize("name", ["pydantic-ai-tools", "qa-chatbot-scores"])
def test_langfuse_downloads(name):
    loaded, counts = real(f"langfuse/{name}.ui.json")
    trace = loaded.trace
    assert trace.metrics["total_tokens"] == counts["total_tokens"]
    assert trace.metrics["latency_ms"] == pytest.approx(counts["latency_s"] * 1000)
    assert len(trace.evaluations) == counts["scores"]
    assert len(results(trace)) == counts["types"].get("TOOL", 0)
    assert trace.status == "unknown"


@pytest.mark.parametrize(
    "name", [*(f[0] for f in SPAN_FILES), "langsmith/sql-agent-albums.ops.jsonl"]
)
def test_late_spans_give_the_same_trace(name):
    (whole,) = real(name)[0].data
    early, late = whole["spans"][::2], whole["spans"][1::2]
    assert assemble(whole["trace_id"], join_spans(late, early)) == whole
    assert join_spans(whole["spans"], early) == whole["spans"]


@pytest.mark.parametrize(
    "name",
    ["anthropic-parallel-tools.json", "openai-stock-tools.jsonl", "openai-swe-agent.traj.json"],
)
def test_chat_messages(name):
    loaded, counts = real(f"chat-messages/{name}")
    assert len(loaded.traces) == counts["conversations"]
    assert total(loaded, lambda trace: len(trace.tool_calls)) == counts["tool_calls"]
    answered = [result for trace in loaded.traces for _, result in trace.exchanges() if result]
    assert len(answered) == counts["tool_results"]


def test_claude_code_log_with_broken_lines():
    loaded, counts = real("chat-messages/anthropic-claude-code.jsonl")
    assert total(loaded, lambda trace: len(trace.tool_calls)) == counts["tool_calls"]
    assert [bool(event.error) for t in loaded.traces for event in results(t)] == [True]
    assert [problem.line for problem in loaded.problems] == [10, 11, 13, 14, 15, 16]


@pytest.mark.parametrize(
    "name",
    [
        "browser-tools.json",
        "popularity-5epochs-gpt5.eval",
        "popularity-5epochs-sonnet.eval",
        "popularity-cancelled.json",
        "retry-zstd.eval",
    ],
)
def test_inspect(name):
    loaded, counts = real(f"inspect/{name}")
    grades = Counter({key[-1]: count for key, count in counts["values"].items()})
    (run,) = loaded.runs
    assert (loaded.statuses["success"], loaded.statuses["failure"]) == (grades["C"], grades["I"])
    assert len({trace.trace_id for trace in loaded.traces}) == counts["trials"]
    assert len({trace.case_id for trace in loaded.traces}) == counts["cases"]
    assert total(loaded, lambda trace: len(trace.tool_calls)) == counts["tool_calls"]
    assert run.finished == (counts["status"] == "success")
    assert "attachment://" not in json.dumps(loaded.data)


@pytest.mark.parametrize("name", ["jest-junit", "pytest-mixed", "surefire-pulsar"])
def test_junit(name):
    loaded, counts = real(f"junit/{name}.xml")
    ours = {"pass": "success", "failure": "failure", "skipped": "unknown"}
    assert loaded.statuses == {ours[key]: count for key, count in counts["outcomes"].items()}
    assert len({trace.case_id for trace in loaded.traces}) == counts["unique_class_name"]
    assert len({trace.trace_id for trace in loaded.traces}) == counts["testcases"]
    assert all(t.evaluations[0].reason for t in loaded.traces if t.status == "failure")


@pytest.mark.parametrize("name", ["asdiv", "math-perturbed"])
def test_lm_eval(name):
    loaded, counts = real(f"lm-eval/{name}.samples.jsonl")
    assert loaded.statuses["success"] == counts["passed"]
    assert loaded.statuses["failure"] == counts["docs"] - counts["passed"]
    assert all(bool(trace.output) == (name != "asdiv") for trace in loaded.traces)


def test_promptfoo_version_2():
    loaded, counts = real("promptfoo/cookbook-retrieval-v2.json")
    assert loaded.statuses == {"success": counts["passed"], "failure": 34, "error": 1}
    assert len(loaded.runs) == counts["providers"]
    assert len({trace.case_id for trace in loaded.traces}) == counts["cases"]


def test_swe_bench():
    loaded, counts = real("swebench/gold-verified.json")
    assert loaded.statuses == {"success": counts["reported"]["resolved_instances"]}


def test_tables():
    wide, counts = real("tabular/promptfoo-wide.csv")
    assert wide.statuses == {"success": 18, "failure": 12}
    assert len({trace.run for trace in wide.traces}) == counts["result_columns"]
    assert len({trace.case_id for trace in wide.traces}) == counts["rows"]
    assert not any("Reason: " in t.output.text or "[FAIL]" in t.output.text for t in wide.traces)
    assert real("tabular/rag-eval-correct.csv")[0].statuses == {"success": 73, "failure": 27}


@pytest.mark.parametrize(
    ("name", "instead"),
    [
        ("lm-eval/asdiv.results.json", "samples_asdiv_"),
        ("lm-eval/math-perturbed.results.json", "samples_math_perturbed_full_"),
        ("clio-coder/continuity.baseline.json", "Import the eval artifact"),
        ("clio-coder/soak-suite.yaml", "import the results"),
    ],
)
def test_a_file_without_traces_names_the_one_to_import(name, instead):
    with pytest.raises(WorkbenchError, match=instead):
        real(name)


def test_tau_bench():
    loaded = load(shared("tau-bench/gpt-4o-airline.json"))
    first = loaded.traces[0]
    assert loaded.statuses == {"failure": 116, "success": 84}
    assert (first.trace_id, first.run) == ("task-0-trial-0", "gpt-4o-airline")
    assert [call.tool for call in first.expected.tool_calls] == ["book_reservation"]
    assert any(event.error for event in results(first))
