"""Commands that set up and call a language model."""

import sys
from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from workbench.cli.session import Session, command, group
from workbench.core.errors import WorkbenchError
from workbench.core.wording import counted

if TYPE_CHECKING:
    from workbench.core.llm.endpoint import Endpoint

app = typer.Typer()
model = group("Choose the optional language model that `analyze` calls.")
app.add_typer(model, name="model")

Price = Annotated[float | None, typer.Option(help="US dollars per million tokens.")]


@command(app)
def analyze(
    cli: Session,
    reanalyze: Annotated[
        bool, typer.Option("--reanalyze", help="Also redo a model's earlier labels and names.")
    ] = False,
    overwrite_manual: Annotated[
        bool, typer.Option("--overwrite-manual", help="Also replace people's labels. Undoable.")
    ] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="The most failures to describe.")] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Ignore earlier answers.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the calls and what is sent, and send nothing.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before starting.")] = False,
) -> int:
    """Have a language model describe failures and name families, from redacted text."""
    options: dict[str, Any] = {"reanalyze": reanalyze, "overwrite_manual": overwrite_manual}
    options |= {"limit": limit, "cache": not no_cache}
    plan = cli.project.plan_analysis(**options)
    if dry_run:
        example = ["", "The first call would send:", "", plan.example] if plan.example else []
        cli.result(plan, plan.describe(), *example)
        return 0
    cli.notice(plan.describe())
    if plan.calls and not yes and sys.stdin.isatty() and not typer.confirm("Start?", err=True):
        return 2
    try:
        done = cli.project.analyze(**options)
    except KeyboardInterrupt:
        cli.notice("Stopped. The answers so far are kept: run `workbench analyze` to go on.")
        raise
    cli.result(done, *([done.describe()] if plan.failures or plan.families else []))
    for cause, count in Counter(done.errors.values()).most_common(3):
        cli.notice(f"{counted(count, 'time')}: {cause}")
    if done.failed or done.remaining:
        cli.next("workbench analyze, to try the rest again")
    elif done.described:
        cli.next("workbench discover, to group by the new descriptions")
    return 2 if done.stopped else 1 if done.failed else 0


def analyze_first(cli: Session, *, cache: bool = True) -> None:
    """Describe failures where the settings ask for it. Grouping goes on whatever comes of that."""
    if not cli.project.analyzes_first:
        return
    try:
        done = cli.project.analyze(cache=cache)
    except WorkbenchError as error:
        cli.notice(f"No failure was analysed. {error}")
    else:
        cli.notice(done.describe())


@command(model, "set")
def set_model(
    cli: Session,
    base_url: Annotated[str | None, typer.Option(help="As given to the vendor's SDK.")] = None,
    model: Annotated[str | None, typer.Option(help="The model's name on that server.")] = None,
    provider: Annotated[
        str | None, typer.Option(help="The server's format: openai (the default) or anthropic.")
    ] = None,
    api_key_env: Annotated[
        str | None, typer.Option(help="The name of the environment variable that holds the key.")
    ] = None,
    concurrency: Annotated[int | None, typer.Option(help="Calls in flight at once.")] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds to wait for an answer.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The longest answer.")] = None,
    input_price: Price = None,
    output_price: Price = None,
) -> None:
    """Choose a model, or change some of its settings.

    For example: workbench model set --base-url http://localhost:11434/v1 --model qwen3
    """
    from workbench.core.llm.env import reference_to

    given = {"base_url": base_url, "model": model, "provider": provider, "timeout": timeout}
    given |= {"concurrency": concurrency, "max_tokens": max_tokens}
    given |= {"input_price": input_price, "output_price": output_price}
    settings: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if api_key_env is not None:
        settings["api_key"] = reference_to(api_key_env)
    _show(cli, cli.project.set_model(**settings))
    cli.next("workbench analyze --dry-run")


@command(model)
def show(cli: Session) -> None:
    """Show the model's settings."""
    _show(cli, cli.project.model())


@command(model, "list")
def list_models(cli: Session) -> None:
    """List the models that the server offers."""
    names = cli.project.available_models()
    cli.result([{"model": name} for name in names], *names)


@command(model)
def remove(cli: Session) -> None:
    """Call no model from now on. Its labels and names stay."""
    cli.project.remove_model()
    _show(cli, None)


def _show(cli: Session, endpoint: "Endpoint | None") -> None:
    settings = endpoint.model_dump(exclude_none=True) if endpoint else {}
    lines = [f"{name}: {value}" for name, value in settings.items() if value != {}]
    cli.result(endpoint, *(lines or ["No language model is set up."]))
