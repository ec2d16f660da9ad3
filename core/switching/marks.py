"""Recognising a trace that evalkeep redacted, when the same one arrives from its file."""

import re
from typing import Any

_MARK = re.compile(r"\[REDACTED:[a-z_]+\]")


def differ_only_by_marks(one: Any, other: Any) -> bool:
    """Whether two values are the same, but for what evalkeep took out of one of them."""
    if isinstance(one, dict) and isinstance(other, dict):
        names = one.keys() | other.keys()
        return all(differ_only_by_marks(one.get(name), other.get(name)) for name in names)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(differ_only_by_marks, one, other))
    return bool(one == other) or _could_hide(one, other) or _could_hide(other, one)


def _could_hide(marked: Any, whole: Any) -> bool:
    if not isinstance(marked, str) or not _MARK.search(marked):
        return False
    if not isinstance(whole, str):
        return _MARK.fullmatch(marked) is not None
    first, *middle, last = _MARK.split(marked)
    position = len(first)
    for piece in middle:
        if (found := whole.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return whole.startswith(first) and whole.endswith(last, position)
