"""Our own format, a superset of evalkeep's."""

from collections.abc import Iterator

from workbench.core.models import Trace
from workbench.core.readers.format import Context, Format
from workbench.core.readers.records import Json
from workbench.core.readers.values import mapping

_FIELDS = frozenset(Trace.model_fields) | {"schema_version"}


def recognise(record: Json) -> bool:
    if mapping(record.get("outcome")).keys() & {"status", "feedback", "evaluations", "error"}:
        return True
    if isinstance(record.get("events"), list) and record.keys() & {"trace_id", "input", "output"}:
        return True
    if isinstance(record.get("outcome"), str) or isinstance(record.get("expected"), str):
        return False
    return record.keys() <= _FIELDS and bool(record.keys() & {"input", "output", "events"})


def traces(record: Json, context: Context) -> Iterator[Json]:
    if context.options.run:
        record["run"] = context.options.run
    yield record


FORMAT = Format("native", recognise, traces)
