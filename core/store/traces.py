"""Finding and loading stored traces."""

from collections.abc import Iterable, Sequence

from workbench.core.errors import WorkbenchError
from workbench.core.models import Trace
from workbench.core.store.bulk import keys_table, registered
from workbench.core.store.queries import Database, column

_LOOKUP = """
    SELECT wanted.name, list(key), list(trace_id ORDER BY position)
    FROM wanted JOIN trace_rows ON wanted.name = {name} GROUP BY wanted.name
"""
FAILURE_ID = "'fail-' || sha256(local_id)[:12]"
"""What evalkeep calls a trace's failure."""
_WAYS_TO_NAME = ("trace_id", "run || '/' || local_id", "local_id", FAILURE_ID)


def keys_of(db: Database, trace_ids: Sequence[str | int]) -> list[int]:
    """The key of each named trace. `RUN/ID` is accepted for any trace in a run."""
    names = [str(trace_id) for trace_id in trace_ids]
    found: dict[str, int] = {}
    for way in _WAYS_TO_NAME:
        missing = list(set(names) - found.keys())
        if not missing:
            break
        with registered(db, "wanted", {"name": missing}):
            matches = db.execute(_LOOKUP.format(name=way)).fetchall()
        for name, keys, full_names in matches:
            if len(keys) > 1:
                choices = ", ".join(full_names[:5])
                raise WorkbenchError(
                    f"Several traces have the id {name}.", f"Use one of {choices}."
                )
            found[name] = keys[0]
    for name in names:
        if name not in found:
            raise WorkbenchError(f"There is no trace {name}.", "See `workbench trace list`.")
    return [found[name] for name in names]


def gone(db: Database, keys: Iterable[int]) -> list[int]:
    """Those that were removed since they were read. Nothing made from them may be stored."""
    with registered(db, "known", keys_table(keys)):
        return column(db, "SELECT key FROM known ANTI JOIN traces USING (key)")


def only(db: Database, keys: Iterable[int]) -> str:
    """A SQL condition for these traces. A join on hashed keys would decompress every body."""
    with registered(db, "located", keys_table(keys)):
        positions = column(db, "SELECT position FROM traces SEMI JOIN located USING (key)")
    return f"position IN ({', '.join(map(str, positions))})" if positions else "false"


def fetch(db: Database, keys: Iterable[int]) -> list[tuple[int, str, str | None, int | None, str]]:
    """Stored rows for `parse`, which can run after the connection is given up."""
    query = f"SELECT key, local_id, run, trial, body FROM trace_rows WHERE {only(db, keys)}"
    return db.execute(query).fetchall()


def parse(rows: Iterable[tuple[int, str, str | None, int | None, str]]) -> dict[int, Trace]:
    traces = {}
    for key, local_id, run, trial, body in rows:
        trace = traces[key] = Trace.model_validate_json(body)
        trace.trace_id, trace.run, trace.trial = local_id, run, trial
    return traces


def load(db: Database, keys: Iterable[int]) -> dict[int, Trace]:
    """Whole traces by key, each under its run's current name."""
    return parse(fetch(db, keys))
