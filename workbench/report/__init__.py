"""Runs and comparisons for people and for other programs: text, Markdown, JUnit and HTML."""
