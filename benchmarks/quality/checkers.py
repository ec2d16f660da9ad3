"""Messages of imaginary function-call checkers, with values and state dumps embedded."""

import json
import random
from typing import Any

_TOOLS = [
    "get_weather", "math.hypot", "book_table", "calculateMortgage", "search_flights", "send_sms",
    "finance.convert_currency", "lookup_isbn", "resize_image", "find_route", "play_song", "mkdir",
]  # fmt: skip
_PARAMETERS = [
    "city", "unit", "radius", "start_date", "guests", "query", "amount", "includeTax", "format",
    "recipient", "depth", "genre",
]  # fmt: skip
_PHRASES = [
    "San Francisco, CA", "celsius", "next Tuesday", "O'Hare airport", "jazz and blues", "EUR",
    'the "final" report', "monthly", "Please send it to my mother", "2024-03-09", "en-GB",
]  # fmt: skip
_SYSTEMS = ["FileCabinet", "TradingDesk", "TravelAPI", "CarControls", "Inbox", "TicketQueue"]
_TYPES = ["integer", "string", "array", "float", "boolean", "dict"]
_SYNTAX = [
    "invalid syntax (<unknown>, line 1)", "unterminated string literal (detected at line 2)",
    "'(' was never closed", "unexpected indent", "'str' object has no attribute 'keys'",
]  # fmt: skip

# Each dialect maps a fault to its message. Bare {tool}, {system} and {kind} are left unquoted.
DIALECTS = {
    "plain": {
        "bad value": "Bad value for argument {parameter!r}: {value!r}. Allowed: {values!r}.",
        "state": "State of {system} differs from the reference state. {state!r}",
        "absent": "Required argument is absent: {parameter!r}.",
        "type": "Argument {parameter!r} has the wrong type. Wanted {kind}, found {other_kind}."
        " Given value: {value!r}.",
        "results": "Results up to turn {number} lack some of the reference results. {state!r}",
        "count": "Number of calls is wrong.",
        "undecodable": "Output could not be parsed as calls. {syntax}",
        "name": "No call to {tool!r} in the output.",
        "silent": "The model made no call in turn {number}",
        "surplus": "Surplus argument: {parameter!r}.",
        "no match": "No call among {numbers} matches reference call {number}. {state!r}",
        "forced": "Stopped after {number} steps, before the conversation had ended.",
    },
    "bare": {
        "mismatch": "{tool}: expected {parameter}={json}, got {parameter}={other_json}",
        "unknown tool": "model called {tool}, which is not among the offered tools",
        "omitted": "{tool} was called without {parameter}",
        "database": "final database differs in table {parameter}:\n{pretty}",
        "order": "{tool} must come before {other_tool} but came after it",
        "needless": "no call was needed here, yet the model called {tool}({parameter}={json})",
        "json": "arguments of {tool} are not valid JSON: {cut}",
        "range": "{parameter} is {number}, outside the permitted range {numbers}",
        "timeout": "execution of {tool} exceeded {number}s",
    },
    "listed": {
        "enum": "[{quote}Value {value!r} is not accepted for {parameter!r}; use {values!r}{quote}]",
        "snapshot": "{{'message': 'Snapshot of {system} is not the expected one',"
        " 'diff': {state}}}",
        "needed": "[{quote}Call lacks the mandatory field {parameter!r}{quote}]",
        "coercion": "Field {parameter} of {tool} should be {kind} but is {other_kind} ({json})",
        "raised": "Running {tool}({parameter}={value!r}) raised an exception. State: {cut}",
        "too many": "Expected {number} tool calls, received {numbers}",
        "prose": "Reply was text where a call was expected: {phrase}",
        "duplicate": "Tool `{tool}` was invoked twice with identical input {json}",
        "extra key": "Field {parameter} is not part of the schema of {tool}",
        "return": "Return value differs.\n  expected: {json}\n  actual: {other_json}",
    },
}


def messages(dialect: str, count: int = 500, seed: int = 0) -> list[tuple[str, str]]:
    """(message, fault) pairs, with a few faults far commoner than the rest."""
    rng, templates = random.Random(seed), DIALECTS[dialect]
    faults = rng.choices(list(templates), [1 / (1 + r) for r in range(len(templates))], k=count)
    return [(templates[fault].format(**_details(rng)), fault) for fault in faults]


def _details(rng: random.Random) -> dict[str, Any]:
    state = {name: _value(rng, 3) for name in rng.sample(_PARAMETERS, rng.randint(1, 6))}
    return {
        "tool": rng.choice(_TOOLS),
        "other_tool": rng.choice(_TOOLS),
        "parameter": rng.choice(_PARAMETERS),
        "system": rng.choice(_SYSTEMS),
        "kind": rng.choice(_TYPES),
        "other_kind": rng.choice(_TYPES),
        "syntax": rng.choice(_SYNTAX),
        "phrase": rng.choice(_PHRASES),
        "number": rng.randint(0, 20),
        "numbers": sorted(rng.sample(range(9), 2)),
        "value": _value(rng, 1),
        "values": [_value(rng, 0) for _ in range(rng.randint(1, 4))],
        "json": json.dumps(_value(rng, 1)),
        "other_json": json.dumps(_value(rng, 1)),
        "state": state,
        "pretty": json.dumps(state, indent=2),
        "cut": json.dumps(state)[: rng.randint(15, 200)],
        "quote": '"',
    }


def _value(rng: random.Random, depth: int) -> Any:
    kind = rng.randrange(7 if depth else 5)
    if kind == 5:
        return [_value(rng, depth - 1) for _ in range(rng.randint(0, 4))]
    if kind == 6:
        return {name: _value(rng, depth - 1) for name in rng.sample(_PARAMETERS, 3)}
    plain = [rng.randint(-5, 900), round(rng.random() * 99, 2), rng.choice([True, False, None])]
    return plain[kind] if kind < 3 else rng.choice(_PHRASES)
