"""From a trace's spans to the trace."""

from workbench.core.readers.records import Json


def join_spans(old: list[Json], new: list[Json]) -> list[Json]:
    """The union of two lists of spans."""
    return sorted({s["span_id"]: s for s in [*new, *old]}.values(), key=lambda s: s["span_id"])


def assemble(trace_id: str, spans: list[Json]) -> Json:
    """The native trace that these spans make."""
    return {"trace_id": trace_id, "spans": spans}
