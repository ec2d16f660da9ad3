"""Starting a project as evalkeep does, and bringing one over from it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.api.targets import TargetMethods
from workbench.core.errors import WorkbenchError
from workbench.core.switching.settings import ProjectSettings, reset_settings

if TYPE_CHECKING:
    from workbench.core.switching.transfer import Brought


class SwitchingMethods(TargetMethods):
    @property
    def name(self) -> str:
        """The name given to `init`, or else the folder's."""
        return self.store.config.read("project", ProjectSettings).name or self.root.name

    def initialize(self, name: str | None = None, *, reset: bool = False) -> Path | None:
        """Name the project. `reset` restores the default settings, and returns a copy's path."""
        self.store.require_writable()
        kept = reset_settings(self.store) if reset else None
        old, name = self.store.config.read("project", ProjectSettings), self._redact(name)
        if name and old.name not in (None, name):
            raise WorkbenchError(
                f"This project is already named {old.name}.", "Change it in workbench.yaml."
            )
        if name and not old.name:
            self.store.config.write("project", old.model_copy(update={"name": name}))
        return kept

    def import_evalkeep(
        self, folder: str | os.PathLike[str], *, regroup: bool = False
    ) -> "Brought":
        """Bring over an evalkeep project's traces, decisions, families, tests, targets and runs.

        That project is only read. A repeat brings what is new there, and keeps what was decided
        here. `regroup` leaves out the clusters that nobody edited, for `discover` to group anew.
        """
        from workbench.core.switching.importer import bring_project
        from workbench.core.switching.source import open_source
        from workbench.core.switching.targets import bring_targets
        from workbench.core.switching.transfer import Transfer

        targets_lock = self._changing_targets()
        with open_source(Path(folder)) as source:
            transfer = Transfer(source, self.store, self.redactor(), self.author, self.progress)
            with targets_lock:
                bring_targets(transfer)
            return bring_project(transfer, regroup=regroup)
