"""Running a pure function over batches on every core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order, reading only a little ahead so that memory stays bounded."""
    # Unlike multiprocessing, loky needs no `__main__` guard in the user's script.
    import loky

    workers = min(loky.cpu_count(), 8)
    pool = loky.get_reusable_executor(max_workers=workers)
    running: deque[Future[Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 4 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
