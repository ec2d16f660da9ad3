"""The project as one browser tab sees it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from workbench.api import Project
from workbench.app.launch import Access, served

Result = TypeVar("Result")

VISITOR = "visitor"
_VIEW = "project_view"


@st.cache_resource(show_spinner=False)
def _opened(root: Path, access: Access) -> Project:
    opened = Project(root, read_only=access.read_only)
    opened.remote = access.remote
    return opened


def project() -> Project:
    """Its edits are refused where someone else changed the same thing since the page was drawn."""
    view: Project = st.session_state.get(_VIEW) or _opened(served.root, served.access)
    return view


@contextmanager
def viewing() -> Iterator[None]:
    """Note how far the edit log had got when this page was drawn."""
    opened = _opened(served.root, served.access)
    view = opened.using(user=st.session_state.get(VISITOR), seen=query(Project.revision))
    st.session_state.setdefault(_VIEW, view)
    yield
    st.session_state[_VIEW] = view


def query(function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
    """`function(project, ...)`, kept until the project changes. Do not modify the result."""
    name = f"{function.__module__}.{function.__qualname__}"
    result: Result = _kept(str(served.root), project().stamp(), name, args, kwargs, function)
    return result


@st.cache_resource(max_entries=64, show_spinner=False)
def _kept(
    root: str,
    stamp: tuple[int, ...],
    name: str,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    _function: Callable[..., Any],
) -> Any:
    return _function(project(), *args, **kwargs)
