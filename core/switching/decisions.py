"""What people and models said of single failures in evalkeep."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from workbench.core.curation import log
from workbench.core.models import Label
from workbench.core.store import Database, column
from workbench.core.store.bulk import insert, keys_table
from workbench.core.switching.transfer import Transfer

_REVIEWS = "SELECT * FROM failures WHERE status IN ('confirmed', 'dismissed') ORDER BY updated_at"
_LABELS = "SELECT * FROM failure_analyses JOIN failures USING (failure_id) ORDER BY analyzed_at"


def bring_reviews(transfer: Transfer) -> None:
    with transfer.store.write() as db:
        evident = set(column(db, "SELECT key FROM traces WHERE evidence IS NOT NULL"))
        wanted, authors = {}, {}
        for row in transfer.source.rows(_REVIEWS):
            for key in transfer.keys.get(row["trace_id"], ()):
                is_added = row["status"] == "confirmed" and key not in evident
                wanted[key] = (
                    "added" if is_added else row["status"],
                    transfer.redact(row["reason"]),
                )
                authors[key] = row["reviewer"]
        transfer.result.reviews = _record(
            transfer, db, "review", "decision, reason", wanted, authors
        )


def bring_labels(transfer: Transfer) -> None:
    wanted, authors = {}, {}
    for row in transfer.source.rows(_LABELS):
        with transfer.bringing(f"The label of {row['trace_id']}"):
            label = Label(
                type=row["failure_type"],
                component=row["component"],
                severity=row["severity"],
                summary=transfer.redact(row["summary"]),
            )
            model = None if row["analyzer"].startswith("manual") else row["analyzer"]
            for key in transfer.keys.get(row["trace_id"], ()):
                wanted[key] = (*label.model_dump().values(), model)
                authors[key] = row["labeler"]
    columns = ", ".join([*Label.model_fields, "by_model"])
    with transfer.store.write() as db:
        transfer.result.labels = _record(
            transfer, db, "label", columns, wanted, authors, is_ours="by_model IS NULL"
        )


def _record(
    transfer: Transfer,
    db: Database,
    noun: str,
    columns: str,
    wanted: Mapping[int, tuple[Any, ...]],
    authors: Mapping[int, str | None],
    is_ours: str = "true",
) -> int:
    table, kind = f"{noun}s", f"evalkeep_{noun}s"
    transfer.result.found[table] = len(wanted)
    new = transfer.unseen(
        db, wanted, table=table, columns=f"key, {columns}", kind=kind, noun=noun, is_ours=is_ours
    )
    for author, keys in transfer.by_author((authors[key], key) for key in new):
        rows = keys_table(keys)
        for index, name in enumerate(columns.split(", ")):
            rows = rows.append_column(name, pa.array([wanted[k][index] for k in keys], pa.string()))
        insert(db, table, rows, edit_id=log.record(db, author, kind, members=keys))
    return len(new)
