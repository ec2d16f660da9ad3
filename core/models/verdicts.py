"""The many ways to spell a verdict."""

from typing import Any, Literal

Status = Literal["success", "failure", "error", "unknown"]

_SPELLINGS: dict[Status, str] = {
    "success": "success succeeded successful pass passed ok true yes y 1 1.0 +1 correct good right"
    " positive resolved up thumbs_up thumbsup like liked helpful 👍 ✅ ✓ ✔",
    "failure": "failure failed fail false no n 0 0.0 -1 -1.0 incorrect bad wrong negative"
    " unresolved down thumbs_down thumbsdown dislike disliked unhelpful not_helpful 👎 ❌ ✗ ✘",
    "error": "error errored err exception crash crashed timeout timed_out",
    "unknown": "unknown unmeasured unset none null nan n/a na <na> skip skipped pending neutral -",
}
_STATUS_OF = {word: status for status, words in _SPELLINGS.items() for word in words.split()}
# Skin tones and the emoji variation selector do not change what a thumb means.
_PLAIN = str.maketrans(" ", "_", "\ufe0f🏻🏼🏽🏾🏿")


def status_of(value: Any) -> Status | None:
    """The status that `value` spells, or None where it spells none."""
    word = str(value).strip().lower().translate(_PLAIN).replace("s-", "s_")
    return _STATUS_OF.get(word) if word else "unknown"


def read_status(value: Any) -> Status:
    status = status_of(value)
    if status is None:
        raise ValueError("not a verdict; use success, failure, error or unknown")
    return status


def read_rating(value: Any) -> str | None:
    status = status_of(value)
    if status in (None, "error"):
        raise ValueError("not a rating; use positive or negative, and `score` for a number")
    return {"success": "positive", "failure": "negative"}.get(str(status))
