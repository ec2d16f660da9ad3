"""The form and the preview of the page for detection rules."""

from typing import Any

import pandas as pd
import streamlit as st

from workbench import WorkbenchError
from workbench.api import Project
from workbench.app import downloads, ui

MOST_SHOWN = 200
_CHECKED_IN_FULL = "rule_checked_in_full"
KINDS = {
    "tool_error": "Tool error",
    "loop": "Loop",
    "empty_answer": "Empty answer",
    "cut_off": "Cut-off answer",
    "phrase": "Phrase",
    "pattern": "Pattern",
    "score": "Score",
    "latency": "Latency",
}
_PLACES = {
    "answer": "The agent's replies",
    "user": "The user's messages",
    "tools": "Tool results",
    "anywhere": "Anywhere",
}


def _tool_options(kind: str) -> dict[str, Any]:
    tool = st.selectbox("Tool", ui.query(Project.tool_names), None, placeholder="Any tool")
    if kind == "loop":
        return {"tool": tool, "times": st.number_input("Identical calls or replies", 2, value=3)}
    return {"tool": tool, "unrecovered": st.checkbox("Only if it never succeeds afterwards", True)}


def _text_options(kind: str) -> dict[str, Any] | None:
    if kind == "phrase":
        typed = st.text_area(
            "Phrases, one on each line", placeholder="I cannot help with", height=90
        )
        wanted: Any = [line.strip() for line in typed.splitlines() if line.strip()]
    else:
        wanted = st.text_input("Regular expression", placeholder=r"(?i)error \d{3}")
    where = st.selectbox("Look in", list(_PLACES), format_func=_PLACES.__getitem__)
    return {"phrases" if kind == "phrase" else kind: wanted, "where": where} if wanted else None


def _limit_options(kind: str) -> dict[str, Any] | None:
    ranges = ui.query(Project.score_names).set_index("name")
    name = "latency_ms" if kind == "latency" else st.selectbox("Score or metric", ranges.index)
    if name not in ranges.index:
        st.caption(f"The latest traces record no {kind}.")
        return None
    seen: Any = ranges.loc[name].to_dict()
    if kind == "latency":
        options = {"above": st.number_input("Slower than, in ms", 0, value=round(seen["p99"]))}
    else:
        side = st.segmented_control(
            "Flag values", ["below", "above"], default="below", required=True
        )
        start = seen["median" if side == "below" else "p99"]
        options = {"score": name, side: st.number_input("Limit", value=start, format="%g")}
    spread = "{lowest:,.6g} to {highest:,.6g}, with a median of {median:,.6g}".format(**seen)
    st.caption(f"The latest traces range from {spread}.")
    return options


def chosen_options(kind: str) -> dict[str, Any] | None:
    """None until there is enough to preview."""
    if kind in ("tool_error", "loop"):
        return _tool_options(kind)
    if kind in ("phrase", "pattern"):
        return _text_options(kind)
    return _limit_options(kind) if kind in ("score", "latency") else {}


def show_matches(matches: pd.DataFrame, total: int, every: downloads.Rows) -> None:
    if matches.empty:
        return
    with downloads.table("matches", every):
        picked = st.dataframe(
            matches,
            hide_index=True,
            height=min(len(matches), 6) * 33 + 35,
            row_height=33,
            column_order=["trace_id", "evidence", "input"],
            column_config={"trace_id": "Trace", "evidence": "Evidence", "input": "Input"},
            on_select="rerun",
            selection_mode="single-row-required",
        )
    if total > len(matches):
        st.caption(f"Showing {len(matches):,} of {total:,}.")
    ui.transcript(matches.trace_id.iloc[min([*picked.selection.rows, 0][0], len(matches) - 1)])


def show_preview(kind: str, options: dict[str, Any]) -> None:
    whole = st.session_state.get(_CHECKED_IN_FULL) == (kind, options)
    try:
        with st.spinner("Reading the traces…"):
            found = ui.query(Project.preview_rule, kind, limit=MOST_SHOWN, whole=whole, **options)
    except WorkbenchError as error:
        ui.show_error(error)
        return
    st.subheader(ui.md(f"Preview: {found.rule.describe()}"), anchor=False)
    if found.checked < found.traces:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(f"Counted in the latest {found.checked:,} traces. A saved rule checks all.")
            st.button(
                f"Check all {found.traces:,}",
                size="small",
                on_click=lambda: st.session_state.update({_CHECKED_IN_FULL: (kind, options)}),
            )
    with st.container(horizontal=True):
        st.metric("Matches", f"{found.matches:,} of {found.checked:,}", border=True)
        st.metric("Not flagged yet", f"{found.new_failures:,}", border=True)
        st.metric(
            "Seen in recorded successes",
            f"{found.recorded_passes:,}",
            border=True,
            help="A sign that is common in successes makes a poor rule.",
        )

    def every(project: Project) -> pd.DataFrame:
        return pd.DataFrame(project.preview_rule(kind, limit=None, whole=True, **options).examples)

    show_matches(pd.DataFrame(found.examples), found.matches, every)
