"""Merges and splits worth a look, and the least certain placements."""

import streamlit as st

from workbench import Project
from workbench.app import prompts, suggestions, ui

ui.header("Suggestions", "Your answers guide how new failures are grouped.", undo=True)
prompts.require_failures()
prompts.offer_discovery()
families = ui.query(Project.families).set_index("family_id")
advice = suggestions.current()
queue_side, offer_side = st.columns([58, 42], gap="large")

with queue_side:
    st.subheader("Least certain placements", anchor=False)
    if advice.doubts:
        suggestions.question(advice, families)
    else:
        st.info("No placements are waiting for an answer.")

with offer_side:
    st.subheader("Merges and splits", anchor=False)
    if not (offers := suggestions.offers(advice)):
        st.info("The families look distinct, and each looks like one thing.")
    for offer in offers:
        suggestions.card(offer, families)
