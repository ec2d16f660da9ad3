"""The suite as a whole: its file, and its exports."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.api.base import ProjectBase, one_of
from workbench.core.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.core.suite.editing import Imported
    from workbench.core.suite.exporting import Export, Exported
    from workbench.core.suite.model import Suite

FORMATS = ("suite", "promptfoo", "jsonl", "pytest")


class ExportingMethods(ProjectBase):
    def suite(self) -> "Suite":
        """The approved tests."""
        from workbench.core.suite import storage
        from workbench.core.suite.model import Suite, SuiteSettings

        with self.store.read() as db:
            tests = storage.load_where(db, "status = 'approved'")
        settings = self.store.config.read("suite", SuiteSettings)
        return Suite(deterministic=settings.deterministic, tests=[s.test for s in tests])

    def import_tests(
        self, path: str | os.PathLike[str], *, content: bytes | None = None
    ) -> "Imported":
        """Add or replace the tests in a suite file. One edited since its approval is a draft.

        With `content`, such as an upload's, the path only names the file.
        """
        from workbench.core.suite import editing
        from workbench.core.suite.files import read_suite
        from workbench.core.suite.model import SuiteSettings

        suite = read_suite(Path(path), "draft", content)
        result = editing.take_in(
            self.store, self.author, "import_tests", suite.tests, self.redactor()
        )
        if "deterministic" in suite.model_fields_set:
            self.store.config.write("suite", SuiteSettings(deterministic=suite.deterministic))
        return result

    def export(
        self,
        format: str = "suite",
        out: str | os.PathLike[str] | None = None,
        *,
        target: str | None = None,
        force: bool = False,
    ) -> "Exported":
        """Write the approved tests as a `suite` file, or for `promptfoo`, `jsonl` or `pytest`.

        `out` is a folder or the main file. Without `force`, edits made in it are not overwritten.
        """
        from workbench.core.suite import exporting, storage

        self.store.require_writable()
        format = str(one_of(format, FORMATS, "format"))
        path = exporting.destination(format, self.root, Path(out) if out else None)
        export = self.export_files(format, target=target, path=path)
        with self.store.read() as db:
            known = storage.every_version(db)
        return exporting.write(export, path.parent, None if force else known)

    def export_files(
        self, format: str = "suite", *, target: str | None = None, path: Path | None = None
    ) -> "Export":
        """What `export` would write to `path`, by file name."""
        from workbench.core.suite import exporting
        from workbench.core.targets.file import load_target, target_entries

        format = str(one_of(format, FORMATS, "format"))
        suite = self.suite()
        if not suite.tests:
            raise WorkbenchError(
                "No test is approved, and only approved tests are exported.",
                "Approve some with `workbench review` or `workbench tests approve --verified`.",
            )
        uses_targets = format in ("promptfoo", "pytest")
        names = [target] if target else list(target_entries(self.root)) if uses_targets else []
        targets = {name: load_target(self.root, name) for name in names}
        path = path or exporting.destination(format, self.root, None)
        export = exporting.prepare(format, suite, targets, self.root, path)
        if target and path.name == "promptfooconfig.yaml":
            # Scripts written for evalkeep look for this name.
            export.files[f"promptfooconfig.{target}.yaml"] = export.files[path.name]
        return export
