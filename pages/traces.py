"""Search every trace, and read one."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from workbench import Project
from workbench.app import downloads, prompts, reading, ui

ROWS = 200
HEIGHT = 650
VIEWS: dict[str, tuple[Callable[..., pd.DataFrame], dict[str, str]]] = {
    "All": (Project.traces, {}),
    "Failures": (Project.failures, {}),
    "Candidates": (Project.candidates, {}),
    "Passes": (Project.traces, {"status": "success"}),
    "No verdict": (Project.traces, {"status": "unknown"}),
    "Dismissed": (Project.failures, {"review": "dismissed"}),
}

ui.header("Traces", "Every conversation. Candidates have a tool error but no verdict.", undo=True)
prompts.require_traces()


def forget_open_trace() -> None:
    st.query_params.pop("trace", None)
    st.session_state["page"] = 1


with st.container(horizontal=True, vertical_alignment="center"):
    search = ui.search_box(
        "Search messages, tool calls, notes and ids", width=380, on_change=forget_open_trace
    )
    view = st.segmented_control(
        "Show",
        list(VIEWS),
        default="All",
        required=True,
        key="show",
        label_visibility="collapsed",
        bind="query-params",
        on_change=forget_open_trace,
    )
    if view == "Candidates":
        st.caption("A tool failed, and nothing says whether the agent coped.")

listing, conditions = VIEWS[view]
page = st.session_state.get("page", 1)
found = ui.query(listing, search=search, limit=ROWS, offset=(page - 1) * ROWS, **conditions)
list_side, reading_side = st.columns([45, 55], gap="medium")
table_key = f"traces-{view}-{search}-{page}"


def open_chosen() -> None:
    if cells := st.session_state[table_key]["selection"]["cells"]:
        st.query_params["trace"] = found["trace_id"].iloc[cells[0][0]]


with list_side:
    with downloads.table("traces", partial(listing, search=search, **conditions)):
        st.dataframe(
            found,
            key=table_key,
            on_select=open_chosen,
            selection_mode="single-cell",
            hide_index=True,
            height=HEIGHT - 40,
            column_order=["trace_id", "family" if "family" in found else "status", "input"],
            column_config={
                "trace_id": "Trace",
                "status": "Status",
                "family": st.column_config.TextColumn("Family", width=220),
                "input": "Input",
            },
            placeholder="",
        )
    total = found.attrs["total"]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{ui.counted(total, 'trace')}. Click one to read it.")
        if total > ROWS or page > 1:
            st.pagination(max(-(-total // ROWS), page), key="page", max_visible_pages=5)

with reading_side:
    if trace_id := st.query_params.get("trace") or next(iter(found["trace_id"]), None):
        reading.reader([trace_id], key="trace-reader", height=HEIGHT)
    else:
        st.info("No traces match.")
