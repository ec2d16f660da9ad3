"""What families say about themselves."""

from typing import TYPE_CHECKING

from workbench.api.families import FamilyMethods
from workbench.api.maps import MapMethods
from workbench.core.curation import family_edits
from workbench.core.store import column, records

if TYPE_CHECKING:
    import plotly.graph_objects as go

    from workbench.core.insights import Saturation
    from workbench.views.family import Family
    from workbench.widget import MapWidget

_FAMILY = """
    SELECT family_id, name, size, state, size / (SELECT count(*) FROM failure_rows) AS share,
        severity, first_seen, last_seen, fixed_at, named_by,
        (SELECT count(*) FROM failure_rows
            WHERE family_id = $1 AND run_id IS NULL AND happened_at > fixed_at) AS since_fixed
    FROM family_rows WHERE family_id = $1
"""
_MEMBERS = """
    SELECT trace_id FROM failure_rows WHERE family_id = ? ORDER BY happened_at DESC, position
"""
_SIGNATURES = """
    SELECT text, count(*) FROM failure_rows JOIN signatures USING (key) WHERE family_id = ?
    GROUP BY text ORDER BY 2 DESC, 1 LIMIT 5
"""


class InsightMethods(MapMethods, FamilyMethods):
    def family(self, family: str) -> "Family":
        """One family: its examples, what sets it apart, and its share of traffic and of runs."""
        from workbench.core import insights
        from workbench.views.family import Example, Family

        chosen = self.representatives(family)
        with self.store.read() as db:
            family_id = family_edits.resolve(db, family)
            [row] = records(db, _FAMILY, [family_id])
            row |= {
                "members": column(db, _MEMBERS, [family_id]),
                "signatures": dict(db.execute(_SIGNATURES, [family_id]).fetchall()),
                "trend": insights.trends(db, [family_id]).get(family_id),
                "runs": insights.share_by_run(db, family_id),
            }
            compared = insights.traces_to_compare(db, family_id)
        return Family(
            **row,
            examples=list(map(Example, chosen["role"], chosen["trace_id"])),
            apart=insights.what_sets_apart(compared),
        )

    def trend_chart(self, *families: str) -> "go.Figure | None":
        """Share of production traffic over time, or None where no member has a time.

        One family gets a 95% band. With none named, it shows the first five of `families()`.
        """
        from workbench.core.insights import trends
        from workbench.figures.family import trend_figure

        listed = self.families(dismissed=bool(families)).set_index("family_id")
        with self.store.read() as db:
            ids = [family_edits.resolve(db, family) for family in families]
            found = trends(db, ids or list(listed.index[:5]))
        fixed = listed["fixed_at"].dropna().to_dict()
        return trend_figure(found, listed["name"].to_dict(), fixed) if found else None

    def recent_shares(self) -> dict[str, list[float]]:
        """Each family's share of production traffic in the latest periods, oldest first."""
        from workbench.core.insights import recent_shares

        with self.store.read() as db:
            return recent_shares(db)

    def saturation(self) -> "Saturation":
        """Whether the traces that people note, label or review are still showing new families."""
        from workbench.core.curation.signing import refresh_signatures
        from workbench.core.insights import saturation

        refresh_signatures(self.store, self.progress)
        with self.store.read() as db:
            return saturation(db)

    def saturation_chart(self) -> "go.Figure":
        """The kinds of failure seen, against the traces read."""
        from workbench.figures.family import saturation_figure

        return saturation_figure(self.saturation())

    def map_widget(self, *, colour: str = "family", search: str | None = None) -> "MapWidget":
        """The map for Jupyter. Its `selection` follows the lasso, and can be set."""
        from workbench.widget import MapWidget

        return MapWidget(self, colour=colour, search=search)
