from datetime import UTC, datetime, timedelta

import pytest

import workbench
from support.traces import MESSAGES, failure, failures, results, trace, write

AGENT = """
import time

def answer(prompt, options, context):
    time.sleep(0.03)
    return "ok" if len(prompt) % 2 else "no"
"""


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """Files that the projects have not imported yet."""
    folder = tmp_path_factory.mktemp("inputs")
    booking = {"tool_calls": [{"tool": "book", "arguments": {"city": "Oslo"}}]}
    traffic = [record for kind in MESSAGES for record in failures(kind, 10, 100)]
    traffic += [failure(f"booking-{n}", "Bad", input=f"Book {n}", expected=booking) for n in (7, 8)]
    traffic += [trace("late"), trace(None), trace(None)]
    write(folder / "traffic.jsonl", traffic)
    write(folder / "feedback.jsonl", [{"trace_id": "late", "outcome": {"status": "failure"}}])
    for shard in range(3):
        write(folder / f"shard-{shard}.jsonl", results("PFPPF", "nightly", 5 * shard))
    many = [trace(f"many-{n}" if n % 5 else None, output=f"Done {n % 70}") for n in range(3000)]
    write(folder / "many.jsonl", many)
    return folder


@pytest.fixture(scope="session")
def worked_on(tmp_path_factory):
    """The folder of a small project with some of everything, and failures still to group."""
    project = workbench.open(tmp_path_factory.mktemp("worked-on"), user="analyst")
    old = {"recorded_at": (datetime.now(UTC) - timedelta(days=90)).isoformat()}
    project.ingest([record for kind in ("key", "disk", "quota") for record in failures(kind, 8)])
    project.ingest([failure("private", "Sent the parcel to Zanzibar", metadata=old)])
    project.ingest(results("PPFP", "v1") + results("PFFF", "v2"))
    project.discover()
    project.note("key-0", "Seen before")
    project.promote_baseline("v1")
    says_ok = [{"type": "output_contains", "value": "ok"}]
    written = [project.add_test("?" * n, says_ok) for n in range(1, 7)]
    project.approve_tests(written)
    (project.root / "agent.py").write_text(AGENT)
    project.add_target("agent", "python", path="agent.py", function="answer")
    project.ingest(failures("timeout", 8) + failures("key", 4, 50))
    return project.root
