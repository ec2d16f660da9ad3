"""The elements of a JSON array, also after one with an unbalanced quote or bracket.

Brackets say where elements end until they stop making sense. From there on, indentation does
or, in an array on one line, the key that each element starts with.
"""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from workbench.core.readers import limits
from workbench.core.readers.pieces import NOT_AN_OBJECT, STRAY_TEXT, Piece, cut_lines, cut_values
from workbench.core.readers.records import BadRecordError
from workbench.core.readers.values import parse

_INDENTED = re.compile(rb"\s*\[[ \r]*\n([ \t]+)\{")
_ONE_TO_A_LINE = re.compile(rb"\s*\[\s*\{.*(?:\},|,(?=\s*\{))[ \r]*\n([ \t]*)")
_FIRST_KEY = re.compile(rb'\s*\[ ?(\{ ?"[^"]+":)')
# A comma before a further key follows an element that was closed too soon.
_GAP = rb'\s*(?:,\s*+(?:(?=%b)|(?!"[^"]*":))|\]?[\s\0\x1a]*\Z)'
_DECODER = json.JSONDecoder(strict=False)


def element_opening(head: bytes) -> bytes | None:
    """What starts each element but the first: its indentation or, on one line, its first key."""
    if layout := _INDENTED.match(head) or _ONE_TO_A_LINE.match(head):
        return b"\n" + layout[1] + b"{"
    key = None if b"\n" in head.strip() else _FIRST_KEY.match(head)
    again = key and re.search(rb", ?" + re.escape(key[1]), head)
    return again[0] if again else None


def cut_array(chunks: Callable[[], Iterable[bytes]], opening: bytes, limit: int) -> Iterator[Piece]:
    held: list[Piece] = []
    pieces = cut_values(chunks(), 2, limit)
    for piece in pieces:
        if not _is_unbalanced(piece, opening):
            yield from held
            held = [piece]
            continue
        # Stray text may be the rest of an element that was closed too soon.
        is_stray = isinstance(piece.raw, BadRecordError) and piece.raw.cause == STRAY_TEXT
        start = held[0] if is_stray and held and isinstance(held[0].raw, bytes) else piece
        if opening.startswith(b"\n"):
            rest = cut_lines(_after(chunks(), start.offset), limit, start.line or 1)
            mended = _by_indentation(rest, len(opening) - 2, limit)
        elif _is_nested(_by_first_key(_after(chunks(), start.offset), opening, limit)):
            yield from chain(held, [piece], pieces)
            return
        else:
            texts = _by_first_key(_after(chunks(), start.offset), opening, limit)
            mended = (Piece(start.line, text) for text in texts)
        yield from held if start is piece else ()
        yield next(mended, piece)
        yield from mended
        return
    yield from held


def _is_unbalanced(piece: Piece, opening: bytes) -> bool:
    if isinstance(piece.raw, BadRecordError):
        return piece.raw.cause != NOT_AN_OBJECT
    try:
        if opening in piece.raw:
            parse(piece.raw)
    except BadRecordError:
        return True
    return False


def _after(chunks: Iterable[bytes], offset: int) -> Iterator[bytes]:
    for chunk in chunks:
        if offset < len(chunk):
            yield chunk[max(offset, 0) :]
        offset -= len(chunk)


def _by_indentation(blocks: Iterable[Piece], indent: int, limit: int) -> Iterator[Piece]:
    """An element runs from a line at the array's indentation to the next, or to its own closer."""
    first_line, held = 0, bytearray()

    def element() -> Iterator[Piece]:
        if len(held) > limit:
            yield Piece(first_line, BadRecordError(limits.too_large(limit)))
        elif text := bytes(held).strip(b" \t\r\n,\0\x1a").removesuffix(b"]"):
            yield Piece(first_line, text)
        held.clear()

    for block in blocks:
        if isinstance(block.raw, BadRecordError):
            yield from element()
            yield block
            continue
        for number, line in enumerate(io.BytesIO(block.raw), block.line or 1):
            is_outer = bool(line[: indent + 1].strip())
            closes = is_outer and line.lstrip().startswith(b"}")
            if is_outer and not closes:
                yield from element()
            first_line = first_line if held else number
            if len(held) <= limit and (held or not line.isspace()):
                held += line
            if closes:
                yield from element()
    yield from element()


def _by_first_key(
    chunks: Iterable[bytes], opening: bytes, limit: int
) -> Iterator[bytes | BadRecordError]:
    """No string can hold an opening, whose quotes would be escaped there."""
    between = re.compile(_GAP % re.escape(opening.partition(b"{")[2].lstrip()))
    for block in cut_lines(_broken_at(chunks, opening), limit):
        if isinstance(block.raw, BadRecordError):
            yield block.raw
            continue
        for text in filter(None, map(bytes.strip, block.raw.split(b"\n"))):
            # An element with another first key, or a damaged one, follows in the same text.
            while (end := _end_of_value(text)) and (gap := between.match(text, end)):
                yield text[:end]
                text = text[gap.end() :]
            if text:
                yield text


def _broken_at(chunks: Iterable[bytes], opening: bytes) -> Iterator[bytes]:
    tail = b""
    for chunk in chunks:
        text = (tail + chunk.replace(b"\n", b" ")).replace(opening, b"\n" + opening[1:])
        tail = text[-len(opening) :]
        yield text[: -len(opening)]
    yield tail


def _is_nested(texts: Iterable[bytes | BadRecordError]) -> bool:
    """Whether a list closes too soon, which shows that objects inside elements open alike."""
    ends = ((text, _end_of_value(text)) for text in texts if isinstance(text, bytes))
    return any(end and text[end:].lstrip().startswith(b"]") for text, end in ends)


def _end_of_value(text: bytes) -> int | None:
    try:
        # In Latin-1, a character is a byte.
        return _DECODER.raw_decode(text.decode("latin-1"))[1]
    except (ValueError, RecursionError):
        return None
