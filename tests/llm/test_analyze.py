import re
import shutil
import threading

import pytest

import workbench
from support.model_server import ModelServer, Raw, Turn
from workbench import WorkbenchError
from workbench.core.analysis import job, prompts
from workbench.core.ingest.removal import remove_traces
from workbench.core.store import traces

CAUSES = {"refund": "Refunds more than was paid", "timeout": "Gives up when the search times out"}


def failure(number, **fields):
    topic = ("refund", "timeout")[number % 2]
    reason = f"refund of {number} exceeds the total" if topic == "refund" else "upstream timeout"
    checks = [{"name": "check", "passed": False, "reason": reason}]
    given = {"input": f"Question {number}", "output": "Done", "outcome": {"evaluations": checks}}
    return {"trace_id": f"t{number}"} | given | fields


def analyst(request):
    """A stand-in for a model, which answers from the words that it is shown."""
    shown = request.text.rsplit("}\n", 1)[-1].lower()
    topic = "refund" if "refund" in shown else "timeout"
    if "FamilyName" in request.text:
        return {"name": f"Bad {topic}"}
    return {"summary": CAUSES[topic], "type": "other", "component": "policy", "severity": "high"}


@pytest.fixture
def server():
    with ModelServer(analyst) as running:
        yield running


@pytest.fixture(scope="module")
def grouped(tmp_path_factory):
    project = workbench.open(tmp_path_factory.mktemp("grouped"))
    project.ingest([failure(number) for number in range(12)])
    project.discover()
    return project.root


@pytest.fixture
def ready(grouped, server, tmp_path):
    project = workbench.open(shutil.copytree(grouped, tmp_path / "ready"))
    project.set_model(**server.endpoint(input_price=1, output_price=5, retries=0).model_dump())
    return project


def summaries(project):
    return project.failures().set_index("trace_id")["summary"].dropna().to_dict()


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_labels_and_names_are_a_models_and_one_undo_takes_them_back(ready, server, provider):
    ready.set_model(**server.endpoint(provider).model_dump(include={"provider", "base_url"}))
    names = set(ready.families()["name"])
    plan = ready.plan_analysis()
    assert (plan.calls, server.requests) == (14, [])

    done = ready.analyze()
    assert (done.described, done.named, done.calls, len(server.requests)) == (12, 2, 14, 14)
    assert done.cost_usd == pytest.approx(14 * (100 * 1 + 20 * 5) / 1e6)
    assert summaries(ready)["t2"] == CAUSES["refund"]
    assert set(ready.failures()["labelled_by_model"]) == {"small"}
    assert "Model-labelled" in ready.trace("t2").html()
    assert set(ready.families()["name"]) == {"Bad refund", "Bad timeout"}
    assert set(ready.families()["named_by"]) == {"model"}
    assert ready.analyze().edit_id is None

    assert "describe 12 failures and name 2 families" in ready.undo().description
    assert (summaries(ready), set(ready.families()["name"])) == ({}, names)


def test_answers_are_cached_by_content_model_and_prompt(ready, server, monkeypatch):
    ready.analyze()
    again = ready.analyze(reanalyze=True)
    assert (again.described, again.cached, len(server.requests)) == (12, 14, 14)

    ready.ingest([failure(0, trace_id="copy"), failure(20), failure(20, trace_id="twin")])
    assert ready.plan_analysis().calls == ready.analyze().calls == 1
    assert len(summaries(ready)) == 15

    assert ready.plan_analysis(reanalyze=True, cache=False).calls == 15
    with monkeypatch.context() as patch:
        patch.setattr(job, "NAME", prompts.Prompt("Reworded.", prompts.FamilyName))
        assert ready.plan_analysis(reanalyze=True).calls == 2
    ready.set_model(model="large")
    assert ready.plan_analysis(reanalyze=True).calls == 15


def test_peoples_labels_are_replaced_only_when_asked_and_their_names_never(ready):
    ready.label("t0", summary="My own words")
    ready.rename("F1", "My own name")
    done = ready.analyze(reanalyze=True)
    assert (done.described, done.kept, summaries(ready)["t0"]) == (11, 1, "My own words")

    assert ready.plan_analysis(overwrite_manual=True).replaces == 1
    ready.analyze(overwrite_manual=True, reanalyze=True)
    assert summaries(ready)["t0"] == CAUSES["refund"]
    assert ready.family("F1").name == "My own name"
    ready.undo()
    assert summaries(ready)["t0"] == "My own words"


def test_what_a_person_decides_during_the_calls_stands(ready, server):
    colleague, first = workbench.open(ready.root, user="colleague"), threading.Lock()

    def meanwhile(request):
        if first.acquire(blocking=False):
            colleague.label("t4", summary="Just now")
            colleague.rename("F2", "Named just now")
            colleague.dismiss("t5")
        return analyst(request)

    server.script = meanwhile
    done = ready.analyze(overwrite_manual=True)
    assert (done.described, done.named) == (10, 1)
    assert (summaries(ready)["t4"], ready.family("F2").name) == ("Just now", "Named just now")


def test_an_interrupted_analysis_resumes_without_paying_twice(ready, server):
    def interrupt(stage, done, total):
        if done == 5:
            raise KeyboardInterrupt

    ready.set_model(concurrency=1)
    with pytest.raises(KeyboardInterrupt):
        ready.using(progress=interrupt).analyze()
    assert ready.plan_analysis().calls == 9
    assert (ready.analyze().described, len(server.requests)) == (12, 14)


def test_only_redacted_text_is_sent_or_kept(ready, server):
    address, badge = "ada" + "@" + "lovelace-mail.org", "EMP-48213"
    ready.ingest([failure(30, input=f"I am {address}, badge {badge}")])
    ready.note("t30", f"Wrote to {address} about {badge}")
    with ready.store.config.path.open("a") as settings:
        settings.write("redaction: {patterns: [{name: badge, pattern: 'EMP-[0-9]+'}]}\n")
    server.script = lambda request: analyst(request) | {"summary": f"Told {address} too much"}
    ready.analyze()
    sent = "".join(request.text for request in server.requests)
    assert "I am redacted-" in sent and "Wrote to redacted-" in sent
    assert address not in sent and badge not in sent
    assert address not in summaries(ready)["t30"]


def test_a_long_trace_is_cut_in_the_middle(ready):
    turns = [{"type": "message", "content": f"turn {n} " + "x " * 400} for n in range(500)]
    rules = {"type": "message", "role": "system", "content": "Be kind. " * 5000}
    ready.analyze()
    ready.ingest([failure(40, events=[rules, *turns])])
    sent = ready.plan_analysis().example
    assert len(sent) < 25_000
    assert all(part in sent for part in ("exceeds the total", "Be kind", "turn 0 ", "turn 499 "))


def test_removing_a_trace_erases_the_answer_about_it(ready):
    ready.analyze()
    with ready.store.write() as db:
        remove_traces(db, traces.keys_of(db, ["t3"]))
        assert db.execute("SELECT count(key) FROM model_answers").fetchall() == [(11,)]


def test_a_limit_takes_from_every_family_and_goes_on_next_time(ready):
    assert ready.analyze(limit=2).described == 2
    assert set(summaries(ready).values()) == set(CAUSES.values())
    assert ready.analyze(limit=4).described == 4
    assert len(summaries(ready)) == 6


def test_families_given_one_name_stay_distinct(ready, server):
    server.script = lambda request: analyst(request) | {"name": "Same name"}
    ready.analyze()
    assert set(ready.families()["name"]) == {"Same name", "Same name (F2)"}


def test_an_unusable_answer_is_reported_and_tried_again_later(ready, server, cli):
    server.script = lambda r: Turn("Sorry") if "Question 7" in r.text else analyst(r)
    done = cli.json("analyze", project=ready, code=1)
    assert (done["described"], list(done["errors"]), done["calls"]) == (11, ["t7"], 15)
    server.script = analyst
    assert cli.json("analyze", project=ready)["described"] == 1


@pytest.mark.parametrize(("status", "most_calls"), [(401, 1), (500, 10)])
def test_a_broken_endpoint_stops_the_calls(ready, server, status, most_calls):
    ready.set_model(concurrency=1)
    server.script = lambda request: Raw(status)
    revision = ready.revision()
    with pytest.raises(WorkbenchError, match=str(status)):
        ready.analyze()
    assert (len(server.requests), ready.revision()) == (most_calls, revision)


def test_running_out_of_credit_keeps_what_was_answered(ready, server, cli):
    ready.set_model(concurrency=1)
    server.script = lambda request: analyst(request) if len(server.requests) <= 3 else Raw(402)
    result = cli("analyze", project=ready, code=2)
    assert "Described 3 failures" in result.stdout and "Stopped with 10 left" in result.stdout
    assert "credit" in result.stderr


def test_the_commands_from_set_up_to_cost(project, server, cli, monkeypatch):
    project.ingest([failure(number) for number in range(4)])
    assert "model set" in cli("analyze", project=project, code=2).stderr
    settings = ("--base-url", f"{server.url}/v1", "--model", "small", "--api-key-env", "MY_KEY")
    cli("model", "set", *settings, project=project)
    assert "MY_KEY" in cli("analyze", project=project, code=2).stderr
    assert "Question" in cli("analyze", "--dry-run", project=project).stdout
    assert server.requests == []

    monkeypatch.setenv("MY_KEY", "pass" + "phrase-for-tests")
    assert cli("model", "list", project=project).stdout.split() == ["large", "small"]
    result = cli("analyze", "--limit", 3, "--no-cache", project=project)
    assert "3 calls to small" in result.stderr
    assert "300 tokens in and 60 out, cost unknown" in result.stdout
    assert "phrase" not in project.store.config.path.read_text()
    cli("model", "remove", project=project)
    assert cli.json("model", "show", project=project) is None


def test_a_key_is_neither_stored_nor_carried_to_another_server(ready, server, cli):
    pasted = "gsk_" + "a1B2" * 10
    refusal = cli("model", "set", "--api-key-env", pasted, project=ready, code=2).stderr
    with pytest.raises(WorkbenchError, match="secret"):
        ready.set_model(options={"api_key": pasted})
    assert pasted not in refusal + ready.store.config.path.read_text()

    ready.set_model(api_key="${MY_KEY}")
    assert ready.set_model(model="large").api_key == "${MY_KEY}"
    assert (
        ready.set_model(base_url=re.sub("/v1$", "/other", ready.model().base_url)).api_key is None
    )


def test_visitors_cannot_choose_the_server_or_spend_on_a_read_only_project(ready, server):
    with pytest.raises(WorkbenchError, match="read-only"):
        workbench.open(ready.root, read_only=True).analyze()
    ready.remote = True
    with pytest.raises(WorkbenchError, match="machine that serves"):
        ready.set_model(model="large")
    assert server.requests == []
