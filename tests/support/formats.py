"""A small stored project of each format version.

Make that of the current one with `PYTHONPATH=tests python -m support.formats`.
"""

import contextlib
import hashlib
import json
import tarfile
import tempfile
from pathlib import Path

import workbench
from support import CHECKOUT
from support.traces import write
from workbench import sample_data
from workbench.core.store import migrate

FOLDER = CHECKOUT / "tests" / "store" / "formats"
AGENT = "from workbench.sample_data.live import v2 as call_api\n"
_COLUMNS = {
    "traces": "trace_id status run case_id trial tool_calls input_tokens output_tokens",
    "failures": "trace_id family_id review by_hand type severity summary note",
    "families": "family_id name size state",
    "tests": "test_id trace_id status",
    "runs": "name cases trials passed failed errors",
    "history": "edit_id actor kind target undone",
    "imports": "import_id files stored updated",
    "rules": "name",
    "sample": "trace_id",
    "targets": "name kind location",
    "baselines": "reason",
}


def script_digests():
    """Line endings aside, which git may change."""
    return {
        script.name: hashlib.sha256(script.read_text("utf-8").encode()).hexdigest()
        for script in migrate.scripts()
    }


def listing(project, name, columns):
    return json.loads(getattr(project, name)()[columns].to_json(orient="values"))


def whole_traces(project, trace_ids):
    dumped = (project.trace(trace_id).trace for trace_id in trace_ids)
    return [trace.model_dump(mode="json", exclude_defaults=True) for trace in dumped]


def _fill(project):
    sample = sample_data.generate()
    production = sample["production"][::30]
    trials = [row for run in ("v1", "v2") for row in sample[run] if row["case_id"].endswith("-05")]
    late = {"trace_id": production[0]["trace_id"], "outcome": {"feedback": {"rating": "negative"}}}
    project.add_rule("loop")
    project.ingest(write(Path("traces.jsonl"), production + trials))
    project.ingest(write(Path("feedback.jsonl"), [late]))
    project.discover()
    first, second, third = project.families().family_id[:3]
    members = list(project.failures(family=first).trace_id)
    project.split(members[:2], name="Split off")
    project.move(members[2], second)
    project.merge(second, third, name="Merged")
    project.label(members[3], type="other", severity="high", summary="Labelled")
    project.note(members[4], "Noted")
    project.dismiss(members[5], "Dismissed")
    project.mark_fixed(first, "2025-01-01")
    project.mark(project.draw_sample(5).trace_id[0], "pass")
    project.build_tests(limit=4)
    project.approve_verified(reason="Approved")
    project.promote_baseline("v1", "Promoted")
    Path("agent.py").write_text(AGENT)
    project.add_target("agent", "python", path="agent.py")
    project.run("agent")
    project.discover()
    project.draw_map()
    project.rename(first, "Undone")
    project.undo()


def make():
    archive = FOLDER / f"{len(migrate.scripts())}.tar.xz"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path(".workbench").mkdir()
        Path(".workbench/redaction.key").write_text("01" * 32)
        project = workbench.open(".", user="demo")
        _fill(project)
        some = list(project.traces().trace_id[::25])
        expected = {
            "scripts": script_digests(),
            "listings": {
                name: {"columns": names.split(), "rows": listing(project, name, names.split())}
                for name, names in _COLUMNS.items()
            },
            "traces": dict(zip(some, whole_traces(project, some), strict=True)),
            "hashes": {test.test_id: test.hash for test in project.suite().tests},
        }
        Path("expected.json").write_text(json.dumps(expected))
        with tarfile.open(archive, "w:xz") as packed:
            for path in sorted(Path().rglob("*")):
                if path.is_file() and path.stat().st_size and "__pycache__" not in path.parts:
                    packed.add(
                        path, filter=lambda info: info.replace(uname="", gname="", deep=False)
                    )
    return archive


if __name__ == "__main__":
    print(make())  # noqa: T201
