"""Failures as vectors whose dot product is their similarity."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from math import log
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from workbench.core.families.wording import FILLER, stem, words

Ints = NDArray[np.intp]
Floats = NDArray[np.float32]

UNPLACED = -1
MOST_COLUMNS = 1024
VOCABULARY_SAMPLE = 3000
BLOCK = 2048
MEANING_SHARE = 0.5


class Lexicon:
    """TF-IDF over words and word pairs, in a bounded number of columns.

    Common terms have a column each and rarer ones share. A term that only one text has adds to
    that text's length and needs no column, so a row may be shorter than 1.
    """

    def __init__(self, sample: Sequence[str], *, complete: bool) -> None:
        seen = Counter(term for text in sample for term in _terms(text))
        shared = sorted((t for t, n in seen.items() if n > 1), key=lambda t: (-seen[t], t))
        self.width = max(1, min(len(shared), MOST_COLUMNS)) if complete else MOST_COLUMNS
        self._complete = complete
        self._size = len(sample)
        self._known = {
            term: self._entry(term, seen[term], rank) for rank, term in enumerate(shared)
        }

    def _entry(self, term: str, texts: int, rank: int | None) -> tuple[int, float]:
        weight = (1 + log((1 + self._size) / (1 + texts))) * (0.5 if " " in term else 1)
        if rank is None and self._complete:
            return self.width, weight
        if rank is not None and rank < self.width:
            return rank, weight
        code = crc32(term.encode())
        return self.width - 1 - (code >> 1) % (self.width * 3 // 4), weight * (-1) ** (code & 1)

    def rows(self, texts: Sequence[str]) -> Floats:
        matrix = np.zeros((len(texts), self.width + 1), np.float32)
        entries = [
            (row, *(self._known.get(term) or self._entry(term, 1, None)))
            for row, text in enumerate(texts)
            for term in _terms(text)
        ]
        table = np.array(entries).reshape(-1, 3)
        row, column, weight = table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]
        lengths = np.sqrt(np.bincount(row, weight**2, len(texts)))
        np.add.at(matrix, (row, column), (weight / lengths[row]).astype(np.float32))
        return matrix[:, :-1]


def _terms(text: str) -> dict[str, None]:
    roots = [stem(word) for word in words(text) if word not in FILLER]
    return dict.fromkeys([*roots, *map(" ".join, pairwise(roots))])


class Points:
    """One row for each failure. Rows with the same text share a `signature` number.

    `vectors` holds a sentence vector for each distinct text; without it, only words count.
    """

    def __init__(
        self,
        texts: Sequence[str],
        sources: Sequence[str],
        contexts: Sequence[str],
        vectors: Mapping[str, Floats] | None = None,
    ) -> None:
        self.texts, self.sources, self.contexts, self.vectors = texts, sources, contexts, vectors
        # Sorted, so that nothing downstream depends on the order in which failures arrived.
        self.distinct = sorted(set(texts))
        number = {text: index for index, text in enumerate(self.distinct)}
        self.signature: Ints = np.fromiter((number[text] for text in texts), np.intp, len(texts))

    def __len__(self) -> int:
        return len(self.texts)

    def features(self, signatures: Ints) -> Floats:
        """A row for each of these signatures: an even mix of its words and its meaning."""
        if len(self.distinct) <= VOCABULARY_SAMPLE:
            return self._all_features[signatures]
        return self._features(signatures)

    def blocks(self, signatures: Ints) -> Iterator[tuple[slice, Floats]]:
        """`features`, a bounded number of rows at a time."""
        for start in range(0, len(signatures), BLOCK):
            block = slice(start, start + BLOCK)
            yield block, self.features(signatures[block])

    def context_features(self, rows: Ints) -> Floats:
        """A row for each of these failures, comparable within one call."""
        texts = [self.contexts[row] for row in rows]
        return Lexicon(texts, complete=True).rows(texts)

    def sample(self, signatures: Ints, limit: int, weights: Ints | None = None) -> Ints:
        """Positions of at most `limit` signatures, drawn by their text and favouring weight."""
        if len(signatures) <= limit:
            return np.arange(len(signatures))
        lots = self._lots[signatures] / (1 if weights is None else weights)
        return np.sort(np.argsort(lots, kind="stable")[:limit])

    @cached_property
    def _lots(self) -> NDArray[np.float64]:
        return np.array([crc32(text.encode(errors="replace")) + 1.0 for text in self.distinct])

    @cached_property
    def _lexicon(self) -> Lexicon:
        chosen = self.sample(np.arange(len(self.distinct)), VOCABULARY_SAMPLE)
        texts = [self.distinct[index] for index in chosen]
        return Lexicon(texts, complete=len(texts) == len(self.distinct))

    @cached_property
    def _all_features(self) -> Floats:
        return self._features(np.arange(len(self.distinct)))

    def _features(self, signatures: Ints) -> Floats:
        texts = [self.distinct[index] for index in signatures]
        lexical = self._lexicon.rows(texts)
        if not self.vectors or not texts:
            return lexical
        meaning = np.array([self.vectors[text] for text in texts], np.float32)
        return np.hstack([lexical * (1 - MEANING_SHARE) ** 0.5, meaning * MEANING_SHARE**0.5])


def members(labels: Ints) -> dict[int, Ints]:
    """The positions that hold each label, unplaced ones aside."""
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    groups = zip(found.tolist(), np.split(order, starts[1:]), strict=False)
    return {label: rows for label, rows in groups if label != UNPLACED}


def similarities(features: Floats) -> Floats:
    """Each distinct signature against each other."""
    matrix = features @ features.T
    np.fill_diagonal(matrix, 1)
    return matrix


def centres(points: Points, labels: Ints, limit: int = 200) -> tuple[Ints, Floats]:
    """The families' labels, and the mean features of each, from a sample of its signatures."""
    families, means = members(labels), []
    for rows in families.values():
        signatures, counts = np.unique(points.signature[rows], return_counts=True)
        chosen = points.sample(signatures, limit, counts)
        means.append(np.average(points.features(signatures[chosen]), 0, counts[chosen]))
    return np.array(list(families), np.intp), np.array(means, np.float32)
