"""Drafting a project's tests, one for each case."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from workbench.core.contrast import Contrast
from workbench.core.curation import log
from workbench.core.curation.log import Author
from workbench.core.curation.signing import current_contrast
from workbench.core.models import Expected, Trace
from workbench.core.progress import Progress
from workbench.core.store import Database, Store, records, traces
from workbench.core.suite import choosing, storage
from workbench.core.suite.bindings import stand_ins_of
from workbench.core.suite.checking import Check, corrected
from workbench.core.suite.choosing import Candidate, Slot
from workbench.core.suite.drafting import Draft, draft
from workbench.core.suite.record import CHUNK, Origin, check_against, origins, recheck
from workbench.core.suite.storage import Stored

_AS_DRAFTED = """test_id NOT IN (
    SELECT test_id FROM test_versions JOIN edits USING (edit_id)
    WHERE kind != 'draft_tests' AND edit_id IN (FROM active_edits)
)"""


@dataclass
class Drafted:
    """What one round of drafting did."""

    drafted: int
    verified: int
    """How many of those the record confirms."""
    regenerated: int
    undraftable: int
    """Traces with no user's message to send, and passing ones with no answer to guard."""
    test_ids: list[str]


@dataclass
class _Taken:
    """What the suite holds so far."""

    ids: set[str] = field(default_factory=set)
    hashes: set[str] = field(default_factory=set)
    cases: set[Hashable] = field(default_factory=set)
    verified_families: set[str | None] = field(default_factory=set)

    def has(self, candidate: Candidate) -> bool:
        # Our own runner names a trial's case after the test that it played.
        return candidate.case_id in self.ids or not self.cases.isdisjoint(candidate.case)

    def add(self, test_id: str, hash: str, source: Candidate | None, verified: bool) -> None:
        self.ids.add(test_id)
        self.hashes.add(hash)
        if source:
            self.cases |= source.case
            self.verified_families.update([source.family_id] if verified else [])


def build(
    store: Store,
    author: Author,
    slots: Sequence[Slot],
    *,
    regenerate: bool,
    refresh: bool,
    limit: int | None,
    progress: Progress,
) -> Drafted:
    """Draft a test for each slot whose case has none. Reviewed tests are never touched."""
    store.require_writable()
    recheck(store)
    contrast = current_contrast(store)
    with store.read() as db:
        taken = _taken(db)
        redone = f"status = 'draft' AND ({regenerate} OR {refresh} AND {_AS_DRAFTED})"
        drafts = storage.load_where(db, redone)
    again = list(redrafted(store, drafts, contrast))
    fresh, undraftable = [], 0
    for made in _drafts(store, slots, contrast, taken, progress):
        fresh += [made] if made else []
        undraftable += made is None
        if len(fresh) == limit:
            break
    with store.write() as db:
        # Someone else may have drafted, or approved, the same tests meanwhile.
        present = set(storage.ids_where(db, "true"))
        unreviewed = set(storage.ids_where(db, redone))
        fresh = [pair for pair in fresh if pair[0].test.test_id not in present]
        again = [pair for pair in again if pair[0].test.test_id in unreviewed]
        gone = set(traces.gone(db, (key for stored, _ in fresh for key in stored.drawn_from)))
        fresh = [pair for pair in fresh if gone.isdisjoint(pair[0].drawn_from)]
        test_ids = [stored.test.test_id for stored, _ in fresh + again]
        if test_ids:
            storage.save(
                db, log.record(db, author, "draft_tests", subjects=test_ids), fresh + again
            )
    verified = sum(check.verified for _, check in fresh)
    return Drafted(len(fresh), verified, len(again), undraftable, test_ids)


def redrafted(
    store: Store, tests: Sequence[Stored], contrast: Contrast, correction: Expected | None = None
) -> Iterator[tuple[Stored, Check]]:
    """Those of these tests that would be drafted differently today, under their own ids."""
    keys = [stored.key for stored in tests if stored.key is not None]
    found = origins(store, keys)
    with store.read() as db:
        candidates = choosing.by_key(db, keys)
    for stored in tests:
        old, key = stored.test, stored.key or 0
        if key in found and key in candidates and old.source:
            right = corrected(old.source.correction, correction)
            made = _draft(candidates[key], found[key], contrast, right)
            if made is None:
                continue
            held = stand_ins_of(made.test)
            bindings = {name: value for name, value in old.bindings.items() if name in held}
            test = made.test.revised(test_id=old.test_id, tags=old.tags, bindings=bindings)
            if test.hash != old.hash or correction:
                new = Stored(test, key, [*stored.drawn_from, *found[key].siblings])
                yield new, check_against(new, found[key])


def _taken(db: Database) -> _Taken:
    rows = records(db, "SELECT test_id, hash, key, verified, status FROM test_rows")
    sources = choosing.by_key(db, (row["key"] for row in rows if row["key"] is not None))
    taken = _Taken()
    for row in rows:
        stands = row["status"] == "approved" or (row["status"] == "draft" and row["verified"])
        taken.add(row["test_id"], row["hash"], sources.get(row["key"]), stands)
    return taken


def _drafts(
    store: Store, slots: Sequence[Slot], contrast: Contrast, taken: _Taken, progress: Progress
) -> Iterator[tuple[Stored, Check] | None]:
    """The best draft of each slot that is still wanted, or None where there can be none."""
    for start in range(0, len(slots), CHUNK):
        chunk = slots[start : start + CHUNK]
        found = origins(store, (c.key for slot in chunk for c in _open(slot, taken)))
        for number, slot in enumerate(chunk, start + 1):
            options = [candidate for candidate in _open(slot, taken) if candidate.key in found]
            tried = [(d, c) for c in options if (d := _draft(c, found[c.key], contrast))]
            if tried:
                best, source = max(tried, key=lambda pair: pair[0].merit)
                if _admit(best, source, slot, taken):
                    yield _as_stored(best, source.key, found[source.key])
            elif options and not slot.spare:
                yield None
            progress("Drafting tests", number, len(slots))


def _open(slot: Slot, taken: _Taken) -> list[Candidate]:
    if any(taken.has(candidate) for candidate in slot.options):
        return []
    return [c for c in slot.options if not (slot.spare and c.family_id in taken.verified_families)]


def _admit(made: Draft, source: Candidate, slot: Slot, taken: _Taken) -> bool:
    test = made.test
    if test.hash in taken.hashes or (slot.spare and not made.check.verified):
        return False
    while test.test_id in taken.ids:
        test.test_id += "b"
    taken.add(test.test_id, test.hash, source, made.check.verified)
    return True


def _draft(
    candidate: Candidate, origin: Origin, contrast: Contrast, correction: Expected | None = None
) -> Draft | None:
    return draft(
        origin.trace,
        list(origin.siblings.values()),
        contrast,
        guard=not candidate.failed and correction is None,
        complaint=candidate.description or _complaint(origin.trace),
        mistake=candidate.type,
        correction=correction,
    )


def _complaint(trace: Trace) -> str | None:
    reasons = [e.reason for e in trace.evaluations if e.passed is False]
    feedback = trace.outcome.feedback
    comment = feedback.comment if feedback and feedback.rating == "negative" else None
    return next(filter(None, [*reasons, comment]), None)


def _as_stored(made: Draft, key: int, origin: Origin) -> tuple[Stored, Check]:
    return Stored(made.test, key, [key, *origin.siblings]), made.check
