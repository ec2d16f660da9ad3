"""Commands that suggest edits to families."""

import typer

from workbench.cli.families import Family, families
from workbench.cli.session import Limit, Reviewer, Session, command
from workbench.core.wording import counted

app = typer.Typer()


@command(families)
def similar(cli: Session, family: Family) -> None:
    """List failures elsewhere that look like a family's members."""
    found = cli.project.similar(family)
    cli.result(found, *found)
    cli.notice(f"{counted(len(found), 'more failure')} like these.")
    if found:
        cli.next(f"workbench families move {family} --failure TRACE_ID...")


@command(families)
def suggest(cli: Session) -> None:
    """Suggest merges and splits, with the reason."""
    columns = {"suggestion_id": "", "reason": "", "trace_ids": ".40"}
    cli.listing(cli.project.suggestions(), columns, "There is nothing to suggest.")


@command(families)
def decline(cli: Session, suggestion_id: str, reviewer: Reviewer = None) -> None:
    """Stop offering a suggestion."""
    cli.edited(cli.project.using(user=reviewer).decline_suggestion(suggestion_id))


@command(families)
def uncertain(cli: Session, limit: Limit = 20) -> None:
    """List the least certain placements. `families move` settles one."""
    columns = {"trace_id": "", "family_id": "", "runner_up": "", "confidence": ".2f"}
    cli.listing(cli.project.uncertain(limit or 2**31), columns, "There are none.")
