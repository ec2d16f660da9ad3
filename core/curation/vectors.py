"""Sentence vectors for signatures, computed once and kept."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from workbench.core.families.embedding import DEFAULT_MODEL, load_encoder
from workbench.core.progress import Progress
from workbench.core.store import Store
from workbench.core.store.bulk import insert, registered

_CHUNK = 2_000


class FamilySettings(BaseModel):
    """The `families` section of workbench.yaml."""

    model_config = ConfigDict(extra="forbid")

    model: str | None = Field(
        DEFAULT_MODEL, description="A sentence model's hub name or folder; null for TF-IDF only."
    )


@dataclass
class Vectors:
    by_text: dict[str, npt.NDArray[np.float32]] | None
    model: str | None
    """None where TF-IDF is used alone."""
    notice: str | None = None


def vectors_for(store: Store, texts: list[str], progress: Progress) -> Vectors:
    model = store.config.read("families", FamilySettings).model
    if model is None or not texts:
        return Vectors(None, None)
    distinct = sorted(set(texts))
    with store.read() as db, registered(db, "wanted", {"text": distinct}):
        query = "SELECT text, vector FROM vectors SEMI JOIN wanted USING (text) WHERE model = ?"
        stored = dict(db.execute(query, [model]).fetchall())
    if missing := [text for text in distinct if text not in stored]:
        encoder = load_encoder(model)
        if encoder is None:
            notice = f"The sentence model {model} is not available, so only TF-IDF was used."
            return Vectors(None, None, notice)
        for start in range(0, len(missing), _CHUNK):
            progress("Embedding signatures", start, len(missing))
            chunk = missing[start : start + _CHUNK]
            blobs = [row.tobytes() for row in encoder.encode(chunk).astype(np.float16)]
            with store.write_derived() as db:
                insert(db, "vectors", {"text": chunk, "vector": pa.array(blobs)}, model=model)
            stored.update(zip(chunk, blobs, strict=True))
    matrix = np.frombuffer(b"".join(stored.values()), np.float16).reshape(len(stored), -1)
    return Vectors(dict(zip(stored, matrix.astype(np.float32), strict=True)), model)
