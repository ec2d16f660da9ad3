"""The Report button."""

from typing import Any

import streamlit as st

from workbench import WorkbenchError
from workbench.app import ui


def offer(baseline: str | None = None, candidate: str | None = None, **options: Any) -> None:
    """For a report on two runs or, with neither, on the whole project."""
    with st.container(width="content"):
        _popover(baseline, candidate, **options)


@st.fragment
def _popover(baseline: str | None, candidate: str | None, **options: Any) -> None:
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
