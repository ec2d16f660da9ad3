"""Who did what and when. Any edit can be undone."""

import streamlit as st

from workbench import Project
from workbench.app import downloads, ui

STEP = 50

ui.header("History", "Undoing an earlier edit leaves the later ones standing.", undo=True)
shown = st.session_state.get("history-rows", STEP)
edits = ui.query(Project.history, shown)
if edits.empty:
    st.info("Nobody has changed anything yet.")
    ui.link("map", "Curate the families on the map")
    st.stop()

with downloads.table("history", Project.history), st.container(gap="xsmall"):
    for edit in edits.to_dict("records"):
        number, who, what, action = st.columns([0.5, 2.4, 8, 1.2], vertical_alignment="center")
        number.caption(str(edit["edit_id"]))
        who.caption(f"{edit['made_at']:%Y-%m-%d %H:%M} UTC · {ui.md(edit['actor'])}")
        text = ui.md(edit["description"])
        is_reversal = edit["kind"] in ("undo", "redo")
        what.markdown(
            f"~~{text}~~" if edit["undone"] else f":gray[{text}]" if is_reversal else text
        )
        if not is_reversal and not ui.project().read_only:
            action.button(
                "Redo this" if edit["undone"] else "Undo this",
                key=f"reverse-{edit['edit_id']}",
                size="small",
                on_click=ui.act,
                args=(Project.redo if edit["undone"] else Project.undo, edit["edit_id"]),
            )

if len(edits) == shown:
    st.button("Show more", on_click=st.session_state.update, args=({"history-rows": shown + STEP},))
