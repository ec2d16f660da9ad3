"""Read-only SQL."""

import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.output import to_json
from workbench.cli.session import DEFAULT_LIMIT, Session, assignments, command
from workbench.core.errors import WorkbenchError
from workbench.core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()
_FORMATS = ("table", "json", "csv", "parquet")
_WIDTH = 100


@command(app)
def sql(
    cli: Session,
    query: Annotated[
        str | None, typer.Argument(help="One SELECT statement; - reads standard input.")
    ] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="The text for $NAME.")
    ] = None,
    format: Annotated[str | None, typer.Option(help="table, json, csv or parquet.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="Write to a .csv, .parquet or .json file.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=0, help=f"The most rows. Default: all, or {DEFAULT_LIMIT} in a table."),
    ] = None,
    timeout: Annotated[float | None, typer.Option(help="Give up after this many seconds.")] = None,
) -> None:
    """Query the project with read-only SQL. With no query, list the views and their columns.

    workbench sql "SELECT family, count(*) FROM failures GROUP BY family"
    """
    format = _format(cli, format, out)
    if query is None:
        frame = cli.project.sql_views()
    else:
        text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if query == "-" else query
        frame = cli.project.sql(text, assignments(param, "--param", "NAME=VALUE"), timeout=timeout)
    if format == "table" and query is None:
        _list_views(cli, frame)
    elif format == "table":
        _show(cli, frame, DEFAULT_LIMIT if limit is None else limit)
    else:
        _write(cli, frame.head(limit) if limit else frame, format, out)


def _format(cli: Session, given: str | None, out: Path | None) -> str:
    implied = out.suffix.removeprefix(".") if out else "json" if cli.json else "table"
    format = (given or implied).lower()
    if format not in _FORMATS[bool(out) :]:
        problem = f"There is no format {given}." if given else f"The name {out} gives no format."
        raise WorkbenchError(problem, f"Choose --format from {', '.join(_FORMATS[bool(out) :])}.")
    if not out and cli.json and format != "json":
        raise WorkbenchError(f"Choose one of --json and --format {format}.")
    if not out and format == "parquet" and sys.stdout.isatty():
        raise WorkbenchError("Parquet is not text.", "Name a file with --out.")
    return format


def _show(cli: Session, frame: "pd.DataFrame", limit: int) -> None:
    from workbench.report.downloads import flat

    shown = frame.head(limit or len(frame)).copy()
    shown.attrs["total"] = len(frame)
    formats = {}
    for name, kind in frame.dtypes.items():
        if kind.name == "object":
            shown[name] = shown[name].map(lambda value: str(flat(value)), na_action="ignore")
        formats[str(name)] = {"f": ".10g", "O": ".80"}.get(kind.kind, "")
    cli.listing(shown, formats, "No rows.")


def _list_views(cli: Session, columns: "pd.DataFrame") -> None:
    for (name, description), rows in columns.groupby(["view", "description"], sort=False):
        # The no-break spaces keep each column on one line with its type.
        listed = ", ".join(rows["column"] + "\N{NO-BREAK SPACE}" + rows["type"])
        wrapped = textwrap.wrap(listed, _WIDTH, initial_indent="  ", subsequent_indent="  ")
        cli.say(f"{name}: {description}", *(" ".join(["", "", *w.split()]) for w in wrapped), "")
    cli.next('workbench sql "SELECT * FROM families"')


def _write(cli: Session, frame: "pd.DataFrame", format: str, out: Path | None) -> None:
    from workbench.core.files import write_file
    from workbench.report.downloads import as_csv, as_parquet

    writers: dict[str, Callable[[pd.DataFrame], bytes]] = {
        "csv": as_csv,
        "parquet": as_parquet,
        "json": lambda rows: to_json(rows) + b"\n",
    }
    content = writers[format](frame)
    if out:
        write_file(out, content)
        rows = counted(len(frame), "row")
        cli.result({"file": out, "rows": len(frame)}, f"Wrote {rows} to {out}.")
    elif format == "csv" and sys.stdout.isatty():
        cli.say(content.decode().rstrip())
    else:
        cli.write(content)
