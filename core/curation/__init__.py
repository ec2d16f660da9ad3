"""Analysts' decisions and discoveries: an append-only log, and the families that follow from it."""
