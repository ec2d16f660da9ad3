import json
from collections import Counter

import pytest

from workbench import sample_data
from workbench.core.models import Trace
from workbench.sample_data import live


@pytest.fixture(scope="module")
def files():
    return sample_data.generate()


@pytest.fixture(scope="module")
def truth():
    return sample_data.planted()


def test_written_files_hold_the_seeded_traces(files, tmp_path):
    paths = sample_data.write(tmp_path / "traces")
    written = {p.stem: [json.loads(line) for line in p.read_text().splitlines()] for p in paths}
    assert written == files
    assert sample_data.generate(1)["production"] != files["production"]


def test_traces_are_valid_labelled_as_simulated_and_hold_no_answer_key(files, truth):
    records = [record for records in files.values() for record in records]
    assert {Trace.model_validate(record).metadata.source for record in records} == {"simulated"}
    assert len(truth) == len(records)
    text = json.dumps(files)
    assert not [bug for bug in sample_data.BUGS if bug in text]


def test_each_bug_strikes_in_its_own_versions_only(files, truth):
    for records in (files["production"], files["v1"] + files["v2"]):
        seen = {(truth[r["trace_id"]], r["metadata"]["version"]) for r in records}
        planted = {(name, v) for name, bug in sample_data.BUGS.items() for v in bug.versions}
        assert seen == planted | {(None, "v1"), (None, "v2")}


def test_cut_off_answers_are_concentrated_in_the_small_model(files, truth):
    cut_off = [r for r in files["production"] if truth[r["trace_id"]] == "cut_off_answer"]
    assert Counter(r["metadata"]["model"] for r in cut_off)["sim-small"] > 0.75 * len(cut_off)


def test_a_trial_passes_exactly_when_no_bug_struck(files, truth):
    for record in files["v1"] + files["v2"]:
        assert (record["outcome"]["status"] == "success") == (truth[record["trace_id"]] is None)


def test_the_live_agent_without_bugs_does_what_is_expected(files):
    cases = [r for r in files["v1"] if r["trial"] == 0]
    for record in cases:
        said = [e for e in record["events"] if e.get("role") == "user"]
        output = live.correct("", {}, {"vars": {"messages": said}})["output"]
        calls = [{"tool": c["tool"], "arguments": c["arguments"]} for c in output["toolCalls"]]
        assert calls == record["expected"]["tool_calls"]
        assert output["text"] == record["expected"]["output"]


def test_the_live_agent_prefers_fixtures_and_repeats_no_call():
    order = {"order_id": "ORD-1", "item": "tent", "paid": 5.0, "list_price": 9.0}
    order["days_since_delivery"] = 2
    asked = [{"role": "user", "content": "Refund ORD-1"}]
    fixture = {"tool": "get_order", "arguments": {"order_id": "ORD-1"}, "result": order}
    call = {"id": "c", "function": {"name": "get_order", "arguments": '{"order_id": "ORD-1"}'}}
    looked_up = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps(order)},
    ]

    def calls(agent, **variables):
        output = agent("", {"config": {"seed": 0}}, {"vars": variables})["output"]
        return [(c["tool"], c["arguments"].get("amount")) for c in output["toolCalls"]]

    fresh = calls(live.v2, messages=asked, fixtures=[fixture])
    assert fresh == [("get_order", None), ("issue_refund", 5.0)]
    assert calls(live.v1, messages=asked + looked_up) == [("issue_refund", 9.0)]
