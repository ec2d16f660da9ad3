from datetime import UTC, datetime, timedelta

import pytest

from support.canaries import everything_in
from support.traces import failure, failures, results, trace
from workbench import WorkbenchError

WORD = "zanzibar"


def dated(days_ago):
    return {"recorded_at": (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()}


def test_a_forgotten_trace_leaves_nothing_on_the_disk(project):
    expected = {"tool_calls": [{"tool": "book", "arguments": {"city": WORD}}]}
    private = [
        failure("a", f"Sent the parcel to {WORD}", input=f"I live in {WORD}"),
        failure("b", f"Sent the parcel to {WORD}"),
        failure("c", "Bad", input=f"Book {WORD}", expected=expected),
    ]
    project.ingest(private + failures("key", 5))
    project.discover()
    project.note("a", f"Moved from {WORD}")
    project.confirm("b", f"Truly {WORD}")
    project.label("b", summary=f"About {WORD}")
    project.map()
    project.approve_tests(project.build_tests(traces=["c"]).test_ids)
    (project.root / "agent.py").write_text("def answer(prompt, options, context): return prompt")
    project.add_target("echo", "python", path="agent.py", function="answer")
    project.run("echo")
    project.discover()
    (project.store.folder / "backups").mkdir()
    (project.store.folder / "backups" / "old.txt").write_text(WORD)
    assert WORD in everything_in(project.root)

    forgotten = project.forget(["a", "b", "c"])
    assert (forgotten.traces, len(forgotten.tests)) == (4, 1)
    assert WORD not in everything_in(project.root).lower()
    assert list(project.families()["size"]) == [5]
    assert len(project.map_points()) == 5
    while project.reversible()[0]:
        project.undo()
    assert project.ingest(failures("key", 6)).stored == 1


def test_a_mistaken_id_forgets_nothing(project):
    project.ingest([trace("a")])
    with pytest.raises(WorkbenchError, match="no trace b"):
        project.forget(["a", "b"])
    assert len(project.traces()) == 1
    assert [file.name for file in project.store.folder.glob("*.duckdb*")] == ["project.duckdb"]


def test_pruning_keeps_what_is_recent_or_relied_on(cli, project):
    old = {"metadata": dated(40)}
    project.ingest([trace("old", **old), trace("recent", metadata=dated(20)), trace("undated")])
    project.ingest([trace("noted", **old), failure("tested", "Sent it twice", **old)])
    for run in ("base", "stale", "partly noted"):
        project.ingest([row | old for row in results("PP", run)])
    project.note("noted", "Keep")
    project.note("partly noted/c0", "Keep")
    project.build_tests(traces=["tested"])
    project.promote_baseline("base")

    planned = cli.json("trace", "prune", "--dry-run", project=project)
    assert (planned["removed"], planned["runs"], planned["kept"]) == (3, 1, 6)
    assert len(project.traces()) == 11
    assert cli.json("trace", "prune", project=project)["removed"] == 3
    assert set(project.runs()["name"]) == {"base", "partly noted"}
    assert list(project.traces()["trace_id"][:4]) == ["recent", "undated", "noted", "tested"]


def test_pruning_to_a_size_takes_the_oldest_first(project):
    project.ingest([trace(n, metadata=dated(n)) for n in range(10)])
    size = project.prune(dry_run=True).megabytes
    assert project.prune(max_megabytes=size * 0.65).removed == 4
    assert list(project.traces()["trace_id"]) == list("012345")
