"""One trial, from a test and a target to a trace."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from workbench.core.compare.behavior import behavior_metrics
from workbench.core.errors import WorkbenchError
from workbench.core.llm.blocking import run_blocking
from workbench.core.models import Evaluation, Event, Trace
from workbench.core.suite.conversation import events_of
from workbench.core.suite.model import RegressionTest
from workbench.core.suite.replies import Reply
from workbench.core.suite.trial import Agent, Request, Trial, run_trial
from workbench.core.targets.answers import Ask, Meter, TargetError
from workbench.core.targets.connect import connect
from workbench.core.targets.secrets import concealed, references_to_conceal
from workbench.core.targets.target import Target
from workbench.core.targets.templates import placeholders
from workbench.core.wording import STATUS_OF

Referee = Callable[[RegressionTest, Agent], Awaitable[Trial]]
"""`run_trial`, with whatever judge and redaction it is to use."""


@dataclass
class Player:
    """An open target."""

    name: str
    target: Target
    ask: Ask
    references: list[str]

    async def play(
        self, test: RegressionTest, number: int, referee: Referee = run_trial
    ) -> dict[str, Any]:
        """A trial as a native record, not yet redacted. What the judge raises is not caught."""
        meter, started, asked = Meter(), datetime.now(UTC), Request(test, test.messages)

        async def agent(request: Request) -> Reply:
            nonlocal asked
            asked = request
            try:
                return await self.ask(request, meter)
            except WorkbenchError as error:
                raise TargetError(str(error)) from None

        try:
            trial = _unplayable(test, self.target) or await referee(test, agent)
        except TargetError as error:
            outcome = {"status": "error", "error": error.message}
            result: dict[str, Any] = {"events": _plain(asked.events), "outcome": outcome}
        else:
            meter.metrics |= behavior_metrics(trial.evaluations)
            result = _judged(trial)
        if {"input_tokens", "output_tokens"} <= meter.metrics.keys():
            total = meter.metrics["input_tokens"] + meter.metrics["output_tokens"]
            meter.metrics.setdefault("total_tokens", total)
        result, extra = concealed([result, meter.extra], self.references)
        return dict(result) | {
            "trace_id": f"{test.test_id}-trial-{number}",
            "case_id": test.test_id,
            "trial": number,
            "metrics": meter.metrics,
            "metadata": {
                "recorded_at": started.isoformat(),
                "source": "runner",
                "agent": self.name,
                "model": self.target.model,
                "tags": test.tags,
                "extra": {"test_hash": test.hash} | extra,
            },
        }


@asynccontextmanager
async def open_player(
    name: str, target: Target, root: Path, suite: Sequence[RegressionTest]
) -> AsyncIterator[Player]:
    async with connect(target, root, suite) as ask:
        yield Player(name, target, ask, references_to_conceal(target))


def play(test: RegressionTest, target: Target, root: Path) -> Trace:
    """One trial, with no project and so neither redacted nor stored."""

    async def once() -> Trace:
        async with open_player(target.location, target, root, [test]) as player:
            return Trace.model_validate(await player.play(test, 0))

    return run_blocking(once())


def hears_conversation(target: Target) -> bool:
    return target.kind != "http" or "messages" in placeholders(target.request_body)


def needs_conversation(test: RegressionTest) -> bool:
    return bool(test.follow_ups) or sum(turn.role == "user" for turn in test.messages) > 1


def _unplayable(test: RegressionTest, target: Target) -> Trial | None:
    """An agent that hears only the last message cannot be held to what came before it."""
    if hears_conversation(target) or not needs_conversation(test):
        return None
    reason = "The test has several turns, and the target's body has no {{messages}}."
    unjudged = [Evaluation(name="conversation", reason=reason)]
    return Trial("unmeasured", reason, unjudged, events_of(test.messages), "")


def _judged(trial: Trial) -> dict[str, Any]:
    outcome = {"status": STATUS_OF[trial.verdict], "evaluations": _plain(trial.evaluations)}
    if trial.verdict == "unmeasured":
        outcome["reason"] = (trial.reason or "").rpartition("Happened: ")[2]
    return {"events": _plain(trial.events), "output": {"text": trial.output}, "outcome": outcome}


def _plain(parts: Sequence[Event | Evaluation]) -> list[dict[str, Any]]:
    return [part.model_dump(exclude_none=True) for part in parts]
