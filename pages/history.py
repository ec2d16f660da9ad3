"""Page."""

from workbench.app import ui

ui.header("history")
