"""The app's pages. Each is the script of its name in `workbench.pages`, at the URL of its name."""

from pathlib import Path
from typing import NamedTuple

import streamlit as st

from workbench import pages


class _Entry(NamedTuple):
    title: str
    icon: str
    menu: str | None = ""
    """The drop-down that lists it; None for a page that only links lead to."""


PAGES = {
    "overview": _Entry("Overview", "space_dashboard"),
    "map": _Entry("Map", "scatter_plot"),
    "families": _Entry("Families", "workspaces"),
    "family": _Entry("Family", "workspaces", None),
    "traces": _Entry("Traces", "forum"),
    "tests": _Entry("Tests", "checklist"),
    "runs": _Entry("Runs", "monitoring"),
    "compare": _Entry("Compare", "compare_arrows"),
    "imports": _Entry("Import", "upload", "More"),
    "rules": _Entry("Detection rules", "rule", "More"),
    "sample": _Entry("Mark a sample", "casino", "More"),
    "suggestions": _Entry("Suggestions", "lightbulb", "More"),
    "targets": _Entry("Targets and new runs", "play_circle", "More"),
    "history": _Entry("History", "history", "More"),
}


def page(name: str) -> st.Page:
    entry = PAGES[name]
    return st.Page(
        Path(pages.__file__).with_name(f"{name}.py"),
        title=entry.title,
        icon=f":material/{entry.icon}:",
        url_path=name,
        default=name == "overview",
        visibility="hidden" if entry.menu is None else "visible",
    )


def current_page(*, show_menu: bool) -> st.Page:
    menus: dict[str, list[st.Page]] = {}
    for name, entry in PAGES.items():
        menus.setdefault(entry.menu or "", []).append(page(name))
    return st.navigation(menus, position="top" if show_menu else "hidden")
