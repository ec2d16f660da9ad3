"""Listing, searching and reading traces."""

import json
from typing import TYPE_CHECKING, Any, get_args

from workbench.api.base import ProjectBase, one_of
from workbench.core.detect import Evidence, tool_errors_in
from workbench.core.models import Label, Status
from workbench.core.store import Database, records, traces
from workbench.core.store import search as searching
from workbench.views.transcript import Transcript

if TYPE_CHECKING:
    import pandas as pd


class TraceMethods(ProjectBase):
    def traces(
        self,
        *,
        search: str | None = None,
        status: str | None = None,
        run: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> "pd.DataFrame":
        """One row for each trace, in the order of import. `attrs["total"]` ignores `limit`."""
        conditions, values = filters(
            search, run=self._run_name(run), status=one_of(status, get_args(Status), "status")
        )
        return self._trace_page(
            """
            trace_id, status, run, case_id, trial, tool_calls, input_tokens, output_tokens,
            latency_ms, cost_usd, happened_at AS recorded_at, agent, model, version, tags,
            input, output
            """,
            f"FROM trace_rows WHERE {conditions}",
            values,
            limit,
            offset,
        )

    def trace(self, trace_id: str | int) -> Transcript:
        """One trace with everything known about it. It displays as a chat in a notebook."""
        from workbench.core.curation.signing import current_contrast, siblings_of

        with self.store.read() as db:
            [key] = self._keys(db, trace_id)
            trace = traces.load(db, [key])[key]
            [about] = records(db, _ABOUT, [key])
            evidence = _evidence(db, key, about)
            siblings = siblings_of(db, key) if trace.case_id else []
        is_comparable = trace.expected is not None or bool(siblings)
        rows = current_contrast(self.store).align(trace, siblings) if is_comparable else []
        label = Label.model_validate(about)
        return Transcript(
            trace_id=about["trace_id"],
            trace=trace,
            evidence=evidence or (tool_errors_in(trace) if trace.status == "unknown" else []),
            review=about["review"],
            family_id=about["family_id"],
            family=about["family"],
            signature=about["signature"],
            label=label if label != Label() else None,
            labelled_by_model=about["by_model"],
            note=about["note"],
            comparison=[row for row in rows if row.matters],
        )

    def _trace_page(
        self, columns: str, source: str, values: dict[str, Any], limit: int | None, offset: int
    ) -> "pd.DataFrame":
        query = f"SELECT {columns}, count(*) OVER () AS total {source} ORDER BY position"
        return self._page(query, values, limit, offset)


def filters(search: str | None, **equal: str | None) -> tuple[str, dict[str, Any]]:
    """A SQL condition and its values. None means any."""
    values = {name: value for name, value in equal.items() if value is not None}
    conditions = [f"{name} = ${name}" for name in values]
    if search and search.strip():
        conditions.append(searching.CONDITION)
        values |= searching.parameters(search)
    return " AND ".join(conditions) or "true", values


_ABOUT = """
    SELECT own.trace_id, own.evidence, review, family_id, name AS family, text AS signature,
        labels.type, labels.component, labels.severity, labels.summary, labels.by_model,
        current_notes.note, decision, reason, edits.actor
    FROM (FROM trace_rows WHERE key = $1) AS own
    LEFT JOIN (SELECT key, review, family_id FROM flagged_rows WHERE key = $1) USING (key)
    LEFT JOIN family_titles USING (family_id)
    LEFT JOIN signatures USING (key)
    LEFT JOIN current_labels AS labels USING (key)
    LEFT JOIN current_notes USING (key)
    LEFT JOIN current_reviews USING (key)
    LEFT JOIN edits ON edits.edit_id = current_reviews.edit_id
"""


def _evidence(db: Database, key: int, about: dict[str, Any]) -> list[Evidence]:
    found = [Evidence(**item) for item in json.loads(about["evidence"] or "[]")]
    matches = db.execute("SELECT rule, message FROM rule_matches WHERE key = ? ORDER BY 1", [key])
    found += [Evidence("rule", rule, message) for rule, message in matches.fetchall()]
    if about["decision"]:
        message = ": ".join(filter(None, [about["decision"].capitalize(), about["reason"]]))
        found.append(Evidence("analyst", about["actor"], message))
    return found
