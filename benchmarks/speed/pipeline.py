"""From files to a drawn map, and running tests, beside the peers."""

import asyncio
import os
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import peers
import workloads
import yaml
from measure import WORK, WORKBENCH, Cost, fresh, on_disk, python, row, run, typical

TESTS, TRIALS = 60, 5
_BODY = b'{"output": "ok"}'
_REPLY = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b"


def traces(count: int, start: int = 0, failing_share: float = 0.2) -> Path:
    path = WORK / f"traces-{start}-{count}-{failing_share}.jsonl"
    records = workloads.traces(count, start=start, failing_share=failing_share)
    return workloads.write_lines(path, records)


def beside(work: str, ours: Cost, peer: str, theirs: Cost | None) -> None:
    ratio = f"{theirs.seconds / ours.seconds:.1f}x" if theirs else "not run"
    row(work, ours, f"{peer}: {theirs or 'not run'}", ratio)


def evalkeep_project(name: str) -> Path:
    folder = fresh(f"evalkeep-{name}")
    run(folder, peers.evalkeep(), "init")
    return folder


def ingest(with_peers: bool) -> None:
    path = traces(100_000)
    ours = typical([run(fresh("ingest"), WORKBENCH, "ingest", path) for _ in range(3)])
    folder = evalkeep_project("ingest") if with_peers else None
    theirs = run(folder, peers.evalkeep(), "ingest", path) if folder else None
    beside("`ingest`, 100,000 traces", ours, "evalkeep", theirs)
    size = on_disk(WORK / "projects" / "ingest")
    peer = (
        [f"evalkeep: {on_disk(folder):.0f} MB", f"{on_disk(folder) / size:.1f}x"] if folder else []
    )
    row("Size on disk after it", f"{size:.0f} MB", *peer)


def from_traces(with_peers: bool) -> None:
    for count in (1_000, 10_000):
        command = ("from-traces", traces(count))
        ours = typical([run(fresh("from-traces"), WORKBENCH, *command) for _ in range(3)])
        theirs = run(evalkeep_project("from"), peers.evalkeep(), *command) if with_peers else None
        beside(f"`from-traces`, {count:,} traces", ours, "evalkeep", theirs)


def families(with_peers: bool) -> None:
    path, folder = traces(20_000, failing_share=1.0), fresh("families")
    run(folder, WORKBENCH, "ingest", path)
    ours = python(folder, "p.discover(); p.map()")
    theirs = (
        run(folder, peers.bertopic(), "-c", peers.BERTOPIC_SCRIPT, path) if with_peers else None
    )
    beside("Families and map, 20,000 failures", ours, "BERTopic and UMAP", theirs)


def to_a_map(count: int) -> tuple[Path, Cost]:
    folder = fresh(f"map-{count}")
    cost = run(folder, WORKBENCH, "ingest", traces(count))
    return folder, cost + python(folder, "p.discover(); p.map()")


def scale(with_peers: bool) -> None:
    small_folder, small = to_a_map(100_000)
    row("100,000 traces to a drawn map", small, f"{on_disk(small_folder):.0f} MB on disk", "")
    folder, large = to_a_map(1_000_000)
    growth = f"{large.seconds / small.seconds:.1f}x the time of 100,000"
    row("1,000,000 traces to a drawn map", large, f"{on_disk(folder):.0f} MB on disk", growth)
    more = python(folder, f"p.ingest({str(traces(1_000, 1_000_000))!r}); p.discover(); p.map()")
    row("1,000 more, placed on it", more, "", f"{more.seconds / large.seconds:.1%} of a rebuild")


def conversations(with_peers: bool) -> None:
    if not workloads.TAU_BENCH.exists():
        return row("Long conversations", "not run: needs the tau-bench file", "", "")
    path = workloads.write_lines(WORK / "conversations.jsonl", workloads.conversations(50))
    cost = run(fresh("conversations"), WORKBENCH, "from-traces", path)
    size = path.stat().st_size / 1e6
    return row(f"`from-traces`, 10,000 tau-bench conversations ({size:.0f} MB)", cost, "", "")


class _Instant(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        # Each request's body is one JSON object, with no other brace at the end of a packet.
        if data.endswith(b"}"):
            self.transport.write(_REPLY % (len(_BODY), _BODY))


def trials(with_peers: bool) -> None:
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(loop.create_server(_Instant, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    add = ("targets", "add", "instant", "--type", "http", "--url", url)
    add += ("--body", '{"input": "{{input}}"}', "--output-path", "json.output")
    command = ("run", "--target", "instant", "-r", TRIALS)

    folder = fresh("trials")
    check = "[{'type': 'output_contains', 'value': 'ok'}]"
    make = f"p.add_test(input=f'Question {{n}}', expectations={check})"
    python(folder, f"[{make} for n in range({TESTS})]; p.approve_tests(list(p.tests().test_id))")
    run(folder, WORKBENCH, *add)
    ours = typical([run(folder, WORKBENCH, *command, "--concurrency", 4) for _ in range(3)])
    theirs = _evalkeep_trials(add, command) if with_peers else None
    beside(f"{TESTS * TRIALS} trials of an instant target", ours, "evalkeep and promptfoo", theirs)


def _evalkeep_trials(add: tuple, command: tuple) -> Cost:
    folder, evalkeep = evalkeep_project("trials"), peers.evalkeep()
    settings = yaml.safe_load((folder / "evalkeep.yaml").read_text())
    settings["runner"] = {"command": [str(peers.promptfoo())]}
    (folder / "evalkeep.yaml").write_text(yaml.safe_dump(settings))
    os.environ.update({f"PROMPTFOO_DISABLE_{name}": "1" for name in ("TELEMETRY", "UPDATE")})
    run(folder, evalkeep, "from-traces", traces(TESTS, failing_share=1.0))
    run(folder, evalkeep, "dataset", "build", "--all")
    with closing(sqlite3.connect(folder / ".evalkeep" / "database.db")) as db:
        test_ids = [found for (found,) in db.execute("SELECT test_id FROM regression_tests")]
    assert len(test_ids) == TESTS
    for test_id in test_ids:
        run(folder, evalkeep, "dataset", "approve", test_id)
    run(folder, evalkeep, *add)
    return typical([run(folder, evalkeep, *command) for _ in range(3)])
