"""Commands on the edit log."""

from typing import Annotated

import typer

from workbench.cli.session import DEFAULT_LIMIT, Limit, Reviewer, Session, command

app = typer.Typer()

EditId = Annotated[int | None, typer.Argument(min=1, help="From `history`. Default: the latest.")]


@command(app)
def undo(cli: Session, edit_id: EditId = None, reviewer: Reviewer = None) -> None:
    """Undo the latest edit, or any earlier one."""
    cli.edited(cli.project.using(user=reviewer).undo(edit_id))


@command(app)
def redo(cli: Session, edit_id: EditId = None, reviewer: Reviewer = None) -> None:
    """Redo an edit that was undone."""
    cli.edited(cli.project.using(user=reviewer).redo(edit_id))


@command(app)
def history(cli: Session, limit: Limit = DEFAULT_LIMIT) -> None:
    """Show who did what and when, newest first."""
    frame = cli.project.history(limit)
    frame["state"] = frame["undone"].map({True: "undone", False: ""})
    columns = {"edit_id": "", "made_at": "", "actor": ".20", "state": "", "description": ".100"}
    cli.listing(frame, columns, "There are no edits yet.")
