"""Say how to reach an agent, start a run of the approved tests, and watch it."""

import streamlit as st

from workbench.api import Project
from workbench.app import downloads, ui
from workbench.app.run_panel import start_form, watch_runs
from workbench.app.target_forms import target_card, target_dialog

ui.header("Targets and new runs", "Run the approved tests against your agent.")
project = ui.project()
targets = project.targets()
can_edit = not (project.read_only or project.remote)
running, listing = st.columns([3, 2], gap="large")

with listing:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Targets", anchor=False)
        if can_edit and st.button(
            "Add a target", icon=":material/add:", type="primary" if targets.empty else "secondary"
        ):
            target_dialog()
    with downloads.table("targets", targets), st.container():
        for target in targets.to_dict("records"):
            target_card(target, can_edit=can_edit)
    if targets.empty:
        st.info(
            "A target says how to reach an agent: an HTTP endpoint, a Python or JavaScript"
            " function, a model, or a command."
        )
    elif project.remote:
        st.caption("Targets can be changed only on the machine that holds the project.")

with running:
    if not project.read_only:
        st.subheader("Start a run", anchor=False)
        with st.container(border=True):
            start_form(list(targets.name[targets.problem.isna()]), ui.query(Project.suite))
    watch_runs()
