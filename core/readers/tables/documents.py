"""Tables saved as one JSON object: a column to a key, a row to a key, or as pandas splits them."""

from collections.abc import Iterator
from typing import Any

from workbench.core.readers import limits
from workbench.core.readers.pieces import Piece, cut_values, piece_of
from workbench.core.readers.records import BadRecordError, Json
from workbench.core.readers.sources import Source
from workbench.core.readers.tables.names import field_of
from workbench.core.readers.values import objects, parse


def holds_rows(start: Json) -> bool:
    """Whether an object that starts so is a table. Its last column may be cut short."""
    return _has_listed_columns(start) or bool(_rows_of(start))


def _has_listed_columns(document: Json) -> bool:
    plain = all(isinstance(part, list) and not objects(part) for part in document.values())
    return plain and any(map(field_of, document))


def _rows_of(document: Any) -> list[Json]:
    """The rows that the object holds; none where it is a single record."""
    if not isinstance(document, dict) or not document:
        return []
    names, listed = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(listed, list):
        if not all(isinstance(row, list) and len(row) == len(names) for row in listed):
            return []
        return [dict(zip(map(str, names), row, strict=True)) for row in listed]
    parts = list(document.values())
    if _has_listed_columns(document):
        if len(set(map(len, parts))) > 1:
            return []
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if not all(isinstance(part, dict) for part in parts):
        return []
    labels = parts[0].keys()
    if any(map(field_of, document)):
        shared = len(parts) > 2 and all(part.keys() == labels for part in parts)
        if not (shared or all(map(str.isdecimal, labels))) or any(map(field_of, labels)):
            return []
        return [{name: column.get(label) for name, column in document.items()} for label in labels]
    return (
        [{"id": key} | row for key, row in document.items()] if any(map(field_of, labels)) else []
    )


def row_pieces(source: Source) -> Iterator[Piece]:
    for piece in cut_values(source.chunks(), 1, limits.RECORD_BYTES):
        try:
            rows = _rows_of(parse(piece.raw)) if isinstance(piece.raw, bytes) else []
        except BadRecordError:
            rows = []
        yield from (piece_of(piece.line, row) for row in rows) if rows else [piece]
