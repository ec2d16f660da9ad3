"""Suggestions that speed up curation."""

from typing import TYPE_CHECKING

from workbench.api.base import ProjectBase
from workbench.core.curation import family_edits, log
from workbench.core.curation.log import Edit
from workbench.core.errors import WorkbenchError

if TYPE_CHECKING:
    import pandas as pd

    from workbench.core.curation.snapshot import Snapshot


class AdviceMethods(ProjectBase):
    def similar(self, family: str, limit: int = 500) -> list[str]:
        """The ids of failures outside a family that look like its members, to pass to `move`."""
        from workbench.core.curation.advice import look_alikes

        with self.store.read() as db:
            family_id = family_edits.resolve(db, family)
        return look_alikes(self._snapshot(), family_id, limit)

    def suggestions(self) -> "pd.DataFrame":
        """Merges and splits worth a look, each with its reason. None reverses an edit."""
        import pandas as pd

        from workbench.core.curation import advice

        with self.store.read() as db:
            settled = advice.settled(db)
        columns = ["suggestion_id", "kind", "families", "trace_ids", "reason", "strength"]
        rows = [
            [getattr(suggestion, name) for name in columns]
            for suggestion in advice.suggestions(self._snapshot())
            if suggestion.suggestion_id not in settled
        ]
        return pd.DataFrame(rows, columns=columns)

    def decline_suggestion(self, suggestion_id: str) -> Edit:
        """Stop offering one of the `suggestions()`."""
        if suggestion_id not in set(self.suggestions()["suggestion_id"]):
            raise WorkbenchError(
                f"There is no suggestion {suggestion_id}.", "See `workbench families suggest`."
            )
        with self.store.write() as db:
            edit_id = log.record(db, self.author, "decline_suggestion", subjects=[suggestion_id])
            return log.entry(db, edit_id)

    def uncertain(self, limit: int = 50) -> "pd.DataFrame":
        """The least certain placements, each with the next best family.

        Accept one by moving it to the family that it is in, and reject it by moving it elsewhere.
        """
        import pandas as pd

        from workbench.core.curation.advice import least_certain

        rows = least_certain(self._snapshot(), limit)
        return pd.DataFrame(rows, columns=["trace_id", "family_id", "runner_up", "confidence"])

    def preview_grouping(self, granularity: float) -> "pd.DataFrame":
        """The families that `discover(start_over=True, granularity=...)` would make."""
        import pandas as pd

        from workbench.core.curation.advice import trial_grouping

        snapshot = self._snapshot()
        frame = pd.DataFrame(trial_grouping(snapshot, granularity), columns=["family_id", "family"])
        frame.insert(0, "trace_id", snapshot.trace_ids)
        return frame

    def _snapshot(self) -> "Snapshot":
        from workbench.core.curation.snapshot import take_snapshot

        return take_snapshot(self.store, self.progress)
