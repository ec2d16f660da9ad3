"""Stored runs: finding, summarising, exporting and managing them."""
