"""Marking a random sample, and the failure rate that it estimates."""

import pytest

from workbench import WorkbenchError
from workbench.core.stats.rates import wilson


@pytest.fixture
def traffic(project):
    unjudged = [{"trace_id": n, "input": f"Question {n}", "output": "Done"} for n in range(400)]
    judged = {"trace_id": "judged", "input": "Hi", "outcome": {"status": "success"}}
    project.ingest([*unjudged, judged, {"trace_id": "trial", "input": "Hi", "run": "v1"}])
    return project


def test_a_sample_is_random_repeatable_and_can_grow(traffic):
    first = list(traffic.draw_sample(100).trace_id)
    assert 35 < sum(int(trace_id) < 200 for trace_id in first) < 65
    assert len(set(first) & set(traffic.draw_sample(100, seed=1).trace_id)) < 45
    grown = list(traffic.draw_sample(1000).trace_id)
    assert (grown[:100], len(set(grown))) == (first, 400)
    assert "judged" in set(traffic.draw_sample(1000, with_verdicts=True).trace_id)
    assert list(traffic.draw_sample(run="v1").trace_id) == ["trial"]


def test_marks_give_a_wilson_interval_and_skips_count_as_neither(traffic):
    assert traffic.estimated_failure_rate() is None
    ids = traffic.draw_sample(10).trace_id
    assert traffic.estimated_failure_rate().failure_rate is None
    for trace_id, verdict in zip(ids, ["pass", "fail", "skip", "pass", "pass"], strict=False):
        traffic.mark(trace_id, verdict)
    found = traffic.estimated_failure_rate()
    assert (found.population, found.passed, found.failed, found.skipped) == (400, 3, 1, 1)
    assert (found.failure_rate, found.ci_low, found.ci_high) == wilson(1, 4)


def test_marks_picked_from_further_down_do_not_bias_the_estimate(traffic):
    ids = traffic.draw_sample(3).trace_id
    traffic.mark(ids[0], "pass")
    traffic.mark(ids[2], "fail")
    assert traffic.estimated_failure_rate().failure_rate == 0
    traffic.mark(ids[1], "fail")
    assert traffic.estimated_failure_rate().failed == 2


def test_a_failed_trace_is_a_failure_with_its_note_redacted_until_undone(traffic):
    [trace_id] = traffic.draw_sample(1).trace_id
    traffic.mark(trace_id, "fail", "Wrote to ann@shop.org about the wrong order")
    [failure] = traffic.failures().to_dict("records")
    assert failure["trace_id"] == trace_id
    assert "wrong order" in failure["signature"]
    assert "shop.org" not in failure["note"]
    assert traffic.estimated_failure_rate().missed == 1
    traffic.undo()
    assert traffic.failures().empty
    assert traffic.sample().verdict.isna().all()


def test_a_pass_overrules_a_rule_which_is_hidden_while_marking(traffic):
    traffic.add_rule("phrase", phrases="Done")
    [trace_id] = traffic.draw_sample(1).trace_id
    assert traffic.trace(trace_id).evidence
    assert not traffic.trace_to_mark(trace_id).evidence
    traffic.mark(trace_id, "pass")
    assert trace_id not in set(traffic.failures().trace_id)
    assert traffic.estimated_failure_rate().false_alarms == 1
    traffic.add_failure(trace_id)
    assert traffic.estimated_failure_rate().failure_rate == 1


def test_what_cannot_be_drawn_or_marked_is_refused(traffic):
    [trace_id] = traffic.draw_sample(1).trace_id
    traffic.mark(trace_id, "fail")
    for attempt, cause in [
        (lambda: traffic.draw_sample(0), "at least one"),
        (lambda: traffic.draw_sample(run="v9"), "v9"),
        (lambda: traffic.mark("judged", "fail"), "not in the current sample"),
        (lambda: traffic.mark(trace_id, "maybe"), "pass, fail or skip"),
        (lambda: traffic.mark(trace_id, "skip"), "already marked"),
    ]:
        with pytest.raises(WorkbenchError, match=cause):
            attempt()


def test_the_commands(cli, traffic):
    assert "sample draw" in cli("sample", "show", project=traffic, code=2).stderr
    assert cli.json("sample", "draw", 4, project=traffic)["failure_rate"] is None
    shown = cli("sample", "review", project=traffic, input="p\nwhat\nf Wrong Order\nq\n").stdout
    assert "Estimated failure rate: 50.0% (95% interval 9.5% to 90.5%)" in shown
    members = cli.json("sample", "list", project=traffic)
    assert [(m["verdict"], m["note"]) for m in members[1:3]] == [
        ("fail", "Wrong Order"),
        (None, None),
    ]
    cli("sample", "mark", members[2]["trace_id"], "skip", project=traffic)
    assert cli.json("sample", "show", project=traffic)["skipped"] == 1


def test_a_verdict_on_several_trials_marks_each_in_the_sample(project):
    project.ingest([{"input": f"question {n}", "case_id": n} for n in range(3)], run="v1")
    project.judge_trials(project.draw_sample(3, run="v1"), "fail")
    assert project.estimated_failure_rate().failed == 3


def test_the_recorded_verdict_is_hidden_while_marking(project):
    outcome = {"status": "success", "evaluations": [{"name": "grader", "passed": True}]}
    project.ingest([{"trace_id": "t1", "input": "Hello", "output": "Hi", "outcome": outcome}])
    for word in ("success", "grader"):
        assert word in project.trace("t1").html()
        assert word not in project.trace_to_mark("t1").html()
