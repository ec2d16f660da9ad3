"""What the rest of the traffic says about a family."""

from workbench.core.insights.apart import Apart, Finding, traces_to_compare, what_sets_apart
from workbench.core.insights.reading import Saturation, saturation
from workbench.core.insights.trend import Share, Trend, recent_shares, share_by_run, trends

__all__ = [
    "Apart",
    "Finding",
    "Saturation",
    "Share",
    "Trend",
    "recent_shares",
    "saturation",
    "share_by_run",
    "traces_to_compare",
    "trends",
    "what_sets_apart",
]
