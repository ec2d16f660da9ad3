"""Our own format, a superset of evalkeep's."""

from collections.abc import Iterator

from workbench.core.models import RunInfo, Trace
from workbench.core.readers.format import Context, Converted, Format
from workbench.core.readers.records import Json
from workbench.core.readers.tables.names import field_of, names_a_verdict
from workbench.core.readers.values import dig, mapping

_FIELDS = frozenset(Trace.model_fields) | {"schema_version", "run_info"}
_OF_SPANS = ("span_id", "parent_observation_id")


def recognise(record: Json) -> bool:
    if mapping(record.get("outcome")).keys() & {"status", "feedback", "evaluations", "error"}:
        return True
    if dig(record, "events", 0, "type") in ("message", "tool_call", "tool_result", "evaluation"):
        return True
    if isinstance(record.get("outcome"), str) or isinstance(record.get("expected"), str):
        return False
    unknown = record.keys() - _FIELDS
    if any(field_of(key) or names_a_verdict(key) or key in _OF_SPANS for key in unknown):
        return False
    sides = [record[side] for side in ("input", "output") if side in record]
    structured = any(mapping(side).keys() & {"text", "messages"} for side in sides)
    return bool(sides) and (not unknown or structured or "trace_id" in record)


def traces(record: Json, context: Context) -> Iterator[Converted]:
    if context.options.run:
        record["run"] = context.options.run
    # The first line of an exported run describes the run.
    if (info := mapping(record.pop("run_info", None))) and record.get("run"):
        yield RunInfo.model_validate(info | {"name": str(record["run"])})
    yield record


FORMAT = Format("native", recognise, traces)
