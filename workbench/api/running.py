"""Running tests against targets."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

from workbench.api.suite import SuiteMethods
from workbench.core.errors import WorkbenchError
from workbench.core.progress import silent

if TYPE_CHECKING:
    from workbench.core.runner.execution import Site
    from workbench.core.runner.plan import Plan
    from workbench.core.runner.status import RunResult

Notify = Callable[[str], None]
_log = logging.getLogger("workbench")


@dataclass(frozen=True)
class StartedRun:
    """A run that goes on in the background. `outcome.result()` waits for it."""

    run_ids: list[str]
    notices: list[str]
    outcome: "Future[list[RunResult]]"


class RunningMethods(SuiteMethods):
    def run(
        self,
        targets: str | Sequence[str],
        *,
        suite: str | os.PathLike[str] | None = None,
        tests: Sequence[str] | None = None,
        repetitions: int = 1,
        name: str | None = None,
        concurrency: int | None = None,
        limit: int | None = None,
        fresh: bool = False,
        notify: Notify = _log.warning,
    ) -> "list[RunResult]":
        """Run the approved tests, or those of a suite file, and return one run for each target.

        Several targets are interleaved. After an interruption the same call resumes, unless
        `fresh`. `tests` picks some by id, and `notify` hears what will go unmeasured.

        old, new = project.run(["v1", "v2"], repetitions=5)
        """
        from workbench.core.runner.execution import execute

        plan = self._plan(targets, suite, tests, repetitions, name, concurrency, limit, fresh)
        return execute(plan, self._site(notify))

    def start_run(self, targets: str | Sequence[str], **options: Any) -> StartedRun:
        """As `run`, but it returns once the run has begun. `run_progress` follows it."""
        return self._in_background(self._plan(targets, **options))

    def resume_run(self, run: str) -> StartedRun:
        """Go on, in the background, with an interrupted run and any interleaved with it."""
        from workbench.core.runner.status import setup_of

        found = self._own_run(run)
        if found.state != "interrupted":
            raise WorkbenchError(f"The run {found.name} is {found.state}.")
        setup = setup_of(self.store, found.run_id)
        plan = self._plan(
            setup["targets"],
            suite=setup["suite_file"] and self.root / setup["suite_file"],
            tests=list(setup["tests"]),
            repetitions=setup["repetitions"],
            name=setup["requested_name"],
        )
        return self._in_background(replace(plan, resumes=found.run_id))

    def stop_run(self, run: str) -> None:
        """Ask a run to stop, whichever program is running it. Its finished trials are kept."""
        from workbench.core.runner.status import ask_to_stop

        self.store.require_writable()
        ask_to_stop(self.store, self._own_run(run))

    def run_progress(self) -> "list[RunResult]":
        """The runs that the built-in runner made or is making, newest first."""
        from workbench.core.runner.spool import recover
        from workbench.core.runner.status import run_results

        if not self.read_only:
            recover(self.store, self.redactor())
        return run_results(self.store)

    def run_problems(self, run: str, most: int = 3) -> list[tuple[str, int]]:
        """The commonest reasons why a run's trials were errors or unmeasured, with counts."""
        from workbench.core.runner.status import problems_of

        return problems_of(self.store, self._own_run(run).run_id, most)

    def _own_run(self, run: str) -> "RunResult":
        own = self.run_progress()
        named = [each for each in own if run in (each.name, each.run_id)]
        if found := named or [each for each in own if each.target == run]:
            return found[0]
        raise WorkbenchError(f"The runner has made no run {run}.", "See `workbench runs list`.")

    def _plan(
        self,
        targets: str | Sequence[str],
        suite: str | os.PathLike[str] | None = None,
        tests: Sequence[str] | None = None,
        repetitions: int = 1,
        name: str | None = None,
        concurrency: int | None = None,
        limit: int | None = None,
        fresh: bool = False,
    ) -> "Plan":
        from workbench.core.runner.plan import Plan, choose_tests
        from workbench.core.suite.files import read_suite
        from workbench.core.targets.file import load_target, parse_target

        names = [targets] if isinstance(targets, str) else list(targets)
        if len(set(names)) < len(names):
            raise WorkbenchError(
                "A target is named twice.", "To compare an agent with itself, run it twice."
            )
        loaded = {each: load_target(self.root, each) for each in names}
        if concurrency is not None:
            pace = {"concurrency": concurrency}
            loaded = {each: parse_target(each, loaded[each].settings() | pace) for each in loaded}
        whole = read_suite(Path(suite)) if suite else self.suite()
        chosen = choose_tests(whole, [tests] if isinstance(tests, str) else tests, limit)
        suite_file = os.path.relpath(suite, self.root) if suite else None
        return Plan(
            loaded, whole, chosen, repetitions, (name or "").strip() or None, fresh, suite_file
        )

    def _site(self, notify: Notify) -> "Site":
        from workbench.core.runner.execution import Site

        return Site(self.store, self.redactor(), self.author.name, self.progress, notify)

    def _in_background(self, plan: "Plan") -> StartedRun:
        from workbench.core.runner.execution import execute

        notices: list[str] = []
        begun: Future[Any] = Future()
        outcome: Future[Any] = Future()
        site = replace(self._site(notices.append), progress=silent, on_start=begun.set_result)

        def work() -> None:
            try:
                outcome.set_result(execute(plan, site))
            except BaseException as error:
                outcome.set_exception(error)

        # A daemon, so that the app can close. The run is then interrupted, and can be resumed.
        Thread(target=work, daemon=True).start()
        wait([begun, outcome], return_when=FIRST_COMPLETED)
        if not begun.done():
            outcome.result()
        return StartedRun(begun.result(), notices, outcome)
