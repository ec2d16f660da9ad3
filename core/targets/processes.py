"""Starting and stopping the programs that targets run in."""

import asyncio
import os
import shutil
import signal
import sys
from asyncio.subprocess import Process
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from workbench.core.errors import WorkbenchError
from workbench.core.targets.answers import LARGEST_ANSWER, TargetError

Result = TypeVar("Result")

_TAIL_BYTES = 2000


def find_program(name: str, *folders: Path) -> str:
    """A path from one of `folders`, or a program on PATH. Links are kept: a venv relies on them."""
    is_path = Path(name).name != name
    given = Path(name).expanduser()
    places = [str((folder / given).absolute()) for folder in folders] if is_path else [name]
    if found := next(filter(None, map(shutil.which, places)), None):
        return found
    raise WorkbenchError(f"Cannot find the program {name}.", "Check its path, and that it may run.")


async def start(words: list[str], folder: Path, env: dict[str, str], **streams: Any) -> Process:
    """In a session of its own, so that Ctrl-C reaches only the runner and is no trial's error."""
    try:
        return await asyncio.create_subprocess_exec(
            *words,
            cwd=folder,
            env=os.environ | env,
            start_new_session=True,
            limit=LARGEST_ANSWER,
            **streams,
        )
    except (OSError, ValueError) as error:
        raise TargetError(f"Cannot start {Path(words[0]).name}: {error}") from None


async def stop(process: Process) -> None:
    """End a program, and any that it started."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    if process.stdin:
        process.stdin.close()
    await process.wait()


async def in_thread(work: Callable[[], Result]) -> Result:
    """A thread cannot be cancelled, so a cancelled caller waits for it before cleaning up."""
    task = asyncio.create_task(asyncio.to_thread(work))
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


def last_lines(log: IO[bytes]) -> str:
    """The end of what a program printed, in whole lines."""
    start = log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
    text = log.read().decode(errors="replace")
    return (text.partition("\n")[2] if start else text).strip()
