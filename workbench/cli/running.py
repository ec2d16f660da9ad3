"""The command that runs tests against targets."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.session import Session, command
from workbench.cli.targets import Concurrency, project_with_targets
from workbench.core.errors import WorkbenchError
from workbench.core.lean import without

if TYPE_CHECKING:
    from workbench.core.runner.status import RunResult

app = typer.Typer()


@command(app)
def run(
    cli: Session,
    target: Annotated[list[str], typer.Option(help="Give it twice to interleave two targets.")],
    suite: Annotated[Path | None, typer.Option(help="Run this file's tests instead.")] = None,
    test: Annotated[list[str] | None, typer.Option(help="Run only this test. Repeatable.")] = None,
    repetitions: Annotated[
        int, typer.Option("--repetitions", "-r", min=1, help="Trials of each test.")
    ] = 1,
    name: Annotated[str | None, typer.Option(help="The run's name. Default: TARGET-N.")] = None,
    concurrency: Concurrency = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Run at most this many tests.")] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Do not resume an interrupted run.")
    ] = False,
) -> None:
    """Run the approved tests against an agent. After an interruption, repeat it to resume.

    Example: workbench run --target v1 --target v2 -r 5
    """
    project = project_with_targets(cli)
    with _interruptible(), without("pandas", "httpx._main"):
        runs = project.run(
            target,
            suite=suite,
            tests=test,
            repetitions=repetitions,
            name=name,
            concurrency=concurrency,
            limit=limit,
            fresh=fresh,
            notify=cli.notice,
        )
    cli.result(runs if len(runs) > 1 else runs[0])
    for each in runs:
        cli.say(f"{each.name}: {each.tally()}.")
        if each.errors or each.unmeasured:
            cli.say(*(f"  {n:>4} x {cause}" for cause, n in project.run_problems(each.run_id)))
    if not all(each.finished for each in runs):
        raise WorkbenchError("The run was stopped.", "Repeat the command to resume.")
    cli.next(_next_step(runs))


@contextmanager
def _interruptible() -> Iterator[None]:
    """A CI system cancels with SIGTERM, which is treated as Ctrl-C, even in a background job."""
    on_int = signal.signal(signal.SIGINT, signal.default_int_handler)
    on_term = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    except KeyboardInterrupt:
        raise WorkbenchError(
            "Interrupted. The finished trials are kept.", "Repeat the command to resume."
        ) from None
    finally:
        signal.signal(signal.SIGINT, on_int)
        signal.signal(signal.SIGTERM, on_term)


def _next_step(runs: "list[RunResult]") -> str:
    first, last = shlex.quote(runs[0].name), shlex.quote(runs[-1].name)
    if len(runs) == 1:
        return f"workbench runs show {first}"
    return f"workbench compare --baseline {first} --candidate {last}"
