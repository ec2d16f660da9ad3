"""Drafting, editing and reviewing regression tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from workbench.api.base import TraceIds, ids_in, one_of
from workbench.api.exporting import ExportingMethods
from workbench.core.curation import family_edits
from workbench.core.curation.log import Edit
from workbench.core.errors import WorkbenchError
from workbench.core.store import scalar
from workbench.core.wording import shortened

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

    from workbench.core.suite.building import Drafted
    from workbench.core.suite.choosing import Slot
    from workbench.core.suite.model import RegressionTest, ReviewStatus
    from workbench.core.suite.record import Origin
    from workbench.core.suite.storage import Stored
    from workbench.views.checked_test import CheckedTest

TestIds = str | Iterable[str]
"""One test id or several. A DataFrame with a `test_id` column works too."""

STATUSES = ("draft", "approved", "rejected")

_TESTS = """
    SELECT test_id, trace_id, case_id, title, tests.status, verified, siblings, siblings_passed,
        passes_politely, needs_fixtures, needs, family_id, family, tests.tags, hash, reviewer,
        reviewed_at, input, count(*) OVER () AS total
    FROM test_rows AS tests LEFT JOIN trace_rows USING (key)
    LEFT JOIN (SELECT family_id, size FROM family_rows) USING (family_id)
    WHERE coalesce(tests.status = $status, true) AND ($family IS NULL OR family_id = $family)
    ORDER BY size DESC NULLS LAST, family_id, verified DESC, test_id
"""
_COVERAGE = """
    SELECT family_id, name, size, state,
        count(*) FILTER (status = 'approved') AS approved,
        count(*) FILTER (status = 'draft') AS drafts,
        count(*) FILTER (status = 'draft' AND verified) AS verified_drafts
    FROM family_rows LEFT JOIN (SELECT family_id, status, verified FROM test_rows) USING (family_id)
    WHERE state != 'dismissed' GROUP BY ALL ORDER BY approved > 0, size DESC, family_id
"""


class SuiteMethods(ExportingMethods):
    def tests(
        self,
        *,
        status: str | None = None,
        family: str | None = None,
        limit: int | None = None,
        offset: int = 0,
    ) -> "pd.DataFrame":
        """The regression tests, those of the largest families first."""
        wanted = {"status": one_of(status, STATUSES, "status"), "family": self._family_id(family)}
        return self._page(_TESTS, wanted, limit, offset)

    def coverage(self) -> "pd.DataFrame":
        """Each family's tests. Families with no approved test come first, by size."""
        return self._frame(_COVERAGE)

    def coverage_chart(self) -> "go.Figure":
        """The families as bars by size, each marked with its tests."""
        from workbench.figures.coverage import coverage_chart

        return coverage_chart(self.coverage())

    def test(self, test_id: str, /, **changes: Any) -> "CheckedTest":
        """A test and its check against the record, as they would be after any `changes`."""
        from workbench.core.suite.record import check_against
        from workbench.views.checked_test import CheckedTest

        stored, origin = self._test_with_origin(test_id)
        if changes:
            stored = replace(stored, test=self._changed(stored, origin, changes))
        return CheckedTest(
            stored.test, check_against(stored, origin), origin.trace if origin else None
        )

    def build_tests(
        self,
        *,
        all: bool = False,
        passing: bool = False,
        family: str | None = None,
        traces: TraceIds | None = None,
        regenerate: bool = False,
        refresh: bool = False,
        limit: int | None = None,
    ) -> "Drafted":
        """Draft one test for each case among the families' representatives, or `all` failures.

        With `passing`, guard what works. `regenerate` also drafts unreviewed tests anew,
        and `refresh` only those of them that nobody has edited.
        """
        from workbench.core.suite import building

        self.store.require_writable()
        if sum([passing, family is not None, traces is not None]) > 1:
            raise WorkbenchError("Choose one of passing traces, a family or named traces.")
        slots = self._slots(all, passing, self._family_id(family), traces)
        return building.build(
            self.store,
            self.author,
            slots,
            regenerate=regenerate,
            refresh=refresh,
            limit=limit or None,
            progress=self.progress,
        )

    def edit_test(self, test_id: str, /, **changes: Any) -> Edit | None:
        """Replace fields, such as `expectations` or `bindings`. This withdraws an approval.

        `start=N` has the agent take over at the user's Nth message. None if nothing changes.
        """
        from workbench.core.suite import editing
        from workbench.core.suite.record import check_against

        old, origin = self._test_with_origin(test_id)
        new = replace(old, test=self._changed(old, origin, changes))
        if new.test.model_dump() == old.test.model_dump():
            return None
        check = check_against(new, origin)
        return editing.revise(self.store, self.author, "edit_test", old, new, check)

    def correct_test(
        self,
        test_id: str,
        *,
        output: str | None = None,
        output_contains: Sequence[str] = (),
        tool_calls: Sequence[Mapping[str, Any] | str] | None = None,
    ) -> Edit:
        """Say what the agent should have said or called, and draft the test again from that.

        What is left out stays as the trace expected.
        `tool_calls` covers the whole conversation; an empty list means that it changes nothing.
        """
        from workbench.core.curation.signing import current_contrast
        from workbench.core.suite import building, editing

        given = {"output": output, "output_contains": output_contains, "tool_calls": tool_calls}
        correction = editing.read_correction(given, self.redactor())
        old, _ = self._test_with_origin(test_id)
        contrast = current_contrast(self.store)
        for new, check in building.redrafted(self.store, [old], contrast, correction):
            return editing.revise(self.store, self.author, "correct_test", old, new, check)
        raise WorkbenchError(f"{test_id} has no source trace here.", "Edit its expectations.")

    def add_test(
        self,
        input: str,
        expectations: Sequence[Mapping[str, Any]] = (),
        *,
        family: str | None = None,
        **fields: Any,
    ) -> str:
        """Write a draft by hand, with any other fields of the suite file, and return its id."""
        from workbench.core.suite import editing, storage
        from workbench.core.suite.drafting import make_id
        from workbench.core.suite.model import TITLE_LENGTH

        if not input.strip():
            raise WorkbenchError("A test needs something for the user to say.")
        said = self.redactor().redact_text(input)
        named = {"test_id": make_id("manual", said), "title": shortened(said, TITLE_LENGTH)}
        test = editing.validated(named | {"input": input, "expectations": expectations} | fields)
        with self.store.read() as db:
            if storage.load(db, [test.test_id]):
                raise WorkbenchError(f"There is already a test {test.test_id}.")
            if family:
                family_id = family_edits.resolve(db, family)
                name = scalar(db, "SELECT name FROM family_titles WHERE family_id = ?", [family_id])
                test = test.revised(family={"family_id": family_id, "name": name})
        editing.take_in(self.store, self.author, "write_test", [test], self.redactor())
        return test.test_id

    def approve_tests(self, test_ids: TestIds, reason: str | None = None) -> Edit:
        """Let tests run and be exported. Each records the family that it covers now."""
        return self._decide(test_ids, "approved", reason)

    def approve_verified(
        self, *, family: str | None = None, reason: str | None = None
    ) -> Edit | None:
        """Approve every draft that the record confirms today. None if there is no such draft."""
        from workbench.core.suite import editing, storage
        from workbench.core.suite.record import recheck

        self.store.require_writable()
        recheck(self.store, "status = 'draft'")
        family_id, reason = self._family_id(family), self._redact(reason)
        within = f"AND family_id = '{family_id}'" if family_id else ""
        with self.store.write() as db:
            found = storage.ids_where(db, f"status = 'draft' AND verified {within}")
            return editing.decide(db, self.author, found, "approved", reason) if found else None

    def reject_tests(self, test_ids: TestIds, reason: str | None = None) -> Edit:
        """Keep tests out of the suite. Their cases are not drafted again."""
        return self._decide(test_ids, "rejected", reason)

    def _decide(self, test_ids: TestIds, status: "ReviewStatus", reason: str | None) -> Edit:
        from workbench.core.suite import editing, storage

        names, reason = ids_in(test_ids, "test_id"), self._redact(reason)
        if not names:
            raise WorkbenchError("No tests were chosen.")
        with self.store.write() as db:
            return editing.decide(db, self.author, storage.resolve(db, names), status, reason)

    def _slots(
        self, every: bool, passing: bool, family: str | None, traces: TraceIds | None
    ) -> "list[Slot]":
        from workbench.core.suite import choosing

        if traces is None and not every and not passing:
            from workbench.core.curation.representatives import representatives

            chosen = [name for *_, name in representatives(self.store, family, self.progress)]
            with self.store.read() as db:
                return choosing.representative_failures(db, chosen, family)
        with self.store.read() as db:
            if traces is not None:
                named = choosing.by_key(db, self._keys(db, traces))
                return [choosing.Slot([candidate]) for candidate in named.values()]
            return (
                choosing.passes(db, every=every) if passing else choosing.every_failure(db, family)
            )

    def _test_with_origin(self, test_id: str) -> "tuple[Stored, Origin | None]":
        from workbench.core.suite import storage
        from workbench.core.suite.record import origins

        with self.store.read() as db:
            [stored] = storage.load(db, storage.resolve(db, [test_id]))
            found = {} if stored.key is None else origins(self.store, [stored.key])
        return stored, found.get(stored.key or 0)

    def _changed(
        self, stored: "Stored", origin: "Origin | None", changes: dict[str, Any]
    ) -> "RegressionTest":
        from workbench.core.suite import editing
        from workbench.core.suite.drafting import starting_at

        test = stored.test
        if (start := changes.pop("start", None)) is not None:
            if origin is None:
                raise WorkbenchError(f"{test.test_id} has no source trace here to start within.")
            test = starting_at(test, origin.trace, start)
        return editing.changed(test, changes, self.redactor())
