"""Discovering families and curating them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from workbench.api.base import ProjectBase, TraceIds
from workbench.core.curation import family_edits, log
from workbench.core.curation.log import Edit
from workbench.core.errors import WorkbenchError

if TYPE_CHECKING:
    import pandas as pd

    from workbench.core.curation.discovery import Discovery


class FamilyMethods(ProjectBase):
    """A family is named by its id, such as "F3", or by its name."""

    def discover(
        self, *, start_over: bool = False, granularity: float = 0.5, scheduler: str | None = None
    ) -> "Discovery":
        """Put new failures in families, keeping every id, name and earlier placement.

        `start_over` groups everything afresh, as an edit that can be undone. `granularity`
        runs from 0 (coarse) to 1 (fine), and 0.5 is the cut that suits the data.
        `scheduler` is the address of a Dask cluster to embed on.
        """
        from workbench.core.curation.discovery import discover
        from workbench.core.curation.vectors import embed_on_cluster
        from workbench.core.rules.applying import apply_rules

        self.store.require_writable()
        apply_rules(self.store, self.progress)
        if scheduler:
            embed_on_cluster(self.store, scheduler, self.progress)
        return discover(
            self.store,
            self.author,
            start_over=start_over,
            granularity=granularity,
            progress=self.progress,
        )

    def clear_embeddings(self) -> None:
        """Drop the stored sentence vectors, so that the next discovery computes them again."""
        with self.store.write_derived() as db:
            db.execute("DELETE FROM vectors")

    def undiscovered(self) -> int:
        """How many failures are new, or newly described, since the last discovery."""
        from workbench.core.curation.snapshot import count_new

        return count_new(self.store, self.progress)

    def families(self, *, dismissed: bool = True) -> "pd.DataFrame":
        """One row for each family: regressed, open, fixed and dismissed ones, each by size."""
        return self._frame(
            """
            SELECT family_id, name, size, state,
                size / (SELECT count(*) FROM failure_rows) AS share,
                severity, first_seen, last_seen, fixed_at, named_by, curated
            FROM family_rows WHERE ? OR state != 'dismissed'
            ORDER BY state != 'regressed', state = 'dismissed', state = 'fixed',
                size DESC, family_id[2:]::INTEGER
            """,
            [dismissed],
        )

    def representatives(self, family: str | None = None) -> "pd.DataFrame":
        """Each family's central, boundary and most severe member, as `role` and `trace_id`."""
        import pandas as pd

        from workbench.core.curation.representatives import representatives

        rows = representatives(self.store, family, self.progress)
        return pd.DataFrame(rows, columns=["family_id", "role", "trace_id"])

    def merge(self, *families: str | Sequence[str], name: str | None = None) -> Edit:
        """Merge families into the first, which keeps its id."""
        named = [one for some in families for one in ([some] if isinstance(some, str) else some)]
        name = self._redact(name)
        with self.store.write() as db:
            return log.entry(db, family_edits.merge(db, self.author, named, name))

    def split(
        self, failures: TraceIds, *, family: str | None = None, name: str | None = None
    ) -> Edit:
        """Make a new family of these failures. Its id is the edit's `families[0]`.

        They may come from any families, unless `family` says which one they must be in.
        """
        from workbench.core.curation.representatives import name_for

        self.store.require_writable()
        with self.store.read() as db:
            keys = self._keys(db, failures)
        name = self._redact(name)
        default_name = name_for(self.store, keys)
        with self.store.write() as db:
            edit_id = family_edits.split(
                db, self.author, keys, family=family, name=name, default_name=default_name
            )
            return log.entry(db, edit_id)

    def move(self, failures: TraceIds, family: str | None) -> Edit:
        """Put failures in a family, or with None in no family. No discovery moves them again."""
        with self.store.write() as db:
            keys = self._keys(db, failures)
            return log.entry(db, family_edits.move(db, self.author, keys, family))

    def rename(self, family: str, name: str) -> Edit:
        """Give a family a name of your own, which nothing else will change."""
        name = self._redact(name) or ""
        with self.store.write() as db:
            return log.entry(db, family_edits.rename(db, self.author, family, name))

    def confirm_family(self, family: str) -> Edit:
        """Agree that it is one real problem."""
        return self._set_state(family, "confirmed")

    def dismiss_family(self, family: str) -> Edit:
        """Set it aside. It still takes in failures like its own."""
        return self._set_state(family, "dismissed")

    def restore_family(self, family: str) -> Edit:
        """Make it new again, whatever was decided before."""
        return self._set_state(family, "new")

    def mark_fixed(self, family: str, since: datetime | str | None = None) -> Edit:
        """Say that it is fixed, by default as of now. A failure after that makes it regressed."""
        try:
            moment = datetime.fromisoformat(since) if isinstance(since, str) else since
        except ValueError as error:
            raise WorkbenchError(f"{since} is not a date.", "Write it as 2025-01-31.") from error
        return self._set_state(
            family, "fixed", moment and moment.replace(tzinfo=moment.tzinfo or UTC)
        )

    def _set_state(
        self, family: str, state: family_edits.State, since: datetime | None = None
    ) -> Edit:
        with self.store.write() as db:
            return log.entry(db, family_edits.set_state(db, self.author, family, state, since))
