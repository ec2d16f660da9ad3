"""CPU time and peak memory for embedding, grouping and mapping many distinct notes.

python benchmarks/quality/scale.py 20000
"""

import random
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import notes
import numpy as np

from workbench.core.families.borrowing import encode_many
from workbench.core.families.embedding import load_encoder
from workbench.core.families.grouping import group
from workbench.core.families.layout import extend_layout, lay_out
from workbench.core.families.placement import place
from workbench.core.families.points import Points

_DETAILS = {
    "for": "Ann Bob Cy Di Ed Flo Gus Hal Ida Jo Kim Lu Max Ned Oli Pam Raj Sue Tom Uma",
    "in": "Paris Oslo Lima Cairo Perth Quito Delhi Osaka Turin Leeds Accra Hanoi Sofia Tunis",
    "on": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
}


def distinct_notes(count: int) -> dict[str, str]:
    """Notes that stay distinct after masking, each with its fault."""
    rng, found = random.Random(0), {}
    wordings = notes.once("shop") + notes.once("coding")
    options = [(word, values.split()) for word, values in _DETAILS.items()]
    while len(found) < count:
        note, fault = rng.choice(wordings)
        details = [f"{word} {rng.choice(values)}" for word, values in rng.sample(options, 3)]
        found[" ".join([note, *details])] = fault
    return found


@contextmanager
def timed(stage: str) -> Iterator[None]:
    started = time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{stage}: {time.process_time() - started:.1f} CPU seconds, peak {peak:.0f} MB")


def main(count: int) -> None:
    faults = distinct_notes(count)
    texts, encoder = list(faults), load_encoder()
    if encoder is None:
        raise SystemExit("The sentence model is not available.")
    with timed("Embed"):
        vectors = dict(zip(texts, encode_many(encoder.encode, texts), strict=True))
    with timed("Group"):
        points = Points(texts, ["note"] * count, [""] * count, vectors)
        labels = group(points)
    with timed("Draw"):
        positions = lay_out(points, labels)
    with timed("Place and draw 1,000 more"):
        points, new = Points(texts, points.sources, points.contexts, vectors), np.arange(1000)
        place(points, labels, np.zeros(count, bool), new)
        positions[new] = np.nan
        extend_layout(points, labels, positions)
    # Imported last, so that drawing pays for the import of scikit-learn as it does in use.
    from sklearn.metrics import adjusted_mutual_info_score

    score = adjusted_mutual_info_score(list(faults.values()), labels)
    print(f"{labels.max() + 1} families, AMI {score:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
