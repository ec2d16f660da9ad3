"""The current failures and their families, as the arrays that the algorithms take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from workbench.core.curation.signing import refresh_signatures
from workbench.core.curation.vectors import Vectors, vectors_for
from workbench.core.families.placement import place
from workbench.core.families.points import Ints, Points
from workbench.core.progress import Progress, silent
from workbench.core.store import Database, Store, scalar
from workbench.core.store.bulk import registered

Flags = npt.NDArray[np.bool_]

# An analyst's own words can take a failure out of a curated family; a model's or a user's cannot.
_STANDING = """(
    SELECT *, md5_number_lower(text) AS signed_now,
        coalesce(curated, false) AS in_curated,
        NOT by_hand AND signed_as IS DISTINCT FROM signed_now AND (
            family_id IS NULL OR source = 'note' AND (
                note IS NOT NULL OR summary IS NOT NULL AND labelled_by_model IS NULL
                OR NOT in_curated
            )
        ) AS is_new
    FROM failure_rows LEFT JOIN signatures USING (key)
    LEFT JOIN (SELECT family_id, curated FROM family_rows) USING (family_id)
)"""
_FAILURES = f"""
    SELECT key, hash(key, text, source, title, context) AS wording, trace_id, family_id, by_hand,
        signed_now, is_new, in_curated,
        if(source = 'message' AND status != 'error', tested_family, NULL) AS tested_family
    FROM {_STANDING} LEFT JOIN (
        SELECT run_id, key AS case_id, value ->> 'family_id' AS tested_family
        FROM runs, json_each(setup, '$.families') WHERE target IS NOT NULL
    ) USING (run_id, case_id)
    WHERE text IS NOT NULL ORDER BY key
"""
_SIGNATURES = """
    SELECT key, text, source, context, title FROM signatures SEMI JOIN wanted USING (key)
    ORDER BY text, context, key
"""


@dataclass
class Snapshot:
    """One row for each failure. `labels` index `families`, with -1 for unplaced."""

    keys: list[int]
    trace_ids: list[str]
    titles: list[str]
    points: Points
    vectors: Vectors
    families: list[str]
    labels: Ints
    tested_for: Ints
    """For a trial that only a check's message explains, the family that its test guards against."""
    by_hand: Flags
    in_curated: Flags
    is_new: Flags
    """Not yet seen by a discovery, or described anew since then and free to move."""
    signed_now: npt.NDArray[np.uint64]
    last_placement: int

    @cached_property
    def _row_of(self) -> dict[int, int]:
        return {key: row for row, key in enumerate(self.keys)}

    def rows(self, keys: Iterable[int]) -> Ints:
        return np.array([self._row_of[key] for key in keys if key in self._row_of], np.int64)

    def family_ids(self, labels: Iterable[Any]) -> list[str | None]:
        return [self.families[label] if label >= 0 else None for label in labels]

    def nearest_among(self, examples: Mapping[int, str | None], keys: list[int]) -> dict[int, str]:
        """For each key, the family that it is most like, among those of the examples."""
        sides = sorted({side for side in examples.values() if side})
        labels = np.full(len(self.keys), -1)
        for key, side in examples.items():
            if side and key in self._row_of:
                labels[self._row_of[key]] = sides.index(side)
        rows = self.rows(keys)
        labels[rows] = -1
        if not len(rows) or labels.max() < 0:
            return {}
        placed = place(self.points, labels, labels >= 0, rows, force=True)
        return {self.keys[row]: sides[label] for row, label in zip(rows, placed, strict=True)}


@dataclass
class _Kept:
    stamp: tuple[int, ...]
    wording: pa.ChunkedArray
    snapshot: Snapshot


_kept: WeakKeyDictionary[Store, _Kept] = WeakKeyDictionary()


def last_placement(db: Database) -> int:
    """The latest entry of the log that could have changed where a failure is."""
    query = """
        SELECT coalesce(max(edit_id), 0) FROM edits
        WHERE target IS NOT NULL OR edit_id IN (SELECT edit_id FROM placements)
    """
    return int(scalar(db, query))


def count_new(store: Store, progress: Progress) -> int:
    """How many failures the next discovery would take up."""
    refresh_signatures(store, progress, new=False)
    with store.read() as db:
        query = f"SELECT count(*) FROM {_STANDING} WHERE is_new OR text IS NULL AND NOT by_hand"
        return int(scalar(db, query))


def take_snapshot(store: Store, progress: Progress = silent) -> Snapshot:
    """Features are costly, so they are kept for as long as the signatures stay the same."""
    kept = _kept.get(store)
    if kept and kept.stamp == store.stamp():
        return kept.snapshot
    refresh_signatures(store, progress)
    with store.read() as db:
        stamp, head = store.stamp(), last_placement(db)
        rows = db.sql(_FAILURES).to_arrow_table()
        if not (kept and kept.wording.equals(rows["wording"]) and kept.stamp[1:] == stamp[1:]):
            kept = None
            with registered(db, "wanted", rows.select(["key"])):
                signed = db.sql(_SIGNATURES).to_arrow_table()
    if kept:
        old = kept.snapshot
        keys, titles, points, vectors = old.keys, old.titles, old.points, old.vectors
    else:
        keys, texts, sources, contexts, titles = (part.to_pylist() for part in signed.columns)
        vectors = vectors_for(store, texts, progress)
        points = Points(texts, sources, contexts, vectors.by_text)
    wording, rows = rows["wording"], rows.take(np.searchsorted(rows["key"].to_numpy(), keys))
    families = sorted(rows["family_id"].unique().drop_null().to_pylist(), key=lambda f: int(f[1:]))

    def labels_of(name: str) -> Ints:
        found = pc.index_in(rows[name], pa.array(families, pa.string()))
        return np.array(found.fill_null(-1), np.int64)

    snapshot = Snapshot(
        keys=keys,
        trace_ids=rows["trace_id"].to_pylist(),
        titles=titles,
        points=points,
        vectors=vectors,
        families=families,
        labels=labels_of("family_id"),
        tested_for=labels_of("tested_family"),
        by_hand=np.array(rows["by_hand"], bool),
        in_curated=np.array(rows["in_curated"], bool),
        is_new=np.array(rows["is_new"].fill_null(False), bool),
        signed_now=np.array(rows["signed_now"], np.uint64),
        last_placement=head,
    )
    _kept[store] = _Kept(stamp, wording, snapshot)
    return snapshot
