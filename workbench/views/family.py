"""A family as an analyst reads it."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from workbench.core.insights import Apart, Share, Trend
from workbench.core.wording import counted, day, percent
from workbench.views import for_notebook, render

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass
class Example:
    role: str
    trace_id: str


@dataclass(repr=False)
class Family:
    """One family, with what the rest of the project says about it."""

    family_id: str
    name: str
    size: int
    state: str
    share: float
    """Its part of all failures."""
    severity: str | None
    first_seen: datetime | None
    last_seen: datetime | None
    fixed_at: datetime | None
    since_fixed: int
    """Members that happened after it was marked as fixed."""
    named_by: str
    """signature, model or person."""
    signatures: dict[str, int]
    """The commonest, with their counts."""
    examples: list[Example]
    apart: Apart
    trend: Trend | None
    runs: list[Share[str]]
    members: list[str]
    """Trace ids, latest first."""

    def facts(self) -> list[str]:
        """Short phrases for a line under the name."""
        facts = [f"{counted(self.size, 'failure')}, {percent(self.share)} of all"]
        if self.first_seen and self.last_seen:
            days = dict.fromkeys(map(day, (self.first_seen, self.last_seen)))
            facts.append(f"seen {' to '.join(days)}")
        if self.severity:
            facts.append(f"worst severity {self.severity}")
        if self.fixed_at:
            again = f", and {self.since_fixed:,} more since" if self.since_fixed else ""
            facts.append(f"marked as fixed from {day(self.fixed_at)}{again}")
        if self.named_by == "model":
            facts.append("named by a model")
        return facts

    def runs_chart(self) -> "go.Figure | None":
        """Its share of each run that tried one of its cases, or None where no run did."""
        from workbench.figures.family import runs_figure

        return runs_figure(self.family_id, self.runs) if self.runs else None

    def apart_html(self, most: int | None = None) -> str:
        """Markup for a page that includes `workbench.views.stylesheet()`."""
        return render("family_apart.html", apart=self.apart, most=most, percent=percent)

    def _repr_html_(self) -> str:
        return for_notebook(render("family.html", it=self, most=4, percent=percent))

    def __repr__(self) -> str:
        return f"<Family {self.family_id} {self.name!r}: {counted(self.size, 'failure')}>"
