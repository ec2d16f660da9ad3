"""What is failing, how often, and what to do next."""

import streamlit as st

from workbench import Project
from workbench.app import overview, prompts, ui

ui.header("Overview", "What keeps going wrong, whether a test covers it, and whether it is fixed.")
prompts.require_traces()
totals, runs = ui.query(Project.totals), ui.query(Project.runs)
families = ui.query(Project.families, dismissed=False)

overview.regressions(families)
overview.headline(totals, runs)
prompts.require_failures()
prompts.offer_discovery()

left, right = st.columns([54, 46])
with left, st.container(border=True, height="stretch"):
    st.subheader("What is failing", anchor=False)
    overview.ranking(families)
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
