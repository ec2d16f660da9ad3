"""A real scheduler and two worker processes on loopback."""

import gzip
import json
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from distributed import Client

import workbench
from support.canaries import canaries_in
from support.readers import PRODUCED, json_lines
from support.redaction import EMAIL
from support.traces import failures, trace
from workbench import WorkbenchError
from workbench.core import cluster
from workbench.core.readers import limits


@dataclass
class Cluster:
    address: str
    folder: Path
    client: Client
    workers: list


def start(folder, module, *arguments):
    # Workers that write every result to disk, so that the tests can see what would be written.
    settings = {"DASK_DISTRIBUTED__WORKER__MEMORY__TARGET": "1e-9"}
    with (folder / "log").open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.{module}", "--host", "127.0.0.1", *arguments],
            env=os.environ | settings,
            cwd=folder,
            stdout=log,
            stderr=log,
        )


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    common = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", "scheduler.json"]
    own = ["--no-nanny", "--nthreads", "1", "--memory-limit", "4GB", "--local-directory", "."]
    scheduler = start(folder, "dask_scheduler", "--port", "0", *common)
    workers = [start(folder, "dask_worker", *own, *common) for _ in range(2)]
    try:
        with Client(scheduler_file=folder / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield Cluster(client.scheduler.address, folder, client, workers)
    finally:
        for process in (scheduler, *workers):
            process.kill()
            process.wait()


@pytest.fixture
def twin(project, tmp_path, monkeypatch):
    """An empty project with the same redaction key."""
    monkeypatch.setattr(limits, "BATCH_BYTES", 3000)
    other = workbench.open(tmp_path / "twin", user="analyst")
    monkeypatch.setattr(other.store, "key", project.store.key)
    return other


@pytest.fixture
def logs(tmp_path):
    """Traces with personal data, two bad lines, and identical records that have no id."""
    records = [*failures("timeout", 40, input=f"I am {EMAIL}"), *failures("quota", 40)]
    records += [trace(None, output=f"Write to {EMAIL}")] * 200
    lines = json_lines(records).splitlines(keepends=True)
    lines[99], lines[249] = "{broken\n", json.dumps(trace("bad", metrics={EMAIL: []})) + "\n"
    folder = tmp_path / "logs"
    folder.mkdir()
    (folder / f"{EMAIL}.jsonl").write_text("".join(lines))
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(json_lines(failures("disk", 30)).encode()))
    return folder


def contents(project):
    queries = [
        "SELECT key, source_id, body FROM traces ORDER BY position",
        "FROM vectors ORDER BY text",
        "SELECT key, family_id FROM failure_rows ORDER BY key",
    ]
    with project.store.read() as db:
        return [db.execute(query).fetchall() for query in queries]


def tasks_run(dask):
    return dask.client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_the_project_equals_the_local_one(dask, project, twin, logs):
    spans = PRODUCED / "langfuse-otel.json"
    sources = [logs.as_uri(), spans]
    result = project.ingest(sources, scheduler=dask.address)
    assert result == twin.ingest(sources)
    assert [problem.line for problem in result.problems] == [100, 250]
    imported = tasks_run(dask)
    assert len(imported) == 2 and all(imported.values())
    local = twin.discover()
    assert contents(project)[0] == contents(twin)[0]
    if local.model is None:
        pytest.skip("The sentence model is not available.")
    assert project.discover(scheduler=dask.address) == local
    assert sum(tasks_run(dask).values()) > sum(imported.values())
    assert contents(project) == contents(twin)


def test_the_commands_take_a_scheduler(dask, cli, project, logs):
    for command in (["ingest", logs / "b.jsonl.gz"], ["from-traces", logs / "b.jsonl.gz"]):
        before = sum(tasks_run(dask).values())
        cli(*map(str, command), "--scheduler", dask.address, project=project)
        assert sum(tasks_run(dask).values()) > before
    assert project.totals().traces == 30
    refused = cli("discover", "--scheduler", "nonsense://127.0.0.1", project=project, code=2)
    assert "No Dask scheduler answers" in refused.stderr


def test_nothing_unredacted_is_spilled(dask, project, twin, logs):
    spilled = []

    def look(*_):
        for path in dask.folder.glob("**/storage/*"):
            try:
                spilled.append(path.read_bytes().decode("latin-1"))
            except FileNotFoundError:
                continue

    project.using(progress=look).ingest(logs, scheduler=dask.address)
    assert any("On its way" in text or "Write to" in text for text in spilled)
    assert canaries_in("".join(spilled)) == set()


def test_a_failing_task_is_logged_without_its_data(dask):
    with cluster.cluster(dask.address) as apply, pytest.raises(TypeError):
        list(apply(abs, [EMAIL]))
    log = (dask.folder / "log").read_text()
    assert "bad operand type" in log
    assert canaries_in(log) == set()


def test_a_file_that_workers_cannot_read_is_an_error(dask, project, twin, logs):
    path = logs / f"{EMAIL}.jsonl"
    losing = project.using(progress=lambda *_: path.unlink(missing_ok=True))
    with pytest.raises(WorkbenchError, match="A worker cannot read"):
        losing.ingest(f"file://{path}", scheduler=dask.address)
    assert canaries_in((dask.folder / "log").read_text()) == set()


def test_another_version_is_refused(dask, project, monkeypatch):
    monkeypatch.setattr(cluster, "_VERSION", "0.0")
    with pytest.raises(WorkbenchError, match="every worker need"):
        project.ingest([trace()], scheduler=dask.address)


# These two take the workers away, so they come last.
def test_a_worker_killed_midway_changes_nothing(dask, project, twin, logs):
    steps = []

    def kill_one(stage, done, total):
        steps.append(done)
        if len(steps) == 2:
            assert done < total / 2
            dask.workers[0].kill()

    result = project.using(progress=kill_one).ingest(logs.as_uri(), scheduler=dask.address)
    assert dask.workers[0].wait() != 0
    assert result == twin.ingest(logs.as_uri())
    assert contents(project) == contents(twin)


def test_losing_every_worker_is_an_error(dask, project, twin, logs, monkeypatch):
    def kill_all(*_):
        monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
        for worker in dask.workers:
            worker.kill()

    with pytest.raises(WorkbenchError, match="no workers"):
        project.using(progress=kill_all).ingest(logs, scheduler=dask.address)


def test_a_scheduler_that_does_not_answer(project, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(WorkbenchError, match="No Dask scheduler answers"):
            project.ingest([trace()], scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert project.totals().traces == 0


def test_without_dask_the_extra_is_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(WorkbenchError, match=r"eval-workbench\[dask\]"):
        project.discover(scheduler="tcp://127.0.0.1:0")
