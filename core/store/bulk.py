"""Many rows in one statement. DuckDB binds Python lists a value at a time; Arrow is far faster."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from workbench.core.store.queries import Database


@contextmanager
def registered(db: Database, name: str, rows: pa.Table | Mapping[str, Any]) -> Iterator[None]:
    """Let queries read a table, or a mapping of names to columns, as `name`."""
    db.register(name, rows if isinstance(rows, pa.Table) else pa.table(dict(rows)))
    yield
    db.unregister(name)


def keys_table(keys: Iterable[int]) -> pa.Table:
    return pa.table({"key": pa.array(list(keys), pa.int64())})


def insert(db: Database, table: str, rows: pa.Table | Mapping[str, Any], **shared: Any) -> None:
    """Insert by column name. `shared` gives the values that every row has."""
    constants = "".join(f", ${name} AS {name}" for name in shared)
    with registered(db, "inserted", rows):
        db.execute(f"INSERT INTO {table} BY NAME SELECT *{constants} FROM inserted", shared)


def delete(db: Database, table: str, keys: Iterable[int]) -> None:
    with registered(db, "deleted", keys_table(keys)):
        db.execute(f"DELETE FROM {table} WHERE key IN (FROM deleted)")
