"""The file that holds a run's finished trials until the database has them.

Whoever is running a run holds its lock, so a free lock on an unfinished run means an interruption.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout, lock_descriptor

from workbench.core.errors import WorkbenchError
from workbench.core.ingest.runs import append_trials
from workbench.core.locks import locked
from workbench.core.readers.records import Record
from workbench.core.redaction import Redactor
from workbench.core.store import Store, scalar

_FINISH = """
    UPDATE runs SET finished = true
    WHERE run_id = $1 AND len(planned_cases) * (setup ->> 'repetitions')::INTEGER
        = (SELECT count(*) FROM traces WHERE run_id = $1)
"""


def spool_path(store: Store, run_id: str, suffix: str) -> Path:
    return store.folder / "spool" / f"{run_id}{suffix}"


@contextmanager
def claiming(store: Store) -> Iterator[None]:
    """Held while trying runs' locks, so that a mere look is never taken for a live run."""
    with locked(store.folder / "claims.lock"):
        yield


def claim(store: Store, run_id: str) -> FileLock | None:
    """The run's lock, now held, or None while someone is running it."""
    lock = FileLock(spool_path(store, run_id, ".lock"), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    except OSError as error:
        raise WorkbenchError(f"Cannot write {lock.lock_file}: {error.strerror}.") from error
    return lock


def is_running(store: Store, run_id: str) -> bool:
    """Ask it while `claiming`. It writes nothing, and so works in a read-only folder."""
    path = spool_path(store, run_id, ".lock")
    if not path.exists():
        return False
    with path.open("rb") as file:
        return not lock_descriptor(file.fileno(), blocking=False)


class Spool:
    """The trials of one claimed run, on their way to the database."""

    def __init__(self, store: Store, redactor: Redactor, run_id: str) -> None:
        self.store, self.redactor, self.run_id = store, redactor, run_id
        self._path = spool_path(store, run_id, ".jsonl")
        self._sealed = spool_path(store, run_id, ".sealed.jsonl")

    def append(self, record: dict[str, Any]) -> None:
        line = json.dumps(self.redactor.redact(record)) + "\n"
        try:
            with self._path.open("a", encoding="ascii") as file:
                file.write(line)
        except OSError as error:
            raise WorkbenchError(
                f"Cannot keep the run's trials in {self._path.parent}: {error.strerror}.",
                "Check that the disk has space, then repeat the command to resume.",
            ) from error

    def seal(self) -> bool:
        """Set aside what there is for `commit`, which can then go on while more is appended."""
        if self._path.exists() and not self._sealed.exists():
            self._path.replace(self._sealed)
        return self._sealed.exists()

    def commit(self) -> bool:
        """Store the sealed trials. False where the run has been deleted."""
        # A crash can leave a last line with no end. That trial is run again.
        lines = self._sealed.read_bytes().split(b"\n")[:-1]
        records = [Record(json.loads(line), self._path.name, None) for line in lines]
        with self.store.write() as db:
            exists = bool(scalar(db, "SELECT count(*) FROM runs WHERE run_id = ?", [self.run_id]))
            if exists and records:
                append_trials(self.store, self.run_id, records, self.redactor)
        self._sealed.unlink()
        return exists

    def drain(self) -> None:
        while self.seal():
            self.commit()


def finish(store: Store, run_ids: list[str]) -> None:
    """Only its runner finishes a run, so that repeating a killed command never starts another."""
    with store.write() as db:
        for run_id in run_ids:
            db.execute(_FINISH, [run_id])


def spooled_runs(store: Store) -> set[str]:
    """The ids of the runs, live or crashed, that have trials waiting."""
    return {path.name.partition(".")[0] for path in (store.folder / "spool").glob("*.jsonl")}


def recover(store: Store, redactor: Redactor) -> None:
    """Store the trials that crashed runs left behind."""
    for run_id in spooled_runs(store):
        with claiming(store):
            if lock := claim(store, run_id):
                try:
                    Spool(store, redactor, run_id).drain()
                finally:
                    lock.release()
