"""Undo and redo, and where they send the failures that arrived after the edit."""

from workbench.core.curation import log
from workbench.core.curation.log import Author, Edit
from workbench.core.curation.snapshot import take_snapshot
from workbench.core.errors import WorkbenchError
from workbench.core.store import Database, Store, column, records, scalar
from workbench.core.store.bulk import registered

_LATER_PLACEMENTS = """
    FROM (
        FROM active_placements WHERE edit_id > $edit
        QUALIFY recency = max(recency) OVER (PARTITION BY key, edit_id)
    ) WHERE family_id IN (SELECT unnest($families::VARCHAR[]))
"""


def undo(store: Store, author: Author, edit_id: int | None) -> int:
    store.require_writable()
    while True:
        with store.read() as db:
            head = log.latest(db)
            edit = _reversible(db, edit_id or log.next_to_undo(db), "undo")
        sides = _nearer_sides(store, edit) if edit.kind == "merge" else {}
        with store.write() as db:
            if log.latest(db) != head:
                continue
            entry = _record(db, author, "undo", edit)
            if sides:
                _return_to_sides(db, entry, edit, sides)
            _empty_created_families(db, entry, edit)
            return entry


def redo(store: Store, author: Author, edit_id: int | None) -> int:
    with store.write() as db:
        edit = _reversible(db, edit_id or log.next_to_redo(db), "redo")
        entry = _record(db, author, "redo", edit)
        if edit.kind == "merge":
            kept, *absorbed = edit.families
            db.execute(
                "INSERT INTO placements SELECT edit_id, $entry, key, $kept, by_hand, signed_as"
                + _LATER_PLACEMENTS,
                {"entry": entry, "kept": kept, "edit": edit.edit_id, "families": absorbed},
            )
        return entry


def _reversible(db: Database, edit_id: int | None, verb: str) -> Edit:
    if edit_id is None:
        raise WorkbenchError(f"There is nothing to {verb}.", "See `workbench history`.")
    edit = log.entry(db, edit_id)
    if edit.target is not None:
        raise WorkbenchError(
            f"Entry {edit_id} is itself an undo or a redo.", f"Use edit {edit.target}."
        )
    if edit.undone != (verb == "redo"):
        raise WorkbenchError(f"Edit {edit_id} is {'already' if edit.undone else 'not'} undone.")
    return edit


def _record(db: Database, author: Author, kind: str, edit: Edit) -> int:
    query = "SELECT members, families, subjects FROM edits WHERE edit_id = ?"
    return log.record(
        db, author, kind, target=edit.edit_id, **records(db, query, [edit.edit_id])[0]
    )


def _nearer_sides(store: Store, merge: Edit) -> dict[int, str]:
    """For each failure that a discovery put in the merged family, the side that it is more like."""
    with store.read() as db:
        later = {"edit": merge.edit_id, "families": merge.families[:1]}
        arrivals = column(db, f"SELECT DISTINCT key {_LATER_PLACEMENTS} AND NOT by_hand", later)
        if not arrivals:
            return {}
        before = db.execute(
            """
            SELECT key, arg_max_null(family_id, recency) FROM active_placements
            WHERE edit_id < $1 AND amended_by IS DISTINCT FROM $1
                AND key IN (SELECT unnest(members) FROM edits WHERE edit_id = $1)
            GROUP BY key
            """,
            [merge.edit_id],
        ).fetchall()
    return take_snapshot(store).nearest_among(dict(before), arrivals)


def _return_to_sides(db: Database, entry: int, merge: Edit, sides: dict[int, str]) -> None:
    with registered(db, "sides", {"key": list(sides), "side": list(sides.values())}):
        db.execute(
            f"""
            INSERT INTO placements SELECT edit_id, $entry, key, side, by_hand, signed_as
            FROM ({_LATER_PLACEMENTS} AND NOT by_hand) JOIN sides USING (key)
            """,
            {"entry": entry, "edit": merge.edit_id, "families": merge.families[:1]},
        )


def _empty_created_families(db: Database, entry: int, edit: Edit) -> None:
    """Later arrivals go to the family that was split, or wait for the next discovery."""
    created = column(db, "SELECT family_id FROM families WHERE created_by = ?", [edit.edit_id])
    parents = edit.families[1:2] if edit.kind == "split" else []
    query = "SELECT family_id FROM family_rows WHERE family_id IN (SELECT unnest(?::VARCHAR[]))"
    parent = scalar(db, query, [parents])
    db.execute(
        "INSERT INTO placements SELECT edit_id, $entry, key, $parent, false,"
        f" if($parent IS NULL, NULL, signed_as) {_LATER_PLACEMENTS} AND NOT by_hand",
        {"entry": entry, "parent": parent, "edit": edit.edit_id, "families": created},
    )
