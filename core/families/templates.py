"""Group machine-written messages by the template that produced them.

Masking hides the values that look like values. What remains, such as a bare tool name, shows
itself by varying among messages that are otherwise the same.
"""

import builtins
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

import numpy as np

from workbench.core.families.masking import EXCEPTION_NAME
from workbench.core.families.points import Floats, Ints, members, similarities, word_features
from workbench.core.families.tree import link

Shape = tuple[str, ...]

MOST_TOKENS = 40
SLOT = "_"
VARIANT = 0.5
"""The share of its wording that a rare message must have in common with a template to join it."""

_TOKEN = re.compile(r"\w+(?:[.'-]\w+|\.<\w+>)*|[^\w\s]")
_IDENTIFIER = re.compile(r"[^\W_]_+[^\W_]|[a-z][A-Z]|\w\.[\w<]")
_DECISIVE = re.compile(rf"{EXCEPTION_NAME}|\d+$|(?:not|no|never)$")
# Built-in exceptions name their problem, apart from these, which are raised for anything.
_TELLING = {name for name in dir(builtins) if name.endswith("Error")} - {
    "AssertionError", "OSError", "RuntimeError", "TypeError", "ValueError",
}  # fmt: skip


def shapes(texts: Sequence[str]) -> list[Shape]:
    """Each text as tokens, with `_` in the places that vary among the texts."""
    found = [tuple(_TOKEN.findall(text))[:MOST_TOKENS] for text in texts]
    found = _generalise(found, _without_identifiers, variants=3)
    for _ in range(3):
        found = _generalise(found, _without_one_word, variants=4)
    return _generalise(found, _without_the_end, variants=3)


def _generalise(
    found: list[Shape], patterns: Callable[[Shape], Iterable[Shape]], variants: int
) -> list[Shape]:
    """Replace each shape by its pattern that most others share, if enough do."""
    options = {shape: list(patterns(shape)) for shape in set(found)}
    sharing: dict[Shape, set[Shape]] = defaultdict(set)
    for shape, offered in options.items():
        for pattern in offered:
            sharing[pattern].add(shape)
    common = {pattern for pattern, users in sharing.items() if len(users) >= variants}
    best = {
        shape: max(common.intersection(offered), key=lambda p: (len(sharing[p]), p), default=shape)
        for shape, offered in options.items()
    }
    return [best[shape] for shape in found]


def _says_enough(shape: Shape, words: int = 3) -> bool:
    return sum(token[0].isalpha() for token in shape) >= words


def _is_identifier(token: str) -> bool:
    return bool(_IDENTIFIER.search(token)) and not _DECISIVE.match(token)


def _without_identifiers(shape: Shape) -> Iterator[Shape]:
    pattern = tuple(SLOT if _is_identifier(token) else token for token in shape)
    if _says_enough(pattern, 2):
        yield pattern


def _without_one_word(shape: Shape) -> Iterator[Shape]:
    for word in dict.fromkeys(shape):
        if word[0].isalpha() and not _DECISIVE.match(word):
            pattern = tuple(SLOT if token == word else token for token in shape)
            if _says_enough(pattern, 2 if SLOT in shape else 3):
                yield pattern
    yield shape


def _without_the_end(shape: Shape) -> Iterator[Shape]:
    """A whole clause followed by details: "Could not decode the call: unexpected indent"."""
    for end, token in enumerate(shape):
        if token in ".:" and _says_enough(shape[:end], 4):
            yield (*shape[:end], token, SLOT)
            return


def looks_machine_written(shape: Shape) -> bool:
    """Whether a shape bears a program's marks: an error's name, an identifier or many values."""
    marks = sum(token == SLOT for token in shape)
    return marks * 10 >= len(shape) or any(_IDENTIFIER.search(token) for token in shape)


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Equal keys get equal numbers, in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def group_shapes(found: Sequence[Shape], counts: Ints, established: int) -> Ints:
    """A label for each shape.

    A shape with `established` failures is a template, and two templates stay apart however alike
    they read: "..., permission denied" is not "..., no such file". Rarer shapes join their like.
    """
    shape_of = numbered(found)
    distinct = [found[rows[0]] for rows in members(shape_of).values()]
    alike = _overlap(distinct)
    tree = link(1 - alike, np.ones(len(distinct)))
    labels = tree.labels(tree.heights <= 1 - VARIANT)
    settled = np.bincount(shape_of, counts) >= established
    for rows in members(labels).values():
        templates = rows[settled[rows]]
        if 2 * np.bincount(shape_of, counts)[templates].sum() > counts[np.isin(shape_of, rows)].sum():
            labels[rows] = tree.leaves * 2 + templates[alike[np.ix_(rows, templates)].argmax(axis=1)]
    return _join_exceptions(distinct, labels)[shape_of]


def _overlap(distinct: Sequence[Shape]) -> Floats:
    """The share of wording in common. Rare words get no more weight: here they are the values."""
    texts = [" ".join(token for token in shape if not _is_identifier(token)) for shape in distinct]
    return similarities(word_features(texts, by_rarity=False))


def _join_exceptions(distinct: Sequence[Shape], labels: Ints) -> Ints:
    """One family for each exception that names its problem, such as ZeroDivisionError."""
    raised = [shape[0] if shape and shape[0] in _TELLING else None for shape in distinct]
    for rows in members(numbered(raised)).values():
        if raised[rows[0]]:
            labels[rows] = labels[rows[0]]
    return labels
