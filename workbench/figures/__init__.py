"""Plotly figures, shared by pages, notebooks and reports."""
