"""Families by size, and whether a test covers each."""

from typing import TYPE_CHECKING

import plotly.graph_objects as go

from workbench.core.wording import counted
from workbench.figures.style import GOOD, GREY, WARN, plain, styled

if TYPE_CHECKING:
    import pandas as pd

_MOST_BARS = 40
_BAR_HEIGHT = 30


def coverage_chart(families: "pd.DataFrame") -> go.Figure:
    """The largest families of `Project.coverage()`, each labelled with its tests."""
    shown = families.sort_values("size", ascending=False, kind="stable").head(_MOST_BARS)
    approved, drafted = shown["approved"] > 0, shown["drafts"] > 0
    figure = go.Figure()
    for name, colour, part in (
        ("Covered", GOOD, shown[approved]),
        ("Drafts to review", WARN, shown[~approved & drafted]),
        ("No test", GREY, shown[~approved & ~drafted]),
    ):
        labels = [
            counted(tests, "test") if tests else counted(drafts, "draft") if drafts else "no test"
            for tests, drafts in zip(part["approved"], part["drafts"], strict=True)
        ]
        figure.add_bar(
            name=name,
            x=part["size"],
            y=part["family_id"],
            orientation="h",
            marker_color=colour,
            text=labels,
            textposition="outside",
            cliponaxis=False,
            customdata=[plain(title, width=60, lines=3) for title in part["name"]],
            hovertemplate="%{customdata}<br>%{x:,} failures, %{text}<extra></extra>",
        )
    order = list(shown["family_id"])
    return styled(
        figure,
        height=110 + _BAR_HEIGHT * len(shown),
        barmode="overlay",
        showlegend=True,
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        xaxis={"title": "Failures", "range": [0, 1.18 * max(shown["size"], default=1)]},
        yaxis={
            "categoryarray": order[::-1],
            "tickvals": order,
            "ticktext": [plain(title, width=54) for title in shown["name"]],
        },
    )
