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

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _module in (
    *(setup, importing, traces, failures, rules, sampling, families, insights, analysis),
    *(history, suite, targets, running, runs, comparing, querying, health, switching),
):
    app.add_typer(_module.app)


@app.callback()
def _start(context: typer.Context, project: Folder = None, version: setup.Version = False) -> None:
    """Find out why your LLM agent fails, cover it with tests, and check the fix.

    Start with `workbench from-traces FILE` or `workbench demo`, and then `workbench app`.
    """
    context.obj = project


def _keep_only(word: str) -> None:
    """Leave out the modules without this command, since Typer builds every one that it has."""
    having = [
        group
        for group in app.registered_groups
        if (part := group.typer_instance) and word in _names(part)
    ]
    app.registered_groups = having or app.registered_groups


def _names(part: typer.Typer) -> list[str | None]:
    commands = (c.name or (c.callback and c.callback.__name__) for c in part.registered_commands)
    return [*commands, *(group.name for group in part.registered_groups)]


def main() -> None:
    # By default, a fifth of the time spent importing libraries goes on looking for garbage.
    gc.set_threshold(50_000)
    _keep_only("".join(sys.argv[1:2]))
    try:
        app(prog_name="workbench")
    except Exception as error:
        if was_interrupted(error):
            sys.exit(130)
        # Python's own exit code, 1, would tell a script that the command ran.
        traceback.print_exc()
        sys.exit(2)
    finally:
        # Spares the interpreter a last search of every loaded library as it exits.
        gc.freeze()
