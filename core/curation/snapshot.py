"""The current failures and their families, as the arrays that the algorithms take."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import numpy.typing as npt

from workbench.core.curation.signing import refresh_signatures
from workbench.core.curation.vectors import Vectors, vectors_for
from workbench.core.families.placement import place
from workbench.core.families.points import Points
from workbench.core.progress import Progress, silent
from workbench.core.store import Database, Store, scalar

Ints = npt.NDArray[np.int64]
Flags = npt.NDArray[np.bool_]

_IN_CURATED = "coalesce(family_id IN (SELECT family_id FROM family_rows WHERE curated), false)"
# An analyst's own words can take a failure out of a curated family; a model's or a user's cannot.
_IS_NEW = f"""
    NOT by_hand AND signed_as IS DISTINCT FROM md5_number_lower(text) AND (
        family_id IS NULL OR source = 'note' AND (
            note IS NOT NULL OR summary IS NOT NULL AND labelled_by_model IS NULL
            OR NOT {_IN_CURATED}
        )
    )
"""
_FAILURES = f"""
    SELECT key, trace_id, family_id, by_hand, text, source, title, context,
        md5_number_lower(text) AS signed_now, {_IS_NEW} AS is_new, {_IN_CURATED} AS in_curated,
        if(source = 'message', tested_family, NULL) AS tested_family
    FROM failure_rows JOIN signatures USING (key) LEFT JOIN (
        SELECT run_id, key AS case_id, value ->> 'family_id' AS tested_family
        FROM runs, json_each(setup, '$.families') WHERE target IS NOT NULL
    ) USING (run_id, case_id)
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
        placed, _ = place(self.points, labels, labels >= 0, rows, force=True)
        return {self.keys[row]: sides[label] for row, label in zip(rows, placed, strict=True)}


@dataclass
class _Kept:
    stamp: tuple[int, ...]
    signatures: list[list[str]]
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
    refresh_signatures(store, progress)
    with store.read() as db:
        query = f"SELECT count(*) FROM failure_rows JOIN signatures USING (key) WHERE {_IS_NEW}"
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
    signatures = [rows[name].to_pylist() for name in ("text", "source", "context")]
    if kept and kept.signatures == signatures and kept.stamp[1:] == stamp[1:]:
        points, vectors = kept.snapshot.points, kept.snapshot.vectors
    else:
        texts, sources, contexts = signatures
        vectors = vectors_for(store, texts, progress)
        points = Points(texts, sources, contexts, vectors.by_text)
    placed = rows["family_id"].to_pylist()
    families = sorted(set(placed) - {None}, key=lambda family: int(family[1:]))
    label_of = {family: label for label, family in enumerate(families)}
    snapshot = Snapshot(
        keys=rows["key"].to_pylist(),
        trace_ids=rows["trace_id"].to_pylist(),
        titles=rows["title"].to_pylist(),
        points=points,
        vectors=vectors,
        families=families,
        labels=np.array([label_of.get(family, -1) for family in placed], np.int64),
        tested_for=np.array([label_of.get(f, -1) for f in rows["tested_family"].to_pylist()], int),
        by_hand=np.array(rows["by_hand"].to_pylist(), bool),
        in_curated=np.array(rows["in_curated"].to_pylist(), bool),
        is_new=np.array(rows["is_new"].to_pylist(), bool),
        signed_now=np.array(rows["signed_now"].to_pylist(), np.uint64),
        last_placement=head,
    )
    _kept[store] = _Kept(stamp, signatures, snapshot)
    return snapshot
