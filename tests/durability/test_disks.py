"""A full disk, a read-only folder and a damaged file."""

import os
import random
import re
import shutil
import subprocess
import sys
from functools import partial

import duckdb
import pytest

import workbench
from support.children import Child, largest_file, read_only, small_disk
from support.contents import contents, files_under
from support.traces import trace
from workbench import WorkbenchError
from workbench.core.files import write_file

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's system calls")

CHANGES = """
    ingest {inputs}/traffic.jsonl {inputs}/shard-0.jsonl
    discover
    families rename F1 Renamed
    run --target agent
    trace forget private
    trace prune
    rules add loop
    targets add other --type python --path agent.py --function answer
"""
OUTPUTS = """
    export --format jsonl --out old.jsonl --force
    runs export v1 --out old.jsonl
    report --baseline v1 --candidate v2 --out old.jsonl
    sql FROM/**/traces --format csv --out old.jsonl
"""
READING = """
    trace list
    trace show key-0
    failures list
    families list
    families show F1
    history
    imports list
    tests list
    targets list
    runs list
    runs show v1
    compare --baseline v1 --candidate v2
    sql FROM/**/failures
    ingest {inputs}/traffic.jsonl --dry-run
    trace prune --dry-run
"""
# More amounts of free space, for a longer look: DISKS=20.
DISKS = int(os.environ.get("DISKS", 1))


def commands(script, inputs):
    return [line.split() for line in script.format(inputs=inputs).strip().splitlines()]


@pytest.fixture
def folder(worked_on, tmp_path):
    copy = shutil.copytree(worked_on, tmp_path / "project")
    (copy / "old.jsonl").write_text("An earlier export")
    return copy


def require_mounts():
    probe = ["unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "tmpfs", "/mnt"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("This user may not mount a file system of their own")


@pytest.mark.parametrize(
    ("hardship", "cause"),
    [
        (partial(small_disk, 0), "No space left"),
        (partial(largest_file, 10), "File too large"),
        (read_only, "read-only|Permission denied"),
    ],
    ids=["full disk", "size limit", "read-only folder"],
)
def test_what_cannot_be_written_is_an_error_and_changes_nothing(folder, inputs, hardship, cause):
    if cause == "No space left":
        require_mounts()
    before = contents(folder), files_under(folder)
    attempts = commands(CHANGES + OUTPUTS.strip(), inputs)
    codes, printed = Child(folder, attempts, hardship).wait()
    assert "Traceback" not in printed, printed
    assert codes == [2] * len(attempts), printed
    errors = [line for line in printed.splitlines() if line.startswith("Error: ")]
    assert sum(bool(re.search(cause, error)) for error in errors) == len(attempts), printed
    assert (contents(folder), files_under(folder)) == before
    assert (folder / "old.jsonl").read_text() == "An earlier export"


@pytest.mark.parametrize("line", CHANGES.strip().splitlines()[:5], ids=lambda line: line.split()[0])
def test_a_disk_that_fills_midway_never_misreports(line, folder, inputs):
    require_mounts()
    [command] = commands(line, inputs)
    before = contents(folder)
    undisturbed = shutil.copytree(folder, folder.with_name("undisturbed"))
    assert Child(undisturbed, [command]).wait()[0] == [0]
    rng = random.Random(line)
    # The first amount has room for the write-ahead log, but not for the database to grow.
    for free in [65_536, *(4096 * round(2 ** rng.uniform(0, 11)) for _ in range(DISKS - 1))]:
        copy = shutil.copytree(folder, folder.with_name(f"copy-{rng.random()}".replace(".", "")))
        [code], printed = Child(copy, [command], partial(small_disk, free)).wait()
        if code:
            assert code == 2 and "No space left" in printed and "Traceback" not in printed, printed
            assert command[0] in ("ingest", "run") or contents(copy) == before
            assert Child(copy, [command]).wait()[0] == [0]
        assert contents(copy) == contents(undisturbed), free


def test_a_project_can_be_read_in_a_read_only_folder(folder, inputs):
    workbench.open(folder).discover()
    reading = commands(READING, inputs)
    codes, printed = Child(folder, reading, read_only).wait()
    assert codes == [0] * len(reading), printed


@pytest.mark.parametrize("hardship", [read_only, partial(largest_file, 10)], ids=["closed", "full"])
def test_a_project_that_cannot_be_created_is_an_error(tmp_path, inputs, hardship):
    attempts = [["init"], ["demo", "."], ["ingest", inputs / "traffic.jsonl"]]
    codes, printed = Child(tmp_path, attempts, hardship).wait()
    assert (codes, "Traceback" in printed) == ([2, 2, 2], False), printed
    assert workbench.open(tmp_path).ingest([trace()]).stored == 1


def overwritten(whole):
    return whole[:12288] + random.Random(0).randbytes(len(whole) - 12288)


@pytest.mark.parametrize(
    "damage",
    [lambda whole: b"", lambda whole: b"text" * 9999, lambda whole: whole[:300_000], overwritten],
    ids=["empty", "not a database", "cut short", "overwritten"],
)
def test_a_damaged_database_is_reported_and_left_alone(folder, cli, damage):
    file = folder / ".workbench" / "project.duckdb"
    file.write_bytes(damaged := damage(file.read_bytes()))
    for words in (["trace", "list"], ["families", "rename", "F1", "Mine"]):
        assert "project.duckdb is damaged" in cli("-C", folder, *words, code=2).stderr
    assert file.read_bytes() == damaged


def test_a_database_that_is_not_ours_is_not_replaced(project):
    project.store.file.unlink()
    with pytest.raises(WorkbenchError, match="is gone"):
        project.ingest([trace()])
    with duckdb.connect(project.store.file) as db:
        db.execute("CREATE TABLE theirs AS SELECT 1")
    with pytest.raises(WorkbenchError, match="holds no project"):
        workbench.open(project.root)


def test_a_new_database_keeps_the_key_and_a_lost_key_is_reported(project):
    key = project.store.key()
    project.store.file.unlink()
    assert workbench.open(project.root).store.key() == key
    (project.store.folder / "redaction.key").write_text("")
    with pytest.raises(WorkbenchError, match=r"key .* is missing or damaged"):
        project.ingest([trace()])


def test_another_program_that_holds_the_database_is_named_as_the_cause(project):
    holding = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holding, project.store.file], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(WorkbenchError, match="Another program has"):
            project.traces()
        other.communicate(b"\n")
    assert project.traces().empty


def test_a_written_file_keeps_its_link_and_permissions_or_stays_as_it_was(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    (tmp_path / ".real.0123abcd.new").write_text("Left by a crash")
    write_file(link, b"whole")
    with pytest.raises(ZeroDivisionError):
        write_file(link, (bytes(1 // n) for n in (1, 0)))
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (b"whole", 0o600)
    assert link.is_symlink() and set(tmp_path.iterdir()) == {real, link}
