"""From a real file to families and pass rates, in the terminal."""

import pytest

from support import shared
from support.traces import failure, failures, trace, write


def test_tau_bench(cli):
    path = shared("tau-bench/gpt-4o-airline.json")
    assert "42.0%" in cli("from-traces", path).stdout
    assert len(cli.json("trace", "list", "--limit", "0")) == 200
    assert len(cli.json("failures", "list", "--limit", "0")) == 116
    run = cli.json("runs", "show", "gpt-4o-airline")
    assert [run[name] for name in ("pass_rate", "ci_low", "ci_high")] == pytest.approx(
        [0.42, 0.3225, 0.5242], abs=1e-4
    )
    assert run["pass_hat_k"] == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    families = cli.json("families", "list")
    assert 5 <= len(families) <= 20
    assert max(family["size"] for family in families) <= 0.35 * 116
    assert "Extra cancel_reservation" in [family["name"] for family in families]

    history = cli.json("history")
    again = cli.json("from-traces", path)
    assert (again["stored"], again["duplicates"]) == (0, 200)
    assert (cli.json("families", "list"), cli.json("history")) == (families, history)


def test_curating_from_a_subfolder(cli, tmp_path, monkeypatch):
    records = failures("timeout", 8) + failures("key", 6) + failures("quota", 4)
    cli("from-traces", write(tmp_path / "traces.jsonl", records))
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    assert "(10 failures)" in cli("clusters", "merge", "F2", "F3").stdout
    cli("families", "split", "F1", "--failure", "timeout-0", "timeout-1", "--name", "Two")
    cli("families", "move", "Two", "--failure", "key-0", "--failure", "key-1")
    cli("families", "rename", "F1", "Gateway", "--reviewer", "lead")
    cli("families", "dismiss", "F2")
    cli("undo")
    listed = {f["family_id"]: (f["size"], f["state"]) for f in cli.json("families", "list")}
    assert listed == {"F1": (6, "new"), "F2": (8, "new"), "F4": (4, "new")}
    assert cli.json("history")[2]["actor"] == "lead"
    assert "was merged into F2" in cli("families", "rename", "F3", "x", code=2).stderr


def test_unmeasured_values_are_null(cli, project):
    project.ingest([trace("a", metrics={"input_tokens": "12"}), failure("b", "Bad")])
    first, second = cli.json("trace", "list", project=project)
    assert (first["input_tokens"], second["input_tokens"], first["run"]) == (12, None, None)
    assert cli.json("failures", "list", project=project)[0]["family_id"] is None


def test_rejected_records_are_reported_and_exit_with_1(cli, tmp_path):
    path = write(tmp_path / "traces.jsonl", [trace("a"), trace("b", trial="many")])
    for words in (["ingest", "--validate-only"], ["ingest", "--dry-run"]):
        assert "line 2: trial" in cli(*words, path, code=1).stderr
    assert not (tmp_path / ".workbench").exists()
    assert cli.json("from-traces", path, code=1)["stored"] == 1


def test_a_command_that_cannot_run_gives_a_hint_and_exits_with_2(cli, tmp_path):
    result = cli("families", "list", "--json", code=2)
    assert (result.stdout, "from-traces" in result.stderr) == ("", True)
    assert "absent.jsonl" in cli("ingest", "absent.jsonl", code=2).stderr


def test_trace_text_stays_text_in_the_terminal(cli, project):
    markup = "[/INST] [bold]x[/bold] :smile:"
    project.ingest([failure("a", markup, input=markup + "\x1b[2J\x1b]0;title\x07")])
    project.discover()
    project.rename("F1", markup)
    for words in ("trace list", "trace show a", "failures show a", "families list", "history"):
        shown = cli(*words.split(), project=project).stdout
        assert markup in shown
        assert "\x1b" not in shown


def test_a_quoted_glob_is_read_with_the_options_given(cli, tmp_path):
    (tmp_path / "odd.csv").write_text("aa,bb\nhello,x\n")
    assert cli.json("ingest", "*.csv", "--map", "input=aa")["stored"] == 1
