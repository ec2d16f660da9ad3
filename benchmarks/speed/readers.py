"""`ingest` of each format, and of files of a gigabyte beside smaller ones."""

from pathlib import Path

import exports
from measure import WORK, WORKBENCH, fresh, row, run

import workbench

_FORMATS: list[tuple[str, str, exports.Write, int]] = [
    ("OTLP, a batch to a line", "otlp.jsonl", exports.otlp_lines, 5_000),
    ("OTLP, one gzipped document", "otlp.json.gz", exports.otlp_document, 5_000),
    ("OTLP, spans in random order", "scattered.jsonl", exports.otlp_scattered, 5_000),
    ("LangSmith", "langsmith.jsonl", exports.langsmith, 5_000),
    ("Langfuse", "langfuse.jsonl", exports.langfuse, 5_000),
    ("Chat messages", "chat.jsonl", exports.chat, 20_000),
    ("A message to a line", "messages.jsonl", exports.message_log, 20_000),
    ("Inspect `.json`", "inspect.json", exports.inspect_json, 20_000),
    ("Inspect `.eval`", "inspect.eval", exports.inspect_archive, 20_000),
    ("promptfoo", "promptfoo.json", exports.promptfoo, 20_000),
    ("JUnit", "junit.xml", exports.junit, 50_000),
    ("CSV", "table.csv", exports.comma_separated, 50_000),
    ("Parquet", "table.parquet", exports.parquet, 50_000),
    ("XLSX", "table.xlsx", exports.workbook, 20_000),
]


def exported(name: str, write: exports.Write, count: int) -> Path:
    """Written once; a later benchmark finds it there."""
    path = WORK / f"{count}-{name}"
    if not path.exists():
        write(draft := WORK / f"draft-{name}", count)
        draft.rename(path)
    return path


def _ingest(label: str, name: str, write: exports.Write, count: int) -> None:
    path, folder = exported(name, write, count), fresh("readers")
    cost = run(folder, WORKBENCH, "ingest", path)
    assert workbench.open(folder).totals().traces == count
    row(label, f"{count:,} traces", f"{path.stat().st_size / 1e6:,.0f} MB", cost)


def formats(with_peers: bool) -> None:
    for case in _FORMATS:
        _ingest(*case)


def gigabytes(with_peers: bool) -> None:
    for count in (22_500, 90_000):
        _ingest("One OTLP document", "otlp.json", exports.otlp_document, count)
    for count in (102_000, 408_000):
        _ingest("One JSON array", "array.json", exports.array, count)
