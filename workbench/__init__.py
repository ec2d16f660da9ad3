"""Eval Workbench: find out why an LLM agent fails, cover it with tests, and check the fix.

import workbench
project = workbench.open(".")
project.ingest("traces.jsonl")
project.discover()
project.map()
"""

from os import PathLike
from typing import TYPE_CHECKING, Any

from workbench.core.errors import StaleViewError, WorkbenchError

if TYPE_CHECKING:
    from workbench.api import Project

__all__ = ["Project", "StaleViewError", "WorkbenchError", "open"]


def open(
    folder: str | PathLike[str] = ".", *, read_only: bool = False, user: str | None = None
) -> "Project":
    """The project in `folder`, created where there is none. `user` signs the edits."""
    from workbench.api import Project

    return Project(folder, read_only=read_only, user=user)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts quickly.
    if name == "Project":
        from workbench.api import Project

        return Project
    raise AttributeError(f"module 'workbench' has no attribute {name!r}")
