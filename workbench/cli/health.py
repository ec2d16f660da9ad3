"""Checking a project and its settings."""

import typer

app = typer.Typer()
