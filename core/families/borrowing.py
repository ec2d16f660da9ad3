"""Vectors for very many texts, without running the model on each near copy."""

from collections.abc import Callable, Sequence
from zlib import crc32

import numpy as np

from workbench.core.families.points import BLOCK, Floats, Halves, Lexicon
from workbench.core.progress import Progress, silent

ALWAYS_ENCODED = 3000
ROUND = 1000
NEAR_COPY = 0.7


def encode_many(
    encode: Callable[[Sequence[str]], Floats], texts: Sequence[str], progress: Progress = silent
) -> Halves:
    """A vector for each of these distinct texts, whatever their order.

    Past the first few thousand, a text that shares most of its words with an encoded one takes
    that one's vector. Texts that are really different are all encoded, however many there are.
    """
    lots = sorted((crc32(text.encode(errors="replace")), text, i) for i, text in enumerate(texts))
    waiting = np.array([index for _, _, index in lots], np.intp)
    vectors = np.empty((len(texts), encode([]).shape[1]), np.float16)
    lexicon, worthwhile = None, len(texts) > ALWAYS_ENCODED + ROUND
    if worthwhile:
        sample = [texts[index] for index in waiting[:ALWAYS_ENCODED]]
        lexicon = Lexicon(sample, complete=False, by_rarity=False)
        parts = [lexicon.entries(texts[at : at + BLOCK]) for at in range(0, len(texts), BLOCK)]
        columns, weights = map(np.concatenate, zip(*parts, strict=True))
    lenders = waiting[:0]
    while len(waiting):
        progress("Comparing failures", len(texts) - len(waiting), len(texts))
        batch, waiting = waiting[:ROUND], waiting[ROUND:]
        vectors[batch] = encode([texts[index] for index in batch])
        lenders = np.concatenate([lenders, batch])
        if lexicon and worthwhile and len(texts) - len(waiting) >= ALWAYS_ENCODED:
            offered = lexicon.rows(columns[lenders], weights[lenders])
            served = np.zeros(len(waiting), bool)
            for at in range(0, len(waiting), BLOCK):
                asking = waiting[at : at + BLOCK]
                alike = lexicon.rows(columns[asking], weights[asking]) @ offered.T
                near = served[at : at + BLOCK] = alike.max(axis=1) >= NEAR_COPY
                vectors[asking[near]] = vectors[lenders[alike.argmax(axis=1)[near]]]
            # Comparing costs about a hundredth of encoding, so it stops once it serves too few.
            worthwhile = served.sum() > len(waiting) / 50
            waiting, lenders = waiting[~served], lenders[:0]
    return vectors
