"""Progress bars: one in the flow of a page, and one that floats over it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import StopException

from workbench.app.markdown import md
from workbench.core.progress import Progress

_SLOT = "progress-slot"


def reserve() -> None:
    """Call it first in every run. Callbacks then find the bar's place, and shift no element."""
    st.session_state[_SLOT] = st.container(key="progress").empty()


def draw(slot: DeltaGenerator, stage: str, done: int, total: int | None) -> None:
    if total:
        slot.progress(min(done / total, 1.0), md(stage) + "…")
    else:
        slot.markdown(md(stage) + "…")


@contextmanager
def floating() -> Iterator[Progress]:
    """Nothing is sent until the work reports, and a click elsewhere does not interrupt it."""
    slot, thread = st.session_state[_SLOT], threading.current_thread()
    is_shown = False

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal is_shown
        # A run of the tests goes on in the background, and has a card of its own.
        if threading.current_thread() is thread:
            is_shown = True
            with suppress(StopException):
                draw(slot, stage, done, total)

    try:
        yield report
    finally:
        if is_shown:
            with suppress(StopException):
                slot.empty()
