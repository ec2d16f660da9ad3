"""The elements of a JSON array, also after one with an unbalanced quote or bracket.

Brackets say where elements end until they stop making sense. From there on, indentation does.
"""

import io
import re
from collections.abc import Callable, Iterable, Iterator

from workbench.core.readers import limits
from workbench.core.readers.pieces import NOT_AN_OBJECT, STRAY_TEXT, Piece, cut_lines, cut_values
from workbench.core.readers.records import BadRecordError
from workbench.core.readers.values import parse

_INDENTED = re.compile(rb"\s*\[[ \r]*\n([ \t]+)\{")
_ONE_TO_A_LINE = re.compile(rb"\s*\[\s*\{.*(?:\},|,(?=\s*\{))[ \r]*\n([ \t]*)")


def element_indent(head: bytes) -> bytes | None:
    """What stands before each element on its line, where elements start lines of their own."""
    layout = _INDENTED.match(head) or _ONE_TO_A_LINE.match(head)
    return layout[1] if layout else None


def cut_array(chunks: Callable[[], Iterable[bytes]], indent: bytes, limit: int) -> Iterator[Piece]:
    opening = b"\n" + indent + b"{"
    held: list[Piece] = []
    for piece in cut_values(chunks(), 2, limit):
        if not _is_unbalanced(piece, opening):
            yield from held
            held = [piece]
            continue
        # Stray text may be the rest of an element that was closed too soon.
        is_stray = isinstance(piece.raw, BadRecordError) and piece.raw.cause == STRAY_TEXT
        start = held.pop() if is_stray and held and isinstance(held[0].raw, bytes) else piece
        yield from held
        rest = cut_lines(_after(chunks(), start.offset), limit, start.line or 1)
        mended = _by_indentation(rest, len(indent), limit)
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
