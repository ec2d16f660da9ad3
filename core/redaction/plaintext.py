"""A JSON document with its escapes undone, however many times it was encoded.

In the plain text, `"` is always a quote of the document itself. A quote inside a string becomes
the control byte 1, one inside JSON inside a string 2, and so on, which JSON cannot hold raw.
So a match that holds no `"` lies within one string or number, and is safe to replace.
"""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

INNER_QUOTES = b"\x01\x02\x03\x04"
ESCAPED_APOSTROPHE = b"\x05"
QUOTES = r"\"'\x01-\x05"
"""Every kind of quote, for use in a character class."""

# Each encoding doubles the backslashes, and adds one more before a quote. A terminal's colour
# code and a repr's control byte end in a letter or digit, which would hide the value after them.
_ESCAPE = re.compile(
    rb"""(\\(?:(?:\\{7}|\\{3}|\\)?(?:(?:u001[bB]|x1b)\[[\d;]{0,20}[mK]|x[01][\da-f])"""
    rb"""|["nrtbf/]|u[0-9a-fA-F]{4}"""
    rb"""|(?:\\{14}|\\{6}|\\\\)"|(?:\\{7}|\\{3}|\\)(?:[nrt/']|u[0-9a-fA-F]{4})|\\))"""
)
_LETTERS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"/": b"/", b"'": ESCAPED_APOSTROPHE}


class Span(NamedTuple):
    """A stretch of the plain text, and the kind of value that it holds."""

    start: int
    end: int
    kind: str


@lru_cache(maxsize=8192)
def _meaning(escape: bytes) -> bytes:
    tail = escape.lstrip(b"\\")
    depth = (len(escape) - len(tail)).bit_length()
    if tail in (b'"', b"u0022"):
        return bytes([depth])
    if tail.startswith(b"u") and b"[" not in tail:
        character = chr(int(tail[1:], 16))
        return character.encode() if character.isprintable() else b" "
    return _LETTERS.get(tail, b" ") if tail else b"\\"


class PlainText:
    """The text to search, and the way back to the document's own bytes."""

    __slots__ = ("_offsets", "_plain_parts", "_raw_parts", "document", "text")

    def __init__(self, document: bytes) -> None:
        self.document = self.text = document
        if b"\\" in document:
            self._raw_parts = _ESCAPE.split(document)
            self._plain_parts = self._raw_parts.copy()
            self._plain_parts[1::2] = map(_meaning, self._raw_parts[1::2])
            self._offsets: tuple[list[int], list[int]] | None = None
            self.text = b"".join(self._plain_parts)

    def in_document(self, position: int) -> int:
        """Where a position of the text lies in the document."""
        if self.text is self.document:
            return position
        if self._offsets is None:
            self._offsets = (_starts(self._plain_parts), _starts(self._raw_parts))
        plain, raw = self._offsets
        part = bisect_right(plain, position) - 1
        return raw[part] + position - plain[part]


def _starts(parts: list[bytes]) -> list[int]:
    return list(accumulate(map(len, parts), initial=0))


def written_quote(quote: bytes) -> bytes:
    """A quote of the plain text as the document spells it."""
    return b"\\" * (2 ** quote[0] - 1) + b'"' if quote in INNER_QUOTES else quote
