"""Setting up a language model, and starting an analysis, from the app."""

from typing import Any

import streamlit as st

from workbench import WorkbenchError
from workbench.api import Project
from workbench.app import ui
from workbench.core.llm.endpoint import Endpoint
from workbench.core.llm.env import reference_to

_OUTCOME = "analysis-outcome"
_FORMATS = {"openai": "OpenAI-compatible", "anthropic": "Anthropic"}


def button() -> None:
    if not ui.project().read_only and st.button(
        "Describe with a model", icon=":material/neurology:"
    ):
        _dialog()


def outcome() -> None:
    """What the analysis that has just ended did and cost."""
    if done := st.session_state.pop(_OUTCOME, None):
        show = st.warning if done.failed else st.success
        causes = list(dict.fromkeys(done.errors.values()))[-3:]
        show("\n\n".join(map(ui.md, [done.describe(), *causes])))


@st.dialog("Describe with a language model", width="medium")
def _dialog() -> None:
    st.caption(
        "A model labels each failure and names each family, from redacted text. It is optional,"
        " its work is marked as model-labelled, and Undo takes it back."
    )
    try:
        endpoint = ui.project().model()
        if not ui.project().remote:
            title = f"Model: {ui.md(endpoint.model)}" if endpoint else "Choose a model"
            with st.expander(title, expanded=endpoint is None):
                _settings(endpoint)
        if endpoint:
            _start()
        elif ui.project().remote:
            st.info("No model is set up. That can be done only on the machine that serves the app.")
    except WorkbenchError as error:
        ui.show_error(error)


def _settings(endpoint: Endpoint | None) -> None:
    now = endpoint.model_dump() if endpoint else {}
    given: dict[str, Any] = {}
    with st.form("model", border=False):
        given["provider"] = st.segmented_control(
            "Format",
            list(_FORMATS),
            default=now.get("provider", "openai"),
            format_func=_FORMATS.__getitem__,
            required=True,
        )
        left, right = st.columns(2)
        given["base_url"] = left.text_input(
            "Base URL", now.get("base_url", ""), placeholder="http://localhost:11434/v1"
        )
        given["model"] = right.text_input("Model name", now.get("model", "")).strip()
        variable = left.text_input(
            "Variable that holds the key",
            (now.get("api_key") or "").strip("${}"),
            placeholder="None for a local server",
            help="The name of an environment variable of the app. The key is never stored.",
        )
        given["concurrency"] = right.number_input(
            "Calls at once", 1, 256, now.get("concurrency", 4)
        )
        for side, kind in ((left, "input"), (right, "output")):
            given[f"{kind}_price"] = side.number_input(
                f"Dollars per million {kind} tokens",
                min_value=0.0,
                value=now.get(f"{kind}_price"),
                placeholder="Optional",
            )
        if st.form_submit_button("Save model"):
            ui.project().set_model(**given, api_key=reference_to(variable))
            st.rerun(scope="fragment")


def _start() -> None:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        options: dict[str, Any] = {
            "limit": st.number_input(
                "At most", 1, value=None, placeholder="All failures", width=170
            ),
            "reanalyze": st.checkbox("Redo a model's earlier work"),
            "overwrite_manual": st.checkbox("Replace people's labels"),
        }
    plan = ui.query(Project.plan_analysis, **options)
    st.info(ui.md(plan.describe()))
    if plan.example:
        with st.expander("What the first call sends"):
            st.code(plan.example, language=None, wrap_lines=True, height=260)
    label = f"Make {ui.counted(plan.calls, 'call')}" if plan.calls else "Apply the cached answers"
    if (plan.failures or plan.families) and st.button(label, key="start-analysis", type="primary"):
        st.caption(
            "Leaving the page stops it. Answers are kept, so it goes on from there next time."
        )
        with ui.working() as project:
            st.session_state[_OUTCOME] = project.analyze(**options)
        st.rerun()
