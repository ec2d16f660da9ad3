"""Projects of every format version open whole, and an upgrade risks nothing."""

import json
import shutil
import tarfile

import pytest

import workbench
from support.contents import contents
from support.formats import FOLDER, listing, script_digests, whole_traces
from support.traces import trace
from workbench import WorkbenchError
from workbench.core.store import column, engine, migrate, scalar

STORED = sorted(FOLDER.glob("*.tar.xz"))
EVERY_FORMAT = pytest.mark.parametrize("archive", STORED, ids=lambda archive: archive.name)


def unpack(archive, folder):
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    return json.loads((folder / "expected.json").read_text())


def schema(project):
    with project.store.read() as db:
        query = "SELECT sql FROM duckdb_tables() UNION SELECT sql FROM duckdb_views() ORDER BY 1"
        return column(db, query)


def test_the_current_format_has_a_stored_project():
    archive = FOLDER / f"{len(migrate.scripts())}.tar.xz"
    assert archive in STORED, "Make it with `PYTHONPATH=tests python -m support.formats`."


@EVERY_FORMAT
def test_no_script_has_changed_since_a_project_was_stored(archive, tmp_path):
    then = list(unpack(archive, tmp_path)["scripts"].items())
    now = list(script_digests().items())
    assert now[: len(then)] == then, "Existing projects would miss this. Add a script instead."


@EVERY_FORMAT
def test_a_stored_project_opens_whole_and_work_goes_on(archive, tmp_path, project):
    expected = unpack(archive, tmp_path / "stored")
    stored = workbench.open(tmp_path / "stored")
    assert schema(stored) == schema(project)
    for name, table in expected["listings"].items():
        assert table["rows"] and listing(stored, name, table["columns"]) == table["rows"], name
    assert whole_traces(stored, expected["traces"]) == list(expected["traces"].values())
    assert {test.test_id: test.hash for test in stored.suite().tests} == expected["hashes"]

    # The same files must still redact and hash to the same traces.
    again = stored.ingest([stored.root / "traces.jsonl", stored.root / "feedback.jsonl"])
    assert (again.stored, again.updated, again.rejected) == (0, 0, 0)
    stored.redo()
    assert "Undone" in set(stored.families()["name"])
    assert len(stored.map_points()) == len(stored.failures())
    [run] = stored.run("agent")
    assert run.passed + run.failed == run.planned > 0


@pytest.fixture
def next_version(tmp_path, monkeypatch):
    """Become a version with one more script."""

    def become(script):
        folder = shutil.copytree(migrate.FOLDER, tmp_path / "migrations")
        (folder / "900_next.sql").write_text(script)
        monkeypatch.setattr(migrate, "FOLDER", folder)

    return become


def test_an_upgrade_backs_up_first_and_older_versions_then_refuse(
    project, next_version, monkeypatch, cli
):
    project.ingest([trace()])
    version, before = len(migrate.scripts()), contents(project.root)
    next_version("ALTER TABLE imports ADD COLUMN colour INT DEFAULT 7")
    with pytest.raises(WorkbenchError, match=f"older format {version}"):
        workbench.open(project.root, read_only=True)
    with workbench.open(project.root).store.read() as db:
        assert scalar(db, "SELECT colour FROM imports") == 7

    monkeypatch.undo()
    upgraded = project.store.file.read_bytes()
    refusal = cli("trace", "list", project=project, code=2).stderr
    assert f"format is {version + 1}, and this version reads up to {version}" in refusal
    with pytest.raises(WorkbenchError, match="newer version"):
        project.note("t1", "From an app that was left running")
    assert project.store.file.read_bytes() == upgraded

    shutil.copy(project.store.backups / f"format-{version}.duckdb", project.store.file)
    assert contents(project.root) == before


def test_an_upgrade_that_fails_changes_nothing(project, next_version, monkeypatch):
    project.ingest([trace()])
    before = contents(project.root)
    next_version("DELETE FROM traces; SELECT error('A bad script')")
    with pytest.raises(WorkbenchError, match="Cannot upgrade"):
        workbench.open(project.root)
    monkeypatch.undo()
    assert contents(project.root) == before


def test_files_are_made_in_the_chosen_storage_version_whatever_duckdb_prefers(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(engine, "STORAGE_VERSION", "v1.5.0")
    project = workbench.open(tmp_path)
    project.ingest([trace()])
    project.forget("t1")
    with project.store.read() as db:
        query = (
            "SELECT tags.storage_version FROM duckdb_databases() WHERE database_name = 'project'"
        )
        assert scalar(db, query) == "v1.5.0+"
