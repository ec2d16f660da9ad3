"""Running a pure function over batches on every core."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, Protocol, TypeVar

from workbench.core.errors import WorkbenchError
from workbench.core.lean import spare_pandas

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORTH_WORKERS = 4


class Apply(Protocol):
    """`map`, wherever the work is done."""

    def __call__(
        self, function: Callable[[Item], Result], items: Iterable[Item], /
    ) -> Iterator[Result]: ...


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and no cycles, where looking for them takes a quarter."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def in_parallel(
    function: Callable[[Item], Result], items: Iterable[Item], patience: float = 0
) -> Iterator[Result]:
    """A job of unknown length is done here for `patience` CPU seconds before processes start."""
    items = iter(items)
    if patience:
        deadline = time.thread_time() + patience
        for item in items:
            yield function(item)
            if time.thread_time() > deadline:
                break
    following = list(islice(items, _WORTH_WORKERS if patience else 1))
    if patience and len(following) < _WORTH_WORKERS:
        yield from map(function, following)
    elif following:
        # Unlike multiprocessing, loky needs no `__main__` guard in the user's script.
        import loky

        workers = min(loky.cpu_count(), 8)
        pool = loky.get_reusable_executor(workers, initializer=_serve, initargs=(os.getpid(),))
        futures = (_submit(pool, function, item) for item in chain(following, items))
        try:
            yield from in_order(futures, 4 * workers, Future.result)
        except loky.BrokenProcessPool as error:
            raise WorkbenchError(
                "A worker process was stopped, perhaps for lack of memory.",
                "What was stored before is intact. Repeat the command to go on.",
            ) from error


def _submit(pool: Executor, function: Callable[[Item], Result], item: Item) -> Future[Result]:
    """A worker that this starts inherits the mask, so Ctrl-C cannot break its start-up."""
    if os.name != "posix":
        return pool.submit(function, item)
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # loky would start it later, which lifts the mask.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return pool.submit(function, item)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends if the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # On Windows, a virtual environment's launcher stands between the two.
        threading.Thread(target=watch, daemon=True).start()
    spare_pandas()


def in_order(futures: Iterable[Any], ahead: int, wait: Callable[[Any], Any]) -> Iterator[Any]:
    """The results, with only a few futures made ahead so that memory stays bounded."""
    running: deque[Any] = deque()
    try:
        for future in futures:
            running.append(future)
            if len(running) > ahead:
                yield wait(running.popleft())
        while running:
            yield wait(running.popleft())
    finally:
        for future in running:
            future.cancel()
