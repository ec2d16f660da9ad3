"""Sentence vectors for signatures, computed once and kept."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field

from workbench.core.families.borrowing import encode_many
from workbench.core.families.embedding import DEFAULT_MODEL, load_encoder
from workbench.core.progress import Progress
from workbench.core.store import Store
from workbench.core.store.bulk import insert, registered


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
        encoded = encode_many(encoder.encode, missing, progress).astype(np.float16)
        blobs = [row.tobytes() for row in encoded]
        with store.write_derived() as db:
            insert(db, "vectors", {"text": missing, "vector": pa.array(blobs)}, model=model)
        stored.update(zip(missing, blobs, strict=True))
    matrix = np.frombuffer(b"".join(stored.values()), np.float16).reshape(len(stored), -1)
    return Vectors(dict(zip(stored, matrix.astype(np.float32), strict=True)), model)
