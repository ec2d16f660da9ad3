"""Giving a verdict to the trials of a run that have none, such as those of a human rubric."""

import streamlit as st

from workbench.api import Project
from workbench.app import ui
from workbench.report.results import RunReport

_HEIGHT = 420


def offer(run: RunReport) -> None:
    """The switch is in the URL, so that a link can lead straight to the first trial."""
    if not run.unmeasured or ui.project().read_only:
        return
    with st.container(border=True, key="judging"):
        with st.container(horizontal=True, vertical_alignment="center"):
            is_judging = st.toggle("Judge them", key="judge", bind="query-params")
            waiting = ui.counted(run.unmeasured, "trial has", "trials have")
            st.caption(f"{waiting} no verdict. Yours counts in the pass rate and in comparisons.")
        if is_judging:
            _next_trial(run.run_id)


def _next_trial(run_id: str) -> None:
    trials = ui.query(Project.trials, run_id)
    waiting = list(trials.loc[trials["status"] == "unknown", "trace_id"])
    if not waiting:  # Someone else has just judged the last one.
        return
    skips = f"skipped-trials-{run_id}"
    place = st.session_state.get(skips, 0) % len(waiting)
    trace_id = waiting[place]
    reading, deciding = st.columns([3, 2], gap="medium")
    with reading.container(height=_HEIGHT, border=False, key=f"judged-{hash(trace_id)}"):
        ui.transcript(trace_id, "judged")
    with deciding, ui.form("judge", trace_id) as field:
        for question in ui.query(Project.trace, trace_id).open_questions():
            st.markdown(f"**{ui.md(question)}**")
        # Not a text input, in which Enter would press the first button.
        st.text_area("Why? (optional)", key=field("reason"), height=90)
        with st.container(horizontal=True):
            for verdict, icon in (("pass", "check"), ("fail", "close")):
                st.form_submit_button(
                    verdict.capitalize(),
                    icon=f":material/{icon}:",
                    shortcut=verdict[0],
                    on_click=_judge,
                    args=(trace_id, verdict, field("reason")),
                )
            st.form_submit_button(
                "Skip",
                shortcut="S",
                disabled=len(waiting) == 1,
                on_click=st.session_state.update,
                args=({skips: place + 1},),
            )
        st.caption("The reason for a fail feeds the grouping. Undo takes a verdict back.")


def _judge(trace_id: str, verdict: str, reason_key: str) -> None:
    ui.act(Project.judge_trials, trace_id, verdict, st.session_state[reason_key])
