"""Files written by the real producers: now, or by the scripts in `produced`."""

import contextlib
import json
import subprocess
import sys

import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from support.readers import PRODUCED, load, outline

ASKED = {"role": "user", "parts": [{"type": "text", "content": "Where is order 7?"}]}
CALL = {"type": "tool_call", "id": "c1", "name": "look_up", "arguments": {"order": 7}}
CALLED = {"role": "assistant", "parts": [CALL]}
TOLD = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "failed"}]}
ANSWERED = {"role": "assistant", "parts": [{"type": "text", "content": "Please try later"}]}


def chat(tracer, history, reply):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "small",
        "gen_ai.input.messages": json.dumps(history),
        "gen_ai.output.messages": json.dumps([reply]),
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 2,
    }
    tracer.start_span("chat", attributes=attributes).end()


@pytest.fixture(scope="module")
def spans():
    """Two traces whose tool times out. The first agent handles that, and the second does not."""
    exporter = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource({"service.name": "shop"}), shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.input_tokens": 20}
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look_up"}
    for handled in ((TimeoutError,), ()):
        with contextlib.suppress(TimeoutError), tracer.start_as_current_span("a", attributes=agent):
            chat(tracer, [ASKED], CALLED)
            with contextlib.suppress(*handled), tracer.start_as_current_span("t", attributes=tool):
                raise TimeoutError("No answer")
            chat(tracer, [ASKED, CALLED, TOLD], ANSWERED)
    return exporter.get_finished_spans()


def as_otlp(spans, indent=None):
    return MessageToJson(encode_spans(spans), indent=indent)


EXPORTS = {
    "console": lambda spans: ["".join(span.to_json() + "\n" for span in spans * 2)],
    "document": lambda spans: [as_otlp(spans, indent=2)],
    "one line": lambda spans: [as_otlp(spans)],
    "a line a span": lambda spans: ["".join(as_otlp([s]) + "\n" for s in reversed(spans))],
    "array": lambda spans: [f"[{as_otlp(spans[:2])},{as_otlp(spans[2:])}]"],
    "two files": lambda spans: [as_otlp(spans[::2]), as_otlp(spans[1::2])],
}


@pytest.mark.parametrize("export", EXPORTS)
def test_opentelemetry_sdk(spans, export, write):
    loaded = load([write(f"{n}.json", text) for n, text in enumerate(EXPORTS[export](spans))])
    handled, crashed = sorted(loaded.traces, key=lambda trace: trace.metadata.recorded_at)
    assert handled.trace_id == f"{spans[0].context.trace_id:032x}"
    assert outline(handled) == [
        ("user", "Where is order 7?"),
        ("tool_call", "look_up"),
        ("tool_result", "TimeoutError: No answer"),
        ("assistant", "Please try later"),
    ]
    assert (handled.status, handled.metrics["total_tokens"]) == ("unknown", 24)
    assert (handled.metadata.agent, handled.metadata.model) == ("shop", "small")
    assert (crashed.status, crashed.outcome.error) == ("error", "TimeoutError: No answer")
    assert (crashed.output, loaded.problems) == (None, [])


def test_late_spans_join_a_stored_trace(spans, write, tmp_path):
    import workbench

    apart, together = (workbench.open(tmp_path / name) for name in ("apart", "together"))
    files = [write(f"{n}.json", text) for n, text in enumerate(EXPORTS["two files"](spans))]
    together.ingest(files)
    for file in files:
        apart.ingest(file)
    columns = ["trace_id", "status", "tool_calls", "input_tokens"]
    one, other = (sorted(p.traces()[columns].values.tolist()) for p in (apart, together))
    assert one == other
    assert sorted(row[1:] for row in one) == [["error", 1, 10], ["unknown", 1, 20]]


def test_pytest(write, tmp_path):
    write(
        "test_agent.py",
        "import pytest\n"
        "@pytest.fixture\n"
        "def broken(): raise OSError('No database')\n"
        "def test_passes(): pass\n"
        "def test_fails(): assert 'a' == '<b>'\n"
        "def test_errs(broken): pass\n"
        "def test_skips(): pytest.skip('Later')\n"
        "@pytest.mark.xfail\n"
        "def test_known(): assert 0\n",
    )
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junitxml=unit.xml"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    traces = load(tmp_path / "unit.xml").traces
    assert [t.status for t in traces] == ["success", "failure", "error", "unknown", "unknown"]
    assert (traces[1].run, traces[1].case_id) == ("unit", "test_agent::test_fails")
    assert "'a' == '<b>'" in traces[1].evaluations[0].reason
    assert "No database" in traces[2].outcome.error


def test_inspect():
    loaded = load(PRODUCED / "inspect.eval")
    cases = {trace.case_id: trace for trace in loaded.traces}
    assert loaded.statuses == {"success": 2, "failure": 4, "error": 2}
    assert "The database is down" in cases["crash"].outcome.error
    assert ("tool_result", "No such order") in outline(cases["missing"])
    assert cases["loop"].evaluations[-1].reason == "Stopped at the message limit"
    assert [(e.name, e.passed, e.score) for e in cases["good"].evaluations] == [
        ("includes", True, 1),
        ("review.polite", True, 1),
        ("review.stars", None, 4),
    ]
    assert cases["good"].metrics["total_tokens"] == 24
    as_json = load(PRODUCED / "inspect.json")
    assert sorted(as_json.data, key=str) == sorted(loaded.data, key=str)


@pytest.mark.parametrize("kind", ["json", "jsonl", "csv"])
def test_promptfoo(kind):
    loaded = load(PRODUCED / f"promptfoo.{kind}", run="nightly")
    assert loaded.statuses == {"success": 6, "failure": 4, "error": 2}
    assert sorted({t.run[:12] for t in loaded.traces}) == ["nightly-agen", "nightly-echo"]
    assert len({trace.case_id for trace in loaded.traces}) == 3
    failed = [trace for trace in loaded.traces if trace.status == "failure"]
    assert all("Expected output to contain" in t.evaluations[0].reason for t in failed)


def test_langsmith():
    handled, crashed = load(PRODUCED / "langsmith.jsonl").traces
    assert (handled.outcome.error, handled.output.text) == (None, "Please try later")
    assert [(e.name, e.passed) for e in handled.evaluations] == [("correctness", False)]
    assert handled.metrics["total_tokens"] == 12
    assert "No answer" in handled.exchanges()[0][1].error
    assert "No answer" in crashed.outcome.error


@pytest.mark.parametrize("name", ["langfuse-otel.json", "langfuse-observations.json"])
def test_langfuse(name):
    trace = load(PRODUCED / name).trace
    assert outline(trace) == [
        ("user", "Where is order 7?"),
        ("tool_call", "look_up"),
        ("tool_result", "No answer"),
    ]
    assert (trace.outcome.error, trace.metrics["total_tokens"]) == ("Gave up", 12)
