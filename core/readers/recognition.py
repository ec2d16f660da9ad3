"""Works out how a file is laid out and which format its records have."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pydantic_core

from workbench.core.errors import WorkbenchError
from workbench.core.readers import limits
from workbench.core.readers.batches import as_record, records_in
from workbench.core.readers.format import WRONG_SHAPE, Format
from workbench.core.readers.messages import is_message
from workbench.core.readers.pieces import Piece, cut_lines, cut_values
from workbench.core.readers.records import BadRecordError, Json, ReadOptions
from workbench.core.readers.registry import all_formats, format_named, format_names
from workbench.core.readers.sources import Source
from workbench.core.readers.values import objects, parse

SAMPLE_RECORDS = 1000
_HEAD_BYTES = 2 * limits.MEGABYTE
_VOTERS = 50


@dataclass
class Recognised:
    format: Format
    sample: list[Json]
    """The first records."""
    pieces: Callable[[], Iterator[Piece]]


def recognise(source: Source, options: ReadOptions) -> Recognised:
    head = source.head(_HEAD_BYTES)
    if not head.strip():
        raise WorkbenchError(f"{source.name} is {'damaged' if source.damaged else 'empty'}.")
    if _has_json_lines(head):
        return _json_lines(source, head, options)
    if head.lstrip()[:1] == b"{":
        return _json_objects(source, head, options)
    if re.match(rb"\s*\[\s*([\[\]{]|$)", head):
        return _json_array(source, head, options)
    raise unrecognised(source.name, "it is not JSON")


def unrecognised(name: str, why: str) -> WorkbenchError:
    return WorkbenchError(
        f"{name} is not in a known format: {why}.", f"The formats are {', '.join(format_names())}."
    )


def sample_of(name: str, pieces: Iterable[Piece]) -> list[Json]:
    """The first good records. Without any, the first bad one's cause is the file's."""
    found = list(islice(records_in(pieces), SAMPLE_RECORDS))
    sample = [record for _, record in found if isinstance(record, dict)]
    if sample:
        return sample
    for line, error in found:
        if isinstance(error, BadRecordError):
            raise WorkbenchError(f"{name} has no readable record. Line {line}: {error.cause}.")
    raise WorkbenchError(f"{name} is empty: it holds no records.")


def choose_format(name: str, sample: list[Json], options: ReadOptions) -> Format:
    """The format that the user named, or else the one that most records have."""
    if options.format:
        return format_named(options.format)
    votes = Counter(found for record in sample[:_VOTERS] if (found := _format_of(record)))
    if not votes:
        raise unrecognised(name, "its records have none of the fields")
    return votes.most_common(1)[0][0]


def _format_of(record: Json) -> Format | None:
    for candidate in all_formats():
        try:
            if candidate.recognise(record):
                return candidate
        except WRONG_SHAPE:
            continue
    return None


def _has_json_lines(head: bytes) -> bool:
    """Whether records stand one to a line. The first few may be broken."""
    lines = head.lstrip().split(b"\n", _VOTERS)[:_VOTERS]
    opening = lines[0].strip()
    if opening[:1] == b"[" and not _is_record(opening) and re.match(rb"\[\s*([\[{]|$)", opening):
        return False
    if opening[:1] == b"{" and opening[-1:] in b"{[":
        return False
    whole = [line for line in lines if line[:1] in (b"{", b"[") and _is_record(line)]
    # A single line is read as a document, which may wrap its records.
    return bool(whole) and sum(bool(line.strip()) for line in lines) > 1


def _is_record(line: bytes) -> bool:
    try:
        return isinstance(as_record(parse(line)), dict)
    except BadRecordError:
        return False


def _json_lines(source: Source, head: bytes, options: ReadOptions) -> Recognised:
    sample = sample_of(source.name, [Piece(1, head, many=True)])
    found = choose_format(source.name, sample, options)
    return Recognised(found, sample, lambda: cut_lines(source.chunks(), found.record_bytes))


def _json_array(source: Source, head: bytes, options: ReadOptions) -> Recognised:
    start = _start_of(head)
    one_conversation = isinstance(start, list) and start and all(map(_is_bare_message, start))
    return _values(source, head, options, depth=1 if one_conversation else 2)


def _is_bare_message(value: Any) -> bool:
    return is_message(value) and not any(re.search("session|conversation|thread", k) for k in value)


def _json_objects(source: Source, head: bytes, options: ReadOptions) -> Recognised:
    start = _start_of(head)
    if not isinstance(start, dict):
        return _values(source, head, options, depth=1)
    own = _format_of(start)
    found = format_named(options.format) if options.format else own
    if found and found.stream and (stream := found.stream)(source, start) is not None:
        return Recognised(found, [start], lambda: stream(source, start) or iter(()))
    if found and found is own and found.record_bytes > limits.RECORD_BYTES:
        return Recognised(found, [start], lambda: cut_values(source.chunks(), 1, own.record_bytes))
    lists = [key for key, value in start.items() if objects(value)]
    if own is None and lists and not options.mapping.keys() & lists:
        key = max(lists, key=lambda key: len(start[key]))
        if not any(path.startswith(key) for path in options.mapping.values()):
            return _values(source, head, options, depth=3, key=re.escape(key))
    return _values(source, head, options, depth=1)


def _values(
    source: Source, head: bytes, options: ReadOptions, depth: int, key: str | None = None
) -> Recognised:
    def cut(chunks: Iterable[bytes], limit: int = limits.RECORD_BYTES) -> Iterator[Piece]:
        return cut_values(chunks, depth, limit, key)

    early = [piece for piece in islice(cut([head]), SAMPLE_RECORDS) if isinstance(piece.raw, bytes)]
    sample = sample_of(source.name, early or islice(cut(source.chunks()), 3))
    found = choose_format(source.name, sample, options)
    return Recognised(found, sample, lambda: cut(source.chunks(), found.record_bytes))


def _start_of(head: bytes) -> Any:
    """As much of the first JSON value as `head` holds."""
    text = re.sub(rb"\\u[dD][89a-fA-F]", rb"\\uff", head).decode(errors="ignore")
    try:
        return pydantic_core.from_json(text, allow_partial=True)
    except ValueError:
        return None
