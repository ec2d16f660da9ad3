"""`{{placeholders}}` in a request, and paths into a reply."""

import re
from collections.abc import Mapping
from typing import Any

from workbench.core.models.fields import as_text
from workbench.core.nested import map_texts, texts

VARIABLES = ("input", "messages", "fixtures", "test_id")

# promptfoo's `| dump` and `| safe` are accepted, and change nothing: values arrive intact anyway.
_PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*(?:\|\s*(?:dump|safe)\s*)*\}\}")
_STEP = re.compile(r"""\??\.([\w$-]+)|(?:\?\.)?\[(?:(-?\d+)|"([^"]*)"|'([^']*)')\]""")
_PATH = re.compile(rf"text|json(?:{_STEP.pattern})*")


def placeholders(template: Any) -> set[str]:
    """The variables that a template uses, at any depth."""
    names = {name for _, text in texts(template) for name in _PLACEHOLDER.findall(text)}
    names = {"input" if name == "prompt" else name for name in names}
    if unknown := sorted(names - set(VARIABLES)):
        raise ValueError(f"{{{{{unknown[0]}}}}} is no placeholder; use {', '.join(VARIABLES)}")
    return names


def fill(template: Any, variables: Mapping[str, Any]) -> Any:
    """The template with its values in. One that is a whole string keeps its JSON type.

    Values go in once and are never read as templates themselves.
    """

    def value_of(placeholder: re.Match[str]) -> Any:
        return variables["input" if placeholder[1] == "prompt" else placeholder[1]]

    def filled(text: str) -> Any:
        if whole := _PLACEHOLDER.fullmatch(text):
            return value_of(whole)
        return _PLACEHOLDER.sub(lambda found: as_text(value_of(found)), text)

    return map_texts(template, filled)


def check_path(path: str) -> str:
    if not _PATH.fullmatch(path.strip()):
        raise ValueError("must be a path such as json.choices[0].text, or `text` for the body")
    return path.strip()


def follow(path: str | None, document: Any) -> Any:
    """What a `json...` path leads to, or None where it leads nowhere."""
    if path is None or path == "text":
        return None
    for name, index, quoted, single_quoted in _STEP.findall(path):
        try:
            document = document[int(index) if index else name or quoted or single_quoted]
        except (LookupError, TypeError):
            return None
    return document
