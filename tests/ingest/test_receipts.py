"""A repeated import is not parsed again, unless that could make a difference."""

import os

import pytest

from support.traces import results, trace, write
from workbench.core.ingest import importer, receipts
from workbench.core.redaction import RedactionSettings

RECORDS = [trace("a", input="EMP-123456"), trace(None), *results("PF")]


@pytest.fixture
def path(project, tmp_path, monkeypatch):
    monkeypatch.setattr(receipts, "_WORTH_IT_BYTES", 0)
    path = write(tmp_path / "traces.jsonl", RECORDS)
    assert project.ingest(path).stored == 4
    return path


def test_a_repeat_says_what_reading_it_would(project, path, monkeypatch):
    project.ingest([trace("later")])
    project.rename_run(project.runs().name[0], "renamed")
    with monkeypatch.context() as patch:
        patch.delattr(importer, "prepare_batch")
        quick = project.ingest(path)
    (receipt,) = (project.store.folder / "receipts").iterdir()
    receipt.write_text('{"records": ')
    assert quick == project.ingest(path)
    assert (quick.duplicates, quick.runs) == (4, ["renamed"])


def test_what_was_removed_comes_back(project, path):
    project.forget(["a"])
    assert project.ingest(path).stored == 1
    project.take_back(1)
    assert project.ingest(path).stored == 3


def test_a_change_that_keeps_the_size_and_time_is_seen(project, path):
    before = path.stat()
    path.write_text(path.read_text().replace('"a"', '"b"'))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.ingest(path).stored == 1


def test_other_options_or_settings_read_it_again(project, path):
    assert project.ingest(path, run="other").stored == 4
    assert project.ingest(path, pool=True).duplicates == 4
    settings = RedactionSettings(patterns=[{"name": "staff", "pattern": r"EMP-\d+"}])
    project.store.config.write("redaction", settings)
    assert project.ingest(path).rejected == 1


def test_rejected_records_are_reported_each_time(project, path):
    path.write_text(path.read_text() + "\n{broken\n")
    assert [project.ingest(path).rejected for _ in range(2)] == [1, 1]
