"""Regression tests: drafting them from traces, checking them, and playing them to an agent."""
