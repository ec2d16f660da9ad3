"""Merges and splits worth a look, and the least certain placements."""

import streamlit as st

from workbench import Project
from workbench.app import prompts, ui

ui.header("Suggestions", "Your answers teach the next discovery.", undo=True)
prompts.require_failures()
prompts.offer_discovery()
families = ui.query(Project.families).set_index("family_id")
locked = ui.project().read_only
queue_side, suggestion_side = st.columns([58, 42], gap="large")


def titled(family_id: str) -> str:
    return f"{ui.family_dot(family_id)} **{ui.md(families['name'][family_id])}**"


with queue_side:
    st.subheader("Least certain placements", anchor=False)
    skipped = st.session_state.setdefault("skipped-placements", set())
    queue = ui.query(Project.uncertain, 50 + len(skipped))
    waiting = queue[~queue["trace_id"].isin(skipped)].dropna(axis=1, how="all").fillna("")
    if waiting.empty:
        st.info("No placements are waiting for an answer.")
    else:
        doubt = waiting.iloc[0]
        trace_id, runner_up = doubt["trace_id"], doubt.get("runner_up")
        st.markdown(f"Does this belong in {titled(doubt['family_id'])}?")
        if runner_up:
            st.caption(f"The next best is {titled(runner_up)}.")
        answers = [("Accept", "Y", doubt["family_id"]), ("Reject", "N", None)]
        answers += [("Move to next best", "M", runner_up)] if runner_up else []
        with st.container(horizontal=True):
            for label, key, family_id in answers:
                st.button(
                    label,
                    type="primary" if label == "Accept" else "secondary",
                    shortcut=key,
                    disabled=locked,
                    on_click=ui.act,
                    args=(Project.move, trace_id, family_id),
                )
            st.button("Skip", shortcut="S", on_click=skipped.add, args=(trace_id,))
        with st.container(height=540):
            ui.transcript(trace_id)

with suggestion_side:
    st.subheader("Merges and splits", anchor=False)
    suggestions = ui.query(Project.suggestions).to_dict("records")
    if not suggestions:
        st.info("The families look distinct, and each looks like one thing.")
    for offer in suggestions[:8]:
        ids, name = offer["families"], offer["suggestion_id"]
        with st.container(border=True, gap="xsmall"):
            st.markdown(" and ".join(map(titled, ids)))
            st.caption(ui.md(offer["reason"]))
            size = len(offer["trace_ids"]) or families["size"][ids].sum()
            accept = (
                f"{'Split off' if offer['trace_ids'] else 'Merge'} {ui.counted(size, 'failure')}"
            )
            with st.container(horizontal=True, vertical_alignment="center"):
                for label, action in (
                    (
                        accept,
                        (Project.split, offer["trace_ids"])
                        if offer["trace_ids"]
                        else (Project.merge, ids),
                    ),
                    ("Decline", (Project.decline_suggestion, name)),
                ):
                    key = f"{name}-{label}"
                    st.button(
                        label, key, size="small", disabled=locked, on_click=ui.act, args=action
                    )
                ui.link("family", "Look first", family=ids[-1])
