"""A value found in one place is found throughout its document, with or without its label."""

from collections.abc import Iterable, Iterator
from datetime import date

from workbench.core.redaction.dates import date_around, read_date
from workbench.core.redaction.plaintext import ESCAPED_APOSTROPHE, INNER_QUOTES, Span
from workbench.core.redaction.replacements import KEPT, canonical, digits_of

# Shorter values, such as "1" or "true", are mostly something else wherever they recur.
_SHORTEST = 6
_LONGEST = 256
_UNMISTAKABLE = 16
_BIRTH_YEARS = range(1900, 2100)
_FEW = 200
_FOUND_BY_SHAPE_ALONE = (KEPT, "email", "ip_address")
_LABELS_THEMSELVES = (b"password", b"secret", b"api_key")
_FOLD = bytes.maketrans(
    bytes(range(ord("A"), ord("Z") + 1)) + INNER_QUOTES + ESCAPED_APOSTROPHE,
    bytes(range(ord("a"), ord("z") + 1)) + b"\x01" * len(INNER_QUOTES) + b"'",
)


def echoes(text: bytes, found: Iterable[Span]) -> Iterator[tuple[Span, bytes]]:
    """Each other place where a found value recurs, with the value as it was found."""
    sought: dict[bytes, tuple[str, bytes]] = {}
    birth_dates: dict[date, bytes] = {}
    known = set()
    for start, end, kind in found:
        known.add((start, end))
        value = text[start:end]
        if kind == "birth_date" and (day := read_date(value)) and day.year in _BIRTH_YEARS:
            birth_dates[day] = value
        elif kind not in _FOUND_BY_SHAPE_ALONE:
            for spelling in _spellings(kind, value):
                if _SHORTEST <= len(spelling) <= _LONGEST:
                    sought[spelling] = (kind, value)
    if birth_dates:
        yield from _same_dates(text, birth_dates, {start for start, _ in known})
    if not sought:
        return
    folded = text.translate(_FOLD)
    search = _search_for_each if len(sought) <= _FEW else _search_for_all
    for start, spelling in search(folded, sought.keys()):
        end = start + len(spelling)
        if (start, end) not in known and _is_whole(folded, start, end):
            kind, value = sought[spelling]
            yield Span(start, end, kind), value


def _same_dates(
    text: bytes, dates: dict[date, bytes], known: set[int]
) -> Iterator[tuple[Span, bytes]]:
    """A date has dozens of spellings, but each of them holds its year."""
    for position, _ in _search_for_each(text, sorted({b"%d" % day.year for day in dates})):
        match = None if position in known else date_around(text, position)
        if match and (day := read_date(match[0])) in dates and _is_whole(text, *match.span()):
            yield Span(match.start(), match.end(), "birth_date"), dates[day]


def _spellings(kind: str, value: bytes) -> Iterable[bytes]:
    folded = value.translate(_FOLD)
    if kind == "phone":
        return (folded, canonical(kind, value), digits_of(value))
    if kind in ("card", "ssn", "iban"):
        return (folded, canonical(kind, value))
    if folded in _LABELS_THEMSELVES:
        return ()
    return (folded, folded.replace(b"\\", b"\\\\"))


def _is_whole(text: bytes, start: int, end: int) -> bool:
    """Whether this is the value itself, and no part of a longer word or number."""
    if end - start >= _UNMISTAKABLE and not text[start:end].isdigit():
        return True
    in_decimal = (
        text[start - 1] == ord(".") and text[start - 2 : start].strip(b".").isdigit()
    ) or (text[end] == ord(".") and text[end + 1 : end + 2].isdigit())
    joined = text[start - 1 : start + 1].isalnum() or text[end - 1 : end + 1].isalnum()
    in_a_name = text[start:end].isalpha() and ord("_") in (text[start - 1], text[end])
    return not (joined or in_decimal or in_a_name)


def _search_for_each(text: bytes, sought: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    for spelling in sought:
        start = text.find(spelling)
        while start >= 0:
            yield start, spelling
            start = text.find(spelling, start + len(spelling))


def _search_for_all(text: bytes, sought: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """One pass however many values there are, which keeps a huge customer list linear."""
    known = set(sought)
    lengths: dict[bytes, set[int]] = {}
    for spelling in known:
        lengths.setdefault(spelling[:_SHORTEST], set()).add(len(spelling))
    for start in range(len(text)):
        for length in lengths.get(text[start : start + _SHORTEST], ()):
            if (spelling := text[start : start + length]) in known:
                yield start, spelling
