"""Commands that start a project or the app."""

from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.session import Session, command

app = typer.Typer()


@command(app)
def init(cli: Session, folder: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Create an empty project. An existing one is left as it is."""
    project = cli.open(folder or cli.folder or Path.cwd())
    cli.result({"project": project.root}, f"The project is in {project.root}.")
    cli.next("workbench from-traces FILE")


@command(app)
def demo(cli: Session, folder: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Build a project from a simulated support agent, by default in ./workbench-demo."""
    from workbench.demo import build_demo

    folder = folder or cli.folder or Path("workbench-demo")
    totals = build_demo(cli.open(folder), cli.notice).totals()
    cli.result(
        {"project": folder.resolve()} | vars(totals),
        f"Built a project of simulated data in {folder}: {totals.traces:,} traces,"
        f" {totals.failures:,} failures and {totals.families} families.",
    )
    cli.next(f"workbench app --project {folder}")


@command(app, "app")
def serve(
    cli: Session,
    port: Annotated[int | None, typer.Option(help="Default: the first free one from 8501.")] = None,
    host: Annotated[
        str, typer.Option(help="Beyond loopback it needs WORKBENCH_PASSWORD, and is read-only.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, typer.Option("--read-only", help="Refuse every change.")] = False,
    allow_edits: Annotated[
        bool, typer.Option("--allow-edits", help="Let visitors from other machines edit.")
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open it in the browser.")] = True,
) -> None:
    """Open the app."""
    from workbench.app.launch import Access, launch

    access = Access.for_host(host, read_only=read_only, allow_edits=allow_edits)
    project = cli.project if access.read_only else cli.project_or_new()
    launch(project.root, access, host=host, port=port, open_browser=browser)


@command(app)
def version(cli: Session) -> None:
    """Print the version."""
    number = installed_version("eval-workbench")
    cli.result({"version": number}, f"eval-workbench {number}")
