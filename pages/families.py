"""Every family in a sortable table, and whether reading is still turning up new ones."""

import streamlit as st

from workbench import Project
from workbench.app import analysis, family_table, prompts, ui

ui.header("Families", "Failures that went wrong the same way.", undo=True)
prompts.require_failures()
families, totals = ui.query(Project.families), ui.query(Project.totals)
counts = families["state"].value_counts()

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
    states = st.pills(
        "State",
        [state for state in ui.STATE_COLOURS if state in counts],
        format_func=lambda state: f"{state.capitalize()} · {counts[state]:,}",
        selection_mode="multi",
        key="state",
        label_visibility="collapsed",
    )
    prompts.offer_discovery()
    st.space("stretch")
    merging = st.container(width="content")
    analysis.button()
analysis.outcome()

if families.empty:
    prompts.explain_no_families()
else:
    chosen = family_table.draw(families[families["state"].isin(states or counts.index)])
    with merging:
        family_table.merge_button(chosen)
if totals.unplaced:
    ui.link("map", f"{ui.counted(totals.unplaced, 'failure')} in no family", "scatter_plot")

reading = ui.query(Project.saturation)
with st.container(border=True):
    words, curve = st.columns([2, 3], gap="large") if reading.read else (st.container(), None)
    with words:
        st.subheader("Is reading still turning up new families?", anchor=False)
        st.markdown(f"**{reading.headline}.** {reading.describe()}")
        if unread := reading.unread_families:
            name = dict(zip(families["family_id"], families["name"], strict=True))[unread[0]]
            st.caption(
                f"No member has been read in {ui.counted(len(unread), 'family', 'families')}."
            )
            ui.link("family", f"Read the largest: {name}", family=unread[0])
    if curve:
        with curve:
            ui.chart(ui.query(Project.saturation_chart), alt="Kinds of failure against traces read")
