"""Group machine-written messages by the template that produced them.

Masking hides the values that look like values. What remains, such as a bare tool name, shows
itself by varying among messages that are otherwise the same.
"""

import builtins
import re
from collections import Counter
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
_DECISIVE = re.compile(rf"{EXCEPTION_NAME}|\d+$")
_RAISED = re.compile(EXCEPTION_NAME)
# Built-in exceptions name their problem, apart from these, which are raised for anything.
_TELLING = {name for name in dir(builtins) if name.endswith("Error")} - {
    "AssertionError", "OSError", "RuntimeError", "TypeError", "ValueError",
}  # fmt: skip


def shapes(texts: Sequence[str]) -> list[Shape]:
    """Each text as tokens, with `_` in the places that vary among the texts."""
    found = [tuple(_TOKEN.findall(text))[:MOST_TOKENS] for text in texts]
    for patterns in (_without_identifiers, *[_without_one_word] * 3, _without_the_end):
        found = _generalise(found, patterns)
    return found


def _generalise(found: list[Shape], patterns: Callable[[Shape], Iterable[Shape]]) -> list[Shape]:
    """Replace each shape by its pattern that most others share, if enough do."""
    stands_for = Counter(found)
    options = {shape: {*patterns(shape), shape} for shape in stands_for}
    users: Counter[Shape] = Counter()
    variants: Counter[Shape] = Counter()
    for shape, offered in options.items():
        users.update(offered)
        # A pattern that is already known speaks for all the texts behind it.
        variants.update({p: stands_for[shape] if p == shape else 1 for p in offered})
    # The more of a message stays the same, the fewer variants it takes to show a slot.
    common = {
        pattern
        for pattern, count in users.items()
        if count > 1 and variants[pattern] >= (3 if _says_enough(pattern, 5) else 4)
    }
    best = {
        shape: max(common & offered, key=lambda p: (variants[p], p), default=shape)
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
        if word[0].isalpha() and word not in ("no", "not") and not _DECISIVE.match(word):
            pattern = tuple(SLOT if token == word else token for token in shape)
            if _says_enough(pattern, 2 if SLOT in shape else 3):
                yield pattern


def _without_the_end(shape: Shape) -> Iterator[Shape]:
    """A whole clause followed by details: "Could not decode the call: unexpected indent"."""
    for end, token in enumerate(shape):
        if token in ".:" and _says_enough(shape[:end], 4):
            yield (*shape[:end], token, SLOT, *_decisive(shape[end:]))
            return


def looks_machine_written(text: str) -> bool:
    """Whether a masked text bears a program's marks: a value, an identifier or an error's name."""
    return SLOT in text or _IDENTIFIER.search(text) is not None


def numbered(keys: Iterable[Hashable]) -> Ints:
    """Equal keys get equal numbers, in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def group_shapes(found: Sequence[Shape], counts: Ints, established: int) -> Ints:
    """A label for each shape.

    A shape with `established` failures is a template, and two templates stay apart however alike
    they read: "..., permission denied" is not "..., no such file". Rarer shapes join their like,
    and so do the wordings of one exception.
    """
    shape_of = numbered(found)
    distinct = [found[rows[0]] for rows in members(shape_of).values()]
    totals = np.bincount(shape_of, counts)
    alike = _overlap(distinct)
    tree = link(1 - alike, np.ones(len(distinct)))
    keys: list[Hashable] = [None] * len(distinct)
    for label, rows in members(tree.labels(tree.heights <= 1 - VARIANT)).items():
        templates = rows[totals[rows] >= established]
        for row in rows:
            decisive = _decisive(distinct[row])
            keys[row] = (label, decisive)
            if decisive and _RAISED.match(distinct[row][0]):
                keys[row] = decisive[0] if decisive[0] in _TELLING else (label, decisive)
            elif row in templates:
                keys[row] = distinct[row]
            elif 2 * totals[templates].sum() > totals[rows].sum():
                keys[row] = distinct[templates[alike[row, templates].argmax()]]
    return numbered(keys)[shape_of]


def _decisive(shape: Shape) -> Shape:
    """The tokens that are never mere values: errors' names and status codes."""
    return tuple(filter(_DECISIVE.match, shape))


def _overlap(distinct: Sequence[Shape]) -> Floats:
    """The share of wording in common. Rare words get no more weight: here they are the values."""
    texts = [" ".join(t for t in shape if not _IDENTIFIER.search(t)) for shape in distinct]
    return similarities(word_features(texts, by_rarity=False))
