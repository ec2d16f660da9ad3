"""Finds what to redact in a plain text. One pass tells which patterns are worth a second."""

from collections.abc import Iterator
from functools import lru_cache

import re2

from workbench.core.redaction import fields
from workbench.core.redaction.echoes import echoes
from workbench.core.redaction.names import PASSWORD, kind_of_name, snake_case
from workbench.core.redaction.plaintext import ESCAPED_APOSTROPHE, INNER_QUOTES, Span
from workbench.core.redaction.replacements import KEPT, SECRET
from workbench.core.redaction.settings import RedactionSettings, compile_pattern
from workbench.core.redaction.shapes import SHAPES
from workbench.core.redaction.splice import GUESSED, SURE, Hit

# Users' patterns see each string on a line of its own, with its quotes as they were typed.
_AS_TYPED = bytes.maketrans(
    b'"' + INNER_QUOTES + ESCAPED_APOSTROPHE, b"\n" + b'"' * len(INNER_QUOTES) + b"'"
)


class Scanner:
    """The compiled patterns for one choice of settings."""

    def __init__(self, settings: RedactionSettings) -> None:
        self._settings = settings
        self._shapes = [shape for shape in SHAPES if shape.kind not in settings.keep_kinds]
        options = re2.Options()
        options.max_mem = 64 << 20
        sources = [shape.pattern for shape in self._shapes]
        sources.append(fields.label_pattern(settings.secret_fields))
        self._patterns = [re2.compile(source.encode(), options) for source in sources]
        self._any = re2.Set.SearchSet(options)
        for source in sources:
            self._any.Add(source.encode())
        self._any.Compile()
        self._own = [
            (SECRET if own.secret else own.name, compile_pattern(own.pattern))
            for own in settings.patterns
        ]
        self._exceptions = [compile_pattern(pattern) for pattern in settings.keep_values]

    def hits(self, text: bytes) -> list[Hit]:
        matching = self._any.Match(text)
        if not matching and not self._own:
            return []
        ranked = [(span, SURE) for index in matching or () for span in self._spans(index, text)]
        ranked += [(span, GUESSED) for span in self._own_spans(text)]
        if self._exceptions:
            ranked = [(span, rank) for span, rank in ranked if not self._is_excepted(text, span)]
        hits = [
            Hit(start, -end, 0 if kind == KEPT else rank, kind, text[start:end])
            for (start, end, kind), rank in ranked
        ]
        for (start, end, kind), value in echoes(text, (span for span, _ in ranked)):
            hits.append(Hit(start, -end, GUESSED, kind, value))
        return hits

    def _spans(self, index: int, text: bytes) -> Iterator[Span]:
        pattern = self._patterns[index]
        if index == len(self._shapes):
            yield from fields.labelled_values(text, pattern, self._kind_of)
            return
        kind, _, check = self._shapes[index]
        group, position = pattern.groups, 0
        while match := pattern.search(text, position):
            start, position = match.span(group)
            if bounds := check(text, start, position) if check else (start, position):
                yield Span(bounds[0], bounds[1], kind)
                position = bounds[1]
            elif kind == "card":
                # In `2024 4539 1488 0343 6467` the card starts inside the refused candidate.
                position = start

    def _kind_of(self, name: str) -> str | None:
        settings = self._settings
        if settings.keep_fields or settings.secret_fields:
            words = f"_{snake_case(name)}"
            if any(words.endswith(f"_{kept}") for kept in settings.keep_fields):
                return None
            if any(words.endswith(f"_{secret}") for secret in settings.secret_fields):
                return PASSWORD
        kind = kind_of_name(name)
        return None if kind in settings.keep_kinds else kind

    def _own_spans(self, text: bytes) -> Iterator[Span]:
        typed = text.translate(_AS_TYPED) if self._own else b""
        for kind, pattern in self._own:
            for match in pattern.finditer(typed):
                start, end = match.span(min(pattern.groups, 1))
                if start < end:
                    yield Span(start, end, kind)

    def _is_excepted(self, text: bytes, span: Span) -> bool:
        value = text[span.start : span.end].translate(_AS_TYPED)
        return span.kind != KEPT and any(kept.fullmatch(value) for kept in self._exceptions)


@lru_cache(maxsize=8)
def scanner_for(settings_json: str) -> Scanner:
    """Compiled once in each process, so that a redactor is cheap to send to a worker."""
    return Scanner(RedactionSettings.model_validate_json(settings_json))
