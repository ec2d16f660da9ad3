"""Finding credentials in settings files, without ever repeating one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from workbench.core.config import read_yaml
from workbench.core.errors import WorkbenchError
from workbench.core.redaction import RedactionSettings, Redactor, is_secret_name
from workbench.core.targets.secrets import holds_literal_secret, literal_secrets
from workbench.core.targets.target import Target

# Under these, a name such as `password` is that of a column or a parameter, and has no value.
_NAMING = {"mapping", "directions", "extract", "tools"}
_PATTERNS = {"pattern", "keep_values"}
_COMMENT = re.compile(r"(?:^|\s)#(.*)")


def places_in(path: Path) -> list[str]:
    """The settings or lines of a YAML file that hold a credential. It need not be valid."""
    lines = path.read_bytes().decode("utf-8", "replace").splitlines()
    try:
        content = read_yaml(path)
    except WorkbenchError:
        content = None
    if isinstance(content, dict):
        lines = ["".join(_COMMENT.findall(line)) for line in lines]
    places = [*secret_paths(content), *_in_targets(content)] if isinstance(content, dict) else []
    places += [
        f"line {number}" for number, line in enumerate(lines, 1) if holds_literal_secret(line)
    ]
    return list(dict.fromkeys(map(without_secrets, places)))


def secret_paths(value: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """The dotted path of each credential in a YAML value."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if holds_literal_secret(str(key)):
                yield ".".join(path)
            else:
                yield from secret_paths(item, (*path, str(key)))
    elif value is not None and not isinstance(value, bool) and _is_credential(str(value), path):
        yield ".".join(path)


def without_secrets(text: str) -> str:
    """For words that come from a file, a server or a script."""
    return _secrets_only().redact_text(text)


def _is_credential(text: str, path: tuple[str, ...]) -> bool:
    if _PATTERNS & set(path[-2:]) and re.search(r"[\\(\[*+]", text):
        return False
    is_named = bool(path) and is_secret_name(path[-1]) and not _NAMING & set(path)
    return holds_literal_secret(text) or (
        is_named and bool(re.fullmatch(r"(?s)(?!.*[${]\{)\s*\S.*", text))
    )


def _in_targets(content: dict[Any, Any]) -> Iterator[str]:
    """Those that only a target's own rules see, such as in a command's arguments."""
    entries = content.get("targets")
    for name, entry in entries.items() if isinstance(entries, dict) else ():
        for setting in ("url", "command", "grader"):
            # One setting at a time, since the entry as a whole may be invalid.
            with suppress(ValueError, TypeError, KeyError):
                kind, key = ("http", "url") if setting == "url" else ("command", "command")
                if literal_secrets(Target.model_validate({"kind": kind, key: entry[setting]})):
                    yield f"targets.{name}.{setting}"


@cache
def _secrets_only() -> Redactor:
    personal = ["email", "phone", "card", "iban", "ssn", "ip_address", "birth_date"]
    return Redactor(b"", RedactionSettings.model_validate({"keep_kinds": personal}))
