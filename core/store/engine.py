"""One transaction on one DuckDB file."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb

from workbench.core.store.queries import Database

# Left to itself, a later DuckDB would make files that the oldest one we accept cannot read.
STORAGE_VERSION = "v2.0.0"
# A commit compresses the last row group again, so small groups keep commits cheap.
_ROWS_PER_GROUP = 8192
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


class Engine:
    """Starting DuckDB costs five times as much as attaching a file, so it is kept running."""

    def __init__(self, spill_folder: Path) -> None:
        self._spill_folder = spill_folder
        self._idle: dict[int, Database] = {}

    @contextmanager
    def transaction(
        self, file: Path, *, writing: bool, standalone: bool = False
    ) -> Iterator[Database]:
        """The file, attached as `project`. Call it only during one's turn.

        A commit goes to the write-ahead log, and is safe there even if the disk has no room to
        fold it into the file. `standalone` insists on that, for a file to be copied or renamed.
        """
        settings = _SETTINGS | {"temp_directory": str(self._spill_folder)}
        engine = self._idle.pop(os.getpid(), None) or duckdb.connect(config=settings)
        mode = f"ROW_GROUP_SIZE {_ROWS_PER_GROUP}" if writing else "READ_ONLY"
        if writing and not file.exists():
            mode += f", STORAGE_VERSION '{STORAGE_VERSION}'"
        with ExitStack() as unless_kept:
            unless_kept.callback(engine.close)
            with engine.cursor() as db:
                db.execute(f"ATTACH {literal(file)} AS project (TYPE duckdb, {mode}); USE project")
                db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; BEGIN")
                yield db
                db.execute("COMMIT")
                try:
                    db.execute("USE memory; DETACH project")
                except duckdb.IOException:
                    if standalone:
                        raise
                    return
            # Closing an engine removes what it spilled, and frees the place for the next.
            if not self._spill_folder.exists():
                unless_kept.pop_all()
                self._idle[os.getpid()] = engine

    def close(self) -> None:
        if engine := self._idle.pop(os.getpid(), None):
            engine.close()


def literal(path: Path) -> str:
    """ATTACH takes no parameters."""
    return "'" + str(path).replace("'", "''") + "'"
