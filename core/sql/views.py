"""Laying `views.sql` over a project, with the parts that the product works out in Python."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
from duckdb.func import PythonUDFType
from duckdb.sqltypes import VARCHAR
from pydantic_core import to_json

from workbench.core.curation import log
from workbench.core.models import Trace
from workbench.core.runs import catalog
from workbench.core.store import Database, column
from workbench.core.store.bulk import registered

Rows = Iterable[dict[str, Any]]


def define(db: Database, is_wanted: Callable[[str], bool]) -> None:
    """Create every view in `memory`. A table that is not wanted stays empty."""
    for name, rows_in in _READERS.items():
        db.create_function(name, _on_bodies(rows_in), [VARCHAR], VARCHAR, type=PythonUDFType.ARROW)
    db.execute(f"CREATE MACRO verdict(status, decision) AS {catalog.VERDICT}")
    db.execute(Path(__file__).with_suffix(".sql").read_text("utf-8"))
    for name, rows_of in _TABLES.items():
        if is_wanted(name):
            db.execute("USE internal")
            rows = list(rows_of(db))
            db.execute("USE memory")
            _fill(db, name, rows)


def _fill(db: Database, table: str, rows: list[dict[str, Any]]) -> None:
    names = column(db, f"DESCRIBE {table}")
    with registered(db, "given", {name: [row.get(name) for row in rows] for name in names}):
        db.execute(f"INSERT INTO {table} FROM given")


def _on_bodies(rows_in: Callable[[Trace], Rows]) -> Callable[[pa.Array], pa.Array]:
    def read(bodies: pa.Array) -> pa.Array:
        traces = map(Trace.model_validate_json, bodies.to_pylist())
        texts = [to_json(list(rows_in(trace)), inf_nan_mode="null") for trace in traces]
        return pa.array(texts, pa.string())

    return read


def _events(trace: Trace) -> Rows:
    return (vars(event) | {"step": step} for step, event in enumerate(trace.conversation(), 1))


def _calls(trace: Trace) -> Rows:
    for number, (call, result) in enumerate(trace.exchanges(), 1):
        answer = {"result": result.result, "error": result.error} if result else {}
        yield vars(call) | answer | {"number": number, "answered": result is not None}


def _evaluations(trace: Trace) -> Rows:
    return map(vars, trace.evaluations)


def _runs(db: Database) -> Rows:
    from workbench.core.runs import loading
    from workbench.core.runs.summary import summarize

    entries, costs, baseline = catalog.entries(db), loading.mean_costs(db), catalog.baseline(db)
    for entry, run in zip(entries, loading.load_verdicts(db, entries), strict=True):
        yield {
            **dict(summarize(run)),
            **costs.get(run.run_id, {}),
            "baseline": bool(baseline and baseline.run_id == run.run_id),
            "is_rerun": entry.is_rerun,
            "setup": orjson.dumps(entry.info.setup).decode(),
        }


def _edits(db: Database) -> Rows:
    return map(asdict, reversed(log.history(db, None)))


_READERS = {"events_in": _events, "calls_in": _calls, "evaluations_in": _evaluations}
_TABLES = {"runs": _runs, "edits": _edits}
