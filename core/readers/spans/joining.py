"""The union of what several records say about the same spans."""

from typing import Any

import orjson

from workbench.core.readers.records import Json


def join_spans(old: list[Json], new: list[Json]) -> list[Json]:
    """One span for each id. The order of arrival makes no difference, nor does a repeat."""
    spans: dict[str, Json] = {}
    for span in (*old, *new):
        known = spans.get(span["span_id"])
        spans[span["span_id"]] = span if known is None or known == span else _merge(known, span)
    return sorted(spans.values(), key=lambda span: (span.get("start", ""), span["span_id"]))


def _merge(one: Json, other: Json) -> Json:
    merged = one | other
    for key in one.keys() & other.keys():
        if key in ("metadata", "extra", "usage", "evaluation"):
            merged[key] = _merge(one[key], other[key])
        else:
            merged[key] = max(one[key], other[key], key=_fullness)
    return merged


def _fullness(value: Any) -> tuple[int, bytes]:
    text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    return len(text), text
