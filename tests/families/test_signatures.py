import traceback

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.core.contrast import Difference
from workbench.core.families.masking import mask
from workbench.core.families.signatures import signature
from workbench.core.models import Trace

EXTRA = Difference("extra_call", "cancel_order")


@pytest.mark.parametrize(
    ("message", "masked"),
    [
        ("Order #W123 not found", "Order _ not found"),
        ("Charged $1,204.50 on 2024-03-09 12:00:01", "Charged _ on _"),
        ("No row 550e8400-e29b-41d4-a716-446655440000 here", "No row _ here"),
        ("Cannot read /var/app/data.csv: locked", "Cannot read _: locked"),
        (r"Cannot read C:\data\in.txt today", "Cannot read _ today"),
        ("GET https://example.com/a?b=c failed", "GET _ failed"),
        ("It can't find 'O'Hare airport' and won't retry", "It can't find _ and won't retry"),
        ("State differs: {'a': [1, {'b': 'x]'}]} at the end", "State differs: _ at the end"),
        ('State of the cart differs from the reference: {"a": [1, {"b": "cut sh', None),
        ("Mailed redacted-1f0c9a7be2d4@example.com about [card-1f0c9a7be2d4]", "Mailed _ about _"),
        ("Wanted flag=True, got flag=null", "Wanted flag=_, got flag=_"),
        ("HTTP 429 after 3 tries", "HTTP 429 after _ tries"),
        ("\x1b[31mDisk full\x1b[0m", "Disk full"),
        ("""["Value 'a' is not allowed for 'b'"]""", "Value _ is not allowed for _"),
        (
            "Error code: 400 - {'error': {'message': 'Prompt of 9000 tokens is too long'}}",
            "Error code: 400: Prompt of _ tokens is too long",
        ),
        ('"The whole note was quoted"', "The whole note was quoted"),
        (
            "java.lang.IllegalStateException: outer\n\tat a.B.c(B.java:1)\n"
            "Caused by: java.io.IOException: Broken pipe\n\tat d.E.f(E.java:2)",
            "IOException: Broken pipe",
        ),
        (
            "def test_a():\n>       f()\nE       KeyError: 'x'\n\ntest_a.py:3: KeyError",
            "KeyError: _",
        ),
    ],
)
def test_masking_keeps_the_problem_and_hides_the_values(message, masked):
    assert mask(message) == (masked or "State of the cart differs from the reference: _")


def _recurse():
    _recurse()


def _wrap():
    try:
        int("seven")
    except ValueError as error:
        raise LookupError("No price for item 7\nTry again") from error


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("broken", "masked"),
    [
        (_recurse, "RecursionError: maximum recursion depth exceeded"),
        (_wrap, "LookupError: No price for item _"),
    ],
)
def test_a_real_traceback_gives_its_last_error(broken, masked, ending):
    with pytest.raises((RecursionError, LookupError)) as raised:
        broken()
    assert mask("".join(traceback.format_exception(raised.value)).replace("\n", ending)) == masked


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text("ab E1_'\"`[]{}():\\/\n.é語", max_size=80))
def test_any_message_gives_a_short_signature_on_one_line(message):
    signed = signature(failure(error=message * 20))
    assert 0 < len(signed.text) <= 400
    assert signed.title
    assert "\n" not in signed.text + signed.title


def failure(*, error=None, reason=None, comment=None, check="check", **rest):
    outcome = {
        "status": "failure",
        "error": error,
        "feedback": {"comment": comment},
        "evaluations": [{"name": check, "passed": False, "reason": reason}],
    }
    return Trace.model_validate({"input": "Cancel order 12", "outcome": outcome} | rest)


def test_the_strongest_evidence_wins():
    said = {"reason": "Cancelled unasked", "comment": "I never said to cancel"}
    crashed = failure(error="KeyError: 'id'", **said)
    found = [
        signature(crashed, note="Skips the confirmation", differences=[EXTRA]),
        signature(crashed, differences=[EXTRA]),
        signature(failure(**said), differences=[EXTRA]),
        signature(failure(**said), findings=["Mentions a competitor"]),
        signature(failure(**said)),
        signature(failure(comment=said["comment"])),
        signature(failure(output="")),
        signature(failure(check="groundedness")),
        signature(failure()),
    ]
    assert [(signed.source, signed.title) for signed in found] == [
        ("note", "Skips the confirmation"),
        ("message", "KeyError: 'id'"),
        ("contrast", "Extra cancel_order"),
        ("message", "Mentions a competitor"),
        ("message", "Cancelled unasked"),
        ("note", "I never said to cancel"),
        ("behaviour", "Empty answer"),
        ("behaviour", "Failed groundedness"),
        ("input", "Cancel order …"),
    ]
    assert found[2].context.startswith("Cancelled unasked | I never said to cancel\n")


@pytest.mark.parametrize(
    "reason", ["reward 0.0", "FAILED", "Score 0.2 is below threshold 0.5", "0"]
)
def test_a_bare_verdict_does_not_hide_real_evidence(reason):
    assert signature(failure(reason=reason, comment="Wrong city")).text == "Wrong city"


def exchange(tool, error=None, **arguments):
    call = {"type": "tool_call", "tool": tool, "arguments": arguments}
    return [call, {"type": "tool_result", "tool": tool, "error": error}]


def test_behaviour_speaks_where_nobody_did():
    def text(**parts):
        return signature(failure(**parts)).text

    assert text(events=exchange("track", id=1) * 3) == "Repeats track in a loop"
    assert text(events=exchange("pay", "Card 42 declined")) == "pay failed: Card _ declined"
    assert text(events=exchange("pay", "Busy") + exchange("pay")) == "Cancel order _"
    assert text(check="exact_match", expected={"output": "4"}) == "Wrong answer, by exact_match"
    assert text(metadata={"extra": {"finish_reason": "length"}}) == "Answer cut off"
