"""Link a complaint to the family whose failures drew the same complaint.

"I never got a return label" is all the evidence on one trace. On forty others it sits beside the
stronger "Missing send_label", and those forty say where the first belongs.
"""

from collections import Counter

import numpy as np

from workbench.core.families.points import UNPLACED, Ints, Points, word_features

MOST_READ = 2000
SAME_COMPLAINT = 0.5
FEWEST = 3
AGREEMENT = 0.8


def echoed(points: Points, signatures: Ints, rows: Ints, labels: Ints) -> Ints:
    """For each signature, the one label among those of `rows` that carries it too, or -1."""
    found = np.full(len(signatures), UNPLACED)
    carried = Counter(
        (account, label)
        for row, label in zip(rows.tolist(), labels.tolist(), strict=True)
        for account in points.contexts[row].partition("\n")[0].split(" | ")
        if account and label != UNPLACED
    )
    if not carried or not len(signatures):
        return found
    read = sorted(carried, key=lambda pair: (-carried[pair], pair))[:MOST_READ]
    features = word_features(
        [*(account for account, _ in read), *(points.distinct[index] for index in signatures)]
    )
    families, column = np.unique([label for _, label in read], return_inverse=True)
    weights = np.zeros((len(read), len(families)), np.float32)
    weights[np.arange(len(read)), column] = [carried[pair] for pair in read]
    votes = (features[len(read) :] @ features[: len(read)].T >= SAME_COMPLAINT) @ weights
    clear = votes.max(axis=1) >= np.maximum(FEWEST, AGREEMENT * votes.sum(axis=1))
    return np.where(clear, families[votes.argmax(axis=1)], found)
