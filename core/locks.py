"""Taking turns among programs. The system frees a dead program's locks, so none is ever stale."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout, lock_descriptor

from workbench.core.errors import WorkbenchError

_WAIT_SECONDS = 600
_POLL_SECONDS = 0.004


@contextmanager
def turn(folder: Path) -> Iterator[None]:
    """A turn with the DuckDB file in `folder`, which only one process can hold at a time."""
    with ExitStack() as held:
        # Whoever is next holds the queue, so a long import cannot cut in between its batches.
        with locked(folder / "queue.lock"):
            held.enter_context(locked(folder / "turn.lock"))
        yield


@contextmanager
def locked(path: Path) -> Iterator[None]:
    with ExitStack() as held:
        if os.access(path if path.exists() else path.parent, os.W_OK):
            try:
                held.enter_context(FileLock(path).acquire(_WAIT_SECONDS, _POLL_SECONDS))
            except Timeout as error:
                raise WorkbenchError(
                    f"Another program has held the project for {_WAIT_SECONDS // 60} minutes.",
                    "Let it finish or stop it, then try again.",
                ) from error
            except OSError as error:
                raise WorkbenchError(f"Cannot write {path}: {error.strerror}.") from error
        elif path.exists():
            # Someone who may only read still queues with those who may write.
            file = held.enter_context(path.open("rb"))
            lock_descriptor(file.fileno(), poll_interval=_POLL_SECONDS)
        yield
