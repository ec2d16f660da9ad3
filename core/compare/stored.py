"""Two stored runs made ready to compare, with any fresh trials that a gate made for them."""

from typing import NamedTuple

from workbench.core.compare.pairing import Reruns
from workbench.core.runs import catalog, loading
from workbench.core.runs.catalog import Entry
from workbench.core.runs.run import Run
from workbench.core.store import Store


class StoredPair(NamedTuple):
    baseline: Run
    candidate: Run
    reruns: Reruns
    named: bool
    """Whether the user chose two different names, rather than ids or defaults."""


def stored_pair(store: Store, baseline: str | None, candidate: str | None) -> tuple[Entry, Entry]:
    with store.read() as db:
        return catalog.choose_pair(db, catalog.entries(db), baseline, candidate)


def load_pair(store: Store, baseline: str | None, candidate: str | None) -> StoredPair:
    with store.read() as db:
        entries = catalog.entries(db)
        old, new = catalog.choose_pair(db, entries, baseline, candidate)
        again = [run for run in catalog.reruns_of(entries, old, new) if _same_tests(run, new)]
        fetched = [(entry, loading.fetch(db, entry)) for entry in (old, new, *again)]
    first, second, *fresh = (loading.build(entry, rows) for entry, rows in fetched)
    reruns = Reruns(
        [run for run in fresh if run.info.target != new.info.target],
        [run for run in fresh if run.info.target == new.info.target],
    )
    named = baseline in (old.name, old.info.target) and candidate in (new.name, new.info.target)
    return StoredPair(first, second, reruns, named and bool(baseline and candidate))


def _same_tests(rerun: Entry, candidate: Entry) -> bool:
    """A test that was edited since the run says nothing about that run."""
    hashes = candidate.info.setup.get("tests", {})
    return bool(rerun.info.setup.get("tests", {}).items() <= hashes.items())
