"""Failures come from evidence, and analysts have the last word."""

import pytest

from support.traces import failure, trace
from workbench import WorkbenchError

TOOL_ERROR = [
    {"type": "tool_call", "tool": "refund", "arguments": {}},
    {"type": "tool_result", "tool": "refund", "error": "Declined"},
]


@pytest.mark.parametrize(
    ("fields", "kind", "status"),
    [
        ({"outcome": {"status": "FAILED"}}, "explicit_status", "failure"),
        ({"outcome": {"feedback": {"rating": "👎"}}}, "negative_feedback", "failure"),
        ({"outcome": {"evaluations": [{"passed": False}]}}, "failed_evaluation", "failure"),
        ({"events": [{"type": "evaluation", "passed": False}]}, "failed_evaluation", "failure"),
        ({"outcome": {"error": "ValueError: no"}}, "unhandled_error", "error"),
        ({"outcome": {"status": "success", "error": "Lost"}}, "unhandled_error", "error"),
    ],
)
def test_each_kind_of_evidence_makes_a_failure(project, fields, kind, status):
    project.ingest([trace(**fields)])
    assert project.detect().evidence == {kind: 1}
    assert [item.kind for item in project.trace("t1").evidence] == [kind]
    assert list(project.failures()["status"]) == [status]


@pytest.mark.parametrize(
    "outcome",
    [
        {"feedback": {"score": 0}},
        {"evaluations": [{"name": "tone", "score": 0.1}]},
        {"evaluations": [{"name": "tone", "score": float("nan"), "passed": None}]},
    ],
)
def test_a_bare_score_is_no_evidence(project, outcome):
    project.ingest([trace(outcome=outcome)])
    assert project.failures().empty
    assert list(project.traces()["status"]) == ["unknown"]


def test_a_tool_error_without_a_verdict_is_only_a_candidate(project):
    recovered = trace("coped", events=TOOL_ERROR, outcome={"status": "success"})
    project.ingest([trace("a", events=TOOL_ERROR), trace("b", events=TOOL_ERROR), recovered])
    assert project.failures().empty
    assert list(project.candidates()["trace_id"]) == ["a", "b"]
    assert project.trace("a").evidence[0].message == "Declined"
    project.confirm("a")
    project.dismiss("b")
    assert list(project.failures()["trace_id"]) == ["a"]
    assert project.candidates().empty


def test_detecting_again_never_overrides_an_analyst(project):
    project.ingest([failure("wrong", "Bad"), failure("right", "Bad"), trace("missed")])
    project.confirm("right")
    project.dismiss("wrong", "The checker is mistaken")
    project.add_failure("missed", "Invented a date")
    project.label("right", type="incorrect_answer", summary="Named another order")
    project.label("right", severity="high")
    project.ingest([{"trace_id": "wrong", "outcome": {"feedback": {"rating": "negative"}}}])
    project.detect()
    found = project.failures().set_index("trace_id")
    assert found["review"].to_dict() == {"right": "confirmed", "missed": "confirmed"}
    assert found.loc["right", ["type", "severity"]].tolist() == ["incorrect_answer", "high"]
    assert "nvented a date" in found.loc["missed", "signature"]
    assert list(project.failures(review="dismissed")["trace_id"]) == ["wrong"]


def test_mistaken_reviews_say_what_to_do(project):
    project.ingest([trace("fine"), failure("bad", "Bad")])
    with pytest.raises(WorkbenchError, match="failures add"):
        project.confirm("fine")
    with pytest.raises(WorkbenchError, match="'high' or 'critical'"):
        project.label("bad", severity="awful")
    with pytest.raises(WorkbenchError, match="no trace"):
        project.dismiss(["bad", "absent"])
    assert project.history().empty


def test_what_analysts_write_is_redacted_and_kept_out_of_the_log(project):
    project.ingest([failure("bad", "Bad")])
    project.discover()
    address = "pat" + "@" + "customer-mail.com"
    project.note("bad", f"Ask {address}")
    project.confirm("bad", f"Said {address}")
    project.label("bad", summary=f"Wrote to {address}")
    project.rename("F1", f"Mail to {address}")
    assert "@example.com" in project.trace("bad").note
    assert address not in project.trace("bad").html()
    with project.store.read() as db:
        assert "example.com" not in str(db.execute("FROM edits").fetchall())


def test_search_reads_values_and_notes_but_not_field_names(project):
    odd = 'It\'s 100% "done"\\_ (ÉTÉ)'
    project.ingest([trace("a", output=odd), trace("b"), trace("c", output="No output")])
    project.note("b", "Needs a second look")

    def found(phrase):
        return list(project.traces(search=phrase)["trace_id"])

    assert found(odd.lower()) == found("%") == ["a"]
    assert found("output") == ["c"]
    assert found("SECOND LOOK") == ["b"]
    assert found("'; DROP TABLE traces; --") == []
