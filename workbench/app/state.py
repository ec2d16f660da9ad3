"""The project as one browser tab sees it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from workbench.api import Project
from workbench.app import progress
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
    lock, answer = _kept(str(served.root), project().stamp(), name, args, kwargs)
    with lock:
        if not answer:
            with progress.floating() as report:
                answer.append(function(project().using(progress=report), *args, **kwargs))
    result: Result = answer[0]
    return result


@st.cache_resource(max_entries=64, show_spinner=False)
def _kept(*question: Any) -> tuple[threading.Lock, list[Any]]:
    """A place for the answer. Worked out in here, its progress would be replayed at every hit."""
    return threading.Lock(), []
