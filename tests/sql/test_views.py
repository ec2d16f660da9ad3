"""The views say what the manual and the Python API say."""

import json
import re

import pandas as pd
import pytest

import workbench
from support import CHECKOUT
from support.traces import failure, results, trace

MANUAL = (CHECKOUT / "docs" / "sql.md").read_text()


def plain(frame, columns, order):
    rows = frame.sort_values(order)[columns].astype(object)
    rows = rows.where(rows.notna(), None).to_dict("records")
    return [
        {k: list(v) if hasattr(v, "shape") and v.ndim else v for k, v in r.items()} for r in rows
    ]


def test_the_manual_lists_every_view_and_column_with_its_type(project):
    documented = [
        (section.split()[0], section.splitlines()[2], column, type)
        for section in MANUAL.split("\n### ")[1:]
        for column, type in re.findall(r"^\| `(\w+)` \| (\S+) \| \S.* \|$", section, re.MULTILINE)
    ]
    assert documented == list(project.sql_views().itertuples(index=False, name=None))
    assert set(project.sql("SHOW TABLES")["name"]) == {row[0] for row in documented}


def test_the_examples_in_the_manual_find_rows(demo):
    examples = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)
    assert len(examples) >= 4
    assert [query for query in examples if demo.sql(query).empty] == []


def test_every_view_of_an_empty_project_is_empty_and_has_its_columns(project):
    for view, columns in project.sql_views().groupby("view")["column"]:
        frame = project.sql(f"FROM {view}")
        assert (list(frame), len(frame)) == (list(columns), 0)


def test_views_agree_with_the_frames(demo):
    demo.dismiss(demo.failures().head(2))
    demo.add_rule("tool_error")
    demo.merge("F1", "F2")
    demo.undo()
    pairs = {
        "traces": (demo.traces(), "trace_id", set()),
        "failures": (demo.failures(), "trace_id", set()),
        "families": (demo.families(), "family_id", set()),
        "tests": (demo.tests(), "test_id", {"input"}),
        "edits": (demo.history(), "edit_id", {"subjects"}),
        "imports": (demo.imports(), "import_id", {"stored", "updated"}),
        "trials WHERE run = 'v1'": (demo.trials("v1"), "trace_id", set()),
        "runs": (demo.runs(), "name", {"tier", "pass_at_k", "pass_hat_k"}),
        "results WHERE run = 'v1'": (
            demo.run_details("v1").frame(),
            "case_id",
            {"outcome", "tags"},
        ),
    }
    for source, (frame, key, left_out) in pairs.items():
        shared = [name for name in frame if name not in left_out]
        assert len(frame), source
        assert plain(demo.sql(f"FROM {source}"), shared, key) == plain(frame, shared, key), source


@pytest.mark.parametrize("read_only", [False, True])
def test_signatures_are_current_and_kept_unless_the_project_is_read_only(project, read_only):
    project.ingest([failure("a", "Order 7 is late"), failure("b", "Order 8 is lost")])
    found = workbench.open(project.root, read_only=read_only).sql("SELECT signature FROM Failures")
    assert list(found["signature"]) == ["Order _ is late", "Order _ is lost"]
    assert len(project.sql("FROM internal.signatures")) == (0 if read_only else 2)


def test_a_trace_is_laid_out_in_rows(project):
    events = [
        {"type": "tool_call", "tool": "find", "arguments": {"id": 7}},
        {"type": "tool_call", "tool": "pay", "call_id": "b", "timestamp": "2026-01-02T03:04:05Z"},
        {"type": "tool_result", "call_id": "b", "error": "Declined"},
        {"type": "tool_result", "result": {"found": True}},
        {"type": "tool_call", "tool": "log"},
        {"type": "evaluation", "name": "tone", "score": 0.5},
        {"type": "thought", "content": {"odd": "shape"}},
    ]
    outcome = {"evaluations": [{"name": "paid", "passed": False, "reason": "No payment"}]}
    extra = {"metadata": {"extra": {"tenant": "acme"}}, "metrics": {"hops": 3, "unset": None}}
    project.ingest([trace(events=events, outcome=outcome, **extra)])

    def rows(query):
        return json.loads(project.sql(query).to_json(orient="values"))

    assert rows("SELECT tool, arguments ->> 'id', answered, result, error FROM tool_calls") == [
        ["find", "7", True, '{"found":true}', None],
        ["pay", None, True, None, "Declined"],
        ["log", None, False, None, None],
    ]
    assert rows("SELECT step, role, content FROM events WHERE type = 'message'") == [
        [1, "user", "Where is my order?"],
        [9, "assistant", "On its way."],
    ]
    moment = project.sql("SELECT max(timestamp) FROM events").iloc[0, 0]
    assert moment == pd.Timestamp("2026-01-02T03:04:05Z")
    assert rows("SELECT name, passed, score FROM evaluations") == [
        ["paid", False, None],
        ["tone", None, 0.5],
    ]
    assert rows("SELECT name, value FROM metrics") == [["hops", 3]]
    assert rows("SELECT document ->> '$.metadata.extra.tenant' FROM documents") == [["acme"]]
    project.confirm("t1", "Seen it")
    assert rows("SELECT kind, source, message FROM evidence ORDER BY kind") == [
        ["analyst", "analyst", "Seen it"],
        ["failed_evaluation", "paid", "No payment"],
    ]


def test_an_unmeasured_case_has_no_rate_until_a_person_judges_it(project):
    project.ingest([*results("PF"), trace("c2", run="v1", case_id="c2")])
    rates = "SELECT pass_rate FROM results"
    assert list(project.sql(rates)["pass_rate"].fillna(-1)) == [1, 0, -1]
    project.judge_trials("c2", "pass")
    assert list(project.sql(rates)["pass_rate"]) == [1, 0, 1]
    assert project.sql("SELECT pass_rate FROM runs").iloc[0, 0] == pytest.approx(2 / 3)
