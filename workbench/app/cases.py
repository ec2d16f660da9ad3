"""A table of cases, with the transcripts of the one that is chosen."""

import pandas as pd
import streamlit as st

from workbench.api import Project
from workbench.app import downloads, ui
from workbench.core.wording import VERDICT_OF
from workbench.report import tables
from workbench.report.results import ComparisonReport, RunReport

_HEIGHT = 560


def of_run(run: RunReport) -> None:
    if not run.results:
        st.caption("This run has no trials yet.")
        return
    frame = run.frame().sort_values(["passed", "errors"], ascending=[True, False], kind="stable")
    shown = frame.rename(columns=str.capitalize).rename(columns={"Case_id": "Case"})
    listing, reading = st.columns(2)
    with listing:
        case_id = _pick(shown, _HEIGHT + 26, frame)
    with reading:
        _transcript(run.run_id, case_id, None, "trial")


def of_comparison(result: ComparisonReport) -> None:
    """The changed cases, or those of the chosen kinds, with both transcripts of one."""
    kinds = st.pills(
        "Show",
        [change for change, count in result.counts.items() if count],
        selection_mode="multi",
        format_func=lambda change: tables.label(change).capitalize(),
        label_visibility="collapsed",
        key="show",
        bind="query-params",
    )
    shown = (
        [case for case in result.cases if case.change in kinds] if kinds else result.changed_cases
    )
    st.caption(f"{tables.counts_sentence(result)} Click a row to read it in both runs.")
    if not shown:
        st.caption("No case changed.")
        return
    content = tables.cases_table("", shown)
    case_id = _pick(
        pd.DataFrame(content.rows, columns=list(content.columns)),
        283,
        lambda _: pd.DataFrame(case.model_dump() for case in shown),
    )
    pair = ui.project().case_pair(result, case_id)
    sides = zip(st.columns(2), ("baseline", "candidate"), pair, strict=True)
    for column, role, trace_id in sides:
        run = getattr(result, role)
        with column:
            st.markdown(f"**{ui.md(case_id)}** in {ui.md(run.name)}, the {role}")
            _transcript(run.run_id, case_id, trace_id, role)


def _pick(frame: pd.DataFrame, height: int, rows: downloads.Rows) -> str:
    """A table of cases, in which a click chooses one. The choice is kept in the URL."""
    ids = list(frame.iloc[:, 0])
    # The key follows the rows, so that a selection never outlives them.
    key = f"cases-{hash(tuple(ids))}"

    def remember() -> None:
        if cells := st.session_state[key]["selection"]["cells"]:
            st.query_params["case"] = ids[cells[0][0]]

    with downloads.table("cases", rows):
        st.dataframe(
            frame,
            hide_index=True,
            height=min(height, 35 * len(frame) + 38),
            key=key,
            on_select=remember,
            selection_mode="single-cell",
        )
    linked = st.query_params.get("case")
    return str(linked if linked in ids else ids[0])


def _transcript(run: str, case_id: str, preferred: str | None, key: str) -> None:
    """One of a case's trials, with a switch to the others."""
    trials = ui.query(Project.trials, run, case_id)
    if trials.empty:
        st.caption("This run has no trial of the case.")
        return
    labels = {
        row["trace_id"]: f"Trial {row['trial']}: {VERDICT_OF[row['status']]}"
        for row in trials.to_dict("records")
    }
    chosen = st.selectbox(
        "Trial",
        list(labels),
        index=list(labels).index(preferred) if preferred in labels else 0,
        format_func=labels.__getitem__,
        label_visibility="collapsed",
        key=f"{key}-{run}-{case_id}",
    )
    with st.container(height=_HEIGHT):
        ui.transcript(chosen, key)
