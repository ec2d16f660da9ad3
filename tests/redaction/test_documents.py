"""A redacted document keeps its structure, and redacting it again changes nothing."""

import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from support import shared
from support.redaction import CARD, EMAIL, IBAN, IP_ADDRESS, JWT, PHONE, PROVIDER_KEYS, SSN
from workbench.core.models import Trace
from workbench.core.redaction import RedactionSettings, Redactor, stand_ins

redactor = Redactor(b"one project")
GONE = "[secret-removed]"


def with_settings(**chosen):
    return Redactor(b"one project", RedactionSettings(**chosen))


def booking(**arguments):
    call = {"type": "tool_call", "tool": "lookup", "timestamp": "2024-05-20T10:00:00Z"}
    return Trace.model_validate(
        {
            "input": [{"role": "assistant", "content": "1 true thing"}],
            "events": [call | {"arguments": arguments}],
            "outcome": {"status": "failure", "feedback": {"rating": "negative", "score": 123456}},
            "metrics": {"input_tokens": 123456, "steps": 123456, "dob": 1.0},
            "spans": [{"span_id": "4539148803436467"}],
            "trial": 123456,
        }
    )


def test_a_clean_document_is_returned_itself():
    document = booking(city='"Oslo"\n').to_json()
    assert redactor.redact_json(document) is document


@pytest.mark.parametrize(
    "password",
    ["1", "failure", "negative", "tool_call", "lookup", "assistant", "events", "123456", 123456],
)
def test_a_password_that_spells_part_of_the_structure_does_not_wreck_it(password):
    redacted = redactor.redact_json(booking(password=password).to_json())
    assert Trace.model_validate_json(redacted) == booking(password=GONE)


@pytest.mark.parametrize("pattern", [r"\d+", r"[a-z]+", r".+", r"\W"])
def test_no_pattern_of_a_user_can_wreck_a_trace(pattern):
    greedy = with_settings(patterns=[{"name": "any", "pattern": pattern}])
    before = booking(seats=2)
    after = Trace.model_validate_json(greedy.redact_json(before.to_json()))
    assert after.input != before.input
    assert (after.outcome, after.trial) == (before.outcome, before.trial)
    assert list(after.metrics.values()) == list(before.metrics.values())
    assert after.tool_calls[0].timestamp == before.tool_calls[0].timestamp


def test_a_private_number_among_the_metrics_becomes_unmeasured():
    metrics = {"account": 4539148803436467, "phone": 4158675309, "steps": 12}
    redacted = redactor.redact_json(Trace(input="Hi", metrics=metrics).to_json())
    assert Trace.model_validate_json(redacted).metrics == {
        "account": None,
        "phone": None,
        "steps": 12,
    }


def test_a_value_found_once_is_replaced_throughout():
    redacted = redactor.redact(
        {
            "said": "I'm Swordfish, 4158675309, since April 5, 1990; not swordfishing, 94158675309",
            "args": {"password": "swordfish", "phone": PHONE, "dob": "1990-04-05"},
            "number": 4158675309,
        }
    )
    _, phone, birth_date = redacted["args"].values()
    expected = f"I'm {GONE}, {phone}, since {birth_date}; not swordfishing, 94158675309"
    assert (redacted["said"], redacted["number"]) == (expected, phone)


def test_hundreds_of_values_are_each_replaced_throughout():
    passwords = [f"pw{n:05}" for n in range(500)]
    redacted = redactor.redact([[{"password": p} for p in passwords], " ".join(passwords)])
    assert redacted[1] == " ".join([GONE] * 500)


def test_keys_that_become_equal_stay_apart():
    keys = [EMAIL, EMAIL.upper(), *PROVIDER_KEYS]
    redacted = redactor.redact({key: n for n, key in enumerate(keys)})
    assert list(redacted.values()) == list(range(len(keys)))
    assert len(stand_ins(redacted)) == len(keys)


def test_traces_whose_ids_are_secrets_stay_apart():
    ids = {redactor.redact({"trace_id": key})["trace_id"] for key in PROVIDER_KEYS}
    assert len(ids - set(PROVIDER_KEYS)) == len(PROVIDER_KEYS)


def test_json_inside_a_string_stays_json_when_a_number_is_replaced():
    value = {"card": 4539148803436467, "pin": 4821, "phones": [4158675309], "big": 2**100}
    assert json.loads(redactor.redact(json.dumps(value))) == redactor.redact(value)
    assert redactor.redact(value)["big"] == 2**100


def test_half_an_emoji_and_nul_pass_through():
    assert redactor.redact_text(f"\ud83d\0{EMAIL}") == f"\ud83d\0{redactor.redact_text(EMAIL)}"


def test_a_redactor_works_the_same_after_pickling():
    ours = with_settings(patterns=[{"name": "badge", "pattern": r"\bEMP-\d+"}])
    text = f"{EMAIL}\nEMP-17"
    assert pickle.loads(pickle.dumps(ours)).redact_text(text) == ours.redact_text(text) != text


def test_users_add_patterns_and_exceptions():
    ours = with_settings(
        patterns=[
            {"name": "Employee ID", "pattern": r"^badge (\d+)$"},
            {"name": "vault", "pattern": r"vlt_\w+", "secret": True},
        ],
        secret_fields=["mothersMaidenName"],
        keep_values=[r".*@ourshop\.com"],
        keep_fields=["lock_token"],
        keep_kinds=["ip_address", "birth_date"],
    )
    kept = {
        "to": "help@ourshop.com",
        "lockToken": "a1b2c3d4",
        "ip": IP_ADDRESS,
        "dob": "1990-04-05",
    }
    assert ours.redact(kept) is kept
    assert len(redactor.findings(kept)) == len(kept)
    private = {"a": "x\nbadge 17", "b": "vlt_x", "mothers_maiden_name": "Li", "c": EMAIL}
    assert [f.kind for f in ours.findings(private)] == ["employee_id", "secret", "secret", "email"]
    assert ours.redact(ours.redact(private)) == ours.redact(private)


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"patterns": [{"name": "a", "pattern": "(a"}]}, "missing \\)"),
        ({"patterns": [{"name": "a", "pattern": "(?<=a)b"}]}, "no look-around"),
        ({"patterns": [{"name": "a", "pattern": "a*"}]}, "matches empty text"),
        ({"patterns": [{"name": "phone", "pattern": "a"}]}, "built-in kind"),
        ({"keep_values": ["["]}, "not a valid pattern"),
        ({"keep_kinds": ["secret"]}, "'email'"),
        ({"pattern": []}, "Extra inputs"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(chosen, cause):
    with pytest.raises(ValidationError, match=cause):
        RedactionSettings(**chosen)


PRIVATE = [EMAIL, PHONE, CARD, IBAN, SSN, IP_ADDRESS, JWT, PROVIDER_KEYS[0]]
NOISE = [*"\"'\\\n:=,{}[]<> n@1é😀\0", "\\u0041", '\\"', "password", "dob", "phone", "hunter22"]
texts = st.lists(st.sampled_from([*NOISE, *(f" {v} ," for v in PRIVATE)]), max_size=8).map("".join)
values = st.recursive(
    texts | st.sampled_from([None, True, 1.5, -1234567, 4539148803436467]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(texts | st.sampled_from(["password", "dob", "token"]), inner, max_size=3)
        | inner.map(json.dumps)
        | inner.map(repr)
    ),
    max_leaves=6,
)


def outline(value):
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return [type(value), *map(outline, members)]
    return None


@settings(max_examples=400, deadline=None, derandomize=True)
@given(values)
def test_any_value_keeps_its_outline_loses_what_is_private_and_is_settled(value):
    redacted = redactor.redact(value)
    assert outline(redacted) == outline(value)
    assert not [private for private in PRIVATE if private in json.dumps(redacted)]
    assert redactor.redact(redacted) == redacted


def test_real_conversations_lose_only_addresses_and_birth_dates():
    trials = json.loads(shared("tau-bench/gpt-4o-airline.json").read_bytes())
    found = [finding for trial in trials for finding in redactor.findings(trial)]
    assert {finding.kind for finding in found} == {"email", "birth_date"}
    expected = {f.replacement for f in found if f.path.startswith("info.task.actions")}
    called = {f.replacement for f in found if f.path.endswith("function.arguments")}
    assert len(expected & called) > 0.8 * len(expected) > 0
