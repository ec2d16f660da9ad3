"""The strings inside a JSON value, at any depth."""

from collections.abc import Callable, Iterator
from typing import Any


def texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a JSON value, with its dotted path."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts(item, f"{name}.{key}" if name else str(key))


def map_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """A JSON value with each of its strings changed."""
    if isinstance(value, dict):
        return {key: map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
