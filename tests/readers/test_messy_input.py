import gzip
import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import zstandard

from support.readers import json_lines, load
from workbench.core.errors import WorkbenchError
from workbench.core.readers import limits

GOOD = [
    {"trace_id": n, "input": f'a "[{{" \\ é {n}', "outcome": {"status": "FAIL"}} for n in range(3)
]
LINES = json_lines(GOOD).encode()
FORMS = {
    "lines": LINES,
    "windows": b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n\r\n"),
    "padded with NUL": LINES + b"\0" * 50,
    "array": json.dumps(GOOD).encode(),
    "pretty array": json.dumps(GOOD, indent=2).encode(),
    "array, a record a line": b"[\n" + LINES.replace(b"\n", b",\n", 2) + b"]",
    "back to back": "".join(json.dumps(record, indent=1) for record in GOOD).encode(),
    "wrapped": json.dumps({"status": "ok", "data": GOOD, "links": [{"next": 1}]}).encode(),
    "gzip": gzip.compress(LINES[:70]) + gzip.compress(LINES[70:]),
    "zstd": zstandard.compress(LINES),
}


@pytest.mark.parametrize("batch_bytes", [7, limits.BATCH_BYTES])
@pytest.mark.parametrize("form", FORMS)
def test_every_container_gives_the_same_records(form, batch_bytes, write, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_BYTES", batch_bytes)
    loaded = load(write("traces.txt", FORMS[form]))
    assert (loaded.data, loaded.problems) == (GOOD, [])


def test_odd_values_are_made_plain(write):
    text = (
        '{"input": "half \\ud83d whole \\ud83d\\ude00", "output": "a\\u0000b\0"}\n'
        '{"input": "x", "outcome": {"evaluations": [{"score": NaN}, {"score": 1e999}]}}\n'
        '{"trace_id": 100927429609276267646756448943279827607, "input": "x", "trial": "2"}\n'
    )
    halved, unmeasured, numbered = load(write("a.jsonl", text)).traces
    assert (halved.input.text, halved.output.text) == ("half \ufffd whole 😀", "a\0b\0")
    assert ([e.score for e in unmeasured.evaluations], unmeasured.status) == ([None] * 2, "unknown")
    assert (numbered.trace_id, numbered.trial) == ("100927429609276267646756448943279827607", 2)


def test_a_bad_line_costs_no_other_and_is_not_quoted(write):
    content = (
        b'put": "secret"}\n' + LINES + b'{"input": secret}\n42\n{"input": "\xe9"}\n{"input": "secr'
    )
    loaded = load(write("a.jsonl", content))
    assert loaded.data == GOOD
    assert [(problem.line, problem.cause) for problem in loaded.problems] == [
        (1, "not valid JSON: Expecting value at column 1"),
        (5, "not valid JSON: Expecting value at column 11"),
        (6, "not a JSON object"),
        (7, "not UTF-8 text; save the file as UTF-8"),
        (8, "not valid JSON: it is cut off"),
    ]


def test_a_bad_array_element_costs_no_other(write):
    text = '[\n{"input": "a"},\n{"input": oops},\nnull,\n{"input": "b"},\n{"input": "c'
    loaded = load(write("a.json", text))
    assert [(r.line, r.data["input"]) for r in loaded.records] == [(2, "a"), (5, "b")]
    assert [problem.line for problem in loaded.problems] == [3, 4, 6]


def test_a_cut_off_gzip_gives_its_start(write):
    packed = gzip.compress(json_lines({"input": str(n**7)} for n in range(2000)).encode())
    loaded = load(write("a.jsonl.gz", packed[: len(packed) // 2]))
    assert 900 < len(loaded.records) < 2000
    assert "cut off or damaged" in loaded.problems[-1].cause


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n", "is empty"),
        (b"[]", "is empty"),
        (b"question,answer\n", "is empty"),
        (b'{"colour": "red"}\n', "no column holds an input"),
        (b"Dear diary\nToday it rained\n", "not in a known format"),
        (b"<html></html>", "no JUnit report"),
        (b'{"input": "a', "cut off"),
        (LINES.decode().encode("utf-16"), "Save it as UTF-8"),
        (b"\x89PNG" + bytes(range(9)) * 9, "binary"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"PAR1 and no more", "damaged"),
        (b"<testsuites></testsuites>", "is empty"),
    ],
)
def test_an_unreadable_file_names_its_cause(content, cause, write):
    with pytest.raises(WorkbenchError, match=cause):
        load(write("file", content))


def test_folders_and_globs(write, tmp_path):
    for name, content in {"a.jsonl": LINES, "in/b.jsonl.gz": gzip.compress(LINES)}.items():
        write(name, content)
    for name in ("empty.json", "README.md", ".hidden/c.json"):
        write(name, "")
    loaded = load([tmp_path, tmp_path / "a.jsonl", tmp_path / "absent.csv"])
    assert len(loaded.records) == 6
    assert sorted(p.file.rpartition("/")[2] for p in loaded.problems) == [
        "absent.csv",
        "empty.json",
    ]
    assert len(load(f"{tmp_path}/**/*.gz").records) == 3
    with pytest.raises(WorkbenchError, match="No file matches"):
        load(tmp_path / "*.csv")


def test_standard_input_and_uploads(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert load("-").data == load(io.BytesIO(LINES)).data == GOOD


def test_python_values_are_made_plain():
    extra = {1: np.int64(3), "nan": np.nan, "none": pd.NA, "at": pd.Timestamp(0), "big": 2**70}
    cycle = {"input": "x"}
    cycle["self"] = cycle
    loaded = load(iter([{"input": "\ud83d", "metadata": {"extra": extra}}, cycle, 5]))
    plain = {"1": 3, "nan": None, "none": None, "at": "1970-01-01T00:00:00", "big": str(2**70)}
    assert loaded.data == [{"input": "\ufffd", "metadata": {"extra": plain}}]
    assert [problem.line for problem in loaded.problems] == [2, 3]


def test_late_feedback_and_a_run_name():
    late = {"trace_id": "a", "outcome": {"feedback": {"rating": "negative"}}}
    assert load([late], run="v2").data == [late | {"run": "v2"}]


@pytest.mark.parametrize("depth", [limits.NESTING, limits.NESTING + 1, 1000, 200_000])
def test_nesting_limit(depth, write):
    deep = '{"input": "x", "deep": ' + "[" * (depth - 1) + "]" * (depth - 1) + "}\n"
    loaded = load(write("a.jsonl", LINES + deep.encode()))
    causes = [problem.cause for problem in loaded.problems]
    assert causes == ([] if depth <= limits.NESTING else [limits.TOO_DEEP])


@pytest.mark.parametrize("form", ["{}\n{}\n{}\n", "[{},\n{},\n{}]"])
def test_record_size_limit(form, write):
    small, huge = json.dumps(GOOD[0]), '{"input": "' + "x" * limits.RECORD_BYTES + '"}'
    loaded = load(write("a.json", form.format(small, huge, small)))
    assert len(loaded.records) == 2
    assert [(p.line, "limit of 64 MB" in p.cause) for p in loaded.problems] == [(2, True)]


def test_decompression_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 8 * limits.MEGABYTE)
    bomb = b" " * 32 * limits.MEGABYTE
    loaded = load(write("a.jsonl.zst", zstandard.compress(LINES + bomb)))
    assert (loaded.data, len(loaded.problems)) == (GOOD, 1)
    assert "500 times" in loaded.problems[0].cause
    path = write("a.eval", b"")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", bomb)
    with pytest.raises(WorkbenchError, match="500 times"):
        load(path)


@pytest.mark.parametrize("entity", ['"lol"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_not_expanded(entity, write):
    xml = f'<!DOCTYPE a [<!ENTITY e {entity}>]><testsuite><testcase name="&e;"/></testsuite>'
    with pytest.raises(WorkbenchError, match="XML entities"):
        load(write("a.xml", xml))


def test_cut_off_xml_gives_its_start(write):
    loaded = load(write("a.xml", '<testsuite><testcase name="a"/><testcase na'))
    assert (loaded.trace.case_id, len(loaded.problems)) == ("a", 1)


def test_a_format_can_be_named(write):
    path = write("a.jsonl", json_lines([{"input": "a", "passed": False}]))
    assert load(path).trace.status == "failure"
    assert load(path, format="jsonl").file.format == "native"
    assert load(path, format="otlp").problems[0].field == "trace_id"
    with pytest.raises(WorkbenchError, match="langsmith"):
        load(path, format="nope")


def test_an_installed_reader_is_used_and_no_heavy_library_is_loaded(write, tmp_path):
    write("notes-1.dist-info/METADATA", "Name: notes\nVersion: 1\n")
    write("notes-1.dist-info/entry_points.txt", "[eval_workbench.readers]\nnotes = notes:FORMAT\n")
    write(
        "notes.py",
        "from workbench.core.readers import Format\n"
        "FORMAT = Format('notes', lambda r: 'memo' in r, lambda r, _: [{'input': r['memo']}])\n",
    )
    script = (
        "import sys; from workbench.core.readers.reading import read\n"
        "print([i.data for b in read([{'memo': 'hi'}]).batches() for i in b.items()])\n"
        "print(sys.modules.keys() & {'pandas', 'numpy', 'pyarrow', 'openpyxl'})"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["[{'input': 'hi'}]", "set()"]
