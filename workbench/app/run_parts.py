"""Parts of the Runs and Compare pages."""

from typing import Any

import pandas as pd
import streamlit as st

from workbench import WorkbenchError
from workbench.api import Project
from workbench.app import downloads, ui
from workbench.core.wording import VERDICT_OF, percent, percent_range
from workbench.report.results import ComparisonReport, RunReport, table_html
from workbench.report.tables import Table

TRANSCRIPT_HEIGHT = 560


def require_runs() -> pd.DataFrame:
    runs = ui.query(Project.runs)
    if runs.empty:
        st.info("There are no runs yet. A run is an agent's attempts at a set of cases.")
        ui.link("targets", "Run your tests against a target", "play_circle")
        ui.link("imports", "Import results from another tool", "upload")
        st.stop()
    return runs


def table(content: Table, result: RunReport | ComparisonReport, part: Any, limit: int = 40) -> None:
    """One of the result's tables. The download holds its numbers, and not their wording."""
    if content.rows:
        with downloads.table(part, lambda _: result.frame(part)):
            st.html(table_html(content, limit, titled=False))


def badges(run: RunReport) -> None:
    promoted = ui.query(Project.baseline)
    facts = [run.target, run.model, run.started_at and f"{run.started_at:%Y-%m-%d %H:%M} UTC"]
    if promoted and promoted.run_id == run.run_id:
        st.badge("Baseline", icon=":material/flag:", color="orange")
        facts.append(
            ": ".join(filter(None, [f"promoted by {promoted.promoted_by}", promoted.reason]))
        )
    if not run.finished:
        st.badge("Unfinished", icon=":material/pending:", color="red")
    st.caption(ui.md(" · ".join(str(fact) for fact in facts if fact)), width="content")


def figures(run: RunReport) -> None:
    shown = {
        "Pass rate": percent(run.pass_rate),
        "95% interval": percent_range(run.ci_low, run.ci_high),
        "Cases": f"{run.cases:,}" + f" (+{run.missing:,} missing)" * bool(run.missing),
        "Trials passed": f"{run.passed:,} of {run.passed + run.failed:,}",
        "Errors": f"{run.errors:,}",
        "Unmeasured": f"{run.unmeasured:,}",
    }
    with st.container(horizontal=True, horizontal_alignment="distribute", border=True):
        for label, value in shown.items():
            st.metric(label, value, width="content")


def manage(run: RunReport) -> None:
    project = ui.project()
    st.download_button(
        "Export",
        lambda: b"".join(project.run_lines(run.run_id)),
        file_name="run.jsonl",
        icon=":material/download:",
        disabled=not run.trials,
        on_click="ignore",
    )
    if project.read_only:
        return
    with st.popover("Make baseline", icon=":material/flag:"), st.form("promote", border=False):
        st.text_input("Why this run?", key="reason", width=320)
        st.form_submit_button("Promote", type="primary", on_click=_promote, args=(run.run_id,))
    with st.popover("Rename or delete", icon=":material/edit:"):
        key = f"name-{run.run_id}"
        with st.form("rename", border=False):
            st.text_input("New name", run.name, key=key, width=320)
            st.form_submit_button("Rename", on_click=_rename, args=(run.run_id, key))
        is_sure = st.checkbox(
            f"Delete its {ui.counted(run.trials, 'trial')} for good", key=f"sure-{run.run_id}"
        )
        st.button("Delete run", disabled=not is_sure, on_click=_delete, args=(run,))


def _promote(run_id: str) -> None:
    ui.act(Project.promote_baseline, run_id, st.session_state["reason"])


def _rename(run_id: str, key: str) -> None:
    if name := ui.act(Project.rename_run, run_id, st.session_state[key]):
        st.session_state["run"] = name


def _delete(run: RunReport) -> None:
    if ui.act(Project.delete_run, run.run_id) is not None:
        ui.tell(f"Deleted {run.name}")


def pick_case(frame: pd.DataFrame, height: int, rows: downloads.Rows) -> str:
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


def trial_transcript(run: str, case_id: str, preferred: str | None, key: str) -> None:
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
    with st.container(height=TRANSCRIPT_HEIGHT):
        ui.transcript(chosen, key)


def cases(run: RunReport) -> None:
    if not run.results:
        st.caption("This run has no trials yet.")
        return
    frame = run.frame().sort_values(["passed", "errors"], ascending=[True, False], kind="stable")
    shown = frame.rename(columns=str.capitalize).rename(columns={"Case_id": "Case"})
    listing, reading = st.columns(2)
    with listing:
        case_id = pick_case(shown, TRANSCRIPT_HEIGHT + 26, frame)
    with reading:
        trial_transcript(run.run_id, case_id, None, "trial")


def report_button(
    baseline: str | None = None, candidate: str | None = None, **options: Any
) -> None:
    with st.container(width="content"):
        _report_popover(baseline, candidate, **options)


@st.fragment
def _report_popover(baseline: str | None, candidate: str | None, **options: Any) -> None:
    with st.popover("Report", icon=":material/description:"):
        # A download button alone would race with text that has only just been typed.
        with st.form("report", border=False, width=360):
            st.caption("One HTML file that opens offline, to send on.")
            options["title"] = st.text_input("Title")
            options["comment"] = st.text_area("Your comment")
            options["transcripts"] = st.checkbox("Include example transcripts")
            is_wanted = st.form_submit_button("Build report")
        if not is_wanted:
            return
        try:
            with st.spinner("Building…"):
                html = ui.project().report_html(baseline, candidate, **options)
        except WorkbenchError as error:
            ui.show_error(error)
            return
        st.download_button(
            "Download report", html, "report.html", "text/html", type="primary", on_click="ignore"
        )
