"""Keeping credentials out of `targets.yaml`, and out of what a run stores."""

import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from workbench.core.llm.env import REFERENCE, conceal_env, variables_in
from workbench.core.nested import texts
from workbench.core.redaction import holds_secret, is_secret_name
from workbench.core.targets.target import Target

_SHORTEST_SECRET, _SHORTEST_CONCEALED = 4, 8
_FOLDERS = ("PWD", "OLDPWD")
_ASSIGNMENT = re.compile(r"-{0,2}([\w-]+)=(.*)")


def variables_of(target: Target) -> dict[str, bool]:
    """The environment variables that a target needs, and whether each is set."""
    used = target.settings() | (target.endpoint().model_dump() if target.provider else {})
    for plain_text in ("description", "setup", "system", "tools"):
        used.pop(plain_text, None)
    return variables_in(used)


def holds_literal_secret(text: str) -> bool:
    """A `${NAME}` reference is none, wherever it stands."""
    return holds_secret(REFERENCE.sub(" ... ", text))


def literal_secrets(target: Target) -> list[str]:
    """The settings that hold a credential itself, where a `${NAME}` reference belongs."""
    settings = target.settings()
    settings.pop("extract", None)
    found = [path for path, text in texts(settings) if holds_literal_secret(text)]
    settings.pop("tools", None)
    for path, name, value in _named_values(target, settings):
        if is_secret_name(name) and value.strip() and not re.search(r"\$\{|\{\{", value):
            found.append(path)
    return list(dict.fromkeys(found))


def _named_values(target: Target, settings: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    for path, text in texts(settings):
        yield path, path.rpartition(".")[2], text
    address = urlsplit(target.url or "")
    yield "url", "password", address.password or ""
    for name, value in parse_qsl(address.query):
        yield "url", "api_key" if name == "key" else name, value
    for path, words in (("command", target.command), ("grader", target.grader)):
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if assigned := _ASSIGNMENT.fullmatch(word):
                yield path, assigned[1], assigned[2]
            elif word.startswith("--") and not following.startswith("-"):
                yield path, word[2:], following


def references_to_conceal(target: Target) -> list[str]:
    """Its references, and the secrets that it inherits from the environment.

    Short plain values such as a port, which any answer might hold, are left out.
    """
    in_secret_places = {
        name
        for _, place, value in _named_values(target, target.settings())
        if is_secret_name(place)
        for name in REFERENCE.findall(value)
    }
    inherited = [n for n in os.environ if is_secret_name(n) and n not in _FOLDERS]
    shortest = dict.fromkeys(inherited, _SHORTEST_CONCEALED) | {
        name: _SHORTEST_SECRET
        if name in in_secret_places or is_secret_name(name)
        else _SHORTEST_CONCEALED
        for name in variables_of(target)
    }
    return [
        f"${{{name}}}" for name, size in shortest.items() if len(os.environ.get(name, "")) >= size
    ]


def concealed(value: Any, references: list[str]) -> Any:
    """A JSON value with any secret that the agent repeated turned back into its reference."""
    if not references:
        return value
    if isinstance(value, dict):
        # A secret such as "name" must not rewrite the trace's own short keys.
        return {
            concealed(key, references) if len(key) >= _SHORTEST_CONCEALED else key: concealed(
                item, references
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [concealed(item, references) for item in value]
    return conceal_env(value, references) if isinstance(value, str) else value
