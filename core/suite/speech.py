"""What a message does in a conversation, as far as its English wording shows."""

import re

_ANNOUNCES = re.compile(
    r"\b(let me(?! know)|let's|(i['\u2019]ll|i will|i am going to) (now|first|check|look|start)"
    r"|one moment|a moment|hold on)\b|^\W*(call|check|look|search|work|fetch)ing\b|(\.\.\.|…|:)$",
    re.IGNORECASE,
)
_REQUESTS = re.compile(r"[?\uff1f]|\bplease (confirm|provide|tell|share|specify|choose)\b", re.I)
_COURTESY = re.compile(
    r"[^.!?\n]*\b(anything else|(how|what) (else )?(can|may) I (help|assist|do))\b[^.!?\n]*\??",
    re.IGNORECASE,
)
_FAREWELL = re.compile(
    r"\b(thanks?|cheers|bye|goodbye|appreciate|that['\u2019]?s (all|it)|that is all|never ?mind)\b",
    re.IGNORECASE,
)
_ASKS_FOR_MORE = re.compile(
    r"\?|\b(yes|please|go ahead|proceed|confirm|also|(can|could) you|i['\u2019]d like|i want)\b",
    re.IGNORECASE,
)
_AGREES = re.compile(r"^\W*(yes|yep|sure)\b|\b(go ahead|proceed|i confirm)\b", re.IGNORECASE)


def announces_work(reply: str) -> bool:
    """Whether the agent says that it is about to do something, as in "Let me check."."""
    return _ANNOUNCES.search(reply.strip()[-500:]) is not None


def asks_the_user(reply: str) -> bool:
    """Whether the agent waits for an answer. "Anything else?" does not count."""
    return _REQUESTS.search(_COURTESY.sub("", reply[-1000:])) is not None


def is_farewell(message: str) -> bool:
    """Whether the user is only closing the conversation."""
    return _FAREWELL.search(message) is not None and _ASKS_FOR_MORE.search(message) is None


def agrees(message: str) -> bool:
    """Whether the user gives the go-ahead."""
    return _AGREES.search(message) is not None


def same_words(one: str, other: str) -> bool:
    return re.findall(r"\w+", one.lower()) == re.findall(r"\w+", other.lower())
