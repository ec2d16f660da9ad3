"""The `workbench` command: a thin layer over `Project`."""

import gc
import sys
import traceback

import typer

from workbench.cli import (
    analysis,
    comparing,
    failures,
    families,
    health,
    history,
    importing,
    insights,
    querying,
    rules,
    running,
    runs,
    sampling,
    setup,
    suite,
    switching,
    targets,
    traces,
)
from workbench.cli.session import Folder
from workbench.core.errors import was_interrupted

_MODULES = (
    *(setup, importing, traces, failures, rules, sampling, families, insights, analysis),
    *(history, suite, targets, running, runs, comparing, querying, health, switching),
)


def _start(context: typer.Context, project: Folder = None, version: setup.Version = False) -> None:
    """Find out why your LLM agent fails, cover it with tests, and check the fix.

    Start with `workbench from-traces FILE` or `workbench demo`, and then `workbench app`.
    """
    context.obj = project


def _assembled(parts: list[typer.Typer]) -> typer.Typer:
    whole = typer.Typer(
        callback=_start,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for part in parts:
        whole.add_typer(part)
    return whole


app = _assembled([module.app for module in _MODULES])


def _app_for(word: str) -> typer.Typer:
    """Only the part that has this command, since Typer builds every command that it is given."""
    having = [module.app for module in _MODULES if word in _names(module.app)]
    return _assembled(having) if having else app


def _names(part: typer.Typer) -> list[str | None]:
    commands = (c.name or (c.callback and c.callback.__name__) for c in part.registered_commands)
    return [*commands, *(group.name for group in part.registered_groups)]


def main() -> None:
    # By default, a fifth of the time spent importing libraries goes on looking for garbage.
    gc.set_threshold(50_000)
    try:
        _app_for("".join(sys.argv[1:2]))(prog_name="workbench")
    except Exception as error:
        if was_interrupted(error):
            sys.exit(130)
        # Python's own exit code, 1, would tell a script that the command ran.
        traceback.print_exc()
        sys.exit(2)
    finally:
        # Spares the interpreter a last search of every loaded library as it exits.
        gc.freeze()
