"""The one path by which traces enter a project: validate, redact, detect, store."""
