"""Failures as vectors whose dot product is their similarity."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, pairwise
from math import log
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from workbench.core.families.wording import roots

Ints = NDArray[np.intp]
Floats = NDArray[np.float32]
Halves = NDArray[np.float16]

UNPLACED = -1
MOST_COLUMNS = 768
MOST_TERMS = 64
MOST_RARITY = 2.5
"""The rarest words are mostly names and values, and must not outweigh the rest."""
VOCABULARY_SAMPLE = 3000
CENTRE_SAMPLE = 200
BLOCK = 2048


class Lexicon:
    """TF-IDF over words and word pairs, in a bounded number of columns.

    Common terms have a column each and rarer ones share. A term that only one text has adds to
    that text's length and needs no column, so a row may be shorter than 1.
    """

    def __init__(self, sample: Sequence[str], *, complete: bool, by_rarity: bool = True) -> None:
        seen = Counter(term for text in sample for term in _terms(text))
        shared = sorted((t for t, n in seen.items() if n > 1), key=lambda t: (-seen[t], t))
        self.width = max(1, min(len(shared), MOST_COLUMNS)) if complete else MOST_COLUMNS
        self._complete = complete
        self._size = len(sample) if by_rarity else 0
        self._known = {
            term: self._entry(term, seen[term], rank) for rank, term in enumerate(shared)
        }

    def _entry(self, term: str, texts: int, rank: int | None) -> tuple[int, float]:
        rarity = min(log((1 + self._size) / (1 + texts)), MOST_RARITY) if self._size else 0
        weight = (1 + rarity) * (0.5 if " " in term else 1)
        if rank is None and self._complete:
            return self.width, weight
        if rank is not None and rank < self.width:
            return rank, weight
        code = crc32(term.encode())
        return self.width - 1 - (code >> 1) % (self.width * 3 // 4), weight * (-1) ** (code & 1)

    def entries(self, texts: Sequence[str]) -> tuple[NDArray[np.int16], Floats]:
        """Each text's columns and their weights, padded with zero weights."""
        found = [
            [self._known.get(term) or self._entry(term, 1, None) for term in _terms(text)]
            for text in texts
        ]
        table = np.zeros((len(texts), MOST_TERMS, 2), np.float32)
        filled = np.arange(MOST_TERMS) < np.array([len(row) for row in found])[:, None]
        table[filled] = np.fromiter(chain(*chain(*found)), np.float32).reshape(-1, 2)
        lengths = np.linalg.norm(table[..., 1], axis=1, keepdims=True).clip(1e-9)
        return table[..., 0].astype(np.int16), table[..., 1] / lengths

    def rows(self, columns: NDArray[np.int16], weights: Floats) -> Floats:
        """`entries` as a dense matrix."""
        matrix = np.zeros((len(columns), self.width + 1), np.float32)
        row, slot = np.nonzero(weights)
        np.add.at(matrix.ravel(), row * (self.width + 1) + columns[row, slot], weights[row, slot])
        return matrix[:, :-1]


def word_features(texts: Sequence[str], *, by_rarity: bool = True) -> Floats:
    """TF-IDF rows that are comparable among these texts only."""
    lexicon = Lexicon(texts, complete=True, by_rarity=by_rarity)
    return lexicon.rows(*lexicon.entries(texts))


def _terms(text: str) -> list[str]:
    found = roots(text)
    return list(dict.fromkeys([*found, *map(" ".join, pairwise(found))]))[:MOST_TERMS]


class Points:
    """One row for each failure. Rows with the same text share a `signature` number.

    `vectors` holds a sentence vector for each distinct text; without it, only words count.
    """

    def __init__(
        self,
        texts: Sequence[str],
        sources: Sequence[str],
        contexts: Sequence[str],
        vectors: Mapping[str, Halves] | None = None,
    ) -> None:
        self.texts, self.sources, self.contexts, self.vectors = texts, sources, contexts, vectors
        # Sorted, so that nothing downstream depends on the order in which failures arrived.
        self.distinct = sorted(set(texts))
        number = {text: index for index, text in enumerate(self.distinct)}
        self.signature: Ints = np.fromiter((number[text] for text in texts), np.intp, len(texts))
        self._read = np.zeros(len(number), bool)
        self._columns = np.zeros((len(number), MOST_TERMS), np.int16)
        self._weights = np.zeros((len(number), MOST_TERMS), np.float32)

    def __len__(self) -> int:
        return len(self.texts)

    def features(self, signatures: Ints) -> Floats:
        """A row for each of these signatures: an even mix of its words and its meaning."""
        if self.vectors is None or not len(signatures):
            return self._words(signatures)
        mixed = np.hstack([self._words(signatures), self.meaning(signatures)])
        mixed *= 0.5**0.5
        return mixed

    def meaning(self, signatures: Ints) -> Floats:
        """These signatures' sentence vectors or, without a model, their words."""
        if self.vectors is None:
            return self._words(signatures)
        return np.array([self.vectors[self.distinct[index]] for index in signatures], np.float32)

    def blocks(self, signatures: Ints) -> Iterator[tuple[slice, Floats]]:
        """`features`, a bounded number of rows at a time."""
        for start in range(0, len(signatures), BLOCK):
            block = slice(start, start + BLOCK)
            yield block, self.features(signatures[block])

    def nearest(self, signatures: Ints, features: Floats) -> tuple[Ints, Floats]:
        """For each signature, the most similar row of `features`, and how similar it is."""
        best, alike = np.empty(len(signatures), np.intp), np.empty(len(signatures), np.float32)
        for block, rows in self.blocks(signatures):
            products = rows @ features.T
            best[block], alike[block] = products.argmax(axis=1), products.max(axis=1)
        return best, alike

    def context_features(self, rows: Ints) -> Floats:
        """A row for each of these failures, comparable within one call."""
        return word_features([f"{self.texts[row]} {self.contexts[row]}" for row in rows])

    def sample(self, signatures: Ints, limit: int, weights: Ints | None = None) -> Ints:
        """Positions of at most `limit` signatures, drawn by their text and favouring weight."""
        if len(signatures) <= limit:
            return np.arange(len(signatures))
        lots = self._lots[signatures] / (1 if weights is None else weights)
        return np.sort(np.argsort(lots, kind="stable")[:limit])

    @cached_property
    def source_of(self) -> NDArray[np.str_]:
        """Each signature's source; of several, the last in alphabetical order."""
        found = [""] * len(self.distinct)
        for signature, source in set(zip(self.signature.tolist(), self.sources, strict=True)):
            found[signature] = max(found[signature], source)
        return np.array(found)

    @cached_property
    def _lots(self) -> NDArray[np.float64]:
        return np.array([crc32(text.encode(errors="replace")) + 1.0 for text in self.distinct])

    @cached_property
    def _lexicon(self) -> Lexicon:
        chosen = self.sample(np.arange(len(self.distinct)), VOCABULARY_SAMPLE)
        texts = [self.distinct[index] for index in chosen]
        return Lexicon(texts, complete=len(texts) == len(self.distinct))

    def _words(self, signatures: Ints) -> Floats:
        if len(unread := signatures[~self._read[signatures]]):
            texts = [self.distinct[index] for index in unread]
            self._columns[unread], self._weights[unread] = self._lexicon.entries(texts)
            self._read[unread] = True
        return self._lexicon.rows(self._columns[signatures], self._weights[signatures])


def members(labels: Ints) -> dict[int, Ints]:
    """The positions that hold each label, unplaced ones aside."""
    order = np.argsort(labels, kind="stable")
    found, starts = np.unique(labels[order], return_index=True)
    groups = zip(found.tolist(), np.split(order, starts[1:]), strict=False)
    return {label: rows for label, rows in groups if label != UNPLACED}


def unit(rows: Floats) -> Floats:
    """The rows at length 1; a zero row stays zero."""
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6))


def similarities(features: Floats) -> Floats:
    """Each distinct signature against each other."""
    matrix = features @ features.T
    np.fill_diagonal(matrix, 1)
    return matrix


def centre(points: Points, rows: Ints) -> Floats:
    """The mean features of these rows, from a sample of their signatures."""
    signatures, counts = np.unique(points.signature[rows], return_counts=True)
    chosen = points.sample(signatures, CENTRE_SAMPLE, counts)
    return np.asarray(
        np.average(points.features(signatures[chosen]), 0, counts[chosen]), np.float32
    )
