"""Running the same batch functions on a Dask cluster.

Dask may write a task's result to disk, but never the task. So unredacted data may go out inside
a task, and must not come back in a result.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.parallel import Apply, Item, Result, in_order

PATIENCE_SECONDS = 15
_PACKAGE = "eval-workbench"
_VERSION = version(_PACKAGE)
_AGAIN = "Run it again: what was already stored is kept, and is not stored twice."


class _Task:
    """Dask logs a failed task's arguments and error, so this shows none and returns ours."""

    def __init__(self, function: Callable[[Any], Any], item: Any) -> None:
        self._call = partial(function, item)

    def __call__(self) -> Any:
        try:
            return self._call()
        except WorkbenchError as error:
            return error


@contextmanager
def cluster(address: str) -> Iterator[Apply]:
    """A `map` that runs on the workers of the scheduler at this address."""
    try:
        import dask
        import distributed
        from distributed.client import ClosedClientError
        from distributed.comm.core import CommClosedError
    except ImportError as error:
        raise WorkbenchError(
            "Working on a cluster needs Dask.", f"Run `pip install '{_PACKAGE}[dask]'`."
        ) from error
    connect: Any = distributed.Client
    try:
        client = connect(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise WorkbenchError(
            f"No Dask scheduler answers at {address}: {error}.",
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786.",
        ) from error
    # One record may be far above the size at which Dask warns.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        try:
            _require_workers(client)
            _require_same_version(client)
            yield partial(_apply, client)
        except distributed.KilledWorker as error:
            raise WorkbenchError(
                "Several workers died on the same batch.", f"Give them more memory. {_AGAIN}"
            ) from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise WorkbenchError("The Dask scheduler was lost.", _AGAIN) from error


def _require_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except OSError as error:
        raise WorkbenchError(
            "The Dask scheduler has no workers.", "Start some with `dask worker ADDRESS`."
        ) from error


def _require_same_version(client: Any) -> None:
    """Another version might redact differently."""
    try:
        found = {
            client.run_on_scheduler(version, _PACKAGE),
            *client.run(version, _PACKAGE).values(),
        }
    except PackageNotFoundError:
        found = set()
    if found != {_VERSION}:
        raise WorkbenchError(
            f"The scheduler and every worker need {_PACKAGE} {_VERSION}.",
            "Install it there, and start them again.",
        )


def _apply(
    client: Any, function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    futures = (client.submit(_Task(function, item), pure=False) for item in items)
    return in_order(futures, 4 * sum(client.nthreads().values()), partial(_result, client))


def _result(client: Any, future: Any) -> Any:
    """Dask gives a lost worker's tasks to the others, but would wait for ever with none left."""
    while True:
        try:
            result = future.result(timeout=PATIENCE_SECONDS)
        except TimeoutError:
            if future.status == "error":
                raise
            _require_workers(client)
        else:
            if isinstance(result, WorkbenchError):
                raise result
            return result
