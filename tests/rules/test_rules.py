"""Detection rules: what each kind finds, and how saved ones follow the project."""

import pytest

import workbench
from workbench import WorkbenchError
from workbench.core.models import Trace
from workbench.core.rules import rule_from
from workbench.core.rules.matching import match


def call(tool="pay", error=None, **arguments):
    return [
        {"type": "tool_call", "tool": tool, "arguments": arguments},
        {"type": "tool_result", "tool": tool, "error": error, "result": {"note": "Out of stock"}},
    ]


def said(text):
    return [{"type": "message", "role": "assistant", "content": text}]


def scored(score):
    return {"outcome": {"evaluations": [{"name": "relevance", "score": score}]}}


DECLINED = call(error="Traceback\nDeclined")


@pytest.mark.parametrize(
    ("kind", "options", "found_in", "message", "not_in"),
    [
        (
            "tool_error",
            {},
            {"events": DECLINED + call()},
            "pay failed: Declined",
            {"events": call()},
        ),
        ("tool-error", {}, {"events": DECLINED[1:]}, "pay failed: Declined", {}),
        (
            "tool_error",
            {"unrecovered": True, "tool": "pay"},
            {"events": call() + DECLINED},
            "pay failed: Declined",
            {"events": DECLINED + call() + call("ship", "Closed")},
        ),
        (
            "loop",
            {},
            {"events": call(a=1, b=2) * 2 + call(b=2, a=1)},
            "Repeats pay in a loop, 3 times",
            {"events": call(a=1) * 2 + call(a=2)},
        ),
        (
            "loop",
            {"times": 2},
            {"events": said("Sorry?") * 2},
            "Gives the same reply 2 times",
            {"events": said("Sorry?"), "output": "Sorry?"},
        ),
        (
            "empty_answer",
            {},
            {"output": " \n"},
            "Empty answer",
            {"output": None, "events": call()[:1]},
        ),
        ("empty_answer", {}, {"output": None}, "Empty answer", {"output": None, "input": None}),
        (
            "cut_off",
            {},
            {"metadata": {"extra": {"finish_reason": "length"}}},
            "Answer cut off at the token limit",
            {"metadata": {"extra": {"finish_reason": "stop"}}},
        ),
        *(
            ("cut_off", {}, {"output": cut}, "Answer cut off before its end", {"output": whole})
            for cut, whole in [
                ("I have sent the", "The answer is A"),
                ("```py\nx = 1", "```py\nx = 1\n```"),
                ('{"a": [1', '{"a": [1]}'),
            ]
        ),
        (
            "phrase",
            {"phrases": ["no", "I can't help"]},
            {"output": "i CAN\N{RIGHT SINGLE QUOTATION MARK}T\nhelp."},
            "Agent says: I can't help",
            {"input": "I can't help it"},
        ),
        (
            "pattern",
            {"pattern": r"(?i)out of \w+", "where": "tools"},
            {"events": call()},
            "pay says: Out of stock",
            {"output": "Out of stock"},
        ),
        ("score", {"below": 0.5}, scored(0), "Low relevance: 0, below 0.5", scored(None)),
        (
            "score",
            {"score": "relevance", "below": 0},
            scored(-1),
            "Low relevance: -1, below 0",
            scored(0),
        ),
        (
            "score",
            {"score": "feedback", "below": 3},
            {"outcome": {"feedback": {"score": 2}}},
            "Low feedback score: 2, below 3",
            scored(2),
        ),
        (
            "latency",
            {"above": 5000},
            {"metrics": {"latency_ms": 12000}},
            "High latency: 12,000 ms, above 5,000 ms",
            {"metrics": {"latency_ms": None}},
        ),
    ],
)
def test_each_kind_finds_its_sign_and_only_that(kind, options, found_in, message, not_in):
    rule, usual = (
        rule_from(kind, **options),
        {"input": "Hi", "output": "Done", "outcome": {"status": "unknown"}},
    )
    assert match(rule, Trace.model_validate(usual | found_in)) == message
    assert match(rule, Trace.model_validate(usual | not_in)) is None


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("slow", {}, "'latency'"),
        ("phrase", {}, "needs `phrases`"),
        ("phrase", {"phrases": " "}, "cannot be blank"),
        ("pattern", {"pattern": "(a"}, "not a valid pattern"),
        ("pattern", {"pattern": "ann@shop.org"}, "personal value"),
        ("loop", {"below": 2}, "takes no `below`"),
        ("score", {"below": 2, "above": 1}, "swap"),
        ("latency", {"above": float("nan")}, "finite"),
    ],
)
def test_a_bad_rule_is_refused_with_the_cause(project, kind, options, cause):
    with pytest.raises(WorkbenchError, match=cause):
        project.add_rule(kind, **options)
    assert project.rules().empty


@pytest.fixture
def traffic(project):
    outcomes = {"open": {}, "passed": {"status": "success"}, "failed": {"status": "failure"}}
    refusals = [
        {"trace_id": name, "input": "Refund?", "output": "I cannot help.", "outcome": outcome}
        for name, outcome in outcomes.items()
    ]
    project.ingest([*refusals, {"trace_id": "fine", "input": "ann@shop.org", "output": "Done."}])
    return project


def failing(project):
    project.detect()
    return set(project.failures().trace_id)


def test_a_preview_of_a_large_project_says_what_it_counted(project, cli, monkeypatch):
    monkeypatch.setattr("workbench.core.rules.applying.PREVIEWED", 2)
    project.ingest({"input": str(n), "output": said} for n, said in enumerate("xxxyx"))
    for whole, counts in ((False, (1, 2, 5)), (True, (4, 5, 5))):
        found = project.preview_rule("phrase", phrases="x", whole=whole)
        assert (found.matches, found.checked, found.traces) == counts
    adding = ("rules", "add", "phrase", "--phrase", "x")
    assert "1 of the latest 2 traces" in cli(*adding, "--preview", project=project).stdout
    assert "4 of 5 traces" in cli(*adding, "--whole", project=project).stdout
    assert project.rules().empty


def test_a_preview_counts_matches_and_saves_nothing(traffic):
    found = traffic.preview_rule("phrase", phrases="cannot help")
    assert (found.traces, found.matches, found.new_failures, found.recorded_passes) == (4, 2, 1, 1)
    assert [example["trace_id"] for example in found.examples] == ["open", "failed"]
    assert traffic.preview_rule("phrase", phrases="cannot help", include_passes=True).matches == 3
    assert failing(traffic) == {"failed"}


@pytest.mark.parametrize(
    ("kind", "options"), [("tool_error", {}), ("empty_answer", {}), ("latency", {"above": 5})]
)
def test_a_preview_finds_what_the_saved_rule_finds(project, kind, options):
    faulty = {"input": "a", "output": " \n", "events": DECLINED, "metrics": {"latency_ms": 6}}
    project.ingest([faulty, {"input": "b", "output": "好", "metrics": {"latency_ms": 5}}])
    assert project.preview_rule(kind, **options).matches == 1
    assert len(project.rule_matches(project.add_rule(kind, **options).name)) == 1


def test_a_saved_rule_is_evidence_and_signature_until_it_is_removed(traffic):
    traffic.add_rule("phrase", name="refusal", phrases="cannot help")
    assert failing(traffic) == {"open", "failed"}
    [evidence] = traffic.trace("open").evidence
    assert (evidence.source, evidence.message) == ("refusal", "Agent says: cannot help")
    assert "cannot help" in traffic.failures().set_index("trace_id").signature["open"]
    traffic.remove_rule("refusal")
    assert failing(traffic) == {"failed"}


def test_rules_follow_imports_updates_and_take_backs(traffic):
    traffic.add_rule("phrase", phrases="cannot help")
    later = {"trace_id": "later", "input": "Again?", "output": "I cannot help."}
    added = traffic.ingest([later, {"trace_id": "open", "outcome": {"status": "success"}}])
    assert failing(traffic) == {"later", "failed"}
    traffic.take_back(added.import_id)
    assert failing(traffic) == {"open", "failed"}
    traffic.ingest([later])
    assert failing(traffic) == {"later", "open", "failed"}


def test_rules_follow_the_settings_file_and_dismissals_stand(traffic):
    traffic.add_rule("phrase", phrases="cannot help")
    traffic.dismiss("open")
    assert traffic.rules()[["matches", "dismissed"]].to_numpy().tolist() == [[2, 1]]
    settings = traffic.root / "workbench.yaml"
    settings.write_text(settings.read_text().replace("cannot help", "."))
    assert failing(traffic) == {"failed", "fine"}


def test_a_phrase_is_redacted_as_the_traces_were(traffic):
    traffic.add_rule("phrase", phrases="Ann@shop.org", where="user")
    assert "fine" in failing(traffic)
    assert "shop.org" not in (traffic.root / "workbench.yaml").read_text()


def test_names_are_distinct_and_a_rule_is_saved_once(traffic):
    assert [traffic.add_rule("loop", times=n).name for n in (2, 3)] == ["loop", "loop_2"]
    with pytest.raises(WorkbenchError, match="already looks for this"):
        traffic.add_rule("loop", name="other")
    with pytest.raises(WorkbenchError, match="already a rule loop"):
        traffic.add_rule("cut_off", name="loop")


def test_a_read_only_project_previews_but_does_not_save(traffic):
    viewer = workbench.open(traffic.root, read_only=True)
    assert viewer.preview_rule("phrase", phrases="Done").matches == 1
    with pytest.raises(WorkbenchError, match="read-only"):
        viewer.add_rule("loop")


def test_the_scores_that_can_be_limited_are_listed(project):
    project.ingest([{"input": "a", "metrics": {"latency_ms": n * 10}} | scored(n) for n in (1, 3)])
    ranges = project.score_names()[["name", "lowest", "highest"]]
    assert ranges.to_numpy().tolist() == [["latency_ms", 10, 30], ["relevance", 1, 3]]


def test_the_commands(cli, traffic):
    adding = ("rules", "add", "phrase", "--phrase", "cannot help")
    assert "2 of 4 traces, 1 not flagged" in cli(*adding, "--preview", project=traffic).stdout
    assert cli.json(*adding, "--preview", project=traffic)["new_failures"] == 1
    assert cli.json("rules", "list", project=traffic) == []
    assert cli.json(*adding, project=traffic)["matches"] == 2
    assert "Agent says: cannot help" in cli("rules", "show", "phrase", project=traffic).stdout
    assert "Choose from phrase" in cli("rules", "remove", "x", project=traffic, code=2).stderr
    cli("rules", "remove", "phrase", project=traffic)
    assert failing(traffic) == {"failed"}
