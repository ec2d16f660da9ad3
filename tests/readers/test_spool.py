"""Spans wait outside memory, and unreadable, for the rest of their traces."""

import json
import random
import sqlite3
import tracemalloc
from contextlib import closing

import pytest

from support.readers import load
from workbench import WorkbenchError
from workbench.core.readers import limits
from workbench.core.readers.reading import read
from workbench.core.readers.spans import spool


def scattered(traces, spans):
    """Every trace's first span, then every trace's second, and so on."""
    rng = random.Random(0)
    for span in range(spans):
        for trace in range(traces):
            attributes = {"input.value": rng.randbytes(2000).hex()}
            yield json.dumps(
                {"traceId": f"t{trace}", "spanId": f"s{span}", "attributes": attributes}
            )


def test_scattered_spans_come_together_in_the_order_of_their_traces(write, monkeypatch):
    path = write("spans.jsonl", "\n".join(scattered(12, 5)))
    whole = load(path)
    monkeypatch.setattr(limits, "BATCH_BYTES", 9000)
    assert load(path).records == whole.records
    assert [(t["trace_id"], len(t["spans"])) for t in whole.data] == [
        (f"t{n}", 5) for n in range(12)
    ]


def test_memory_stays_far_below_the_size_of_the_file(write, monkeypatch):
    path = write("spans.jsonl", "\n".join(scattered(100, 40)))
    monkeypatch.setattr(limits, "BATCH_BYTES", 100_000)
    batches = read(path).batches()
    next(batches)
    tracemalloc.start()
    try:
        count = sum(1 for batch in batches for _ in batch.items())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 100
    assert peak < path.stat().st_size / 8


def test_nothing_in_the_file_can_be_read(tmp_path):
    file, parts = tmp_path / "spool", [("ann@shop.org", 5, b"my own words " * 50)]
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        waiting = spool.Spool(db)
        waiting.add(parts)
        assert list(waiting.traces()) == [(5, [parts[0][2]])]
    assert b"ann@" not in file.read_bytes()
    assert b"own words" not in file.read_bytes()


def test_a_full_disk_is_a_clear_error(write, monkeypatch):
    monkeypatch.setattr(spool, "_SCHEMA", spool._SCHEMA + "PRAGMA max_page_count = 5;")
    with pytest.raises(WorkbenchError, match="temporary folder: database or disk is full"):
        load(write("spans.jsonl", "\n".join(scattered(50, 2))))
