"""Each fault is planted, and `doctor` must name it."""

import json
import os
import shutil
import socket
import subprocess

import pytest
import yaml
from huggingface_hub import constants

import workbench
from support.model_server import ModelServer, Raw
from support.traces import trace
from workbench import Project, WorkbenchError
from workbench.core.families import embedding
from workbench.core.health import services
from workbench.core.runner import spool
from workbench.core.store import migrate

KEY = "sk-" + "proj-" + "Zq81Lm" * 7
WORD = "plain" + "word9"


def troubles(diagnosis):
    return {check.name: check.status for check in diagnosis.checks if check.status != "ok"}


def add_settings(project, text):
    with project.store.config.path.open("a") as file:
        file.write(text)


def git(project, *words):
    subprocess.run(["git", *words], cwd=project.root, check=True, capture_output=True)


@pytest.fixture
def closed_url():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def test_a_healthy_project_passes_and_is_left_as_it_was(cli, project):
    before = project.store.file.read_bytes()
    found = cli.json("doctor", "--fix", project=project)
    assert (found["ok"], found["status"]) == (True, "ok")
    assert [check for check in found["checks"] if check["fixed"]] == []
    assert project.store.file.read_bytes() == before
    assert "0 failed, 0 unchecked" in cli("doctor", project=project).stdout


def test_outside_a_project_it_says_so_and_creates_none(cli, tmp_path):
    found = cli.json("doctor", "--fix", "--offline", code=2)
    assert (found["project"], found["ok"]) == (None, False)
    assert "There is no project" in found["checks"][0]["message"]
    assert list(tmp_path.iterdir()) == []


def test_a_fresh_clone_gets_no_database_from_it(project):
    shutil.rmtree(project.store.folder)
    assert troubles(Project.diagnose(project.root, fix=True)) == {"database": "warning"}
    assert not project.store.folder.exists()


def scribble_on_the_traces(project):
    with project.store.read() as db:
        query = "SELECT max(block_id) FROM pragma_storage_info('traces')"
        block = db.sql(query).fetchall()[0][0]
    with project.store.file.open("r+b") as file:
        file.seek(3 * 4096 + block * 262144 + 100)
        file.write(b"scribble")


def come_from_the_future(project):
    with project.store.write() as db:
        db.execute("INSERT INTO migrations VALUES ('999_future', now())")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda project: project.store.file.write_bytes(b"nonsense" * 9999), "damaged"),
        (lambda project: os.truncate(project.store.file, 20_000), "damaged"),
        (scribble_on_the_traces, "damaged"),
        (come_from_the_future, "newer version"),
    ],
)
def test_a_database_that_cannot_be_used_is_explained_and_never_touched(cli, project, harm, cause):
    harm(project)
    before = project.store.file.read_bytes()
    assert cause in cli("doctor", "--fix", project=project, code=1).stdout
    resting_on_it = dict.fromkeys(["storage", "leftovers", "unfinished work"], "unchecked")
    assert troubles(Project.diagnose(project.root)) == {"database": "failed"} | resting_on_it
    assert project.store.file.read_bytes() == before


def test_an_older_format_is_upgraded_only_when_asked(project, tmp_path, monkeypatch):
    later = shutil.copytree(migrate.FOLDER, tmp_path / "migrations")
    (later / "999_later.sql").write_text("CREATE TABLE later (n INTEGER)")
    monkeypatch.setattr(migrate, "FOLDER", later)
    assert Project.diagnose(project.root)["database"].fixable
    assert not project.store.backups.exists()
    found = Project.diagnose(project.root, fix=True)
    assert (troubles(found), "backup" in found["database"].fixed) == ({}, True)
    assert found["storage"].facts["parts"]["backups"] > 0


def test_a_missing_key_is_not_replaced(project):
    (project.store.folder / "redaction.key").unlink()
    assert troubles(project.doctor(fix=True)) == {"redaction key": "failed"}


def test_the_largest_part_is_named(project):
    project.ingest([trace(n, output=os.urandom(4000).hex(" ", 2)) for n in range(1000)])
    facts = project.doctor()["storage"].facts
    on_disk = sum(path.stat().st_size for path in project.store.folder.rglob("*") if path.is_file())
    assert facts["largest"] == "traces"
    assert facts["bytes"] == sum(facts["parts"].values()) == on_disk
    project.store.backups.mkdir()
    shutil.copy(project.store.file, project.store.backups)
    assert "largest part is backups" in project.doctor()["storage"].message


@pytest.mark.parametrize(
    ("file", "text", "place"),
    [
        ("workbench.yaml", f"model: {{base_url: 'http://x', model: m, api_key: {KEY}}}", "api_key"),
        ("workbench.yaml", f"model: {{options: {{password: {WORD}}}}}", "options.password"),
        ("workbench.yaml", f"model: {{base_url: 'http://me:{WORD}@x', model: m}}", "base_url"),
        ("workbench.yaml", f"modle: {{api_kye: {KEY}}}", "modle.api_kye"),
        ("workbench.yaml", f"\n# the old one was {KEY}", "line 2"),
        ("workbench.yaml", f"model:\n  api_key: {WORD}: oops", "line 2"),
        ("workbench.yaml", f"model:\n  {KEY}: 1", "model"),
        ("workbench.yaml", f"project: {{name: {KEY}}}", "project.name"),
        ("targets.yaml", f"targets: {{a: {{kind: http, headers: {{X-Api-Key: {WORD}}}}}}}", "Key"),
        ("targets.yaml", f"targets: {{a: {{kind: http, url: 'http://x/?key={WORD}'}}}}", "a.url"),
        ("targets.yaml", f"targets: {{a: {{command: [go, --token, {WORD}]}}}}", "a.command"),
        ("targets.yaml", f'targets:\n a: "{KEY}', "line 2"),
    ],
    ids=range(12),
)
def test_a_secret_is_located_and_never_printed(cli, project, file, text, place):
    (project.root / file).write_text(text)
    found = Project.diagnose(project.root, offline=True)["secrets"]
    assert (found.status, file in found.message, place in found.message) == ("failed", True, True)
    printed = cli("doctor", "--offline", "--json", project=project, code=1).output
    printed += Project.settings_in(project.root).to_json()
    assert KEY[-12:] not in printed
    assert WORD not in printed


def test_settings_that_only_name_secrets_pass(project):
    patterns = [{"name": "token", "pattern": r"password=(\w{6,})", "secret": True}]
    mappings = [{"columns": ["token"], "mapping": {"metadata.extra.token": "token"}}]
    redaction = {"patterns": patterns, "secret_fields": ["password"]}
    add_settings(
        project, yaml.safe_dump({"redaction": redaction, "imports": {"mappings": mappings}})
    )
    project.add_target("a", "http", url="http://x", headers={"Authorization": "Bearer ${TOKEN}"})
    assert project.doctor(offline=True)["secrets"].status == "ok"


def test_bad_yaml_leaves_what_rests_on_it_unchecked(project):
    add_settings(project, "rules: [\n")
    found = project.doctor()
    unchecked = dict.fromkeys(["embedding model", "language model"], "unchecked")
    assert troubles(found) == {"settings": "failed"} | unchecked
    assert "not valid YAML" in found["settings"].message


def test_data_that_git_would_take_is_ignored_again_but_never_untracked(project):
    rules = project.store.folder / ".gitignore"
    rules.unlink()
    assert troubles(project.doctor()) == {"git": "warning"}
    git(project, "init")
    assert troubles(project.doctor()) == {"git": "failed"}
    rules.write_text("mine")
    assert troubles(project.doctor(fix=True)) == {}
    assert rules.read_text() == "mine\n*\n"
    git(project, "add", "--force", ".workbench/redaction.key")
    found = project.doctor(fix=True)["git"]
    assert (found.status, found.fixed, "git rm -r --cached" in found.hint) == ("failed", None, True)


def test_without_git_a_repository_is_unchecked(cli, project, monkeypatch):
    git(project, "init")
    monkeypatch.setenv("PATH", "")
    assert cli.json("doctor", project=project, code=3)["ok"] is False


def test_the_trials_of_a_crashed_run_are_stored_and_the_run_still_needs_finishing(
    project, monkeypatch
):
    (project.root / "agent.py").write_text("def call_api(*_):\n    return 'Hello'\n")
    project.add_target("agent", "python", path="agent.py")
    project.approve_tests(project.add_test("Hi", [{"type": "output_contains", "value": "Hello"}]))

    def crash(_):
        raise WorkbenchError("The power went.")

    with monkeypatch.context() as patch, pytest.raises(WorkbenchError, match="power"):
        patch.setattr(spool.Spool, "commit", crash)
        project.run("agent", repetitions=2)
    draft = project.root / ".workbench.yaml.0a1b2c3d.new"
    draft.touch()
    os.utime(draft, (0, 0))
    assert troubles(project.doctor()) == {"leftovers": "warning", "unfinished work": "warning"}
    assert project.trials("agent").empty
    with pytest.raises(WorkbenchError, match="read-only"):
        workbench.open(project.root, read_only=True).doctor(fix=True)
    found = project.doctor(fix=True)
    assert troubles(found) == {"unfinished work": "warning"}
    assert "Stored the waiting trials of 1 run" in found["leftovers"].fixed
    assert (len(project.trials("agent")), draft.exists()) == (2, False)


def test_an_interrupted_import_is_reported(project):
    with project.store.write() as db:
        db.execute("UPDATE imports SET finished = false")
    assert project.doctor()["unfinished work"].facts["imports"] == [1]


def test_the_sentence_model_is_downloaded_only_as_a_fix(project, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(embedding, "_downloaded", asked.append)
    project.store.config.path.write_text("")
    assert troubles(project.doctor(fix=True, offline=True)) == {"embedding model": "warning"}
    assert (project.doctor()["embedding model"].fixable, asked) == (True, [])
    found = project.doctor(fix=True)["embedding model"]
    assert (found.status, found.fixed, len(asked)) == ("warning", None, 1)
    assert "could not be fixed" in found.hint
    for name in ("model.onnx", "tokenizer.json"):
        (tmp_path / name).write_text("nonsense")
    add_settings(project, f"families: {{model: {json.dumps(str(tmp_path))}}}")
    assert "Cannot load" in project.doctor()["embedding model"].message


def test_each_target_is_reached_and_no_test_is_sent(project, closed_url, monkeypatch):
    (project.root / "good.py").write_text("def call_api(*_):\n    raise SystemExit\n")
    (project.root / "bad.py").write_text("import os\nraise ValueError(os.environ['MY_TOKEN'])\n")
    (project.root / ".env").write_text("UNSET_URL=x\n")
    monkeypatch.setenv("MY_TOKEN", WORD)
    with ModelServer(None, models=("small", "qwen3:latest", "big-20260101")) as server:
        url = f"{server.url}/v1"
        expected = {
            ("ok", "loads"): {"kind": "python", "path": "good.py"},
            ("failed", "${MY_TOKEN}"): {"kind": "python", "path": "bad.py"},
            ("failed", "no-such-program"): {"kind": "command", "command": "no-such-program"},
            ("ok", "No test was sent"): {"kind": "http", "url": f"{server.url}/chat"},
            ("failed", "cannot be reached"): {"kind": "http", "url": closed_url},
            ("failed", ".env"): {"kind": "http", "url": "${UNSET_URL}"},
            ("failed", "Did you mean `url`"): {"kind": "http", "urll": url},
            ("ok", "lists qwen3"): {"kind": "model", "provider": "openai:qwen3", "url": url},
            ("ok", "lists big"): {"kind": "model", "provider": "anthropic:big", "url": server.url},
            ("failed", "not list smal."): {"kind": "model", "provider": "openai:smal", "url": url},
            ("unchecked", "no list"): {"kind": "model", "provider": "openai:a", "url": f"{url}/x"},
            ("failed", "Cannot reach"): {
                "kind": "model",
                "provider": "openai:a",
                "url": closed_url,
            },
        }
        entries = dict(enumerate(expected.values()))
        (project.root / "targets.yaml").write_text(yaml.safe_dump({"targets": entries}))
        assert project.doctor(offline=True)["target 3"].status == "unchecked"
        assert workbench.open(project.root, read_only=True).doctor()["target 0"].status != "ok"
        assert server.requests == []
        found = project.doctor()
    for number, (status, words) in enumerate(expected):
        check = found[f"target {number}"]
        assert (check.status, words in check.message) == (status, True), check
    assert WORD not in repr(found)
    assert [request for request in server.requests if request.body] == []


def test_the_language_model_must_be_listed_and_its_key_is_never_repeated(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", WORD)
    with ModelServer(None) as server:
        project.set_model(base_url=f"{server.url}/v1", model="small", api_key="${MY_KEY}")
        assert troubles(project.doctor()) == {}
        project.set_model(model="larg")
        assert "The nearest: large" in project.doctor()["language model"].hint
        server.answer = lambda request: Raw(401, f"{WORD} is wrong")
        found = project.doctor()["language model"]
        assert (found.status, "${MY_KEY} is wrong" in found.message) == ("failed", True)


def test_a_server_that_never_answers_fails(project, monkeypatch):
    monkeypatch.setattr(services, "PATIENCE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        project.set_model(base_url=url, model="small")
        project.add_target("agent", "http", url=url)
        assert troubles(project.doctor()) == {"language model": "failed", "target agent": "failed"}
