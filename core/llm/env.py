"""`${NAME}` references, which keep secrets out of settings files."""

import os
import re
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.nested import map_texts, texts

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


def variables_in(value: Any) -> dict[str, bool]:
    """The variables that `value` refers to, in alphabetical order, and whether each is set."""
    names = {name for _, text in texts(value) for name in REFERENCE.findall(text)}
    return {name: bool(_read(name)) for name in sorted(names)}


def resolve_env(value: Any) -> Any:
    """`value` with each reference in its strings, at any depth, replaced by the variable."""
    missing = [name for name, is_set in variables_in(value).items() if not is_set]
    if missing:
        raise WorkbenchError(
            f"Not set in the environment: {', '.join(missing)}.",
            f"Set it and try again, for example `export {missing[0]}=...`.",
        )
    return map_texts(value, lambda text: REFERENCE.sub(lambda found: _read(found[1]), text))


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
    names = {_read(name): name for name, is_set in variables_in(settings).items() if is_set}
    if not names:
        return text
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: f"${{{names[found[0]]}}}", text)


def _read(name: str) -> str:
    return os.environ.get(name, "").strip()
