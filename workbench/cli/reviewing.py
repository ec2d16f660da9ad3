"""Reading, editing and deciding on tests in a terminal."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.session import Reviewer, Session, assignments
from workbench.core.errors import WorkbenchError
from workbench.core.wording import shortened

if TYPE_CHECKING:
    from workbench.api import Project
    from workbench.core.curation.log import Edit
    from workbench.core.suite.model import Turn
    from workbench.views.checked_test import CheckedTest

TestId = Annotated[str, typer.Argument(metavar="ID", help="A test, or its trace or case.")]
_CHOICES = "[a]pprove, [r]eject, [e]dit, [s]kip (or Enter), [q]uit"
_TURNS_SHOWN = 4


def edit(
    cli: Session,
    test_id: TestId,
    file: Annotated[Path | None, typer.Option(help="Read the changes from this file.")] = None,
    show: Annotated[bool, typer.Option("--show", help="Print the editable YAML.")] = False,
    start: Annotated[int | None, typer.Option(help="Take over at the user's Nth turn.")] = None,
    bind: Annotated[
        list[str] | None, typer.Option(metavar="STAND_IN=VALUE", help="A test account's value.")
    ] = None,
    reviewer: Reviewer = None,
) -> None:
    """Edit a test in $EDITOR, from a file or by options. An approved test is a draft again."""
    from workbench.core.suite.files import read_changes

    project = cli.project.using(user=reviewer)
    view = project.test(test_id)
    test_id = view.test.test_id
    if show:
        cli.result(read_changes(view.document()))
        return None if cli.json else cli.write(view.document().encode())
    changes = read_changes(file) if file else {}
    if start is not None:
        changes["start"] = start
    if bind:
        changes["bindings"] = view.test.bindings | assignments(bind, "--bind", "STAND_IN=VALUE")
    done = project.edit_test(test_id, **changes) if changes or file else _in_editor(project, view)
    if done is None:
        return cli.result(None, "Nothing changed.")
    cli.say(verdict_line(project.test(test_id)))
    return cli.edited(done, f"workbench tests approve {test_id}")


def review(
    cli: Session,
    test_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this test.")] = None,
    family: Annotated[str | None, typer.Option(help="Only this family's drafts.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="Review at most this many drafts.")] = 0,
    reviewer: Reviewer = None,
) -> None:
    """Go through the drafts, and approve, reject, edit or skip each."""
    project = cli.project.using(user=reviewer)
    drafts = project.tests(status="draft", family=family, limit=limit)
    queue = [test_id] if test_id else list(drafts.test_id)
    tally = Counter({"approved": 0, "rejected": 0, "skipped": 0})
    for number, name in enumerate(queue, 1):
        outcome = _review_one(cli, project, name, f"{number} of {len(queue)}")
        if outcome is None:
            break
        tally[outcome] += 1
    summary = ", ".join(f"{count} {outcome}" for outcome, count in tally.items())
    cli.result(dict(tally), f"{summary}." if queue else "No draft is waiting.")
    cli.next("workbench run --target NAME" if queue else "workbench tests build")


def _review_one(cli: Session, project: "Project", test_id: str, place: str) -> str | None:
    """What was decided, or None to stop."""
    shown = None
    while True:
        looking = project.using(seen=project.revision())
        view = looking.test(test_id)
        if view.test != shown:
            cli.notice("\n".join([f"\n──── {place} ────", *as_lines(view), ""]))
            shown = view.test
        try:
            match (_ask(_CHOICES) or "q\n")[0].lower():
                case "a":
                    looking.approve_tests(test_id, _ask_why())
                    return "approved"
                case "r":
                    looking.reject_tests(test_id, _ask_why())
                    return "rejected"
                case "e":
                    _in_editor(looking, view)
                case "q":
                    return None
                case _:
                    return "skipped"
        except WorkbenchError as error:
            cli.error(error)


def _ask_why() -> str | None:
    return _ask("Why? (optional)").strip() or None


def _ask(question: str) -> str:
    """The line that was typed. It is empty only at the end of input."""
    sys.stderr.write(f"{question}: ")
    sys.stderr.flush()
    return sys.stdin.readline().lstrip(" ")


def _in_editor(project: "Project", view: "CheckedTest") -> "Edit | None":
    from workbench.core.suite.files import read_changes

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor and not sys.stdin.isatty():
        raise WorkbenchError("There is no editor to open.", "Set $EDITOR, or use --file.")
    project = project.using(seen=project.revision())
    with tempfile.NamedTemporaryFile(prefix="test-", suffix=".yaml", delete=False) as draft:
        draft.write(view.document().encode())
    path = Path(draft.name)
    try:
        ended = subprocess.run([*shlex.split(editor or "vi"), path], check=False).returncode
    except OSError as error:
        path.unlink()
        raise WorkbenchError(f"Cannot start {editor or 'vi'}: {error.strerror}.") from error
    try:
        changes = {} if ended else read_changes(path)
        done = project.edit_test(view.test.test_id, **changes)
    except WorkbenchError as error:
        again = f"workbench tests edit {view.test.test_id} --file {path}"
        raise WorkbenchError(error.message, f"Your text is kept. Mend it, then: {again}") from error
    path.unlink()
    return done


def verdict_line(view: "CheckedTest") -> str:
    return f"{'Verified' if view.check.verified else 'Needs a person'}. {view.verdict()}"


def as_lines(view: "CheckedTest") -> list[str]:
    test, source = view.test, view.test.source
    decided = test.review and ", ".join(filter(None, [test.review.by, test.review.reason]))
    facts = {
        "Title": test.title,
        "Status": test.status + (f" ({decided})" if decided else ""),
        "Family": test.family and f"{test.family.family_id} {test.family.name}",
        "Source": source and source.trace_id + f", drawn from {source.basis}" * bool(source.basis),
        "Hash": test.hash,
        "Stand-ins": ", ".join(view.check.stand_ins),
    }
    lines = [test.test_id, *(f"{name:<10} {value}" for name, value in facts.items() if value), ""]
    if (earlier := len(test.messages) - _TURNS_SHOWN) > 0:
        lines.append(f"({earlier} earlier messages and calls)")
    lines += map(_line, test.messages[-_TURNS_SHOWN:])
    if view.source:
        lines += ["-- The agent takes over here. The recorded one went on: --"]
        lines += map(_line, view.recorded()[0])
    lines += ["", "Expectations"]
    for number, row in enumerate(view.check.expectations, 1):
        lines.append(f"{number:>3}. {row.expected}")
        if row.on_source is False:
            lines.append(f"     Broken in the recording. {row.happened}")
    return [*lines, "", verdict_line(view), *(f"{name}. {why}" for name, why in view.cautions())]


def _line(turn: "Turn") -> str:
    from workbench.core.suite.expectations import show_call

    text = show_call(turn.tool, turn.arguments) if turn.tool else turn.content
    role = "refused" if turn.error else "call" if turn.tool else turn.role
    return f"{role:<10} {shortened(text, 400)}"
