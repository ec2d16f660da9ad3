"""Showing, adding and editing targets."""

import json
import shlex
from typing import Any

import streamlit as st

from workbench import WorkbenchError
from workbench.api import Project
from workbench.app import ui
from workbench.core.targets.target import KINDS, SETTINGS_OF, Extraction, Kind, Target

_TITLES = {
    "http": "HTTP",
    "python": "Python",
    "javascript": "JavaScript",
    "model": "Model",
    "command": "Command",
}
_EXPLANATIONS = {
    "http": "Each turn is one request. The reply is JSON with the answer and any tool calls.",
    "python": "`function(prompt, options, context)`, sync or async, in a process of its own.",
    "javascript": "An exported `function(prompt, options, context)`, or a promptfoo provider.",
    "model": "The model is called directly, and the tests' recorded results answer its tool calls.",
    "command": "It gets the input on standard input, in a fresh copy of the workspace.",
}
# Setting: label and example. Those in _AS_JSON are typed as JSON objects.
_FIELDS = {
    "url": ("URL", "http://localhost:8000/chat"),
    "headers": ("Headers", '{"Authorization": "Bearer ${AGENT_KEY}"}'),
    "body": (
        "Body",
        '{"input": "{{input}}", "messages": "{{messages}}", "fixtures": "{{fixtures}}"}',
    ),
    "path": ("Script, from the project's folder", "agent.py"),
    "function": ("Function", "call_api"),
    "interpreter": ("Interpreter, if not the usual one", ""),
    "provider": ("Model", "openai:MODEL or anthropic:MODEL"),
    "api_key": ("Key", "${OPENAI_API_KEY}"),
    "system": ("System prompt, in place of the recorded one", ""),
    "command": ("Command", "python agent.py {{input}}"),
    "workspace": ("Workspace to copy", "tasks/{{test_id}}"),
    "grader": ("Grader, which exits 0 to pass and 1 to fail", "pytest -q"),
    "config": ("Parameters", '{"temperature": 0}'),
    "env": ("Environment", '{"AGENT_KEY": "${AGENT_KEY}"}'),
}
_AS_JSON = ("headers", "body", "config", "env")
_SELDOM = ("interpreter", "config", "env")


def target_card(target: dict[Any, Any], *, can_edit: bool) -> None:
    name = target["name"]
    with st.container(border=True, gap="xsmall", key=f"target:{name}"):
        with st.container(horizontal=True, vertical_alignment="center", gap="small"):
            st.markdown(f"**{ui.md(name)}**", width="content")
            st.badge(_TITLES.get(target["kind"], "Invalid"), color="gray", width="stretch")
            if can_edit:
                _card_actions(name, is_valid=not target["problem"])
        if target["problem"]:
            st.error(ui.md(target["problem"]))
            return
        if target["description"]:
            st.caption(ui.md(target["description"]))
        st.code(target["location"], language=None, wrap_lines=True)
        if missing := target["missing_variables"]:
            needs = f"Set {', '.join(missing)} in the environment, and start the app again."
            st.warning(ui.md(needs), icon=":material/key_off:")


def _card_actions(name: str, *, is_valid: bool) -> None:
    if is_valid:
        hint = "See that its variables are set and its script loads. Nothing is sent."
        st.button("Check", f"check:{name}", hint, ui.act, (_check, name), type="tertiary")
        if st.button("Edit", f"edit:{name}", type="tertiary"):
            target_dialog(name)
    if st.button("Remove", f"remove:{name}", type="tertiary"):
        _confirm_removal(name)


def _check(project: Project, name: str) -> None:
    project.check_target(name)
    ui.tell(f"{name} is ready to run")


@st.dialog("Remove a target")
def _confirm_removal(name: str) -> None:
    st.write(f"**{ui.md(name)}** will be taken out of `targets.yaml`. Its runs stay.")
    if st.button("Remove it", type="primary"):
        ui.act(Project.remove_target, name)
        st.rerun()


@st.dialog("Target", width="medium")
def target_dialog(editing: str | None = None) -> None:
    saved: dict[str, Any] = ui.project().target(editing).settings() if editing else {}
    kind: Kind = st.segmented_control(
        "Type",
        KINDS,
        default=saved.get("kind", "http"),
        format_func=_TITLES.__getitem__,
        required=True,
    )
    st.caption(f"{_EXPLANATIONS[kind]} Write a secret as `${{NAME}}`, a variable's name.")
    with st.form("target", border=False):
        left, right = st.columns([2, 3])
        name = left.text_input("Name", editing or "", disabled=bool(editing))
        description = right.text_input("Description", saved.get("description", ""))
        typed = _settings_form(kind, saved) | {"description": description or None}
        if not st.form_submit_button("Save", type="primary"):
            return
    # What the form has no field for is kept.
    kept = {key: saved[key] for key in (*SETTINGS_OF[kind], "setup") if key in saved}
    try:
        settings = kept | typed | {key: _json(key, typed[key]) for key in _AS_JSON if key in typed}
        ui.project().add_target(name.strip(), kind, replace=bool(editing), **settings)
    except WorkbenchError as error:
        ui.show_error(error)
    else:
        ui.tell(f"Saved {name.strip()}")
        st.rerun()


def _settings_form(kind: Kind, saved: dict[str, Any]) -> dict[str, Any]:
    own = [key for key in SETTINGS_OF[kind] if key in _FIELDS]
    typed: dict[str, Any] = {key: _field(key, kind, saved) for key in own if key not in _SELDOM}
    if kind == "http":
        paths = Extraction().model_dump() | saved.get("extract", {})
        left, right = st.columns(2)
        typed["extract"] = paths | {
            "output": left.text_input("Where the answer is", paths["output"]),
            "tool_calls": right.text_input("Where the tool calls are", paths["tool_calls"]) or None,
        }
    with st.expander("More settings"):
        typed |= {key: _field(key, kind, saved) for key in own if key in _SELDOM}
        labels = {
            "timeout": "Time-out, seconds",
            "retries": "Retries",
            "concurrency": "Concurrency",
        }
        for place, (key, label) in zip(st.columns(3), labels.items(), strict=True):
            typed[key] = place.number_input(
                label, value=saved.get(key, Target.model_fields[key].default)
            )
    return typed


def _field(key: str, kind: Kind, saved: dict[str, Any]) -> str | None:
    label, example = _FIELDS[key]
    if (kind, key) == ("model", "url"):
        label, example = "Base URL, if not the vendor's", "http://localhost:11434/v1"
    value = saved.get(key, "")
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False) if key in _AS_JSON else shlex.join(value)
    if key in ("body", "system"):
        return st.text_area(label, value, height=68, placeholder=example) or None
    return (st.text_input(label, value, placeholder=example) or "").strip() or None


def _json(key: str, text: str | None) -> Any:
    try:
        return json.loads(text) if text else None
    except ValueError as error:
        label, example = _FIELDS[key]
        raise WorkbenchError(f"{label}: not valid JSON ({error}).", f"Such as {example}") from None
