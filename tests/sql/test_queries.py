"""What a query can and cannot do, from Python and the command line."""

import csv
import io
import os
import signal
import tempfile
import threading

import pandas as pd
import pytest

import workbench
from support.traces import failures, trace
from workbench import WorkbenchError
from workbench.core.sql import querying

ENDLESS = "SELECT count(*) FROM traces, range(1000000000000) AS t(n) WHERE n % 7 = 3"


@pytest.fixture
def project(project):
    project.ingest([*failures("timeout", 60), trace("=1+1", input="@SUM(A1) é\nmore")])
    return project


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_nothing_can_be_written_and_no_file_read(project, tmp_path):
    before, key = files_under(tmp_path), project.store.folder / "redaction.key"
    refused = {
        "read-only": [
            "DELETE FROM internal.traces",
            "DROP VIEW traces",
            "CREATE TABLE kept AS PIVOT traces ON status USING count(*)",
            "WITH gone AS (DELETE FROM edits RETURNING *) FROM gone",
            "EXPLAIN ANALYZE DELETE FROM edits",
            f"COPY traces TO '{tmp_path}/out.csv'",
            f"EXPORT DATABASE '{tmp_path}/out'",
            f"ATTACH '{project.store.file}' AS real",
            "LOAD json",
            "SET enable_external_access = true",
        ],
        "no file": [
            f"FROM read_text('{key}')",
            f"FROM read_csv('{key}')",
            f"FROM glob('{tmp_path}/*')",
            f"FROM read_duckdb('{project.store.file}', table_name = 'traces')",
            f"COPY (PIVOT traces ON status USING count(*)) TO '{tmp_path}/out.csv'",
        ],
        "locked": [f"FROM enable_logging(storage = 'file', storage_path = '{tmp_path}/log')"],
        "one statement": ["SELECT 1; SELECT 2", "", "-- nothing"],
    }
    for cause, queries in refused.items():
        for query in queries:
            with pytest.raises(WorkbenchError, match=cause):
                project.sql(query)
    assert files_under(tmp_path) == before


def test_parameters_are_values_and_sums_stay_whole(project):
    reader = workbench.open(project.root, read_only=True)
    assert len(reader.sql("FROM traces WHERE trace_id = ?;", ["=1+1"])) == 1
    assert reader.sql("FROM traces WHERE trace_id = $id", {"id": "' OR true --"}).empty
    assert reader.sql("SELECT sum(1) AS n FROM traces")["n"].astype(str).tolist() == ["61"]
    assert list(reader.sql("PIVOT (SELECT status FROM traces) ON status")) == ["failure", "unknown"]


@pytest.mark.parametrize(
    ("query", "parameters", "said"),
    [
        ("FROM trace", None, 'Did you mean "traces"'),
        ("SELECT nope FROM traces", None, "lists the views"),
        ("SELEC 1", None, "syntax error"),
        ("SELECT ?", None, "not provided"),
        ("SELECT ?", "F1", "as a list"),
        ("SELECT '\udcff'", None, "not valid Unicode"),
    ],
)
def test_mistakes_are_explained(project, query, parameters, said):
    with pytest.raises(WorkbenchError, match=said):
        project.sql(query, parameters)


def test_a_long_query_holds_nobody_leaves_no_copy_and_stops_at_ctrl_c(
    project, tmp_path, monkeypatch
):
    scratch, seen = tmp_path / "scratch", {}
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    start = querying._interruptibly

    def meanwhile():
        seen.update(edit=project.dismiss("timeout-1").kind, copies=list(scratch.iterdir()))
        os.kill(os.getpid(), signal.SIGINT)

    def start_both(*given):
        threading.Timer(0.2, meanwhile).start()
        return start(*given)

    monkeypatch.setattr(querying, "_interruptibly", start_both)
    with pytest.raises(KeyboardInterrupt):
        project.sql(ENDLESS, timeout=60)
    assert seen == {"edit": "dismiss", "copies": []}


def test_a_timeout_stops_it(project):
    with pytest.raises(WorkbenchError, match=r"stopped after 0\.2 s"):
        project.sql(ENDLESS, timeout=0.2)


def test_the_command_lists_views_and_only_its_table_is_cut_short(cli, project):
    assert "tool_calls: One row for each tool call" in cli("sql", project=project).stdout
    assert cli.json("sql", project=project)[0]["column"] == "trace_id"
    shown = cli("sql", "FROM traces", project=project)
    assert len(shown.stdout.splitlines()) == 51
    assert "Showing 50 of 61" in shown.stderr
    assert len(cli.json("sql", "FROM traces", project=project)) == 61
    query = "\ufeffSELECT status, run FROM traces WHERE trace_id = $id"
    found = cli.json("sql", "-", "--param", "id==1+1", input=query, project=project)
    assert found == [{"status": "unknown", "run": None}]
    assert "read-only" in cli("sql", "DROP VIEW traces", project=project, code=2).stderr
    assert "no format" in cli("sql", "FROM traces", "-o", "a.xls", project=project, code=2).stderr


def test_csv_keeps_text_from_running_and_parquet_keeps_it_exactly(cli, project, tmp_path):
    query = """SELECT trace_id, input, -3 AS "=n", ['a'] AS list, MAP {1: 2} AS map, run
        FROM traces WHERE status = 'unknown'"""
    [input] = project.sql(query)["input"]
    text = cli("sql", query, "--format", "csv", project=project).stdout
    assert list(csv.reader(io.StringIO(text))) == [
        ["trace_id", "input", "'=n", "list", "map", "run"],
        ["'=1+1", f"'{input}", "-3", '["a"]', '{"1":2}', ""],
    ]
    assert cli.json("sql", query, "--out", "new/rows.parquet", project=project)["rows"] == 1
    [row] = pd.read_parquet(tmp_path / "new" / "rows.parquet").to_dict("records")
    assert (row["trace_id"], row["input"], row["=n"], list(row["list"])) == (
        "=1+1",
        input,
        -3,
        ["a"],
    )
