"""The stored traces that tests are drafted from and checked against."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from workbench.core.curation.signing import sibling_keys
from workbench.core.models import Trace
from workbench.core.store import Store, traces
from workbench.core.store.bulk import keys_table, registered
from workbench.core.suite import storage
from workbench.core.suite.checking import Check, check
from workbench.core.suite.storage import Stored

CHUNK = 500


@dataclass(frozen=True)
class Origin:
    """A trace under its full id, with some passing trials of its case by key."""

    trace: Trace
    siblings: dict[int, Trace]


def origins(store: Store, keys: Iterable[int]) -> dict[int, Origin]:
    """Those of these traces that are still stored."""
    wanted = list(keys)
    with store.read() as db:
        with registered(db, "wanted", keys_table(wanted)):
            query = "SELECT key, trace_id FROM trace_rows WHERE key IN (FROM wanted)"
            names = dict(db.execute(query).fetchall())
        related = sibling_keys(db, wanted)
        rows = traces.fetch(db, {*wanted, *(key for keys in related.values() for key in keys)})
    loaded = traces.parse(rows)
    for key, name in names.items():
        loaded[key].trace_id = name
    return {
        key: Origin(loaded[key], {other: loaded[other] for other in related.get(key, ())})
        for key in names
    }


def check_against(stored: Stored, origin: Origin | None) -> Check:
    if origin is None:
        return check(stored.test, None)
    return check(stored.test, origin.trace, list(origin.siblings.values()))


def checked(store: Store, tests: Sequence[Stored]) -> Iterator[tuple[Stored, Check]]:
    for start in range(0, len(tests), CHUNK):
        chunk = tests[start : start + CHUNK]
        found = origins(store, (stored.key for stored in chunk if stored.key is not None))
        for stored in chunk:
            yield stored, check_against(stored, found.get(stored.key or 0))


def recheck(store: Store, condition: str = "true") -> None:
    """Bring stored checks up to date with the traces that have come or gone since."""
    with store.read() as db:
        test_ids = storage.ids_where(db, condition)
    for start in range(0, len(test_ids), CHUNK):
        with store.read() as db:
            tests = storage.load(db, test_ids[start : start + CHUNK])
        if results := list(checked(store, tests)):
            with store.write_derived() as db:
                storage.save_checks(db, results)
