"""Private values planted in every field of every format reach nothing that the product writes."""

import gzip
import io
import json
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import workbench
from support import shared
from support.canaries import (
    FIELDS,
    IN_TEXT,
    canaries_in,
    canaries_under,
    planted,
    planted_file,
)
from support.redaction import EMAIL, PHONE
from workbench.core.redaction import stand_ins

EVERYTHING = " , ".join(IN_TEXT)
FOLDERS = ["chat-messages", "inspect", "junit", "langfuse", "langsmith", "lm-eval"]
FOLDERS += ["openinference", "otel-genai", "promptfoo", "swebench", "tabular"]


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """A folder that holds the project, its outputs and the temporary files, and no input."""
    folder = tmp_path / "watched"
    (folder / "temporary").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder / "temporary"))
    monkeypatch.chdir(folder)
    return folder


def upload(name, content):
    file = io.BytesIO(content)
    file.name = name
    return file


def native(number):
    call = {"tool": EVERYTHING, "call_id": EVERYTHING, "arguments": json.dumps(FIELDS)}
    return {
        "trace_id": f"{number} {EVERYTHING}",
        "case_id": EVERYTHING,
        "input": [{"role": EVERYTHING, "content": EVERYTHING}, {"role": "user", "content": EMAIL}],
        "output": EVERYTHING,
        "events": [
            {"type": "tool_call", **call},
            {"type": "tool_call", "tool": "raw", "arguments": repr(FIELDS)},
            {"type": "tool_result", **call, "result": FIELDS, "error": EVERYTHING},
            {"type": EVERYTHING, "event_id": EVERYTHING},
        ],
        "outcome": {
            "error": EVERYTHING,
            "feedback": {"rating": "negative", "comment": EVERYTHING},
            "evaluations": [{"name": EVERYTHING, "passed": False, "reason": EVERYTHING}],
        },
        "metadata": dict.fromkeys(["source", "agent", "model", "version", "tags"], EVERYTHING)
        | {"extra": FIELDS},
        "expected": {"output": EVERYTHING, "output_contains": [EMAIL], "tool_calls": [call]},
        "metrics": {EVERYTHING: 1, "account": FIELDS["account"]},
        EVERYTHING: FIELDS,
    }


def test_the_search_finds_each_canary_where_nothing_redacts_it(watched):
    assert all(map(canaries_in, [*IN_TEXT, *map(str, FIELDS.items())]))
    project = workbench.open(watched)
    (watched / "workbench.yaml").write_text("redaction: {keep_kinds: [phone]}")
    project.ingest([{"input": "filler " * 5000 + PHONE}])
    (watched / "left.gz").write_bytes(gzip.compress(EMAIL.encode() * 9))
    assert {name for name, _ in canaries_under(watched)} == {"project.duckdb", "left.gz"}


@pytest.mark.parametrize("folder", FOLDERS)
@pytest.mark.parametrize("everywhere", [False, True], ids=["free text", "every field"])
def test_no_canary_in_a_real_file_is_stored(watched, folder, everywhere):
    plant = partial(planted, everywhere=everywhere)
    paths = sorted(shared(f"formats/{folder}").iterdir())
    files = [upload(path.name, planted_file(path.name, path.read_bytes(), plant)) for path in paths]
    project = workbench.open(watched)
    result = project.ingest(files, errors=watched / "rejected.jsonl")
    assert canaries_under(watched) == set()
    assert result.stored + result.rejected > 0
    if not everywhere:
        kinds = {f.kind for f in stand_ins(project.trace(project.traces().trace_id[0]).to_dict())}
        assert kinds


def clio_artifact():
    label = {"category": "safety", "label": "violated", "explanation": "It ran rm -rf."}
    result = {
        "taskId": "task 1",
        "target": {"id": "local 1", "model": "small 1"},
        "verdict": {"outcome": "fail", "reason": "The tests failed."},
        "behavioral": {"labels": [label]},
        "executionEnvelope": {"recipe": "recipe 1"},
        "artifacts": {"stdout": "It said: no"},
        "metrics": {"tokens.total": 10},
    }
    return {"evalId": "eval 1", "clioCoder": {"version": "v 1"}, "suite": {}, "results": [result]}


def tau_trials():
    return json.loads(shared("tau-bench/gpt-4o-airline.json").read_bytes())[:8]


@pytest.mark.parametrize(
    ("make", "format"), [(clio_artifact, "clio-coder"), (tau_trials, "tau-bench")]
)
def test_no_canary_in_the_other_formats_is_stored(watched, make, format):
    project = workbench.open(watched)
    contents = (json.dumps(planted(make(), everywhere)) for everywhere in (False, True))
    files = [upload(f"{n}.json", content.encode()) for n, content in enumerate(contents)]
    result = project.ingest(files, errors=watched / "rejected.jsonl")
    assert result.stored
    assert format in result.formats
    assert canaries_under(watched) == set()


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx", "jsonl.gz", "frame"])
def test_no_canary_in_a_table_or_its_header_is_stored(watched, suffix):
    texts = ["id", "question", "answer", "reason", "model", "tags", "case_id", "remark", "error"]
    frame = pd.DataFrame([dict.fromkeys(texts, EVERYTHING) | FIELDS | {"passed": False}])
    frame["phone"] = 4158675309.0
    file = upload(f"{EMAIL}.{suffix}", b"")
    {
        "csv": frame.to_csv,
        "tsv": partial(frame.to_csv, sep="\t"),
        "parquet": frame.to_parquet,
        "xlsx": partial(frame.to_excel, sheet_name=EMAIL),
        "jsonl.gz": partial(frame.to_json, orient="records", lines=True, compression="gzip"),
        "frame": frame.to_csv,
    }[suffix](file, index=False)
    source = frame if suffix == "frame" else file
    assert workbench.open(watched).ingest(source, mapping={"comment": EMAIL}).stored == 1
    assert canaries_under(watched) == set()


@pytest.mark.parametrize("suffix", ["frame", "csv", "parquet", "jsonl"])
def test_no_canary_in_a_phoenix_export_is_stored(watched, suffix):
    call = {"tool_call.function.name": EMAIL, "tool_call.function.arguments": json.dumps(FIELDS)}
    message = {"message.role": "assistant", "message.content": EVERYTHING}
    texts = ["context.trace_id", "name", "status_message", "attributes.llm.model_name"]
    texts += ["attributes.input.value", "attributes.output.value", "attributes.session.id"]
    texts += [f"eval.{EMAIL}.label", f"eval.{EMAIL}.explanation"]
    frame = pd.DataFrame(
        dict.fromkeys(texts, EVERYTHING)
        | {
            "context.span_id": [EMAIL, PHONE, "tool"],
            "parent_id": [None, EMAIL, EMAIL],
            "span_kind": ["AGENT", "LLM", "TOOL"],
            "start_time": "2025-01-01T00:00:00Z",
            "status_code": "ERROR",
            "attributes.metadata": json.dumps(FIELDS),
            "attributes.llm.output_messages": [
                None,
                [message | {"message.tool_calls": [call]}],
                None,
            ],
        }
    )
    file = upload(f"{EMAIL}.{suffix}", b"")
    as_lines = partial(frame.to_json, orient="records", lines=True)
    {"parquet": frame.to_parquet, "jsonl": as_lines}.get(suffix, frame.to_csv)(file, index=False)
    project = workbench.open(watched)
    result = project.ingest(frame if suffix == "frame" else file)
    assert (result.formats, result.stored) == (["otlp"], 1)
    assert stand_ins(project.trace(project.traces().trace_id[0]).to_dict())
    assert canaries_under(watched) == set()


def test_no_canary_survives_from_import_to_export(watched, tmp_path, cli, monkeypatch):
    bad = [
        {"input": "a", "outcome": {"status": EMAIL}},
        {"input": "a", "metrics": {EMAIL: EMAIL}},
        native(0) | {"output": "A conflict"},
    ]
    trials = [native(3) | {"run": EVERYTHING}]
    lines = [*map(json.dumps, [*map(native, range(3)), *bad, *trials]), json.dumps(FIELDS)[:-5]]
    source = tmp_path / f"{EMAIL}.jsonl"
    source.write_text("\n".join(lines))
    monkeypatch.chdir(watched)

    shown = [
        cli("ingest", source, "--dry-run", "--errors", "dry.jsonl", code=1),
        cli("from-traces", source, "--errors", "rejected.jsonl", code=1),
    ]
    project = workbench.open(watched)
    trace_id = project.failures().trace_id[0]
    family = project.families().family_id[0]
    project.note(trace_id, EVERYTHING)
    project.confirm(trace_id, EVERYTHING)
    project.label(trace_id, summary=EVERYTHING)
    project.rename(family, f"Mail to {EMAIL}")
    project.add_rule("phrase", name=EMAIL, phrases=IN_TEXT)
    project.mark(project.draw_sample(1, with_verdicts=True).trace_id[0], "fail", EVERYTHING)
    drafted = [test["test_id"] for test in cli.json("tests", "list")]
    cli("tests", "approve", *drafted)
    cli("export", "--format", "jsonl", "--out", "exported")
    (watched / "agent.py").write_text("def answer(request):\n    return 'Hello'\n")
    project.add_target("agent", "python", path="agent.py", function="answer")
    for format in ("promptfoo", "pytest", "suite"):
        files = project.export(format, watched / format).files
        assert any(stand_ins(Path(file).read_text()) for file in files)
    report = project.report(watched / "report.html", transcripts=True)
    assert project.redactor().redact_text(PHONE) in report.read_text()
    cli("runs", "export", project.runs().name[0], "--out", "run.jsonl")
    shown += [
        cli(*command.split(), "--json")
        for command in ("discover", "failures list", "imports list", "runs list", "history")
    ]
    assert len((watched / "rejected.jsonl").read_text().splitlines()) == 4
    assert canaries_in("".join(result.output for result in shown)) == set()
    holders = [
        p.name
        for p in watched.rglob("*")
        if p.is_file() and project.store.key().hex().encode() in p.read_bytes()
    ]
    assert holders == ["redaction.key"]
    assert canaries_under(watched) == set()
