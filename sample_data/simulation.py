"""Conversations between simulated customers and the agent, as native trace records."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from workbench.core.files import write_file
from workbench.sample_data.agent import OUTAGE, Agent, Exchange
from workbench.sample_data.bugs import MODEL_SHARES, MODELS
from workbench.sample_data.customers import SITUATIONS, Request, draw_request
from workbench.sample_data.live import finish_reason, simulate_usage
from workbench.sample_data.shop import TOOLS, Answer
from workbench.sample_data.wording import COMMENTS, GRUMBLES, NOTES, PRAISE, THANKS, vary

Record = dict[str, Any]

PRODUCTION_TRACES = 3600
TRIALS = 5
START = datetime(2026, 11, 2, tzinfo=UTC)
DAYS = 42
ROLLOUT_DAYS = (24, 31)
"""Over these days, v2's share of the traffic rises from none to all."""

# For bugs that show only in the answer: the words by which a right answer is known.
_TELLING_WORDS = {"addresses": slice(1, 5), "questions": slice(-4, None)}


@dataclass(frozen=True)
class _Conversation:
    request: Request
    agent: Agent
    events: list[Record]
    answer: str
    crash: str | None


def generate(seed: int = 0) -> dict[str, list[Record]]:
    """File stem to native records: `production`, and the runs `v1` and `v2`."""
    files: dict[str, list[Record]] = {}
    for record, _ in _simulate(seed):
        files.setdefault(record.get("run", "production"), []).append(record)
    return files


def planted(seed: int = 0) -> dict[str, str | None]:
    """The answer key: for each trace id, the name in `BUGS` of the bug that struck, or None.

    A bug that nobody noticed leaves no verdict, and a few complaints have no bug behind them.
    """
    return {record["trace_id"]: bug for record, bug in _simulate(seed)}


def files(seed: int = 0) -> dict[str, bytes]:
    """The sample as JSON Lines, by file name."""
    return {
        f"{stem}.jsonl": "".join(json.dumps(record) + "\n" for record in records).encode()
        for stem, records in generate(seed).items()
    }


def write(folder: Path | str, seed: int = 0) -> list[Path]:
    """Write the sample's `files`, and return their paths."""
    return [write_file(Path(folder, name), content) for name, content in files(seed).items()]


def _simulate(seed: int) -> Iterator[tuple[Record, str | None]]:
    yield from _production(random.Random(f"production {seed}"))
    yield from _runs(random.Random(f"runs {seed}"))


def _production(dice: random.Random) -> Iterator[tuple[Record, str | None]]:
    busyness = [(0.7 if day % 7 > 4 else 1.0) * (1 + day / 100) for day in range(DAYS)]
    days = dice.choices(range(DAYS), busyness, k=PRODUCTION_TRACES)
    moments = sorted(day + dice.triangular(0.25, 0.99, 0.6) for day in days)
    shares = [situation.share for situation in SITUATIONS]
    for number, moment in enumerate(moments, 1):
        request = draw_request(dice.choices(SITUATIONS, shares)[0], dice, production=True)
        version = "v2" if moment > dice.uniform(*ROLLOUT_DAYS) else "v1"
        talk = _converse(request, version, dice, outages=0.02)
        record = _record(f"chat-{number:04}", talk, START + timedelta(days=moment))
        yield record | _what_people_said(talk, dice), talk.agent.struck


def _runs(dice: random.Random) -> Iterator[tuple[Record, str | None]]:
    cases: dict[str, Request] = {}
    for situation in SITUATIONS:
        for _ in range(situation.cases):
            number = 1 + sum(case.topic == situation.topic for case in cases.values())
            request = draw_request(situation, dice, production=False)
            cases[f"{situation.topic}-{number:02}"] = request
    for version, day in (("v1", ROLLOUT_DAYS[0] - 2), ("v2", ROLLOUT_DAYS[0] - 1)):
        moment = START + timedelta(days=day, hours=9)
        for case_id, request in cases.items():
            expected = _expected(request, dice)
            for trial in range(TRIALS):
                moment += timedelta(seconds=4)
                talk = _converse(request, version, dice)
                record = _record(f"{version}-{case_id}-{trial}", talk, moment)
                record |= {"run": version, "case_id": case_id, "trial": trial, "expected": expected}
                yield record | {"outcome": _graded(talk, dice)}, talk.agent.struck


def _converse(
    request: Request, version: str, dice: random.Random, outages: float = 0.0
) -> _Conversation:
    def backend(tool: str, arguments: Record) -> Answer:
        is_down = tool == "get_order" and not agent.exchanges and dice.random() < outages
        return {"error": OUTAGE} if is_down else TOOLS[tool](**arguments)

    agent = Agent(version, dice.choices(MODELS, MODEL_SHARES)[0], backend, dice)
    events: list[Record] = []
    answer, crash = "", None

    def take_turn(said: str) -> str:
        nonlocal crash
        agent.heard.append(said)
        events.append({"type": "message", "role": "user", "content": said})
        known = len(agent.exchanges)
        try:
            reply = agent.reply()
        except KeyError as error:
            reply, crash = "", f"KeyError: {error}"
        events.extend(_tool_events(agent.exchanges, known))
        if reply:
            events.append({"type": "message", "role": "assistant", "content": reply})
        return reply

    for said in request.turns:
        answer = take_turn(said)
    if outages and not agent.struck and dice.random() < 0.2:
        take_turn(vary(THANKS, dice))
    return _Conversation(request, agent, events, answer, crash)


def _tool_events(exchanges: list[Exchange], start: int) -> Iterator[Record]:
    for number, (tool, arguments, answer) in enumerate(exchanges[start:], start + 1):
        call = {"tool": tool, "call_id": f"call-{number}"}
        yield {"type": "tool_call", **call, "arguments": arguments}
        yield {"type": "tool_result", **call} | (
            answer if "error" in answer else {"result": answer}
        )


def _record(trace_id: str, talk: _Conversation, moment: datetime) -> Record:
    record = {
        "trace_id": trace_id,
        "input": {"text": talk.request.turns[0]},
        "events": talk.events,
        "metadata": {
            "recorded_at": moment.isoformat(timespec="seconds"),
            "source": "simulated",
            "agent": "support-agent",
            "version": talk.agent.version,
            "model": talk.agent.model,
            "tags": talk.request.tags,
            "extra": {"finish_reason": finish_reason(talk.answer)},
        },
        "metrics": simulate_usage(talk.agent, talk.answer),
    }
    return record if talk.crash else record | {"output": {"text": talk.events[-1]["content"]}}


def _expected(request: Request, dice: random.Random) -> Record:
    """What the agent does with none of its bugs."""
    talk = _converse(request, "correct", dice)
    calls = [{"tool": tool, "arguments": given} for tool, given, _ in talk.agent.exchanges]
    expected = {"output": talk.answer, "tool_calls": calls}
    if request.topic in _TELLING_WORDS and not talk.answer.startswith("All done"):
        words = talk.answer.split()[_TELLING_WORDS[request.topic]]
        expected["output_contains"] = [" ".join(words).rstrip(".,")]
    return expected


def _graded(talk: _Conversation, dice: random.Random) -> Record:
    """The outcome of a conversation that a reviewer has read."""
    if talk.crash:
        return {"status": "error", "error": talk.crash}
    bug = talk.agent.struck
    review: Record = {"name": "review", "passed": bug is None}
    if bug:
        review["reason"] = vary(dice.choice(NOTES[bug]), dice, talk.request.order)
    return {"status": "failure" if bug else "success", "evaluations": [review]}


def _what_people_said(talk: _Conversation, dice: random.Random) -> Record:
    """Most traffic gets no verdict. A conversation that went wrong usually draws one."""
    bug = talk.agent.struck
    if talk.crash:
        return {"outcome": _graded(talk, dice), "expected": _expected(talk.request, dice)}
    said: Record = {}
    if dice.random() < (0.82 if bug else 0.14):
        said = {"outcome": _graded(talk, dice), "expected": _expected(talk.request, dice)}
    feedback = None
    if bug in COMMENTS and dice.random() < 0.35:
        comment = vary(dice.choice(COMMENTS[bug]), dice, talk.request.order)
        feedback = {"rating": "negative", "comment": comment}
    elif not bug and not said and dice.random() < 0.004:
        feedback = {"rating": "negative", "comment": dice.choice(GRUMBLES)}
    elif not bug and dice.random() < 0.16:
        praise = vary(PRAISE, dice)
        feedback = {"rating": "positive"} | ({"comment": praise} if praise else {})
    if feedback:
        said["outcome"] = said.get("outcome", {}) | {"feedback": feedback}
    return said
