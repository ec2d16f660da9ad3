"""`analyzer.provider: stub`: labels that only repeat the evidence, to try a pipeline offline."""

from workbench.core.analysis.accounts import Analysis, Plan
from workbench.core.analysis.job import choose_failures
from workbench.core.curation import log, reviews
from workbench.core.curation.signing import refresh_signatures
from workbench.core.models import Label
from workbench.core.progress import Progress
from workbench.core.store import Store

_MODEL = "stub"


class PlaceholderJob:
    """It stands in for `Job`, and calls nobody."""

    def __init__(
        self, store: Store, *, reanalyze: bool, overwrite_manual: bool, limit: int | None
    ) -> None:
        refresh_signatures(store)
        self._store = store
        with store.read() as db:
            self._seen = log.latest(db)
            self._chosen = choose_failures(db, reanalyze, overwrite_manual, limit)

    def plan(self) -> Plan:
        rows, kept, replaces = self._chosen
        return Plan(_MODEL, "", len(rows), 0, kept, replaces, 0, 0, 0, None)

    def run(self, author: log.Author, progress: Progress) -> Analysis:
        rows, kept, _ = self._chosen
        with self._store.write() as db:
            titles = dict(db.execute("SELECT key, title FROM signatures").fetchall())
            unknown = Label(type="other", component="unknown", severity="medium")
            labels = {
                row["key"]: unknown.model_copy(update={"summary": titles.get(row["key"])})
                for row in rows
            }
            signed = log.Author(author.name, self._seen)
            edit_id = reviews.label(db, signed, labels, by_model=_MODEL) if labels else None
        nothing = dict.fromkeys(("named", "cached", "failed", "remaining", "calls", "retries"), 0)
        return Analysis(
            model=_MODEL,
            described=len(labels),
            kept=kept,
            **nothing,
            input_tokens=0,
            output_tokens=0,
            cost_usd=0,
            errors={},
            stopped=None,
            edit_id=edit_id,
        )
