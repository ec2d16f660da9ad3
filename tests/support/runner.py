"""Suite files, scripts and a local HTTP agent for the runner's tests."""

import json
from textwrap import dedent

from support.model_server import ModelServer, Raw

SAYS_OK = [{"type": "output_contains", "value": "ok"}]


def suite_file(folder, *inputs, expectations=SAYS_OK, **more):
    """One test for each input, with the ids t0, t1..."""
    tests = [
        {"test_id": f"t{n}", "input": text, "expectations": expectations} | more
        for n, text in enumerate(inputs or ["hello"])
    ]
    path = folder / "suite.json"
    path.write_text(json.dumps({"tests": tests}, ensure_ascii=False), "utf-8")
    return path


def script_target(project, code, name="agent", suffix=".py", **settings):
    (project.root / f"{name}{suffix}").write_text(dedent(code))
    kind = "python" if suffix == ".py" else "javascript"
    project.add_target(name, kind, path=f"{name}{suffix}", replace=True, **settings)


def trials_of(project, run):
    """A run's stored traces, by case and then trial."""
    found = project.traces(run=run.name).sort_values(["case_id", "trial"])
    return [project.trace(trace_id).trace for trace_id in found.trace_id]


def run_once(project, *inputs, target="agent", **suite):
    [run] = project.run(target, suite=suite_file(project.root, *inputs, **suite))
    return trials_of(project, run)


class AgentServer(ModelServer):
    """`script(request)` answers on every path, with a JSON value or a `Raw`."""

    def _route(self, request):
        given = self.script(request)
        return given if isinstance(given, Raw) else Raw(200, json.dumps(given))


def everything_stored(project):
    """All text in the project's folder, the database's decompressed."""
    with project.store.read() as db:
        tables = [name for (name,) in db.execute("SHOW TABLES").fetchall()]
        rows = [db.execute(f"SELECT COLUMNS(*)::VARCHAR FROM {t}").fetchall() for t in tables]
    files = (path for path in project.root.rglob("*") if path.is_file())
    return repr(rows) + "".join(path.read_bytes().decode("latin-1") for path in files)
