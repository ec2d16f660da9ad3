"""Opening any kind of target."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from urllib.parse import urlsplit

from workbench.core.llm.blocking import run_blocking
from workbench.core.llm.env import resolve_env
from workbench.core.suite.model import RegressionTest
from workbench.core.targets.answers import Ask
from workbench.core.targets.commands import connect_command
from workbench.core.targets.functions import connect_function
from workbench.core.targets.secrets import variables_of
from workbench.core.targets.target import Target


def connect(
    target: Target, root: Path, suite: Sequence[RegressionTest] = ()
) -> AbstractAsyncContextManager[Ask]:
    """Entering it raises `WorkbenchError` where the target cannot start. It sends nothing."""
    resolve_env([f"${{{name}}}" for name in variables_of(target)])
    # Imported here because httpx is slow to load.
    if target.kind == "http":
        from workbench.core.targets.web import connect_http

        return connect_http(target)
    if target.kind == "model":
        from workbench.core.targets.models import connect_model

        return connect_model(target, suite)
    return (connect_command if target.kind == "command" else connect_function)(target, root)


def check(target: Target, root: Path) -> None:
    """Raise `WorkbenchError` unless its variables are set, its files exist and its script loads."""

    async def open_and_close() -> None:
        async with connect(target, root):
            pass

    run_blocking(open_and_close())


def server_of(target: Target) -> str | None:
    """The host and port that a target calls, if any."""
    url = target.endpoint().base_url if target.kind == "model" else target.url
    return urlsplit(resolve_env(url)).netloc.rpartition("@")[2] if url else None
