"""Review drafted tests, see which families they cover, and export the suite."""

import streamlit as st

from workbench import Project
from workbench.app import suite_editor, suite_forms, suite_review, suite_views, ui

VIEWS = {
    "Review": suite_review.draw,
    "Coverage": suite_views.coverage,
    "All tests": suite_views.table,
    "Export": suite_views.export,
}

st.session_state[suite_editor.DIALOG_IS_OPEN] = False
tests = ui.query(Project.tests)
ui.header("Tests", suite_views.summary(tests), undo=True)

with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
    view = st.segmented_control(
        "View",
        list(VIEWS),
        default="Review",
        required=True,
        key="view",
        label_visibility="collapsed",
        bind="query-params",
    )
    family = suite_views.family_filter() if view in ("Review", "All tests") else None
    shown = tests[tests["family_id"] == family] if family else tests
    st.space("stretch")
    if not ui.project().read_only:
        suite_forms.new_tests(family)
        waiting = int((shown["verified"] & (shown["status"] == "draft")).sum())
        st.button(
            f"Approve {waiting:,} verified" if waiting else "Approve verified",
            icon=":material/done_all:",
            disabled=not waiting,
            on_click=ui.act,
            args=(Project.approve_verified,),
            kwargs={"family": family},
        )
        if (tests["status"] == "approved").any():
            ui.link("targets", "Run tests", "play_circle")
suite_forms.run_drafting()

if shown.empty and view != "Coverage":
    suite_forms.invite(family)
else:
    VIEWS[view](shown)
