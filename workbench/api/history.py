"""The edit log, with undo and redo."""

from dataclasses import astuple, fields
from typing import TYPE_CHECKING

from workbench.api.base import ProjectBase
from workbench.core.curation import log
from workbench.core.curation.log import Edit

if TYPE_CHECKING:
    import pandas as pd


class HistoryMethods(ProjectBase):
    def history(self, limit: int | None = None) -> "pd.DataFrame":
        """Who did what and when, newest first."""
        import pandas as pd

        with self.store.read() as db:
            edits = log.history(db, limit or None)
        frame = pd.DataFrame(map(astuple, edits), columns=[field.name for field in fields(Edit)])
        return frame.astype({"target": "Int64"})

    def undo(self, edit_id: int | None = None) -> Edit:
        """Undo the latest edit, or any earlier one. Later edits stand."""
        from workbench.core.curation.reversal import undo

        entry = undo(self.store, self.author, edit_id and int(edit_id))
        with self.store.read() as db:
            return log.entry(db, entry)

    def redo(self, edit_id: int | None = None) -> Edit:
        """Redo the edit undone last, or any undone one."""
        from workbench.core.curation.reversal import redo

        with self.store.write() as db:
            return log.entry(db, redo(self.store, self.author, edit_id and int(edit_id)))

    def reversible(self) -> tuple[Edit | None, Edit | None]:
        """The edits that `undo()` and `redo()` would act on."""
        with self.store.read() as db:
            to_undo, to_redo = log.next_to_undo(db), log.next_to_redo(db)
            return (
                log.entry(db, to_undo) if to_undo else None,
                log.entry(db, to_redo) if to_redo else None,
            )
