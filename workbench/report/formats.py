"""Lines and tables as terminal text, Markdown or CSV. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from workbench.report.tables import Table

_MARKUP = re.compile(r"[\\`*\[\]|~$#!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
# GitHub makes mentions, emoji and links of these even when they are escaped.
_SHORTHAND = re.compile(r"(?<=@)(?=\w)|(?<=:)(?=//|[\w+-]+:)|(?<=www)(?=\.)|(?<=#)(?=\d)")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_TERMINAL_ROWS, _MARKDOWN_ROWS = 50, 30


class Document(NamedTuple):
    title: str
    lead: str
    points: Sequence[str]
    """Shown as a list under the lead."""
    paragraphs: Sequence[str]
    tables: Sequence[Table]


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def markdown_text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", _SHORTHAND.sub("\u2060", one_line(text)))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    """An apostrophe keeps a spreadsheet from running text that looks like a formula."""
    out = io.StringIO()
    csv.writer(out).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and re.match(r"[\t\r]|\s*[-+=@]", cell) else cell
            for cell in row
        ]
        for row in rows
    )
    return out.getvalue()


def as_text(document: Document) -> str:
    lines = [document.title, document.lead, *(f"  - {point}" for point in document.points)]
    lines += ["", *document.paragraphs] if document.paragraphs else []
    for table in document.tables:
        if table.rows:
            shown = table.first(_TERMINAL_ROWS)
            lines += ["", shown.title, *_aligned(shown), *filter(None, [shown.note])]
    return "".join(one_line(line) + "\n" for line in lines)


def _aligned(table: Table) -> list[str]:
    rows = [table.columns, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            [
                "",
                *(
                    cell.ljust(widths[i]) if i in table.words else cell.rjust(widths[i])
                    for i, cell in enumerate(row)
                ),
            ]
        ).rstrip()
        for row in rows
    ]


def as_markdown(document: Document) -> str:
    """Short enough for a comment on a pull request."""
    blocks = [
        f"## {markdown_text(document.title)}",
        markdown_text(document.lead),
        "\n".join(f"- {markdown_text(point)}" for point in document.points),
        *map(markdown_text, document.paragraphs),
    ]
    for table in document.tables:
        if table.rows:
            shown = table.first(_MARKDOWN_ROWS)
            rule = ["---" if i in shown.words else "--:" for i in range(len(shown.columns))]
            rows = [shown.columns, rule, *(map(_markdown_cell, row) for row in shown.rows)]
            grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
            blocks += [f"### {shown.title}", grid, shown.note]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _markdown_cell(cell: str) -> str:
    # A sign starts a list only at the start of a line.
    return markdown_text(f" {cell}").strip()
