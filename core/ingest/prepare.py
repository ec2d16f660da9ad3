"""The per-batch stage: a pure function from a batch of a file to redacted Arrow rows."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import orjson
import pyarrow as pa
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError

from workbench.core.config import first_problem
from workbench.core.detect import evidence_in, tool_errors_in
from workbench.core.models import RunInfo, Trace
from workbench.core.readers.records import Batch, Problem, Record
from workbench.core.redaction import Redactor

PREVIEW_LENGTH = 160

CONTENT = pa.schema(
    {
        "digest": pa.int64(),
        "case_id": pa.string(),
        "trial": pa.int32(),
        "status": pa.string(),
        "recorded_at": pa.timestamp("us", "UTC"),
        "agent": pa.string(),
        "model": pa.string(),
        "version": pa.string(),
        "tags": pa.list_(pa.string()),
        "tools": pa.list_(pa.string()),
        "tool_calls": pa.int32(),
        "tool_errors": pa.int32(),
        "has_expected": pa.bool_(),
        "input_tokens": pa.int64(),
        "output_tokens": pa.int64(),
        "latency_ms": pa.float64(),
        "cost_usd": pa.float64(),
        "metrics": pa.string(),
        "input": pa.string(),
        "output": pa.string(),
        "evidence": pa.string(),
        "body": pa.large_string(),
    }
)
"""The columns of `traces` that follow from a trace's content."""

ORIGIN = pa.schema(
    {
        "source_id": pa.string(),
        "has_id": pa.bool_(),
        "only_verdict": pa.bool_(),
        "run": pa.string(),
        "file": pa.string(),
        "line": pa.int64(),
    }
)
"""The columns that say which trace a row is and where it came from."""

_ROW = pa.schema([*ORIGIN, *CONTENT])


@dataclass
class Prepared:
    rows: pa.Table
    problems: list[Problem] = field(default_factory=list)
    runs: list[RunInfo] = field(default_factory=list)
    size: int = 0


def digest_of(content: bytes) -> int:
    """A 63-bit hash."""
    return int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1


def prepare_batch(batch: Batch, redactor: Redactor) -> Prepared:
    prepared = prepare(batch.items(), redactor)
    prepared.size = batch.size
    return prepared


def prepare(items: Iterable[Record | Problem | RunInfo], redactor: Redactor) -> Prepared:
    rows, problems, runs = [], [], []
    for item in items:
        if isinstance(item, RunInfo):
            runs.append(redacted_run(item, redactor))
            continue
        row = _row(item, redactor) if isinstance(item, Record) else item
        if isinstance(row, Problem):
            problems.append(row)
        else:
            rows.append(row)
    return Prepared(to_table(rows, _ROW), problems, runs)


def redacted_run(run: RunInfo, redactor: Redactor) -> RunInfo:
    content = run.model_dump(mode="json")
    setup = content["setup"]
    # These are keyed by case id, and a case called "reset-password" holds no password.
    by_case = [name for name in ("tests", "families") if isinstance(setup.get(name), dict)]
    setup |= {name: [list(setup[name]), list(setup[name].values())] for name in by_case}
    content = redactor.redact(content)
    content["setup"] |= {name: dict(zip(*content["setup"][name], strict=True)) for name in by_case}
    return RunInfo.model_validate(content)


def redacted(trace: Trace, redactor: Redactor) -> tuple[Trace, bytes]:
    """The trace with nothing sensitive left in it, and its JSON."""
    raw = trace.to_json()
    body = redactor.redact_json(raw)
    return (trace if body is raw else Trace.model_validate_json(body)), body


def to_table(rows: list[tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    columns = list(zip(*rows, strict=True)) or [()] * len(schema)
    return pa.table(dict(zip(schema.names, columns, strict=True)), schema)


def content_columns(trace: Trace, body: bytes) -> tuple[Any, ...]:
    """A redacted trace's values for `CONTENT`."""
    about, calls, evidence = trace.metadata, trace.tool_calls, evidence_in(trace)
    metrics = {name: value for name, value in trace.metrics.items() if value is not None}
    return (
        digest_of(body),
        trace.case_id,
        trace.trial,
        trace.status,
        about.recorded_at,
        about.agent,
        about.model,
        about.version,
        about.tags,
        list({call.tool: None for call in calls}),
        len(calls),
        len(tool_errors_in(trace)),
        trace.expected is not None,
        _count(metrics.get("input_tokens")),
        _count(metrics.get("output_tokens")),
        metrics.get("latency_ms"),
        metrics.get("cost_usd"),
        orjson.dumps(metrics) if metrics else None,
        trace.input_text[:PREVIEW_LENGTH],
        trace.output_text[:PREVIEW_LENGTH],
        orjson.dumps(evidence) if evidence else None,
        body,
    )


def _count(value: float | None) -> int | None:
    return round(value) if value is not None and 0 <= value < 2**62 else None


def _row(record: Record, redactor: Redactor) -> tuple[Any, ...] | Problem:
    try:
        record.name_case(redactor.redact)
        trace = Trace.model_validate(record.data)
        # The run is a row of its own, whose name can change.
        run, trace.run = trace.run, None
        trace, body = redacted(trace, redactor)
    except ValidationError as error:
        name, cause = first_problem(error)
        return Problem(record.file, record.line, name or None, cause)
    except (PydanticSerializationError, RecursionError):
        return Problem(record.file, record.line, None, "the record is nested too deeply to store")
    content = content_columns(trace, body)
    return (
        trace.trace_id or f"{content[0]:016x}",
        trace.trace_id is not None,
        trace.is_only_verdict,
        run and redactor.redact_text(run),
        record.file,
        record.line,
        *content,
    )
