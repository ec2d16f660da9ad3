"""`${NAME}` references, which keep secrets out of settings files."""

import os
import re
from collections.abc import Iterator
from typing import Any

from workbench.core.errors import WorkbenchError

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


def resolve_env(value: Any) -> Any:
    """`value` with each reference in its strings, at any depth, replaced by the variable."""
    missing = sorted({name for name in _names(value) if not _read(name)})
    if missing:
        raise WorkbenchError(
            f"Not set in the environment: {', '.join(missing)}.",
            f"Set it and try again, for example `export {missing[0]}=...`.",
        )
    return _substitute(value)


def reference_to(name: str) -> str | None:
    """The reference to a variable, or None for no name. A pasted key is refused."""
    name = name.strip().strip("${}")
    if name and not (re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) or name in os.environ):
        raise WorkbenchError(
            "That is not the name of an environment variable.",
            "Give a name such as OPENAI_API_KEY, and keep the key itself in that variable.",
        )
    return f"${{{name}}}" if name else None


def conceal_env(text: str, settings: Any) -> str:
    """`text` with the values that `settings` refers to turned back into references.

    Servers repeat a wrong key in their error messages, and those are shown and stored.
    """
    names = {_read(name): name for name in _names(settings) if _read(name)}
    if not names:
        return text
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: f"${{{names[found[0]]}}}", text)


def _read(name: str) -> str:
    return os.environ.get(name, "").strip()


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from REFERENCE.findall(value)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names(item)


def _substitute(value: Any) -> Any:
    if isinstance(value, str):
        return REFERENCE.sub(lambda found: _read(found[1]), value)
    if isinstance(value, dict):
        return {key: _substitute(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_substitute(item) for item in value]
    return value
