"""Checking a project and its settings."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.session import Session, command, group
from workbench.core.wording import counted

app = typer.Typer()
config = group("See the project's settings.")
app.add_typer(config, name="config")

_EXIT_CODES = {"ok": 0, "warning": 0, "failed": 1, "unchecked": 3}


@command(app)
def doctor(
    cli: Session,
    fix: Annotated[bool, typer.Option("--fix", help="Mend what can be mended safely.")] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Contact no server.")] = False,
) -> int:
    """Check the database, settings, secrets, git, the models and each target.

    Exits 1 if a check failed, 2 with no project, and 3 if something went unchecked.
    """
    from workbench.api import Project

    found = Project.diagnose(_folder(cli), fix=fix, offline=offline)
    counts = Counter(check.status for check in found.checks)
    tally = (
        f"{counts['ok']} ok, {counted(counts['warning'], 'warning')},"
        f" {counts['failed']} failed, {counts['unchecked']} unchecked."
    )
    cli.result(found, *found.lines(), "", tally)
    if fixable := [check.name for check in found.checks if check.fixable]:
        cli.next(f"workbench doctor --fix mends: {', '.join(fixable)}")
    return _EXIT_CODES[found.status] if found.project else 2


@command(config)
def inspect(cli: Session) -> int:
    """Show each setting, its value and where it came from. Exits 1 if a file has a mistake."""
    from workbench.api import Project

    frame = Project.settings_in(_folder(cli))
    cli.result(frame)
    shown = frame.assign(value=frame["value"].map(_as_text, na_action="ignore"))
    cli.table(shown, {"setting": "", "source": "", "value": ".80"})
    if len(problems := frame.dropna(subset="problem")):
        cli.say("", *(problems["setting"] + ": " + problems["problem"]))
    return int(frame["is_fatal"].any())


def _folder(cli: Session) -> Path:
    return cli.root or cli.folder or Path.cwd()


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
