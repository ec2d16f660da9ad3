"""The one way to show a table: with its rows on offer as CSV and Parquet."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import pandas as pd
import streamlit as st

from workbench.api import Project
from workbench.app.state import project
from workbench.report.downloads import as_csv, as_parquet

Rows = pd.DataFrame | Callable[[Project], pd.DataFrame]
"""Every row that matches the filters. A function is called only for a download."""

_FORMATS: dict[str, tuple[str, Callable[[pd.DataFrame], bytes]]] = {
    # Excel takes a file without the mark for the machine's own code page.
    "CSV": ("text/csv", lambda frame: codecs.BOM_UTF8 + as_csv(frame)),
    "Parquet": ("application/vnd.apache.parquet", as_parquet),
}


@contextmanager
def table(name: str, rows: Rows) -> Iterator[None]:
    """Draw the table in this block. `name`, unique on the page, is also the file's."""
    with st.container(key=f"table-{name}", gap="xxsmall"):
        yield
        if not (isinstance(rows, pd.DataFrame) and rows.empty):
            offer(name, rows)


def offer(name: str, rows: Rows) -> None:
    """The buttons alone, for the figures behind a chart."""
    # The file is made on a thread that knows no session.
    opened = project()

    def content(write: Callable[[pd.DataFrame], bytes]) -> bytes:
        return write(rows if isinstance(rows, pd.DataFrame) else rows(opened))

    with st.container(
        key=f"downloads-{name}", horizontal=True, horizontal_alignment="right", gap="small"
    ):
        for label, (mime, write) in _FORMATS.items():
            st.download_button(
                label,
                partial(content, write),
                f"{name}.{label.lower()}",
                mime,
                key=f"save-{name}-{label}",
                icon=":material/download:",
                type="tertiary",
                size="small",
                on_click="ignore",
            )
