"""Eval Workbench."""
