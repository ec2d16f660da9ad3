"""Writes the LangSmith and Langfuse files. Run it in this folder, with both SDKs installed.

Neither SDK is given a server: LangSmith's runs stay in memory, and Langfuse's go to an exporter.
"""

import contextlib
import json
from pathlib import Path
from unittest.mock import MagicMock

from langfuse import Langfuse
from langfuse.api import ObservationV2
from langsmith import Client, schemas, traceable, tracing_context
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

UPLOADED = {"id", "name", "run_type", "start_time", "end_time", "inputs", "outputs"}
UPLOADED |= {"parent_run_id", "trace_id", "dotted_order"}
QUESTION = [{"role": "user", "content": "Where is order 7?"}]
CALL = {"id": "c1", "function": {"name": "look_up", "arguments": '{"order": 7}'}}
REPLY = {"role": "assistant", "content": None, "tool_calls": [CALL]}


@traceable(run_type="llm", metadata={"ls_model_name": "small"})
def model(messages):
    return {"choices": [{"message": REPLY}], "usage": {"prompt_tokens": 9, "completion_tokens": 3}}


@traceable(run_type="tool")
def look_up(order):
    raise TimeoutError("No answer")


@traceable
def agent(question, careful):
    model(QUESTION)
    with contextlib.suppress(TimeoutError if careful else ()):
        look_up(7)
    return "Please try later"


def as_listed(run):
    """The run as the server's own schema has it, with usage summed up the tree."""
    used = 0 if run.run_type == "tool" else 1
    listed = schemas.Run(
        **run.model_dump(include=UPLOADED),
        error=run.error and run.error.partition("\n")[0],
        extra={"metadata": run.metadata},
        status="error" if run.error else "success",
        prompt_tokens=9 * used,
        completion_tokens=3 * used,
        total_tokens=12 * used,
        feedback_stats={"correctness": {"n": 1, "avg": 0.0}} if run.name == "agent" else None,
    )
    return [listed.model_dump_json(), *(line for c in run.child_runs for line in as_listed(c))]


roots = []
with tracing_context(enabled="local", client=MagicMock(spec=Client)):
    for careful in (True, False):
        with contextlib.suppress(TimeoutError):
            agent("Where is order 7?", careful, langsmith_extra={"on_end": roots.append})
Path("langsmith.jsonl").write_text("".join(f"{line}\n" for r in roots for line in as_listed(r)))

exporter = InMemorySpanExporter()
langfuse = Langfuse(
    public_key="p", secret_key="s", base_url="http://127.0.0.1:9", span_exporter=exporter,
    tracer_provider=TracerProvider(),
)  # fmt: skip
observe = langfuse.start_as_current_observation
with observe(name="agent", as_type="agent", input="Where is order 7?") as root:
    with observe(name="model", as_type="generation", model="small", input=QUESTION) as generation:
        generation.update(output=REPLY, usage_details={"input": 9, "output": 3})
    with observe(name="look_up", as_type="tool", input={"order": 7}) as call:
        call.update(level="ERROR", status_message="No answer")
    root.update(level="ERROR", status_message="Gave up")
langfuse.flush()
spans = exporter.get_finished_spans()
Path("langfuse-otel.json").write_text("".join(f"{span.to_json()}\n" for span in spans))

observations = []
for span in spans:
    own = {key.removeprefix("langfuse.observation."): v for key, v in span.attributes.items()}
    observation = ObservationV2(
        id=f"{span.context.span_id:016x}",
        trace_id=f"{span.context.trace_id:032x}",
        parent_observation_id=span.parent and f"{span.parent.span_id:016x}",
        project_id="demo",
        name=span.name,
        type=own["type"].upper(),
        start_time=span.start_time / 1e9,
        end_time=span.end_time / 1e9,
        model=own.get("model.name"),
        usage_details=json.loads(own.get("usage_details", "{}")),
        **{key: own.get(key) for key in ("input", "output", "level", "status_message")},
    )
    observations.append(json.loads(observation.json()))
Path("langfuse-observations.json").write_text(json.dumps({"data": observations, "meta": {}}))
