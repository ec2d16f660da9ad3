"""What the user can say about uploaded files, and the preview that follows from it."""

from contextlib import suppress
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from workbench import WorkbenchError
from workbench.api.previews import ImportPreview
from workbench.app import downloads, ui
from workbench.core.readers.registry import format_names
from workbench.core.readers.tables.names import MAPPABLE_FIELDS

_MAIN_FIELDS = ("input", "output", "status", "score")
_TITLES = {"status": "Verdict", "trace_id": "Trace id", "runs": "One column for each run"}
_STATUSES = {"success": "Passed", "failure": "Failed", "error": "Errors", "unknown": "No verdict"}


def preview_of(files: list[UploadedFile], **options: Any) -> ImportPreview | WorkbenchError:
    """Kept in the session and nowhere else, so that it goes when the visitor does."""
    identity = repr(([file.file_id for file in files], options, ui.project().stamp()))
    kept = st.session_state.setdefault("import_previews", {})
    if identity not in kept:
        while len(kept) > 3:
            del kept[next(iter(kept))]
        try:
            with st.spinner("Reading…"):
                kept[identity] = ui.project().preview_import(files, **options)
        except WorkbenchError as error:
            kept[identity] = error.with_traceback(None)
    preview: ImportPreview | WorkbenchError = kept[identity]
    return preview


def choose_options(files: list[UploadedFile]) -> dict[str, Any]:
    """The options for `ingest`. Only what the user changed is passed on and remembered."""
    upload = "/".join(file.file_id for file in files)
    left, right = st.columns(2)
    chosen_format = left.selectbox(
        "Format", format_names(), None, key=f"format/{upload}", placeholder="Automatic"
    )
    run = right.text_input(
        "Run name",
        key=f"run/{upload}",
        placeholder="As in the file",
        help="Results to compare belong to a run. Production traffic has none.",
    )
    options: dict[str, Any] = {"format": chosen_format, "run": run.strip() or None}
    found = preview_of(files, **options)
    columns, guessed, pass_at = _table_of(files, found)
    if columns:
        mapping = _choose_mapping(columns, guessed, upload)
        options["mapping"] = mapping if mapping != guessed else None
    if columns or not isinstance(found, WorkbenchError):
        options["pass_at"] = st.number_input(
            "Lowest score that passes",
            value=pass_at,
            key=f"pass_at/{upload}",
            format="%g",
            placeholder="None: keep the file's own verdicts",
        )
    return options


def _table_of(
    files: list[UploadedFile], found: ImportPreview | WorkbenchError
) -> tuple[list[str], dict[str, str], float | None]:
    """The columns, mapping and pass mark, where all of the files are tables of one layout."""
    if isinstance(found, WorkbenchError):
        with suppress(WorkbenchError):
            return ui.project().columns_in(files[0]), {}, None
        return [], {}, None
    first = found.files[0]
    if any(file.columns != first.columns for file in found.files):
        st.caption("To adjust a table's columns, upload it on its own.")
        return [], {}, None
    return first.columns or [], first.mapping or {}, first.pass_at


def _choose_mapping(columns: list[str], guessed: dict[str, str], upload: str) -> dict[str, str]:
    def choose(fields: list[str]) -> dict[str, str]:
        chosen, cells = {}, st.columns(2)
        for index, field in enumerate(fields):
            choices = list(dict.fromkeys(filter(None, [guessed.get(field), *columns])))
            column = cells[index % 2].selectbox(
                ui.md(_TITLES.get(field, field.replace("_", " ").capitalize())),
                choices,
                index=None,
                key=_with_default(f"map/{upload}/{field}", guessed.get(field)),
                placeholder="No column",
                accept_new_options=True,
            )
            if column or field in guessed:
                chosen[field] = column or ""
        return chosen

    st.subheader("Columns", anchor=False)
    mapping = choose(list(_MAIN_FIELDS))
    others = [
        field for field in dict.fromkeys([*guessed, *MAPPABLE_FIELDS]) if field not in _MAIN_FIELDS
    ]
    recognised = len(guessed.keys() & set(others))
    with st.expander(f"Other fields ({recognised} recognised)"):
        mapping |= choose(others)
        st.caption("Type a path, such as `usage.total`, to reach inside a column.")
    return mapping


def _with_default(key: str, value: str | None) -> str:
    """A select box that starts from session state can be cleared; one with an index cannot."""
    st.session_state.setdefault(key, value)
    return key


def show_preview(preview: ImportPreview) -> None:
    formats = ", ".join(dict.fromkeys(file.format for file in preview.files))
    st.subheader(ui.md(f"Recognised as {formats}"), anchor=False)
    traces = ui.counted(len(preview.traces), "trace")
    extent = f"All {traces}" if preview.is_whole else f"The first {traces}"
    st.caption(f"{extent}, as they would be stored. Nothing is written until you import.")
    if any(file.notice for file in preview.files):
        st.info(
            "Several verdict columns were read as checks of one answer. If each is a model, clear"
            f" them and list them, with commas, under “{_TITLES['runs']}” in the other fields."
        )
    with st.container(horizontal=True):
        for status, title in _STATUSES.items():
            st.metric(title, preview.statuses[status], border=True)
        st.metric("Values redacted", f"{sum(map(len, preview.redactions)):,}", border=True)
    if len(preview.files) > 1:
        with st.expander(ui.counted(len(preview.files), "file")):
            listed = pd.DataFrame({"File": f.name, "Format": f.format} for f in preview.files)
            with downloads.table("files", listed.rename(columns=str.lower)):
                st.dataframe(listed, hide_index=True)
    show_problems(preview.problems, "would be rejected", expanded=not preview.traces)
    if preview.traces:
        _show_trace(preview)


def _show_trace(preview: ImportPreview) -> None:
    def title(index: int) -> str:
        redacted = len(preview.redactions[index])
        said = preview.traces[index].trace.input_text[:70] or preview.traces[index].trace_id
        return f"{index + 1}. {said}" + f" ({redacted} redacted)" * bool(redacted)

    first_redacted = next((n for n, found in enumerate(preview.redactions) if found), 0)
    index = st.selectbox("Trace", range(len(preview.traces)), first_redacted, format_func=title)
    if findings := preview.redactions[index]:
        rows = [(f.kind.replace("_", " "), f.path, f.replacement) for f in findings]
        frame = pd.DataFrame(rows, columns=["kind", "path", "replacement"])
        titles = {"kind": "Redacted", "path": "Where", "replacement": "Stored as"}
        with downloads.table("redactions", frame):
            height = min(len(rows), 4) * 30 + 37
            st.dataframe(frame, hide_index=True, column_config=titles, row_height=30, height=height)
    with st.container(height=520, border=False):
        ui.show_transcript(preview.traces[index])


def show_problems(problems: list[Any], fate: str, *, expanded: bool) -> None:
    if not problems:
        return
    title = f"{ui.counted(len(problems), 'record')} {fate}"
    with st.expander(title, expanded, icon=":material/warning:"):
        frame = pd.DataFrame(problems).astype({"line": "Int64"}).rename(columns=str.capitalize)
        with downloads.table("rejected", frame.rename(columns=str.lower)):
            st.dataframe(frame, hide_index=True, placeholder="")
