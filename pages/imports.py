"""Upload files, see what would be stored, import them, and take a bad import back."""

from typing import Any

import pandas as pd
import streamlit as st

from workbench import WorkbenchError
from workbench.api import Project
from workbench.app import downloads, prompts, ui, uploads
from workbench.app.import_choices import choose_options, preview_of, show_preview, show_problems

QUEUED, DONE, ROUND = "import_queued", "import_done", "upload_round"
MOST_LISTED = 30


def queue(files: list[Any], options: dict[str, Any]) -> None:
    """The import runs on a page with no controls, since a click would interrupt it."""
    st.session_state.update({QUEUED: (files, options), ROUND: st.session_state.get(ROUND, 0) + 1})


def run_import(files: list[Any], options: dict[str, Any]) -> None:
    with ui.working() as project:
        result = ui.act(lambda _: project.ingest(files, **options))
    st.session_state.update({DONE: result, QUEUED: None, "import_previews": {}})
    st.rerun()


def take_back(import_id: int) -> None:
    if taken := ui.act(Project.take_back, import_id):
        st.session_state[DONE] = None
        ui.tell(f"Removed {ui.counted(taken.removed, 'trace')} and restored {taken.restored:,}")


def show_result(result: Any) -> None:
    st.subheader("Imported" if result.import_id else "Nothing new was imported", anchor=False)
    with st.container(horizontal=True):
        for name in ("stored", "updated", "duplicates", "rejected"):
            st.metric(name.capitalize(), f"{getattr(result, name):,}", border=True)
    show_problems(result.problems, "rejected", expanded=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        prompts.offer_discovery()
        totals = ui.query(Project.totals)
        if totals.failures:
            ui.link("map", "Open the map")
        if result.runs:
            ui.link("runs", f"See {ui.counted(len(result.runs), 'run')}")
        if totals.unjudged:
            ui.link("rules", f"Check {ui.counted(totals.unjudged, 'trace')} with no verdict")


def show_imports(imports: pd.DataFrame) -> None:
    st.subheader("Imports so far", anchor=False)
    with downloads.table("imports", imports), st.container():
        for entry in imports.head(MOST_LISTED).to_dict("records"):
            files, is_taken_back = list(entry["files"]), pd.notna(entry["taken_back_at"])
            names = ", ".join(files[:2]) + f" and {len(files) - 2:,} more" * (len(files) > 2)
            held = ui.counted(entry["stored"], "trace")
            held += f" and {ui.counted(entry['updated'], 'update')}" * bool(entry["updated"])
            facts = [held] * (not is_taken_back) + [*entry["formats"], entry["actor"]]
            if not (entry["finished"] or is_taken_back):
                facts.insert(0, "Still running, or interrupted: repeat it")
            with st.container(horizontal=True, border=True, vertical_alignment="center"):
                with st.container(gap=None):
                    st.markdown(f"**{ui.md(names or 'A test run')}**")
                    st.caption(
                        ui.md(" · ".join([*facts, f"{entry['imported_at']:%Y-%m-%d %H:%M} UTC"]))
                    )
                if is_taken_back:
                    st.badge("Taken back", color="gray")
                elif not ui.project().read_only:
                    with st.popover("Take back", key=f"ask/{entry['import_id']}"):
                        st.write(f"This removes {held}. Your edits apply again if they return.")
                        key, args = f"remove/{entry['import_id']}", (entry["import_id"],)
                        st.button("Remove them", key, type="primary", on_click=take_back, args=args)
    if len(imports) > MOST_LISTED:
        st.caption("`workbench imports list` shows the older ones.")


uploads.keep_in_memory()
ui.header("Import", "Secrets and personal data are redacted before anything reaches the disk.")
if st.session_state.get(QUEUED):
    run_import(*st.session_state[QUEUED])

choosing, showing = st.columns([2, 3], gap="large")
with choosing:
    files = st.file_uploader(
        "Traces, evaluation results or tables",
        accept_multiple_files=True,
        key=f"upload/{st.session_state.get(ROUND, 0)}",
        disabled=ui.project().read_only,
    )
    if files:
        options = choose_options(files)
        preview = preview_of(files, **options)
        is_ready = not isinstance(preview, WorkbenchError)
        st.button(
            "Import",
            type="primary",
            width="stretch",
            disabled=not is_ready,
            on_click=queue,
            args=(files, options),
        )
    else:
        st.caption(
            "**Traces:** OpenTelemetry, Phoenix, LangSmith, Langfuse, chat messages.  \n"
            "**Results:** Inspect, promptfoo, JUnit, clio-coder, SWE-bench, lm-eval.  \n"
            "**Tables:** CSV, TSV, Excel, Parquet, JSON records."
        )
        st.caption("For a folder or a larger file, run `workbench ingest PATH`.")

with showing:
    if not files:
        if result := st.session_state.get(DONE):
            show_result(result)
        if len(imports := ui.query(Project.imports)):
            show_imports(imports)
        else:
            st.info("Upload a file to see what is recognised and what will be redacted.")
    elif isinstance(preview, WorkbenchError):
        st.warning(ui.md(preview.message), icon=":material/help:")
        wants_columns = "mapping" in options
        st.write("Choose its columns on the left." if wants_columns else ui.md(preview.hint or ""))
    else:
        show_preview(preview)
