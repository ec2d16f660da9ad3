"""Cuts JSON text into records without parsing it, so that workers can parse them."""

import re
from collections.abc import Generator, Iterable, Iterator
from typing import Any, NamedTuple

from workbench.core.readers import limits
from workbench.core.readers.records import BadRecordError
from workbench.core.readers.values import encode

NOT_AN_OBJECT = "not a JSON object"
STRAY_TEXT = "not valid JSON: there is text outside any record"
_BETWEEN_RECORDS = b" \t\r\n,[]\0\x1a"


class Piece(NamedTuple):
    """The JSON text of one record, or why there is none."""

    line: int | None
    raw: bytes | BadRecordError
    many: bool = False
    """It holds a record on each line."""
    offset: int = 0


def piece_of(line: int | None, value: Any) -> Piece:
    try:
        raw = encode(value)
    except BadRecordError as error:
        # A copy has no traceback, which Dask would try to send to a worker.
        return Piece(line, BadRecordError(error.cause, error.field))
    if len(raw) > limits.RECORD_BYTES:
        return Piece(line, BadRecordError(limits.too_large(limits.RECORD_BYTES)))
    return Piece(line, raw)


def cut_lines(chunks: Iterable[bytes], limit: int, line: int = 1) -> Generator[Piece, None, int]:
    """Blocks of whole lines. A line past the limit is dropped as it is read.

    Returns the number of the line that it ends on.
    """
    held, length = list[bytes](), 0
    for chunk in chunks:
        end = chunk.rfind(b"\n") + 1
        if not end:
            length += len(chunk)
            held = [*held, chunk] if length <= limit else []
            continue
        start = 0
        if length + chunk.find(b"\n") > limit:
            yield Piece(line, BadRecordError(limits.too_large(limit)))
            line, held, start = line + 1, [], chunk.find(b"\n") + 1
        is_whole = not length and end - start == len(chunk)
        block = chunk if is_whole else b"".join([*held, memoryview(chunk)[start:end]])
        if not block.isspace():
            yield Piece(line, block, many=True)
        line += len(block) - len(block.replace(b"\n", b""))  # Thrice as fast as count.
        held, length = [chunk[end:]], len(chunk) - end
    if length > limit:
        yield Piece(line, BadRecordError(limits.too_large(limit)))
    elif length:
        yield Piece(line, b"".join(held), many=True)
    return line


def cut_values(
    chunks: Iterable[bytes], depth: int, limit: int, key: str | None = None
) -> Iterator[Piece]:
    """The objects and arrays that open at `depth`; with `key`, only those under that key.

    Depth 1 is values written back to back, 2 the elements of an array, 3 those of `{key: [...]}`.
    """
    opening = re.compile(rb'"(?:%s)"\s*:\s*\[?\s*\Z' % (key or "").encode())
    line, offset, wanted = 1, 0, key is None
    for inside, text, length, newlines in _stretches(chunks, depth, limit):
        if inside is None:
            yield Piece(line, BadRecordError("the file is cut off here"), offset=offset)
        elif inside and wanted:
            too_large = BadRecordError(limits.too_large(limit))
            yield Piece(line, too_large if text is None else text, offset=offset)
        elif not inside and text is not None:
            if key is not None:
                listed = wanted and not re.search(rb"[\]}:]", text)
                wanted = listed or bool(opening.search(text[-400:]))
            if wanted and (key is None or listed) and text.strip(_BETWEEN_RECORDS):
                blank = len(text) - len(text.lstrip(_BETWEEN_RECORDS))
                stray = BadRecordError(STRAY_TEXT if re.search(rb"[:}]", text) else NOT_AN_OBJECT)
                yield Piece(line + text.count(b"\n", 0, blank), stray, offset=offset + blank)
        line, offset = line + newlines, offset + length


def _stretches(
    chunks: Iterable[bytes], depth: int, limit: int
) -> Iterator[tuple[bool | None, bytes | None, int, int]]:
    """Alternately the text between values and a value: (is a value, text, length, newlines).

    The text is None past the limit. A file that ends too soon gives a last one of None.
    """
    scanner, inside = _Scanner(), False
    held: list[bytes] = []
    length = newlines = 0
    for chunk in chunks:
        start, edges = 0, scanner.edges(chunk, depth)
        *counts, last_count = _newlines_between(chunk, edges)
        for edge, count in zip(edges, counts, strict=True):
            length += edge - start
            text = b"".join([*held, chunk[start:edge]]) if length <= limit else None
            yield inside, text, length, newlines + count
            held, length, newlines, start, inside = [], 0, 0, edge, not inside
        length, newlines = length + len(chunk) - start, newlines + last_count
        held = [*held, chunk[start:]] if length <= limit else []
    if not inside:
        yield False, b"".join(held), length, newlines
    if scanner.depth > 0:
        yield None, None, 0, 0


def _newlines_between(chunk: bytes, edges: list[int]) -> list[int]:
    import numpy as np

    if b"\n" not in chunk:
        return [0] * (len(edges) + 1)
    newlines = np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n"))
    counts: list[int] = np.diff(np.searchsorted(newlines, [0, *edges, len(chunk)])).tolist()
    return counts


class _Scanner:
    """Finds the brackets that lie outside strings, a chunk at a time."""

    def __init__(self) -> None:
        self.depth = 0
        self._in_string = False
        self._escaping = False

    def edges(self, chunk: bytes, depth: int) -> list[int]:
        """Where values at `depth` start and end."""
        import numpy as np

        text = np.frombuffer(b"." + chunk[1:] if self._escaping else chunk, np.uint8)
        # Square brackets fold onto braces, and backslashes onto the bar that lies between them.
        places = np.flatnonzero((text == ord('"')) | ((text | 32) - ord("{") < 3))
        marks = text[places]
        escapes = np.flatnonzero(marks == ord("\\"))
        # In a run of backslashes, every other one escapes what follows it.
        starts_run = np.diff(places[escapes], prepend=-2) > 1
        escapes = escapes[(escapes - np.maximum.accumulate(escapes * starts_run)) & 1 == 0]
        self._escaping = bool(len(escapes)) and places[escapes[-1]] == len(text) - 1
        escapes = escapes[escapes < len(marks) - 1]
        quotes = marks == ord('"')
        quotes[escapes[places[escapes + 1] == places[escapes] + 1] + 1] = False
        outside = np.logical_xor.accumulate(quotes) == self._in_string
        found = np.flatnonzero(outside & (marks & 1 == 1))  # Only the brackets' codes are odd.
        brackets, closes = places[found], marks[found] | 32 == ord("}")
        after = self.depth + np.cumsum(np.where(closes, -1, 1))
        # A stray closing bracket must not hide what follows it.
        after -= np.minimum(np.minimum.accumulate(after), 0)
        before = np.concatenate(([self.depth], after[:-1]))[: len(after)]
        self.depth = int(after[-1]) if len(after) else self.depth
        self._in_string ^= bool(np.count_nonzero(quotes) % 2)
        edges: list[int] = (brackets + closes)[np.maximum(before, after) == depth].tolist()
        return edges
