"""Commands for marking a random sample."""

from typing import Annotated

import typer

from workbench.cli.session import DEFAULT_LIMIT, Limit, Reviewer, Session, command, group
from workbench.cli.traces import as_lines
from workbench.core.errors import WorkbenchError
from workbench.core.wording import counted

app = typer.Typer()
sample = group("Mark a random sample pass or fail, to estimate the failure rate.")
app.add_typer(sample, name="sample")

_KEYS = {"p": "pass", "f": "fail", "s": "skip"}


@command(sample)
def draw(
    cli: Session,
    size: Annotated[int, typer.Argument(min=1, help="How many traces.")] = 100,
    run: Annotated[str | None, typer.Option(help="From this run, not production.")] = None,
    with_verdicts: Annotated[
        bool, typer.Option("--with-verdicts", help="Include traces that have a verdict.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Another seed gives another sample.")] = 0,
) -> None:
    """Draw a new sample. With the same seed, a larger one keeps the marks made so far."""
    cli.project.draw_sample(size, run=run, with_verdicts=with_verdicts, seed=seed)
    _report(cli)


@command(sample, "list")
def list_sample(cli: Session, limit: Limit = DEFAULT_LIMIT) -> None:
    """List the sample in the order to mark it."""
    columns = {"trace_id": "", "verdict": "", "note": ".40", "input": ".60"}
    cli.listing(cli.project.sample(), columns, "No sample. Use `workbench sample draw`.", limit)


@command(sample)
def mark(
    cli: Session,
    trace_id: str,
    verdict: Annotated[str, typer.Argument(help="pass, fail or skip.")],
    note: Annotated[str | None, typer.Option(help="What went wrong.")] = None,
    reviewer: Reviewer = None,
) -> None:
    """Mark one trace of the sample."""
    cli.edited(cli.project.using(user=reviewer).mark(trace_id, verdict, note))


@command(sample)
def review(cli: Session, reviewer: Reviewer = None) -> None:
    """Read the unmarked traces in turn. Answer p, f or s, with a note after it, or q."""
    project = cli.project.using(user=reviewer)
    members = project.sample()
    for place, trace_id in members.trace_id[members.verdict.isna()].items():
        cli.notice("\n".join(["", *as_lines(project.trace_to_mark(trace_id))]))
        key, note = _ask(f"{int(str(place)) + 1} of {len(members)}")
        if key == "q":
            break
        project.mark(trace_id, _KEYS[key], note or None)
    _report(cli)


def _ask(place: str) -> tuple[str, str]:
    while True:
        try:
            answer = typer.prompt(
                f"{place}: [p]ass, [f]ail, [s]kip or [q]uit, then a note", err=True
            )
        except typer.Abort:
            return "q", ""
        word, _, note = answer.strip().partition(" ")
        if word.lower() in (*_KEYS, *_KEYS.values(), "q", "quit"):
            return word[0].lower(), note.strip()


@command(sample)
def show(cli: Session) -> None:
    """Show the estimated failure rate and its 95% interval."""
    _report(cli)


def _report(cli: Session) -> None:
    found = cli.project.estimated_failure_rate()
    if found is None:
        raise WorkbenchError("No sample has been drawn.", "Use `workbench sample draw`.")
    marked = found.passed + found.failed + found.skipped
    cli.result(
        found,
        f"A sample of {found.size:,} from {found.population:,} {found.drawn_from}:"
        f" {found.passed:,} passed, {found.failed:,} failed, {found.skipped:,} skipped.",
    )
    if found.failure_rate is not None:
        interval = f"95% interval {found.ci_low:.1%} to {found.ci_high:.1%}"
        cli.say(f"Estimated failure rate: {found.failure_rate:.1%} ({interval}).")
    if found.missed:
        cli.say(f"No evidence or rule flags {counted(found.missed, 'marked failure')}.")
    cli.next("workbench sample review" if marked < found.size else "workbench discover")
