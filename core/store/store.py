"""Turn-taking on a DuckDB file, which only one process can hold at a time."""

import os
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock, Timeout

from workbench.core.config import Config
from workbench.core.errors import WorkbenchError
from workbench.core.store import migrate
from workbench.core.store.queries import Database

DATA_FOLDER = ".workbench"
_WAIT_SECONDS = 600
_POLL_SECONDS = 0.004
# A commit compresses the last row group again, so small groups keep commits cheap.
_ROWS_PER_GROUP = 8192
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


class Store:
    """Hold a connection for one operation, and do slow work outside it."""

    def __init__(self, root: Path, *, read_only: bool = False) -> None:
        self.root = root
        self.folder = root / DATA_FOLDER
        self.file = self.folder / "project.duckdb"
        self.read_only = read_only
        self.config = Config(root / "workbench.yaml", self.folder / "config.lock")
        self._held = threading.local()
        self._engines: dict[int, Database] = {}

    @classmethod
    def find(cls, start: Path) -> Path | None:
        """The root of the project in `start` or one of its parents."""
        return next((root for root in (start, *start.parents) if cls(root).exists()), None)

    def exists(self) -> bool:
        return self.file.exists() or self.config.path.exists()

    def prepare(self) -> None:
        """Create the project, or bring it to the current schema after a backup."""
        with self._disk_errors():
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with self._turn():
            done: set[str] = set()
            if self.file.exists():
                with self._connection(self.file, writing=False) as db:
                    done = migrate.applied(db)
            scripts = migrate.pending(done)
            if scripts and done:
                self._upgrade(scripts, backup=f"before-{scripts[0].stem}.duckdb")
            elif scripts:
                self._create(scripts)

    def key(self) -> bytes:
        """The secret from which this project's stand-ins for personal values derive."""
        with self._disk_errors():
            return bytes.fromhex((self.folder / "redaction.key").read_text("ascii"))

    def stamp(self) -> tuple[int, ...]:
        """A value that changes whenever the project does. It is cheap enough for cache keys."""
        files = (self.file, self.config.path)
        return tuple(file.stat().st_mtime_ns for file in files if file.exists())

    def require_writable(self) -> None:
        if self.read_only:
            raise WorkbenchError("This project is open read-only, so nothing was changed.")

    @contextmanager
    def read(self) -> Iterator[Database]:
        """A connection for queries. Nested calls share the outer one."""
        with self._operation(writing=False) as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[Database]:
        """One transaction: it is on disk when the block ends, or absent if the block raises."""
        self.require_writable()
        with self._operation(writing=True) as db:
            yield db

    @contextmanager
    def write_derived(self) -> Iterator[Database]:
        """A transaction on data that can be rebuilt, which a read-only project allows."""
        with self._operation(writing=True) as db:
            yield db

    @contextmanager
    def rewrite(self) -> Iterator[Database]:
        """A transaction that leaves nothing that it deleted in the file or in a backup.

        It works on copies, so a crash leaves the old project or the new one.
        """
        self.require_writable()
        edited, compact = self.folder / "new-edited.duckdb", self.folder / "new.duckdb"
        with self._turn():
            self._remove_drafts()
            try:
                self._copy_database(edited)
                with self._connection(edited, writing=True) as db:
                    yield db
                with self._connection(compact, writing=True) as db:
                    db.execute(f"ATTACH {_literal(edited)} AS edited (READ_ONLY)")
                    db.execute("COPY FROM DATABASE edited TO project")
                self._engines.pop(os.getpid()).close()
                if (self.folder / "backups").exists():
                    shutil.rmtree(self.folder / "backups")
                compact.replace(self.file)
            finally:
                self._remove_drafts()

    def copy_to(self, other: "Store") -> None:
        """Replace another project's database and key with this one's."""
        with self._turn():
            for file in (*self.folder.glob("project.duckdb*"), self.folder / "redaction.key"):
                if file.is_file():
                    shutil.copy(file, other.folder)

    @contextmanager
    def _operation(self, *, writing: bool) -> Iterator[Database]:
        if held := getattr(self._held, "db", None):
            yield held
            return
        with self._turn(), self._connection(self.file, writing=writing) as db:
            self._held.db = db
            try:
                yield db
            finally:
                self._held.db = None

    @contextmanager
    def _connection(self, file: Path, *, writing: bool) -> Iterator[Database]:
        # Starting DuckDB costs five times as much as attaching a file, so the engine is kept,
        # but only after an operation that went well.
        settings = _SETTINGS | {"temp_directory": str(self.folder / f"temporary-{os.getpid()}")}
        engine = self._engines.pop(os.getpid(), None) or duckdb.connect(config=settings)
        mode = f"ROW_GROUP_SIZE {_ROWS_PER_GROUP}" if writing else "READ_ONLY"
        with ExitStack() as on_error:
            on_error.callback(engine.close)
            with engine.cursor() as db:
                db.execute(f"ATTACH {_literal(file)} AS project (TYPE duckdb, {mode}); USE project")
                db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; BEGIN")
                yield db
                db.execute("COMMIT; USE memory; DETACH project")
            on_error.pop_all()
        self._engines[os.getpid()] = engine

    @contextmanager
    def _turn(self) -> Iterator[None]:
        # Whoever is next holds the queue, so a long import cannot cut in between its batches.
        queue, turn = FileLock(self.folder / "queue.lock"), FileLock(self.folder / "turn.lock")
        with self._disk_errors():
            with queue.acquire(_WAIT_SECONDS, _POLL_SECONDS):
                held = turn.acquire(_WAIT_SECONDS, _POLL_SECONDS)
            with held:
                yield

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise WorkbenchError(
                f"Another program has held the project for {_WAIT_SECONDS // 60} minutes.",
                "Let it finish or stop it, then try again.",
            ) from error
        except (OSError, duckdb.IOException, duckdb.TransactionException) as error:
            raise WorkbenchError(
                f"Cannot use the project in {self.root}: {error}",
                "Check that the disk has space and that the folder is writable.",
            ) from error

    def _create(self, scripts: list[Path]) -> None:
        (self.folder / ".gitignore").write_text("*\n", "ascii")
        key_file = os.open(self.folder / "redaction.key", os.O_WRONLY | os.O_CREAT, 0o600)
        with os.fdopen(key_file, "w") as file:
            file.write(secrets.token_hex(32))
        # Built aside, so that a crash cannot leave half a database under the real name.
        draft = self.folder / "new.duckdb"
        self._remove_drafts()
        with self._connection(draft, writing=True) as db:
            migrate.apply(db, scripts)
        draft.replace(self.file)
        if not self.config.path.exists():
            self.config.path.write_text("# Eval Workbench settings. Every one has a default.\n")

    def _upgrade(self, scripts: list[Path], backup: str) -> None:
        self._copy_database(self.folder / "backups" / backup)
        with self._connection(self.file, writing=True) as db:
            migrate.apply(db, scripts)

    def _copy_database(self, destination: Path) -> None:
        # Opening for writing folds in what a crashed writer left in the write-ahead log.
        with self._connection(self.file, writing=True):
            destination.parent.mkdir(exist_ok=True)
        shutil.copy(self.file, destination)

    def _remove_drafts(self) -> None:
        for leftover in self.folder.glob("new*.duckdb*"):
            leftover.unlink()


def _literal(path: Path) -> str:
    """ATTACH takes no parameters."""
    return "'" + str(path).replace("'", "''") + "'"
