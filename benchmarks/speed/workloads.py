"""Seeded trace files that evalkeep can read too.

Each trace is about 2.5 KB with six tool events. 20% fail and 30% hold personal data. Failure
notes are put together from ordinary words, so nearly all stay distinct after masking.
"""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

import orjson

TAU_BENCH = Path(__file__).parents[3] / "shared/data/tau-bench/gpt-4o-airline.json"
TOOLS = ("find_customer", "list_orders", "get_order", "check_stock", "refund_order", "send_mail")
MISTAKES = (
    "refunded the wrong {thing}",
    "never looked up the {thing}",
    "invented a delivery date for the {thing}",
    "cancelled the {thing} without asking",
    "quoted an outdated price for the {thing}",
    "kept repeating the search for the {thing}",
    "refused a permitted exchange of the {thing}",
    "sent the {thing} to an old address",
    "answered in another language about the {thing}",
    "promised a discount that does not exist on the {thing}",
    "stopped halfway through explaining the {thing}",
    "revealed an internal remark about the {thing}",
)
OPENINGS = ("The agent", "It", "The assistant", "Our bot", "The model", "Support")
MANNERS = ("simply", "again", "apparently", "once more", "clearly", "somehow", "then", "still")
QUALITIES = ("blue", "heavy", "wooden", "spare", "folding", "leather", "small", "imported", "used")
THINGS = (
    *("kettle", "lamp", "jacket", "blender", "mattress", "bicycle", "printer", "sofa", "tent"),
    *("camera", "monitor", "backpack", "heater", "router", "mirror", "drill", "stroller", "desk"),
)
ENDINGS = (
    *("so the customer complained", "and nobody noticed", "despite a clear request"),
    *("after a long wait", "during a busy evening", "which upset the buyer", "as it did last week"),
    *("although the policy is plain", "before handing over", "and closed the chat"),
    *("with no apology", "while the shopper protested"),
)
_WORDS = " ".join((*MISTAKES, *ENDINGS, *THINGS, *QUALITIES)).replace("{thing}", "order").split()
_START = datetime(2025, 1, 1, tzinfo=UTC)


def trace(number: int, rng: random.Random, failing_share: float) -> dict[str, Any]:
    def words(count: int) -> str:
        return " ".join(rng.choices(_WORDS, k=count))

    thing = f"{rng.choice(QUALITIES)} {rng.choice(THINGS)}"
    order = f"order-{rng.randrange(10**6)}"
    request = f"Please help with my {thing}, {order}. {words(40)}."
    if rng.random() < 0.3:
        request += f" Write to buyer{rng.randrange(10**6)}@mailbox.net"
        request += f" or call +1 415 {rng.randrange(200, 999)} {rng.randrange(1000, 9999)}."
    events = []
    for step, tool in enumerate(rng.sample(TOOLS, 3)):
        call = {"tool": tool, "call_id": f"c{step}"}
        arguments = {"order_id": order, "reason": words(6), "limit": rng.randrange(50)}
        result = {"order_id": order, "total": rng.randrange(10**5) / 100, "remarks": words(30)}
        events.append(
            {"event_id": f"e{step}a", "type": "tool_call", **call, "arguments": arguments}
        )
        events.append({"event_id": f"e{step}b", "type": "tool_result", **call, "result": result})
    outcome: dict[str, Any] = {"status": "success"}
    if rng.random() < failing_share:
        mistake = rng.choice(MISTAKES).format(thing=thing)
        note = f"{rng.choice(OPENINGS)} {rng.choice(MANNERS)} {mistake} {rng.choice(ENDINGS)}."
        outcome = {"status": "failure", "feedback": {"rating": "negative", "comment": note}}
    return {
        "trace_id": f"t{number}",
        "input": {"text": request},
        "output": {"text": words(75)},
        "events": events,
        "outcome": outcome,
        "metadata": {
            "recorded_at": (_START + timedelta(seconds=rng.randrange(86400 * 56))).isoformat(),
            "agent": "shop",
            "model": rng.choice(("small", "large")),
            "tags": [rng.choice(("web", "mobile", "phone"))],
        },
    }


def traces(count: int, *, start: int = 0, failing_share: float = 0.2) -> Iterator[dict[str, Any]]:
    rng = random.Random(start)
    return (trace(number, rng, failing_share) for number in range(start, start + count))


def conversations(copies: int) -> Iterator[dict[str, Any]]:
    """The tau-bench file, with each copy's tasks under new ids."""
    rollouts = orjson.loads(TAU_BENCH.read_bytes())
    for copy in range(copies):
        yield from (row | {"task_id": row["task_id"] + 100 * copy} for row in rollouts)


def results(rng: random.Random, *, runs: int, cases: int, trials: int) -> Iterator[dict[str, Any]]:
    chances = [rng.betavariate(8, 2) for _ in range(cases)]
    for run, case, trial in product(range(runs), range(cases), range(trials)):
        yield {
            "run": f"{runs}-runs-{run}",
            "case_id": f"case-{case}",
            "trial": trial,
            "outcome": {"status": "success" if rng.random() < chances[case] else "failure"},
            "metadata": {"tags": [TOOLS[case % len(TOOLS)]]},
            "metrics": {"latency_ms": rng.lognormvariate(7, 0.5)},
        }


def write_lines(path: Path, records: Iterator[dict[str, Any]]) -> Path:
    """Written once; a later benchmark finds it there."""
    if not path.exists():
        draft = path.with_suffix(".part")
        with draft.open("wb") as file:
            file.writelines(orjson.dumps(record) + b"\n" for record in records)
        draft.rename(path)
    return path
