"""Read-only SQL."""

import typer

app = typer.Typer()
