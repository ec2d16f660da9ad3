"""Commands that discover and curate families."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.analysis import analyze_first
from workbench.cli.session import Limit, Reviewer, Session, command, group
from workbench.core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from workbench.core.curation.discovery import Discovery

app = typer.Typer()
families = group("List and curate families. `clusters` is a second name.")
app.add_typer(families, name="families")
app.add_typer(families, name="clusters", hidden=True)

Family = Annotated[str, typer.Argument(help="A family's id or name, or a member's id.")]
Failures = Annotated[list[str], typer.Option("--failure", help="A trace id. Repeat it for more.")]
MoreFailures = Annotated[list[str] | None, typer.Argument(hidden=True)]
Name = Annotated[str | None, typer.Option(help="The name of the resulting family.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Do the heavy work on this Dask cluster.")
]

_COLUMNS = {"family_id": "", "size": ",", "share": ".0%", "state": "", "name": ".80"}


@command(app)
def discover(
    cli: Session,
    start_over: Annotated[
        bool,
        typer.Option("--start-over", "--force", help="Group everything afresh. It can be undone."),
    ] = False,
    granularity: Annotated[float, typer.Option(min=0, max=1, help="0 is coarse, 1 fine.")] = 0.5,
    scheduler: Scheduler = None,
    skip_analysis: Annotated[
        bool, typer.Option("--skip-analysis", help="Do not call the `analyzer` of the settings.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Ignore stored vectors and a model's answers.")
    ] = False,
    group_undescribed: Annotated[
        bool, typer.Option("--group-undescribed", help="Always so: no failure needs a label.")
    ] = False,
) -> None:
    """Put new failures in families, keeping every id, name and earlier placement."""
    if no_cache:
        cli.project.clear_embeddings()
    if not skip_analysis:
        analyze_first(cli, cache=not no_cache)
    discovery = cli.project.discover(
        start_over=start_over, granularity=granularity, scheduler=scheduler
    )
    describe_discovery(cli, discovery)
    cli.result(discovery)
    cli.next("workbench app, or workbench families list")


def describe_discovery(cli: Session, discovery: "Discovery") -> None:
    if discovery.notice:
        cli.notice(discovery.notice)
    cli.say(
        f"{counted(discovery.failures, 'failure')} in"
        f" {counted(discovery.families, 'family', 'families')}"
        f" ({discovery.new_families:,} new); {discovery.unplaced:,} unplaced."
    )


def show_families(cli: Session, frame: "pd.DataFrame") -> None:
    cli.table(frame, _COLUMNS)


@command(families, "list")
def list_families(
    cli: Session,
    dismissed: Annotated[bool, typer.Option(help="Include dismissed families.")] = True,
    limit: Limit = 0,
) -> None:
    """List families: regressed, open, fixed and dismissed ones, each by size."""
    frame = cli.project.families(dismissed=dismissed)
    cli.listing(frame, _COLUMNS, "There are no families yet. Run `workbench discover`.", limit)


@command(families)
def merge(
    cli: Session,
    ids: Annotated[list[str], typer.Argument(metavar="FAMILY FAMILY...")],
    name: Name = None,
    reviewer: Reviewer = None,
) -> None:
    """Merge families into the first, which keeps its id."""
    cli.edited(cli.project.using(user=reviewer).merge(ids, name=name))


@command(families)
def split(
    cli: Session,
    family: Family,
    failures: Failures,
    more: MoreFailures = None,
    name: Name = None,
    reviewer: Reviewer = None,
) -> None:
    """Split failures off into a new family.

    Example: workbench families split F1 --failure t-17 t-23
    """
    project = cli.project.using(user=reviewer)
    edit = project.split([*failures, *(more or ())], family=family, name=name)
    cli.edited(edit, f"workbench families similar {edit.families[0]}")


@command(families)
def move(
    cli: Session,
    family: Family,
    failures: Failures,
    more: MoreFailures = None,
    reviewer: Reviewer = None,
) -> None:
    """Move failures into a family; `none` leaves them unplaced."""
    destination = None if family == "none" else family
    cli.edited(cli.project.using(user=reviewer).move([*failures, *(more or ())], destination))


@command(families)
def rename(cli: Session, family: Family, name: str, reviewer: Reviewer = None) -> None:
    """Give a family a name of your own."""
    cli.edited(cli.project.using(user=reviewer).rename(family, name))


@command(families)
def confirm(cli: Session, family: Family, reviewer: Reviewer = None) -> None:
    """Agree that a family is one real problem."""
    cli.edited(cli.project.using(user=reviewer).confirm_family(family))


@command(families)
def fixed(
    cli: Session,
    family: Family,
    since: Annotated[str | None, typer.Option(help="When the fix shipped. Default: now.")] = None,
    reviewer: Reviewer = None,
) -> None:
    """Mark a family as fixed. A failure that happens later makes it regressed."""
    cli.edited(cli.project.using(user=reviewer).mark_fixed(family, since))


@command(families)
def dismiss(cli: Session, family: Family, reviewer: Reviewer = None) -> None:
    """Set a family aside. It still takes in failures like its own."""
    cli.edited(cli.project.using(user=reviewer).dismiss_family(family))


@command(families)
def restore(cli: Session, family: Family, reviewer: Reviewer = None) -> None:
    """Make a dismissed, confirmed or fixed family new again."""
    cli.edited(cli.project.using(user=reviewer).restore_family(family))


@command(families)
def similar(cli: Session, family: Family) -> None:
    """List failures elsewhere that look like a family's members."""
    found = cli.project.similar(family)
    cli.result(found, *found)
    cli.notice(f"{counted(len(found), 'more failure')} like these.")
    if found:
        cli.next(f"workbench families move {shlex.quote(family)} --failure TRACE_ID...")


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
