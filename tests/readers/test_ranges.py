"""Reading in parts, on other processes and from URLs gives what reading in one go does."""

import codecs
import gzip
import json

import fsspec
import pytest

from support.readers import PRODUCED, json_lines, load
from support.traces import trace
from workbench import WorkbenchError
from workbench.core.ingest import importer, prepare
from workbench.core.readers import Record, limits
from workbench.core.readers.batches import RangeBatch
from workbench.core.readers.reading import read

RECORDS = [trace(f"t{n}", output="é" * n * 9) for n in range(8)]


@pytest.mark.parametrize("batch_bytes", [3, 4, 7, 67, 68, 69, 200, 10**6])
@pytest.mark.parametrize("ending", [b"", b"\n", b"\r\n\n"])
def test_ranges_give_each_line_once_with_its_number(write, monkeypatch, batch_bytes, ending):
    monkeypatch.setattr(limits, "BATCH_BYTES", batch_bytes)
    monkeypatch.setattr("workbench.core.readers.sources._LINE_GUESS_BYTES", 5)
    body = json_lines(RECORDS).encode()
    path = write("a.jsonl", codecs.BOM_UTF8 + body + b"\n\r\n{broken\n" + body.strip() + ending)
    found, before = [], 0
    for batch in read(path).batches(ranges_for="pool"):
        found += [(before + i.line, isinstance(i, Record) and i.data) for i in batch.items()]
        before += batch.lines
    assert found == [*enumerate(RECORDS, 1), (11, False), *enumerate(RECORDS, 12)]


def test_only_what_workers_can_reach_is_left_to_them(write):
    def in_ranges(source, where):
        return isinstance(next(read(source).batches(ranges_for=where)), RangeBatch)

    path = write("a.jsonl", json_lines(RECORDS))
    assert in_ranges(path, "pool") and in_ranges(path.as_uri(), "cluster")
    assert not in_ranges(path, "cluster")
    assert not in_ranges(write("a.gz", gzip.compress(path.read_bytes())), "pool")


def test_a_file_that_shrinks_is_an_error(write):
    path = write("a.jsonl", json_lines(RECORDS))
    [batch] = read(path).batches(ranges_for="pool")
    path.write_text(json_lines(RECORDS[:2]))
    with pytest.raises(WorkbenchError, match="become shorter"):
        list(batch.items())


def test_the_pool_reports_the_lines_of_each_file(project, write, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_BYTES", 300)
    monkeypatch.setattr(importer, "_PARALLEL_FROM_BYTES", 0)
    changed = json_lines([trace("t0", input="Something else.")])
    one = write("a.jsonl", json_lines(RECORDS) + "{broken\n" + changed)
    other = write("b.jsonl", json_lines(RECORDS[:6]) + "{broken\n")
    problems = project.ingest([one, other]).problems
    assert [(p.file[-7:], p.line) for p in problems] == [
        ("a.jsonl", 9),
        ("a.jsonl", 10),
        ("b.jsonl", 7),
    ]


def test_spans_found_on_the_pool_make_the_same_traces(project, monkeypatch):
    paths = [PRODUCED / "langfuse-otel.json", PRODUCED / "langsmith.jsonl"]
    stored = project.ingest(paths).stored
    monkeypatch.setattr(limits, "BATCH_BYTES", 3000)
    monkeypatch.setattr(importer, "_PARALLEL_FROM_BYTES", 0)
    again = project.ingest(paths)
    assert (again.stored, again.updated, again.duplicates) == (0, 0, stored) and stored


def test_a_long_iterable_moves_to_the_pool(project, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_BYTES", 1000)
    monkeypatch.setattr(importer, "_PATIENCE_SECONDS", 1e-9)
    here = []
    original = prepare.prepare
    monkeypatch.setattr(prepare, "prepare", lambda *a: here.append(a) or original(*a))
    assert project.ingest(trace(f"t{n}") for n in range(50)).stored == 50
    assert len(here) == 1


def test_urls_name_files_folders_and_globs(tmp_path):
    root, store = f"memory://{tmp_path.name}", fsspec.filesystem("memory")
    store.pipe(f"{root}/a.jsonl", json_lines(RECORDS[:3]).encode())
    store.pipe(f"{root}/deep/b.json.gz", gzip.compress(json.dumps(RECORDS[3:]).encode()))
    store.pipe(f"{root}/.hidden/c.jsonl", json_lines(RECORDS).encode())
    store.pipe(f"{root}/README.md", b"<p>Notes</p>")
    whole = load(root)
    assert (whole.data, whole.problems) == (RECORDS, [])
    assert load([f"{root}/*.jsonl", f"{root}/a.jsonl"]).data == RECORDS[:3]
    with pytest.raises(WorkbenchError, match="No file matches"):
        load(f"{root}/absent.jsonl")
    with pytest.raises(WorkbenchError, match="Protocol not known"):
        load("nonsense://a.jsonl")


@pytest.mark.parametrize("shift", range(8))
@pytest.mark.parametrize("is_last", [False, True])
def test_a_long_integer_stays_exact_anywhere_in_a_large_block(write, shift, is_last):
    padding, number = trace("t", output="x" * (600_000 + shift)), 2**64 + 1
    records = [padding, {"input": "a", "trace_id": number}, *[trace()] * (not is_last)]
    assert load(write("a.jsonl", json_lines(records))).data[1]["trace_id"] == str(number)
