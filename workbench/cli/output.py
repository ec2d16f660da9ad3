"""Results go to standard output; progress and notices to standard error. Text stays text."""

import re
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from workbench.core.errors import WorkbenchError

if TYPE_CHECKING:
    import pandas as pd
    import rich.progress

# A trace could otherwise move the cursor, retitle the window or reverse what is shown.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def inert(text: object) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def to_json(value: Any) -> bytes:
    """Dataclasses, pydantic models, DataFrames and arrays included. NaN becomes null."""
    import orjson

    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_INDENT_2
    return orjson.dumps(value, default=_plain, option=options | orjson.OPT_PASSTHROUGH_DATACLASS)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "columns"):
        return _rows(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, tuple | set | frozenset):
        return list(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _rows(frame: "pd.DataFrame") -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


class Output:
    def __init__(self, as_json: bool) -> None:
        self.json = as_json
        self._bar: rich.progress.Progress | None = None

    def result(self, value: Any, *lines: object) -> None:
        """The command's answer: `value` with `--json`, and otherwise the lines."""
        self.say(*lines)
        if self.json:
            self.write(to_json(value) + b"\n")

    def say(self, *lines: object) -> None:
        """Lines for a person. They are left out with `--json`."""
        self.stop_progress()
        if not self.json:
            self.write("".join(inert(line) + "\n" for line in lines).encode(errors="replace"))

    def write(self, content: bytes) -> None:
        """Exactly these bytes on standard output."""
        self.stop_progress()
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()

    def listing(
        self, frame: "pd.DataFrame", columns: Mapping[str, str], empty: str, limit: int = 0
    ) -> None:
        """The answer of a `list` command. `columns` maps those shown to their format."""
        total = frame.attrs.get("total", len(frame))
        frame = frame.head(limit) if limit else frame
        self.result(frame, *([] if len(frame) else [empty]))
        self.table(frame, columns)
        if len(frame) < total:
            self.notice(f"Showing {len(frame):,} of {total:,}. Use --limit 0 for all.")

    def table(self, frame: "pd.DataFrame", columns: Mapping[str, str]) -> None:
        """A table for a person. Formats are those of `format()`: "", ",", ".1%" or ".60"."""
        if self.json or frame.empty:
            return
        from rich.cells import cell_len

        rows = [[name.replace("_", " ").upper() for name in columns]]
        rows += [[_cell(row[name], spec) for name, spec in columns.items()] for row in _rows(frame)]
        widths = [max(cell_len(row[index]) for row in rows) for index in range(len(columns))]
        to_right = [frame[name].dtype.kind in "iuf" for name in columns]
        self.say(
            *(
                "  ".join(
                    " " * (width - cell_len(cell)) + cell
                    if right
                    else cell + " " * (width - cell_len(cell))
                    for cell, width, right in zip(row, widths, to_right, strict=True)
                ).rstrip()
                for row in rows
            )
        )

    def notice(self, text: str) -> None:
        self.stop_progress()
        sys.stderr.write(inert(text) + "\n")

    def next(self, step: str) -> None:
        if not self.json:
            self.notice(f"Next: {step}")

    def error(self, error: WorkbenchError) -> None:
        self.notice(f"Error: {error.message}")
        if error.hint:
            self.notice(error.hint)

    def progress(self, stage: str, done: int, total: int | None) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True)
            self._bar.start()
        if not self._bar.tasks or self._bar.tasks[0].description != stage:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(stage, total=total)
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def stop_progress(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _cell(value: Any, spec: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, datetime):
        return f"{value:{spec or '%Y-%m-%d %H:%M'}}"
    if not isinstance(value, str) and hasattr(value, "__len__"):
        value = ", ".join(map(str, value))
    if not isinstance(value, str):
        return format(value, spec)
    text = " ".join(inert(value).split())
    return text if format(text, spec) == text else format(text, spec)[:-1] + "…"
