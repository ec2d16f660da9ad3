"""Finding the turn of a conversation at which a decision fell."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from workbench.core.contrast import mentions
from workbench.core.suite.conversation import user_positions
from workbench.core.suite.expectations import Call
from workbench.core.suite.judging import is_call
from workbench.core.suite.model import Turn
from workbench.core.suite.speech import agrees, is_farewell, same_words

_STEM = 5
_SHORTEST_VALUE = 3


def turn_before(turns: Sequence[Turn], index: int) -> int:
    """The position of the user's message that the turn at `index` answers."""
    users = user_positions(turns)
    return max((position for position in users if position < index), default=users[0])


def last_request(turns: Sequence[Turn], *, crashed: bool = False) -> int:
    """The user's last message that asks for something. A crash leaves it unanswered."""
    return _requests(turns, crashed)[-1]


def when_due(call: Call, turns: Sequence[Turn], passing: Sequence[Sequence[Turn]]) -> int:
    """The user's message after which a call that was never made should have come.

    A passing trial of the same script shows it. Otherwise it is the last message that touches on
    the call: by then the user has said all that they ever would.
    """
    for trial in passing:
        made = next((index for index, turn in enumerate(trial) if is_call(turn, call)), 0)
        script = [trial[index].content for index in user_positions(trial) if index < made]
        ours = user_positions(turns)[: len(script)]
        heard = [turns[index].content for index in ours]
        if script and len(heard) == len(script) and all(map(same_words, script, heard)):
            return ours[-1]
    stems = [word[:_STEM].lower() for word in re.findall(r"[A-Za-z][a-z]{3,}", call.tool)]
    cues = [*stems, *(text for text in _leaves(call.arguments) if len(text) >= _SHORTEST_VALUE)]
    requests = _requests(turns, crashed=False)
    touching = [
        position
        for position in requests
        if agrees(turns[position].content)
        or any(mentions(turns[position].content, cue) for cue in cues)
    ]
    return (touching or requests)[-1]


def _requests(turns: Sequence[Turn], crashed: bool) -> list[int]:
    users = user_positions(turns)
    answered = [position for position in users if crashed or position + 1 < len(turns)]
    return users[:1] + [p for p in answered[1:] if not is_farewell(turns[p].content)]


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)
