"""Commands that find and review failures."""

from typing import Annotated

import typer

from workbench.cli.session import (
    DEFAULT_LIMIT,
    Limit,
    Offset,
    Reason,
    Reviewer,
    Session,
    command,
    group,
)
from workbench.cli.traces import InRun, Search, as_lines
from workbench.core.wording import counted

app = typer.Typer()
failures = group("List, review and label failures.")
app.add_typer(failures, name="failures")

TraceIds = Annotated[list[str], typer.Argument(metavar="TRACE_ID...")]


@command(app)
def detect(cli: Session) -> None:
    """Find failures from their evidence and the saved rules. Analysts' decisions stand."""
    totals = cli.project.detect()
    kinds = ", ".join(f"{kind.replace('_', ' ')} {n:,}" for kind, n in totals.evidence.items())
    found = f"{counted(totals.failures, 'failure')} in {counted(totals.traces, 'trace')}"
    cli.result(totals, found + (f" ({kinds})." if kinds else "."))
    if totals.candidates:
        some = counted(totals.candidates, "candidate")
        cli.say(f"{some} with a tool error and no verdict: workbench failures candidates")
    cli.next("workbench discover" if totals.failures else "workbench rules --help")


@command(failures, "list")
def list_failures(
    cli: Session,
    status: Annotated[str | None, typer.Option(help="unreviewed, confirmed or dismissed.")] = None,
    family: Annotated[str | None, typer.Option(help="Only those in this family.")] = None,
    run: InRun = None,
    search: Search = None,
    limit: Limit = DEFAULT_LIMIT,
    offset: Offset = 0,
) -> None:
    """List failures. Dismissed ones appear only with --status dismissed."""
    # evalkeep calls an unreviewed failure a candidate.
    review = "unreviewed" if status == "candidate" else status
    frame = cli.project.failures(
        review=review, family=family, run=run, search=search, limit=limit, offset=offset
    )
    columns = {"trace_id": "", "family_id": "", "review": "", "signature": ".70"}
    cli.listing(frame, columns, "No failures match.")


@command(failures)
def candidates(cli: Session, limit: Limit = DEFAULT_LIMIT, offset: Offset = 0) -> None:
    """List traces with a tool error and no verdict, to confirm or dismiss."""
    columns = {"trace_id": "", "tool_errors": "", "input": ".70"}
    cli.listing(cli.project.candidates(limit=limit, offset=offset), columns, "There are none.")


@command(failures)
def show(cli: Session, trace_id: str) -> None:
    """Show a failure's evidence, family, label and conversation."""
    transcript = cli.project.trace(trace_id)
    differences = [row.difference for row in transcript.comparison if row.difference]
    about = vars(transcript) | {"trace": transcript.to_dict(), "comparison": differences}
    cli.result(about, *as_lines(transcript))


@command(failures)
def confirm(cli: Session, ids: TraceIds, reason: Reason = None, reviewer: Reviewer = None) -> None:
    """Agree that failures, or candidates, failed."""
    cli.edited(cli.project.using(user=reviewer).confirm(ids, reason))


@command(failures)
def dismiss(cli: Session, ids: TraceIds, reason: Reason = None, reviewer: Reviewer = None) -> None:
    """Say that these did not fail."""
    cli.edited(cli.project.using(user=reviewer).dismiss(ids, reason))


@command(failures)
def add(cli: Session, ids: TraceIds, reason: Reason = None, reviewer: Reviewer = None) -> None:
    """Mark traces as failures, whatever their evidence."""
    cli.edited(cli.project.using(user=reviewer).add_failure(ids, reason), "workbench discover")


@command(failures)
def label(
    cli: Session,
    ids: TraceIds,
    type: Annotated[str | None, typer.Option(help="Such as wrong_tool_argument.")] = None,
    component: Annotated[str | None, typer.Option(help="Such as planning.")] = None,
    severity: Annotated[str | None, typer.Option(help="low, medium, high or critical.")] = None,
    summary: Annotated[str | None, typer.Option(help="What went wrong, in a sentence.")] = None,
    labeler: Annotated[str | None, typer.Option("--reviewer", "--labeler", help="Who.")] = None,
) -> None:
    """Describe failures. Fields left out keep their value."""
    project = cli.project.using(user=labeler)
    edit = project.label(ids, type=type, component=component, severity=severity, summary=summary)
    cli.edited(edit, "workbench discover")
