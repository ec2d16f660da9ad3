"""Running a coroutine from ordinary code, in a terminal or in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


def run_blocking(work: Coroutine[Any, Any, Result]) -> Result:
    """The coroutine's result. Ctrl-C cancels it, lets it clean up, and is then raised."""
    if not _loop_is_running():
        return asyncio.run(work)

    # A notebook's loop is busy running this very call, so the work gets a loop and a thread.
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    async def outcome() -> Result:
        return await task

    def drive() -> Result:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(outcome())

    with ThreadPoolExecutor(1) as thread:
        finished = thread.submit(drive)
        try:
            return finished.result()
        except KeyboardInterrupt:
            with suppress(RuntimeError):  # The loop has just closed by itself.
                loop.call_soon_threadsafe(task.cancel)
            raise


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
