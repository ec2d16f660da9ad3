"""Estimates with their intervals, one to a row."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from workbench.figures.style import LEGEND, hover, styled


def error_bars(estimate: Any, low: Any, high: Any, colour: str) -> dict[str, Any]:
    estimate, low, high = (np.asarray(values, dtype=float) for values in (estimate, low, high))
    lengths = {"array": (high - estimate).tolist(), "arrayminus": (estimate - low).tolist()}
    return lengths | {"color": colour, "thickness": 2, "width": 0}


def interval_rows(rows: pd.DataFrame, *, axis: dict[str, Any]) -> go.Figure:
    """One labelled interval a row, from the top.

    The columns are label (escaped), estimate, low, high, value (on the right), hover, colour,
    symbol and kind (the legend's entry).
    """
    rows = rows.reset_index(drop=True)
    places = {"tickvals": list(rows.index), "range": [len(rows) - 0.5, -0.5], "zeroline": False}
    places |= {"showgrid": False, "fixedrange": True, "automargin": True, "tickmode": "array"}
    figure = styled(
        go.Figure(),
        height=95 + (30 if len(rows) <= 15 else 21) * max(len(rows), 2),
        xaxis=axis | {"showgrid": True},
        yaxis=places | {"ticktext": list(rows["label"])},
        yaxis2=places | {"ticktext": list(rows["value"]), "side": "right", "overlaying": "y"},
        showlegend=rows["kind"].nunique() > 1,
        legend=LEGEND,
    )
    for (kind, colour, symbol), part in rows.groupby(["kind", "colour", "symbol"], sort=False):
        figure.add_scatter(
            name=kind,
            x=list(part["estimate"]),
            y=list(part.index),
            mode="markers",
            marker={"color": colour, "size": 10, "symbol": symbol},
            error_x=error_bars(part["estimate"], part["low"], part["high"], str(colour)),
            **hover(list(part["hover"])),
        )
    # Plotly draws the right-hand axis only if a trace uses it.
    return figure.add_scatter(x=[None], y=[None], yaxis="y2", showlegend=False)
