"""Erasing traces and everything that was made from them."""

import json
from dataclasses import dataclass

import pyarrow as pa

from workbench.core.curation.representatives import name_from_signatures
from workbench.core.ingest.removal import remove_traces
from workbench.core.store import Database, column, records
from workbench.core.store.bulk import delete, keys_table, registered
from workbench.core.suite.storage import forget_tests

_TABLES_OF_WORDS = ("reviews", "labels", "notes", "placements")


@dataclass
class Forgotten:
    traces: int
    """Those named, and the trials that replayed them."""
    tests: list[str]


def forget(db: Database, keys: list[int]) -> Forgotten:
    """The log keeps its entries, which hold no text. Run it within `Store.rewrite`."""
    tests = forget_tests(db, keys)
    with registered(db, "erased", {"case_id": pa.array(tests, pa.string())}):
        replays = column(
            db,
            "SELECT key FROM traces SEMI JOIN erased USING (case_id)"
            " WHERE run_id IN (SELECT run_id FROM runs WHERE target IS NOT NULL)",
        )
    keys = list({*keys, *replays})
    with registered(db, "gone", keys_table(keys)):
        query = "SELECT DISTINCT family_id FROM placements SEMI JOIN gone USING (key)"
        families = [family for family in column(db, query) if family]
    remove_traces(db, keys)
    for table in _TABLES_OF_WORDS:
        delete(db, table, keys)
    for family_id in families:
        _name_afresh(db, family_id)
    db.execute("DELETE FROM model_answers WHERE key IS NULL")
    db.execute("DELETE FROM derived WHERE name = 'contrast'")
    drop_unused_vectors(db)
    return Forgotten(len(keys), tests)


def drop_unused_vectors(db: Database) -> None:
    db.execute("DELETE FROM vectors WHERE text NOT IN (SELECT text FROM signatures)")


def _name_afresh(db: Database, family_id: str) -> None:
    """A name from signatures, or from a model, may quote a forgotten trace. A person's stays."""
    members = column(db, "SELECT DISTINCT key FROM placements WHERE family_id = ?", [family_id])
    first_name = name_from_signatures(db, members) or f"Family {family_id}"
    db.execute("UPDATE families SET first_name = ? WHERE family_id = ?", [first_name, family_id])
    db.execute("DELETE FROM family_names WHERE family_id = ? AND by_model NOTNULL", [family_id])
    [name] = column(db, "SELECT name FROM family_titles WHERE family_id = ?", [family_id])
    db.execute("UPDATE test_reviews SET family = ? WHERE family_id = ?", [name, family_id])
    for run in records(db, "SELECT run_id, setup FROM runs WHERE target IS NOT NULL"):
        setup = json.loads(run["setup"])
        for recorded in (setup.get("families") or {}).values():
            if recorded.get("family_id") == family_id:
                recorded["name"] = name
        db.execute("UPDATE runs SET setup = ? WHERE run_id = ?", [json.dumps(setup), run["run_id"]])
