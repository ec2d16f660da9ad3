"""Bringing a project over from evalkeep."""

import typer

app = typer.Typer()
