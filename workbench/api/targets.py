"""Targets: the agents that tests run against."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from workbench.api.base import ProjectBase
from workbench.core.errors import WorkbenchError
from workbench.core.locks import locked

if TYPE_CHECKING:
    import pandas as pd

    from workbench.core.targets.target import Target

_COLUMNS = ["name", "kind", "location", "description", "missing_variables", "problem"]


class TargetMethods(ProjectBase):
    def targets(self) -> "pd.DataFrame":
        """The entries of `targets.yaml`. `problem` says why one is invalid."""
        import pandas as pd

        from workbench.core.targets.file import parse_target, target_entries
        from workbench.core.targets.secrets import variables_of

        rows: list[list[Any]] = []
        for name, entry in target_entries(self.root).items():
            try:
                target = parse_target(name, entry)
            except WorkbenchError as error:
                rows.append([name, None, None, None, [], str(error)])
            else:
                missing = [each for each, is_set in variables_of(target).items() if not is_set]
                rows.append([name, target.kind, target.location, target.description, missing, None])
        return pd.DataFrame(rows, columns=_COLUMNS, dtype=object)

    def target(self, name: str) -> "Target":
        """One target's settings, with its `${NAME}` references unresolved."""
        from workbench.core.targets.file import load_target

        return load_target(self.root, name)

    def add_target(
        self, name: str, kind: str, *, replace: bool = False, **settings: Any
    ) -> "Target":
        """Write a target to `targets.yaml`. A secret is given as "${NAME}", never as itself.

        project.add_target("v2", "python", path="agent.py", function="answer")
        project.add_target("staging", "http", url="http://localhost:8000/chat")
        """
        from workbench.core.targets.file import save_target

        with self._changing_targets():
            return save_target(self.root, name, {"kind": kind} | settings, replace=replace)

    def remove_target(self, name: str) -> None:
        """Its runs stay."""
        from workbench.core.targets.file import delete_target

        with self._changing_targets():
            delete_target(self.root, name)

    def check_target(self, name: str) -> None:
        """Raise an error unless its variables are set and its script loads. Nothing is sent."""
        from workbench.core.targets.connect import check

        self.store.require_writable()
        try:
            check(self.target(name), self.root)
        except WorkbenchError as error:
            raise WorkbenchError(self.redactor().redact_text(error.message), error.hint) from None

    def _changing_targets(self) -> AbstractContextManager[None]:
        self.store.require_writable()
        if self.remote:
            raise WorkbenchError(
                "Targets cannot be changed from another machine.",
                "Use `workbench targets` where the project is.",
            )
        return locked(self.store.folder / "config.lock")
