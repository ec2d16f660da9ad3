"""Write a detection rule, see what it would flag, and save it."""

from functools import partial
from typing import Any

import streamlit as st

from workbench.api import Project
from workbench.app import downloads, prompts, ui
from workbench.app.rule_parts import KINDS, MOST_SHOWN, chosen_options, show_matches, show_preview

SHOWN = "shown_rule"


def save(kind: str, options: dict[str, Any]) -> None:
    if rule := ui.act(
        Project.add_rule, kind, name=st.session_state["rule_name"] or None, **options
    ):
        ui.tell(f"Saved the rule {rule.name}")
        st.session_state.update({SHOWN: rule.name, "rule_name": ""})


def remove(name: str) -> None:
    if ui.act(Project.remove_rule, name):
        ui.tell(f"Removed the rule {name}")


def show(name: str | None = None) -> None:
    st.session_state[SHOWN] = name


ui.header("Detection rules", "Find failures in traces that came with no verdict.")
read_only = ui.project().read_only
prompts.require_traces()

saved = ui.query(Project.rules)
writing, reading = st.columns([1, 2], gap="large")
with writing:
    with st.container(border=True):
        st.subheader("New rule", anchor=False)
        kind = st.pills(
            "Look for",
            list(KINDS),
            default="tool_error",
            required=True,
            format_func=KINDS.__getitem__,
            on_change=show,
        )
        options = chosen_options(kind)
        include_passes = st.checkbox("Also flag recorded successes")
        if options is not None:
            options["include_passes"] = include_passes
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.text_input("Name", key="rule_name", placeholder=kind)
            st.button(
                "Save rule",
                type="primary",
                disabled=read_only or options is None,
                on_click=save,
                args=(kind, options),
            )
    if len(saved):
        st.subheader("Saved rules", anchor=False)
    with downloads.table("rules", saved), st.container():
        for rule in saved.to_dict("records"):
            name = rule["name"]
            with st.container(border=True, gap="xsmall"):
                with st.container(horizontal=True, vertical_alignment="center"):
                    st.markdown(f"**{ui.md(name)}**", width="stretch")
                    count = ui.counted(rule["matches"], "match", "matches")
                    st.button(count, f"show:{name}", size="small", on_click=show, args=(name,))
                    st.button(
                        "Remove",
                        f"remove:{name}",
                        type="tertiary",
                        size="small",
                        disabled=read_only,
                        on_click=remove,
                        args=(name,),
                    )
                dismissed = f" ({rule['dismissed']:,} dismissed)" if rule["dismissed"] else ""
                st.caption(ui.md(rule["looks_for"] + dismissed))

# Any change to the new rule brings its preview back.
draft = (kind, options)
if st.session_state.get("draft", draft) != draft:
    show()
st.session_state["draft"] = draft
shown = st.session_state.get(SHOWN)
with reading:
    if shown and shown in set(saved.name):
        matches = ui.query(Project.rule_matches, shown, limit=MOST_SHOWN)
        with st.container(horizontal=True, vertical_alignment="center"):
            flagged = ui.counted(matches.attrs["total"], "trace")
            st.subheader(ui.md(f"{shown} flags {flagged}"), anchor=False)
            prompts.offer_discovery()
            ui.link("map", "Open the map")
        show_matches(matches, matches.attrs["total"], partial(Project.rule_matches, name=shown))
    elif options is None:
        st.info("The matches appear here as soon as the rule is complete.")
    else:
        show_preview(kind, options)
