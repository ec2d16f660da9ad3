"""What is failing, how often, and what to do next."""

import streamlit as st

from workbench import Project
from workbench.app import overview, prompts, reporting, ui

ui.header("Overview", "What keeps going wrong, whether a test covers it, and whether it is fixed.")
prompts.require_traces()
totals, runs = ui.query(Project.totals), ui.query(Project.runs)
families = ui.query(Project.families, dismissed=False)

overview.regressions(families)
overview.headline(totals, runs)
prompts.require_failures()
if len(families):
    prompts.offer_discovery()

left, right = st.columns([54, 46])
with left, st.container(border=True, height="stretch"):
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("What is failing", anchor=False)
        reporting.offer()
    if len(families):
        overview.ranking(families)
    else:
        prompts.explain_no_families()
        prompts.offer_discovery()
        ui.link("traces", "Read the failures", "forum", show="Failures")
with right:
    if trend := ui.query(Project.trend_chart):
        with st.container(border=True):
            st.subheader("Share of production traffic", anchor=False)
            ui.chart(trend, height=290)
    elif len(runs):
        with st.container(border=True):
            st.subheader("Pass rates of the latest runs", anchor=False)
            ui.chart(ui.query(Project.plot_runs, runs=tuple(runs["run_id"].head(6))))
    with st.container(border=True, height="stretch"):
        st.subheader("What to do next", anchor=False)
        overview.next_steps(totals, families, runs)
