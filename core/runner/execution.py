"""A run from start to finish."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from functools import partial

from workbench.core.errors import WorkbenchError
from workbench.core.llm.blocking import run_blocking
from workbench.core.llm.endpoint import configured_endpoint
from workbench.core.progress import Progress
from workbench.core.redaction import Redactor
from workbench.core.runner.claims import claim_runs
from workbench.core.runner.plan import Plan
from workbench.core.runner.spool import Spool, finish, recover, spool_path
from workbench.core.runner.status import RunResult, run_results
from workbench.core.runner.trials import Player, open_player
from workbench.core.store import Store
from workbench.core.suite.model import RegressionTest
from workbench.core.suite.trial import Judge, run_trial
from workbench.core.targets.connect import server_of
from workbench.core.targets.processes import in_thread
from workbench.core.wording import counted

_SECONDS_PER_COMMIT = 1.0


@dataclass
class Site:
    """Where a run is kept, and who hears of it."""

    store: Store
    redactor: Redactor
    actor: str
    progress: Progress
    notify: Callable[[str], None]
    on_start: Callable[[list[str]], None] = lambda run_ids: None


@dataclass
class _Lane:
    """One target's part of a run."""

    player: Player
    spool: Spool
    slots: asyncio.Semaphore
    done: set[tuple[str, int]]


class _StoppedError(Exception):
    pass


def execute(plan: Plan, site: Site) -> list[RunResult]:
    """Run a plan, or the rest of it. However it ends, the trials that finished are kept."""
    site.store.require_writable()
    recover(site.store, site.redactor)
    return run_results(site.store, run_blocking(_execute(plan, site)))


async def _execute(plan: Plan, site: Site) -> list[str]:
    async with AsyncExitStack() as stack:
        # Everything that can refuse to start is opened before anything is recorded.
        players = [await _open(name, plan, site, stack) for name in plan.targets]
        judge = await _open_judge(plan, site.store, stack)
        for caution in plan.cautions(has_judge=judge is not None):
            site.notify(caution)
        slots = _slots(plan)
        runs = claim_runs(plan, site.store, site.redactor, site.actor, stack)
        lanes = []
        for player, run in zip(players, runs, strict=True):
            spool = Spool(site.store, site.redactor, run.run_id)
            lanes.append(_Lane(player, spool, slots[player.name], run.done))
            if run.is_resumed:
                site.notify(f"Resuming {run.name}, which has {counted(len(run.done), 'trial')}.")
        run_ids = [run.run_id for run in runs]
        site.on_start(run_ids)
        try:
            with suppress(_StoppedError):
                await _play_all(plan, lanes, judge, site)
        finally:
            for lane in lanes:
                lane.spool.drain()
        finish(site.store, run_ids)
    return run_ids


async def _open(name: str, plan: Plan, site: Site, stack: AsyncExitStack) -> Player:
    opening = open_player(name, plan.targets[name], site.store.root, plan.suite.approved)
    try:
        return await stack.enter_async_context(opening)
    except WorkbenchError as error:
        cause = site.redactor.redact_text(error.message)
        raise WorkbenchError(f"Target {name} cannot start. {cause}", error.hint) from None


async def _open_judge(plan: Plan, store: Store, stack: AsyncExitStack) -> Judge | None:
    is_needed = any(e.type == "model_rubric" for test in plan.tests for e in test.expectations)
    if not is_needed or not (endpoint := configured_endpoint(store.config)):
        return None
    # Imported here because httpx is slow to load.
    from workbench.core.llm.client import ModelClient
    from workbench.core.suite.rubrics import model_judge

    return model_judge(await stack.enter_async_context(ModelClient(endpoint)))


def _slots(plan: Plan) -> dict[str, asyncio.Semaphore]:
    """Targets on one server share the lowest of their limits."""
    sharing: dict[tuple[str, str], list[str]] = {}
    for name, target in plan.targets.items():
        server = server_of(target)
        sharing.setdefault(("server", server) if server else ("own", name), []).append(name)
    slots: dict[str, asyncio.Semaphore] = {}
    for names in sharing.values():
        limit = min(plan.targets[name].concurrency for name in names)
        slots |= dict.fromkeys(names, asyncio.Semaphore(limit))
    return slots


def _waiting(plan: Plan, lanes: list[_Lane]) -> Iterator[tuple[_Lane, RegressionTest, int]]:
    """Targets take turns, and turns at going first, so that a drift touches each alike."""
    for trial in range(plan.repetitions):
        for position, test in enumerate(plan.tests):
            for lane in lanes[:: -1 if (trial + position) % 2 else 1]:
                if (test.test_id, trial) not in lane.done:
                    yield lane, test, trial


async def _play_all(plan: Plan, lanes: list[_Lane], judge: Judge | None, site: Site) -> None:
    total = len(plan.tests) * plan.repetitions * len(lanes)
    referee = partial(run_trial, rubric_judge=judge, redact=site.redactor.redact)

    def report() -> None:
        site.progress("Running", sum(len(lane.done) for lane in lanes), total)

    async def play(lane: _Lane, test: RegressionTest, trial: int) -> None:
        try:
            lane.spool.append(await lane.player.play(test, trial, referee))
        finally:
            lane.slots.release()
        lane.done.add((test.test_id, trial))
        report()

    report()
    try:
        async with asyncio.TaskGroup() as background:
            committing = background.create_task(_keep_committing(lanes, site.store))
            async with asyncio.TaskGroup() as trials:
                for lane, test, trial in _waiting(plan, lanes):
                    await lane.slots.acquire()
                    trials.create_task(play(lane, test, trial))
            committing.cancel()
    except ExceptionGroup as group:
        cause: Exception = group
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        raise cause from None


async def _keep_committing(lanes: list[_Lane], store: Store) -> None:
    while True:
        await asyncio.sleep(_SECONDS_PER_COMMIT)
        if any(spool_path(store, lane.spool.run_id, ".stop").exists() for lane in lanes):
            raise _StoppedError
        for lane in lanes:
            if lane.spool.seal() and not await in_thread(lane.spool.commit):
                raise WorkbenchError("The run was deleted while it was running.")
