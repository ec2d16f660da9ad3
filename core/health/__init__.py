"""Checking a project, even one that cannot be opened, and showing its settings."""
