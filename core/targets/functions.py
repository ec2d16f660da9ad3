"""Python and JavaScript functions, each called in a pool of worker processes."""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from workbench.core.errors import WorkbenchError
from workbench.core.llm.env import resolve_env
from workbench.core.suite.replies import Reply
from workbench.core.suite.trial import Request
from workbench.core.targets import processes
from workbench.core.targets.answers import (
    Ask,
    Meter,
    TargetError,
    read_json,
    read_response,
    too_large,
    too_slow,
    variables_for,
)
from workbench.core.targets.target import Target

_WORKERS = Path(__file__).parent / "workers"
# Starts each reply, since some loggers write straight to the same descriptor.
_MARKER = "workbench-reply:"
_SECONDS_TO_LOAD = 120


class _Worker:
    """One process that holds the loaded function, and answers one question at a time."""

    def __init__(self) -> None:
        self.process: Process | None = None
        self._log = TemporaryFile("a+b")  # noqa: SIM115 - closed with the worker

    async def load(self, words: list[str], root: Path, env: dict[str, str]) -> None:
        self.process = await processes.start(
            words, root, env, stdin=PIPE, stdout=PIPE, stderr=self._log
        )
        if crash := (await self.exchange(None, _SECONDS_TO_LOAD)).get("crash"):
            await self.stop()
            raise TargetError(crash)

    async def exchange(self, request: Any, seconds: float) -> dict[str, Any]:
        """The worker's next reply. Without one, the process is stopped."""
        try:
            async with asyncio.timeout(seconds):
                return await self._reply_to(request)
        except BaseException as error:
            await self.stop()
            if isinstance(error, TimeoutError):
                raise too_slow(seconds) from None
            if isinstance(error, ValueError):
                raise too_large() from None
            raise

    async def _reply_to(self, request: Any) -> dict[str, Any]:
        process = self.process
        assert process and process.stdin and process.stdout
        if request:
            self._log.truncate(0)
            process.stdin.write(json.dumps(request).encode() + b"\n")
        async for line in process.stdout:
            if line.startswith(_MARKER.encode()):
                return dict(read_json(line[len(_MARKER) :]))
        ended = f"The agent's process ended with status {await process.wait()}."
        raise TargetError(f"{processes.last_lines(self._log)}\n{ended}".strip())

    async def stop(self) -> None:
        if self.process:
            await processes.stop(self.process)
            self.process = None

    async def close(self) -> None:
        await self.stop()
        self._log.close()


@asynccontextmanager
async def connect_function(target: Target, root: Path) -> AsyncIterator[Ask]:
    """The first worker is loaded at once, so that a script that cannot load stops the run."""
    words = _worker_command(target, root)
    env, config = resolve_env([target.env, target.config])
    workers = [_Worker()]
    idle = workers.copy()

    async def ask(request: Request, meter: Meter) -> Reply:
        if not idle:
            workers.append(_Worker())
            idle.append(workers[-1])
        worker = idle.pop()
        arguments = {
            "prompt": request.prompt,
            "options": {"config": config},
            "context": {"vars": variables_for(request)},
        }
        try:
            if not worker.process:
                await worker.load(words, root, env)
            with meter.timing():
                reply = await worker.exchange(arguments, target.timeout)
        finally:
            idle.append(worker)
        if "crash" in reply:
            raise TargetError(reply["crash"])
        return read_response(reply.get("answer"), meter)

    try:
        try:
            await workers[0].load(words, root, env)
        except TargetError as error:
            hint = "If it needs another environment's packages, name that one as its interpreter."
            raise WorkbenchError(f"{target.path} did not load:\n{error}", hint) from None
        yield ask
    finally:
        await asyncio.gather(*(worker.close() for worker in workers))


def _worker_command(target: Target, root: Path) -> list[str]:
    path, named = resolve_env([target.path, target.interpreter])
    script = root / Path(path).expanduser()
    if not script.is_file():
        raise WorkbenchError(f"There is no file {script}.", "A path starts from targets.yaml.")
    if target.kind == "python":
        # Unbuffered, so that what the agent printed before a hard crash can be shown.
        interpreter, worker = named or sys.executable, ["-u", str(_WORKERS / "python_worker.py")]
    else:
        interpreter, worker = named or "node", [str(_WORKERS / "node_worker.mjs")]
    program = processes.find_program(interpreter, root)
    return [program, *worker, _MARKER, str(script), target.function or ""]
