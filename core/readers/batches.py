"""The units of work that a reading hands to the process pool."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.models import RunInfo
from workbench.core.readers.format import WRONG_SHAPE, Context, Format, explain
from workbench.core.readers.messages import is_message
from workbench.core.readers.pieces import NOT_AN_OBJECT, Piece, cut_lines
from workbench.core.readers.records import CASE_CONTENT, BadRecordError, Json, Problem, Record
from workbench.core.readers.registry import format_named
from workbench.core.readers.sources import Source
from workbench.core.readers.values import has_long_integer, parse


def records_in(pieces: Iterable[Piece]) -> Iterator[tuple[int | None, Json | BadRecordError]]:
    """Each record with its line."""
    for line, raw, many, _ in pieces:
        if isinstance(raw, BadRecordError):
            yield line, raw
        elif not many:
            yield line, _record(raw, None)
        else:
            exact = None if has_long_integer(raw) else False
            for number, text in enumerate(io.BytesIO(raw), line or 1):
                if text[:1] == b"{" or text.strip(b" \t\r\n\0\x1a"):
                    yield number, _record(text, exact)


def _record(raw: bytes, exact: bool | None) -> Json | BadRecordError:
    try:
        value = parse(raw, exact=exact)
    except BadRecordError as error:
        return error
    return as_record(value)


def as_record(value: Any) -> Json | BadRecordError:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and value and is_message(value[0]):
        return {"messages": value}
    return BadRecordError(NOT_AN_OBJECT)


def spans_in(
    pieces: Iterable[Piece], of: Format
) -> Iterator[tuple[int | None, tuple[str, Json] | BadRecordError]]:
    """Each span with its line and its trace's id."""
    assert of.spans is not None
    for line, record in records_in(pieces):
        try:
            if isinstance(record, BadRecordError):
                raise record
            yield from ((line, found) for found in of.spans(record))
        except (BadRecordError, *WRONG_SHAPE) as error:
            yield line, explain(error)


@dataclass
class ReadyBatch:
    """Items that need no more work."""

    ready: list[Problem | RunInfo]
    size: int = 0

    def items(self) -> Iterator[Record | Problem | RunInfo]:
        return iter(self.ready)


@dataclass
class TextBatch:
    """Unparsed records that each hold whole traces."""

    file: str
    format: str
    context: Context
    pieces: Iterable[Piece]
    size: int

    def items(self) -> Iterator[Record | Problem | RunInfo]:
        convert = format_named(self.format).traces
        assert convert is not None
        for line, record in records_in(self.pieces):
            try:
                if isinstance(record, BadRecordError):
                    raise record
                for item in convert(record, self.context):
                    if isinstance(item, dict):
                        found = Record(item, self.file, line, item.pop(CASE_CONTENT, None))
                        found.name_case()
                        yield found
                    elif isinstance(item, BadRecordError):
                        yield Problem(self.file, line, item.field, item.cause)
                    else:
                        yield item
            except (BadRecordError, *WRONG_SHAPE) as error:
                why = explain(error)
                yield Problem(self.file, line, why.field, why.cause)


@dataclass
class RangeBatch:
    """The JSON Lines that start in a range of a file's bytes, read by whoever parses them.

    Its lines count from 1, since only the batches before it can tell where it starts.
    """

    source: Source
    format: str
    context: Context
    start: int
    size: int
    lines: int = 0
    """How many it held, once it has been read."""

    def items(self) -> Iterator[Record | Problem | RunInfo]:
        name = self.source.name
        return TextBatch(name, self.format, self.context, self._pieces(), self.size).items()

    def _pieces(self) -> Iterator[Piece]:
        chunks = self.source.lines_from(self.start, self.start + self.size)
        try:
            self.lines = (yield from cut_lines(chunks, format_named(self.format).record_bytes)) - 1
        except OSError as error:
            raise WorkbenchError(
                f"A worker cannot read {self.source.name}: {error.strerror or 'it is missing'}.",
                "Every worker must reach the file, and it must not be replaced during the import.",
            ) from error
