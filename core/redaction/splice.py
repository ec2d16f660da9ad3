"""Replaces stretches of a JSON document, and leaves it a valid document of the same structure."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from workbench.core.models import Evaluation, Expected, Feedback, Metadata, Outcome, Trace, events
from workbench.core.redaction.plaintext import PlainText, written_quote
from workbench.core.redaction.replacements import KEPT, REMOVED, SECRET, stand_in

SURE, GUESSED = 1, 2
"""A hit is sure when its own shape or label shows what it is. Echoes and users' patterns guess."""


class Hit(NamedTuple):
    """A value to replace. Sorted, the longest hit at a place comes first, then the surest."""

    start: int
    minus_end: int
    rank: int
    kind: str
    value: bytes


_PARTS = (Trace, Outcome, Feedback, Evaluation, Metadata, Expected)
_EVENTS = (events.MessageEvent, events.ToolCall, events.ToolResult)
_SPAN_IDS = frozenset(b"span_id spanId spanID parent_id parent_span_id parentSpanId".split())
_STRUCTURE = _SPAN_IDS | frozenset(
    b"type role status rating tool passed score trial timestamp recorded_at start end start_time"
    b" end_time input_tokens output_tokens total_tokens latency_ms cost_usd".split()
)
_OWN_KEYS = _STRUCTURE | {b"messages", b"text"}
_OWN_KEYS |= {name.encode() for model in (*_PARTS, *_EVENTS) for name in model.model_fields}
_IDENTITIES = (b"trace_id", b"case_id", b"run")
_ONE_TOKEN = re.compile(rb"[\w.:+-]{1,80}")
_KEY_BEFORE = re.compile(rb'"(\w+)": ?"?\Z')
_INNER_KEY_BEFORE = re.compile(rb"(['\x01-\x04]): ?(?:\[[-\d.,\s]*)?\Z")
_METRICS = re.compile(rb'"metrics": ?\{(?:"[^"]*+": ?[\w.+-]++,? ?)*+\}')
_NUMBER_BYTES = frozenset(b"0123456789.-+eE")
_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?")


class _Cursor:
    """Knows, for rising positions, which string of the document each lies in."""

    def __init__(self, text: bytes) -> None:
        self.text = text
        self.in_string = False
        self.opening, self.closing = -1, -1
        self.metrics: set[int] | None = None

    def move_to(self, position: int) -> None:
        if position > self.closing:
            self.in_string ^= self.text.count(b'"', max(self.closing, 0), position) % 2 == 1
            self.opening = self.text.rfind(b'"', 0, position)
            closing = self.text.find(b'"', position)
            self.closing = closing if closing >= 0 else len(self.text)

    def in_key(self) -> bool:
        return self.in_string and self.text.startswith(b":", self.closing + 1)

    def key_before(self, position: int) -> bytes:
        match = _KEY_BEFORE.search(self.text, max(position - 24, 0), position)
        return match[1] if match else b""

    def in_metrics(self) -> bool:
        if self.metrics is None:
            sections = (range(*match.span()) for match in _METRICS.finditer(self.text))
            self.metrics = {position for section in sections for position in section}
        return self.opening in self.metrics


def splice(plain: PlainText, hits: list[Hit], key: bytes) -> bytes:
    """The document with its hits replaced, or the very same object where none is."""
    document, cursor = plain.document, _Cursor(plain.text)
    pieces: list[bytes] = []
    done, copied, keys_changed = 0, 0, False
    for start, end, hit in _without_overlaps(hits):
        cursor.move_to(start)
        bounds = (_string_part if cursor.in_string else _number)(cursor, start, end, hit)
        if bounds is None or bounds[0] < done:
            continue
        start, done = bounds
        replacement = _replacement(cursor, start, done, hit, key)
        pieces += (document[copied : plain.in_document(start)], replacement)
        copied = plain.in_document(done)
        keys_changed = keys_changed or cursor.in_key()
    if not pieces:
        return document
    redacted = b"".join([*pieces, document[copied:]])
    return _with_distinct_keys(redacted) if keys_changed else redacted


def _without_overlaps(hits: list[Hit]) -> Iterator[tuple[int, int, Hit]]:
    """Of overlapping hits, the later one keeps what the earlier does not cover."""
    covered = 0
    for hit in sorted(hits):
        if -hit.minus_end > covered:
            if hit.kind != KEPT:
                yield max(hit.start, covered), -hit.minus_end, hit
            covered = -hit.minus_end


def _string_part(cursor: _Cursor, start: int, end: int, hit: Hit) -> tuple[int, int] | None:
    bounds = (start, min(end, cursor.closing)) if start < cursor.closing else None
    if hit.rank == SURE and hit.kind != "card":
        return bounds
    token = _ONE_TOKEN.fullmatch(cursor.text, cursor.opening + 1, cursor.closing)
    if token is None:
        return bounds
    if cursor.in_key():
        return None if token[0] in _OWN_KEYS else bounds
    protected = _SPAN_IDS if hit.rank == SURE else _STRUCTURE
    return None if cursor.key_before(cursor.opening + 1) in protected else bounds


def _number(cursor: _Cursor, start: int, end: int, hit: Hit) -> tuple[int, int] | None:
    """The whole number that a hit outside any string lies in."""
    text, earliest = cursor.text, start - 32
    while start > earliest and text[start - 1] in _NUMBER_BYTES:
        start -= 1
    number = _NUMBER.match(text, start, start + 400)
    if number is None or number.end() < end or text[start - 1] in _NUMBER_BYTES:
        return None
    if text[number.end()] in _NUMBER_BYTES or cursor.key_before(start) in _STRUCTURE:
        return None
    is_doubtful = hit.rank == GUESSED and hit.kind not in ("phone", "card", "ssn")
    return None if is_doubtful and cursor.in_metrics() else number.span()


def _replacement(cursor: _Cursor, start: int, end: int, hit: Hit, key: bytes) -> bytes:
    # A table's column of card numbers is read as a metric, which cannot hold text.
    if not cursor.in_string and cursor.in_metrics():
        return b"null"
    # Two traces whose ids are secrets must stay two.
    removed = hit.kind == SECRET and cursor.key_before(cursor.opening + 1) not in _IDENTITIES
    quote = _quote_needed(cursor, start, end)
    return quote + (REMOVED if removed else stand_in(key, hit.kind, hit.value)) + quote


def _quote_needed(cursor: _Cursor, start: int, end: int) -> bytes:
    """A number that becomes text needs quotes, in JSON inside a string as well."""
    if not cursor.in_string:
        return b'"'
    if cursor.text[end] in b",]}\n" and _NUMBER.fullmatch(cursor.text, start, end):
        key = _INNER_KEY_BEFORE.search(cursor.text, max(start - 200, 0), start)
        return written_quote(key[1]) if key else b""
    return b""


def _with_distinct_keys(document: bytes) -> bytes:
    """Number the keys that became equal, so that no entry is lost."""
    renamed = False

    def distinct(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal renamed
        entries: dict[str, Any] = {}
        for position, (name, value) in enumerate(pairs, 1):
            while name in entries:
                name, renamed = f"{name} #{position}", True
            entries[name] = value
        return entries

    value = json.loads(document, object_pairs_hook=distinct)
    return as_document(value) if renamed else document


def as_document(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return text.encode(errors="backslashreplace")
