"""Sentence vectors for signatures, computed once and kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from workbench.core.cluster import cluster
from workbench.core.curation.signing import refresh_signatures
from workbench.core.errors import WorkbenchError
from workbench.core.families.borrowing import encode_many
from workbench.core.families.embedding import DEFAULT_MODEL, load_encoder
from workbench.core.families.points import Floats, Halves
from workbench.core.parallel import Apply
from workbench.core.progress import Progress
from workbench.core.store import Store, column
from workbench.core.store.bulk import registered

_TEXTS_PER_TASK = 32


class FamilySettings(BaseModel):
    """The `families` section of workbench.yaml."""

    model_config = ConfigDict(extra="forbid")

    model: str | None = Field(
        DEFAULT_MODEL, description="A sentence model's hub name or folder; null for TF-IDF only."
    )


@dataclass
class Vectors:
    by_text: dict[str, Halves] | None
    model: str | None
    """None where TF-IDF is used alone."""
    notice: str | None = None


def embed_on_cluster(store: Store, scheduler: str, progress: Progress) -> None:
    """Store the vectors that the failures lack, so that a discovery finds them ready."""
    with cluster(scheduler) as apply:
        refresh_signatures(store, progress)
        with store.read() as db:
            texts = column(db, "SELECT DISTINCT text FROM failure_rows JOIN signatures USING (key)")
        vectors_for(store, texts, progress, apply)


def _encode_with(apply: Apply, model: str, texts: Sequence[str]) -> Floats:
    # Encoding no texts tells the model's width.
    tasks = (texts[at : at + _TEXTS_PER_TASK] for at in range(0, len(texts) or 1, _TEXTS_PER_TASK))
    return np.concatenate(list(apply(partial(_encode, model), tasks)))


def _encode(model: str, texts: Sequence[str]) -> Floats:
    encoder = load_encoder(model)
    if encoder is None:
        raise WorkbenchError(
            f"A worker cannot get the sentence model {model}.",
            "Put it in a folder that every worker has, and name that as families.model.",
        )
    return encoder.encode(texts)


def vectors_for(
    store: Store, texts: list[str], progress: Progress, workers: Apply | None = None
) -> Vectors:
    model = store.config.read("families", FamilySettings).model
    if model is None or not texts:
        return Vectors(None, None)
    distinct = list(dict.fromkeys(texts))
    with store.read() as db, registered(db, "wanted", {"text": distinct}):
        query = "SELECT text, vector FROM vectors SEMI JOIN wanted USING (text) WHERE model = ?"
        rows = db.execute(query, [model]).fetchall()
    stored = {text: np.frombuffer(vector, np.float16) for text, vector in rows}
    if missing := sorted(text for text in distinct if text not in stored):
        if not workers and load_encoder(model) is None:
            notice = f"The sentence model {model} is not available, so only TF-IDF was used."
            return Vectors(None, None, notice)
        encode = partial(_encode_with, workers, model) if workers else partial(_encode, model)
        encoded = encode_many(encode, missing, progress)
        blobs = pa.Array.from_buffers(
            pa.binary(encoded[0].nbytes), len(encoded), [None, pa.py_buffer(encoded)]
        )
        fresh = {"text": missing, "vector": blobs}
        with store.write_derived() as db, registered(db, "encoded", fresh):
            # A text's trace may have been forgotten meanwhile.
            query = "SELECT ?, text, vector FROM encoded SEMI JOIN signatures USING (text)"
            db.execute(f"INSERT INTO vectors {query}", [model])
        stored.update(zip(missing, encoded, strict=True))
    return Vectors(stored, model)
