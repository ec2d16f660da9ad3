"""Records as an API returns them: inside an envelope, and perhaps a page to a line."""

import io
import re
from collections.abc import Iterable, Iterator

from workbench.core.readers import limits
from workbench.core.readers.pieces import Piece, cut_lines, cut_values
from workbench.core.readers.records import BadRecordError, Json
from workbench.core.readers.tables.names import field_of
from workbench.core.readers.values import mapping, objects

OF_RESULTS = ("results", "records", "rows", "samples", "cases", "traces")
_WRAPPERS = {*OF_RESULTS, "data", "items", "result", "payload", "body", "runs", "observations"}
_OF_ENVELOPES = {"status", "success", "ok", "error", "request_id", "timestamp", "version"}


def contents_of(envelope: Json) -> tuple[Json, int] | None:
    """The object whose lists hold an envelope's records, and the depth at which those open."""
    if any(map(field_of, envelope.keys() - _WRAPPERS - _OF_ENVELOPES)):
        return None
    wrapped = [value for key, value in envelope.items() if key in _WRAPPERS]
    if any(map(objects, wrapped)):
        return envelope, 3
    if any(objects(value) for inner in wrapped for value in mapping(inner).values()):
        return {k: v for inner in envelope.values() for k, v in mapping(inner).items()}, 4
    return None


def cut_pages(chunks: Iterable[bytes], depth: int, key: str) -> Iterator[Piece]:
    """The records of each line's page. A damaged page costs no other."""
    for block in cut_lines(chunks, limits.RECORD_BYTES):
        if isinstance(block.raw, BadRecordError):
            yield block
            continue
        for line, page in enumerate(io.BytesIO(block.raw), block.line or 1):
            pieces = list(cut_values([page], depth, limits.RECORD_BYTES, key))
            yield from (Piece(line, piece.raw) for piece in pieces)
            if not pieces and page.strip() and not re.search(rb'"(?:%s)"' % key.encode(), page):
                yield Piece(line, BadRecordError("a page with no list of records"))
