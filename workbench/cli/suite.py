"""Commands that draft, review and export tests."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli import reviewing
from workbench.cli.reviewing import TestId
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
from workbench.core.errors import WorkbenchError
from workbench.core.wording import counted

app = typer.Typer()
tests = group("Draft, review and import regression tests.")
app.add_typer(tests, name="tests")
app.add_typer(tests, name="dataset", hidden=True)
command(app)(reviewing.review)
command(tests)(reviewing.edit)

InFamily = Annotated[str | None, typer.Option(help="Only this family's.")]
Repeated = list[str] | None


@command(tests)
def build(
    cli: Session,
    all: Annotated[bool, typer.Option("--all", help="Every case, not representatives.")] = False,
    passing: Annotated[bool, typer.Option("--passing", help="Guard what works.")] = False,
    family: InFamily = None,
    trace: Annotated[Repeated, typer.Option(help="Only this trace, failing or not.")] = None,
    regenerate: Annotated[
        bool, typer.Option("--regenerate", help="Also draft unreviewed tests anew.")
    ] = False,
    limit: Annotated[int, typer.Option(min=0, help="Stop after this many tests.")] = 0,
) -> None:
    """Draft one test for each case, and check it against the record."""
    project = cli.project
    done = project.build_tests(
        all=all, passing=passing, family=family, traces=trace, regenerate=regenerate, limit=limit
    )
    drafted = f"Drafted {counted(done.drafted, 'test')}, {done.verified:,} of them verified."
    cli.result(done, drafted if done.drafted else "There is no new case to draft a test for.")
    if done.regenerated:
        cli.say(f"Drafted {counted(done.regenerated, 'test')} anew. workbench undo reverses it.")
    if done.undraftable:
        cli.say(f"Skipped {counted(done.undraftable, 'trace')} with no recorded conversation.")
    if done.test_ids:
        cli.next("workbench review, or workbench tests approve --verified")
    elif not (all or passing or trace):
        grouped = project.coverage().size > 0
        cli.next("workbench tests build --all" if grouped else "workbench discover")


@command(tests, "list")
def list_tests(
    cli: Session,
    status: Annotated[str | None, typer.Option(help="draft, approved or rejected.")] = None,
    family: InFamily = None,
    limit: Limit = DEFAULT_LIMIT,
    offset: Offset = 0,
) -> None:
    """List tests, with what the record says of each."""
    frame = cli.project.tests(status=status, family=family, limit=limit, offset=offset)
    if not cli.json:
        frame["check"] = frame.verified.map({True: "verified", False: "needs a person"})
    columns = {"test_id": "", "status": "", "check": "", "family_id": "", "trace_id": ".40"}
    cli.listing(frame, columns, "No tests match. Draft some with `workbench tests build`.")


@command(tests)
def coverage(cli: Session, limit: Limit = DEFAULT_LIMIT) -> None:
    """List families by size, those with no approved test first."""
    columns = {"family_id": "", "size": ",", "approved": "", "drafts": "", "name": ".60"}
    cli.listing(cli.project.coverage(), columns, "There are no families yet.", limit)


@command(tests)
def show(cli: Session, test_id: TestId) -> None:
    """Show a test, where it came from and its check against the record."""
    view = cli.project.test(test_id)
    cli.result(view.to_dict(), *reviewing.as_lines(view))


@command(tests)
def correct(
    cli: Session,
    test_id: TestId,
    output: Annotated[str | None, typer.Option(help="The right answer.")] = None,
    says: Annotated[Repeated, typer.Option(help="A phrase that it must say.")] = None,
    call: Annotated[Repeated, typer.Option(help="""A right call: 'refund {"id": 7}'.""")] = None,
    no_calls: Annotated[bool, typer.Option("--no-calls", help="It should do nothing.")] = False,
    reviewer: Reviewer = None,
) -> None:
    """Say what the agent should have done, and draft the test again from that."""
    if call and no_calls:
        raise WorkbenchError("Give either --call or --no-calls.")
    project = cli.project.using(user=reviewer)
    calls = [] if no_calls else call
    edit = project.correct_test(
        test_id, output=output, output_contains=says or (), tool_calls=calls
    )
    cli.edited(edit, f"workbench review {test_id}")
    cli.say(reviewing.verdict_line(project.test(test_id)))


@command(tests)
def approve(
    cli: Session,
    ids: Annotated[Repeated, typer.Argument(metavar="[ID]...")] = None,
    verified: Annotated[bool, typer.Option("--verified", help="Every verified draft.")] = False,
    family: InFamily = None,
    reason: Reason = None,
    reviewer: Reviewer = None,
) -> None:
    """Approve tests, so that they run and are exported."""
    if bool(ids) == verified or (ids and family):
        raise WorkbenchError("Give either the ids of tests, or --verified with any --family.")
    project = cli.project.using(user=reviewer)
    if ids:
        cli.edited(project.approve_tests(ids, reason), "workbench run --target NAME")
    elif edit := project.approve_verified(family=family, reason=reason):
        cli.edited(edit, "workbench run --target NAME")
    else:
        cli.result(None, "No verified draft is waiting.")
        cli.next("workbench tests list --status draft")


@command(tests)
def reject(
    cli: Session,
    ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    reason: Reason = None,
    reviewer: Reviewer = None,
) -> None:
    """Keep tests out of the suite. Their cases are not drafted again."""
    cli.edited(cli.project.using(user=reviewer).reject_tests(ids, reason))


@command(tests, "import")
def import_tests(cli: Session, file: Path, reviewer: Reviewer = None) -> None:
    """Add or replace tests from a suite file."""
    done = cli.project_or_new().using(user=reviewer).import_tests(file)
    counts = f"{done.added:,} added, {done.changed:,} changed, {done.unchanged:,} unchanged"
    cli.result(done, f"Tests: {counts}.")
    for test_id in done.withdrawn:
        cli.notice(f"{test_id} is a draft again: it has changed since approval, or has a flaw.")
    for test_id in done.redacted:
        cli.notice(f"{test_id} held personal values or secrets, which were replaced.")
    waiting = done.added + done.changed > done.approved
    cli.next("workbench review" if waiting else "workbench run --target NAME")


@command(tests)
def validate(cli: Session, file: Path) -> int:
    """Check a suite file. It needs no project, and exits with 1 if a test cannot be run."""
    from workbench.core.suite.validation import validate_file

    found = validate_file(file)
    summary = f"{counted(found.tests or 0, 'test')}, {found.approved} approved"
    cli.result(
        found,
        *(f"Error: {problem}" for problem in found.errors),
        *(f"Note: {note}" for note in found.notes),
        f"{file} is valid: {summary}." if found.valid else f"{file} is not valid.",
    )
    return int(not found.valid)


@command(app)
def export(
    cli: Session,
    format: Annotated[
        str, typer.Option("--format", "-f", help="promptfoo, jsonl, pytest, or suite for git.")
    ] = "promptfoo",
    out: Annotated[Path | None, typer.Option(help="A folder, or the main file.")] = None,
    target: Annotated[str | None, typer.Option(help="Only this target. Default: all.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite edited files.")] = False,
) -> None:
    """Write the approved tests as a suite file, or for another runner."""
    done = cli.project.export(format, out, target=target, force=force)
    cli.result(done, f"Exported {counted(done.tests, 'test')}:", *(f"  {f}" for f in done.files))
    for notice in done.notices:
        cli.notice(notice)
    runner = {"promptfoo": "promptfoo eval -c", "pytest": "pytest"}.get(format.lower())
    cli.next(f"{runner or 'workbench run --target NAME --suite'} {done.files[0]}")
