"""Figures of two runs compared."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from workbench.core.compare.results import Comparison, GroupComparison, MetricComparison
from workbench.core.wording import points, points_range
from workbench.figures.failure_map import failure_map
from workbench.figures.intervals import interval_rows
from workbench.figures.runs import cost_scatter
from workbench.figures.style import ACCENT, BAD, GOOD, GREY, LEGEND, WARN, hover, nothing, plain

_MOST_GROUPS = 30
_AXIS = {"title": "Change in points, with 95% interval", "zeroline": False}
_LOOKS = {
    "regressed": {"kind": "Regressed", "colour": BAD, "symbol": "triangle-left"},
    "improved": {"kind": "Improved", "colour": GOOD, "symbol": "triangle-right"},
    "unchanged": {"kind": "Within noise", "colour": GREY, "symbol": "circle"},
}
_MARKS = {
    "Fixed": (GOOD, "circle-open"),
    "New failure": (BAD, "x"),
    "Still failing": (WARN, "circle"),
}


def _changes(rows: list[dict[str, object]]) -> go.Figure:
    frame = pd.DataFrame(rows)
    ends = ["estimate", "low", "high"]
    frame[ends] = 100 * frame[ends]
    reach = 1.1 * max(5.0, frame[ends].abs().to_numpy().max())
    figure = interval_rows(frame, axis=_AXIS | {"range": [-reach, reach]})
    return figure.add_vline(0, line={"color": GREY, "width": 1})


def _interval(found: Comparison | GroupComparison, label: str, detail: str) -> dict[str, object]:
    spread = points_range(found.ci_low, found.ci_high)
    return {
        "label": plain(label, width=48),
        "estimate": found.difference,
        "low": found.ci_low,
        "high": found.ci_high,
        "value": points(found.difference),
        "hover": f"<b>{plain(label, width=60, lines=3)}</b><br>"
        f"{points(found.difference)} points ({spread})<br>{detail}",
    }


def difference(result: Comparison) -> go.Figure:
    if result.difference is None:
        return nothing("No case was measured in both runs")
    looks = {"kind": "", "colour": ACCENT, "symbol": "diamond"}
    figure = _changes([_interval(result, "Pass rate", f"Cases: {result.compared:,}") | looks])
    side = {"xref": "paper", "yref": "paper", "y": 1, "showarrow": False, "opacity": 0.7}
    worse, better = ({"x": 0, "text": "← worse"}, {"x": 1, "text": "better →"})
    return figure.update_layout(height=130, annotations=[side | worse, side | better])


def forest(groups: Sequence[GroupComparison]) -> go.Figure:
    """The first groups, ordered from the worst change to the best."""
    shown = [group for group in groups if group.difference is not None][:_MOST_GROUPS]
    if not shown:
        return nothing("The shared cases are in no such group yet")
    rows = []
    for group in sorted(shown, key=lambda group: group.difference or 0):
        failures = f"{group.baseline_failures:,} → {group.candidate_failures:,}"
        detail = f"Failures: {failures}. Cases: {group.cases:,}."
        row = _interval(group, group.name, detail) | _LOOKS[group.change]
        # Crashes are in no rate, so a family of them would seem not to have changed.
        if group.baseline_errors != group.candidate_errors:
            row["value"] = (
                f"{row['value']}, errors {group.baseline_errors:,} → {group.candidate_errors:,}"
            )
        rows.append(row)
    return _changes(rows).update_layout(showlegend=True)


def trade_off(result: Comparison, metric: MetricComparison) -> go.Figure:
    runs = pd.DataFrame([dict(result.baseline), dict(result.candidate)])
    means = pd.Series([metric.baseline.mean, metric.candidate.mean], dtype=float)
    runs = runs.assign(mean=means, baseline=[True, False])
    return cost_scatter(runs, "mean", metric.title)


def change_map(points: pd.DataFrame, marks: pd.Series) -> go.Figure:
    """The failure map in grey, under the dots that `marks` calls fixed, new or still failing."""
    figure = failure_map(points.assign(trace_id="", title="", input=""), highlight=())
    size = max([6, *(trace.marker.size for trace in figure.data)])
    figure.update_traces(showlegend=False, hoverinfo="skip", hovertemplate=None)
    figure.update_traces(hovertext=None, customdata=None, overwrite=True)
    for name, (colour, symbol) in _MARKS.items():
        dots = points[points["trace_id"].map(marks) == name]
        about = zip(dots["family"].fillna("Unplaced"), dots["case_id"].fillna(""), strict=True)
        figure.add_scatter(
            name=f"{name} ({(marks == name).sum():,})",
            x=list(dots["x"]) or [None],
            y=list(dots["y"]) or [None],
            mode="markers",
            marker={
                "color": colour,
                "symbol": symbol,
                "size": size,
                "line": {"width": 1.5 * ("open" in symbol)},
            },
            **hover(
                [f"<b>{plain(family[:60])}</b><br>{plain(case[:40])}" for family, case in about]
            ),
        )
    legend = LEGEND | {"itemsizing": "constant"}
    return figure.update_layout(showlegend=True, legend=legend, dragmode="pan")
