"""Removing traces for good: on request, or by age and size."""
