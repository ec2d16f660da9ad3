"""What the disk or DuckDB reported, in words that say what to do."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from workbench.core.errors import WorkbenchError

_OF_THE_FILE = (
    OSError,
    duckdb.IOException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.SerializationException,
)
_NO_ROOM = re.compile("No space left on device|Disk quota exceeded|File too large|not enough space")
_NEWER = re.compile("newer version of DuckDB|created with DuckDB version")
_DAMAGE = re.compile("Corrupt|not a valid DuckDB|read enough bytes|read all bytes|Serialization")


def newer_version(detail: str) -> WorkbenchError:
    return WorkbenchError(
        f"This project was made by a newer version of Eval Workbench: {detail}.",
        "Upgrade eval-workbench to open it. The project has not been changed.",
    )


def damaged(file: Path, detail: str) -> WorkbenchError:
    return WorkbenchError(
        f"{file} is damaged: {detail.rstrip('.!')}.",
        "Put a copy in its place, or move it away to start afresh and import your files again.",
    )


@contextmanager
def explained(file: Path) -> Iterator[None]:
    """Turn troubles with the database `file`, or its folder, into errors for users."""
    try:
        yield
    except _OF_THE_FILE as error:
        raise _explanation(file, str(error)) from error
    except duckdb.Error as error:
        if str(error).startswith("Corrupt database file"):  # It has no class of its own.
            raise damaged(file, str(error)) from error
        raise
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # How DuckDB passes on Ctrl-C.
            raise KeyboardInterrupt from None
        raise


def _explanation(file: Path, report: str) -> WorkbenchError:
    if cause := _NO_ROOM.search(report):
        return WorkbenchError(
            f"Cannot write to {file.parent}: {cause[0]}.",
            "What was stored before is intact. Free some space, then repeat the command.",
        )
    if _NEWER.search(report):
        return newer_version(f"DuckDB {duckdb.__version__} cannot read its file")
    if _DAMAGE.search(report):
        return damaged(file, report)
    if "Could not set lock" in report or "being used by another process" in report:
        return WorkbenchError(
            f"Another program has {file} open: {report}", "Close it there, then try again."
        )
    return WorkbenchError(
        f"Cannot use the project in {file.parent}: {report}",
        "Check that you may read and write that folder and its files.",
    )
