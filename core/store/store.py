"""A project's database: creating it, upgrading it, and using it one operation at a time."""

import os
import re
import secrets
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from workbench.core.config import Config
from workbench.core.errors import WorkbenchError
from workbench.core.files import put_in_place, replacing, write_file
from workbench.core.locks import turn
from workbench.core.store import migrate, troubles
from workbench.core.store.engine import Engine, literal
from workbench.core.store.queries import Database

DATA_FOLDER = ".workbench"


class Store:
    """Hold a connection for one operation, and do slow work outside it."""

    def __init__(self, root: Path, *, read_only: bool = False) -> None:
        self.root = root
        self.folder = root / DATA_FOLDER
        self.file = self.folder / "project.duckdb"
        self.backups = self.folder / "backups"
        self.config = Config(root / "workbench.yaml", self.folder / "config.lock")
        self._opened_read_only = read_only
        self._log = self.folder / "project.duckdb.wal"
        self._key = self.folder / "redaction.key"
        # Only whoever has the turn uses these, so anything found there was left by a crash.
        self._drafts, self._spilled = self.folder / "drafts", self.folder / "spilled"
        self._engine = Engine(self._spilled)
        self._held = threading.local()

    @classmethod
    def find(cls, start: Path) -> Path | None:
        """The root of the project in `start` or one of its parents."""
        return next((root for root in (start, *start.parents) if cls(root).exists()), None)

    def exists(self) -> bool:
        with troubles.explained(self.file):
            return self.config.path.exists() or self.file.exists()

    @property
    def read_only(self) -> bool:
        """By request, or because the folder is."""
        return self._opened_read_only or self._is_protected()

    def prepare(self) -> None:
        """Create the project, or bring it to the current format after a backup."""
        with troubles.explained(self.file):
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with self._turn():
            if not self.file.exists():
                self._create()
                return
            with self._engine.transaction(self.file, writing=False) as db:
                done = migrate.applied(db)
            if not done:
                raise troubles.damaged(self.file, "it holds no project.")
            if missing := migrate.pending(done):
                self._upgrade(missing, version=len(done))

    def key(self) -> bytes:
        """The secret from which this project's stand-ins for personal values derive."""
        with troubles.explained(self.file):
            digits = self._key.read_bytes().strip() if self._key.exists() else b""
        if not re.fullmatch(b"[0-9a-fA-F]{64}", digits):
            raise WorkbenchError(
                f"The redaction key {self._key} is missing or damaged.",
                "Put a copy back. Any 64 random hex digits will do as a new key, but personal"
                " values then get other stand-ins than they had.",
            )
        return bytes.fromhex(digits.decode())

    def stamp(self) -> tuple[int, ...]:
        """When the data and the settings last changed. It is cheap enough for cache keys."""
        return max(_changed_at(self._log), _changed_at(self.file)), _changed_at(self.config.path)

    def require_writable(self) -> None:
        if self._opened_read_only:
            raise WorkbenchError("This project is open read-only, so nothing was changed.")
        self._require_unprotected()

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
        """A transaction on data that can be rebuilt, which a project opened read-only allows."""
        self._require_unprotected()
        with self._operation(writing=True) as db:
            yield db

    @contextmanager
    def rewrite(self) -> Iterator[Database]:
        """A transaction that leaves nothing that it deleted in the file or in a backup.

        It works on copies, so a crash leaves the old project or the new one.
        """
        self.require_writable()
        with self._turn(), self._drafting() as drafts:
            edited = drafts / "edited.duckdb"
            self._copy_database(edited)
            with self._sharing(edited, writing=True, standalone=True) as db:
                yield db
            compact = self._compacted(edited)
            # Every older copy goes first: once the new file is in place, nobody would try again.
            edited.unlink()
            if self.backups.exists():
                shutil.rmtree(self.backups)
            shutil.copymode(self.file, compact)
            put_in_place(compact, self.file)

    def compact_size(self) -> int:
        """The bytes that the database would take without the space that deleted rows left."""
        self._require_unprotected()
        with self._turn(), self._drafting():
            return self._compacted(self.file).stat().st_size

    def copy_to(self, other: "Store") -> None:
        """Replace another project's database and key with this one's."""
        with self._turn():
            for file in (self.file, self._log, self._key):
                if file.is_file():
                    shutil.copyfile(file, other.folder / file.name)

    @contextmanager
    def _operation(self, *, writing: bool) -> Iterator[Database]:
        if held := getattr(self._held, "db", None):
            yield held
            return
        with self._turn():
            if not self.file.exists():
                raise WorkbenchError(f"{self.file} is gone.", "Open the project again.")
            with self._sharing(self.file, writing=writing) as db:
                yield db

    @contextmanager
    def _sharing(
        self, file: Path, *, writing: bool, standalone: bool = False
    ) -> Iterator[Database]:
        """A transaction that this thread's nested operations join."""
        with self._engine.transaction(file, writing=writing, standalone=standalone) as db:
            if writing:
                migrate.refuse_newer(db)
            self._held.db = db
            try:
                yield db
            finally:
                self._held.db = None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with troubles.explained(self.file), turn(self.folder):
            for leftover in (self._drafts, self._spilled):
                if leftover.exists() and not self._is_protected():
                    shutil.rmtree(leftover)
            yield

    @contextmanager
    def _drafting(self) -> Iterator[Path]:
        """A folder to build a database in, so that no crash leaves half of one in use."""
        self._drafts.mkdir()
        try:
            yield self._drafts
        finally:
            shutil.rmtree(self._drafts, ignore_errors=True)

    def _is_protected(self) -> bool:
        return any(
            os.path.lexists(path) and not os.access(path, os.W_OK)
            for path in (self.folder, self.file)
        )

    def _require_unprotected(self) -> None:
        if self._is_protected():
            raise WorkbenchError(
                f"This needs to write to {self.folder}, which is read-only. Nothing was changed.",
                "Make it writable, or work on a copy of the project.",
            )

    def _create(self) -> None:
        self._require_unprotected()
        write_file(self.folder / ".gitignore", b"*\n")
        if not self._key.exists():
            with replacing(self._key) as draft:
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_hex(32), "ascii")
        if not self.config.path.exists():
            write_file(self.config.path, b"# Eval Workbench settings. Every one has a default.\n")
        with self._drafting() as drafts:
            with self._engine.transaction(
                drafts / "new.duckdb", writing=True, standalone=True
            ) as db:
                migrate.apply(db, migrate.scripts())
            self._log.unlink(missing_ok=True)  # That of a database that was moved away.
            put_in_place(drafts / "new.duckdb", self.file)

    def _upgrade(self, missing: list[Path], version: int) -> None:
        if self.read_only:
            raise WorkbenchError(
                f"This project is in the older format {version}, and is read-only here.",
                "Open it, or a copy of it, once with the right to write. That upgrades it.",
            )
        with self._drafting() as drafts:
            self._copy_database(drafts / "backup.duckdb")
            self.backups.mkdir(exist_ok=True)
            put_in_place(drafts / "backup.duckdb", self.backups / f"format-{version}.duckdb")
        try:
            with (
                troubles.explained(self.file),
                self._engine.transaction(self.file, writing=True) as db,
            ):
                migrate.apply(db, missing)
        except duckdb.Error as error:
            raise WorkbenchError(
                f"Cannot upgrade this project from format {version}: {error}",
                "It is unchanged, and the earlier version of Eval Workbench still opens it.",
            ) from error

    def _compacted(self, source: Path) -> Path:
        compact = self._drafts / "compact.duckdb"
        with self._engine.transaction(compact, writing=True, standalone=True) as db:
            db.execute(f"ATTACH {literal(source)} AS source (READ_ONLY)")
            db.execute("COPY FROM DATABASE source TO project")
        self._engine.close()
        return compact

    def _copy_database(self, destination: Path) -> None:
        # Opening for writing folds in what a crashed writer left in the write-ahead log.
        with self._engine.transaction(self.file, writing=True, standalone=True) as db:
            migrate.refuse_newer(db)
        shutil.copy(self.file, destination)


def _changed_at(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime_ns
    return 0
