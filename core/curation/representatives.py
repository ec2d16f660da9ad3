"""The members that stand for a family, and the name that stands for some failures."""

from collections.abc import Iterator

import numpy as np

from workbench.core.curation import family_edits
from workbench.core.curation.signing import refresh_signatures
from workbench.core.curation.snapshot import take_snapshot
from workbench.core.families.description import most_central_first, name_families
from workbench.core.families.points import Points, members
from workbench.core.progress import Progress
from workbench.core.store import Database, Store
from workbench.core.store.bulk import keys_table, registered

# A label's severity comes first. Without one, a crash and then more evidence rank higher.
_SEVERITY = """
    SELECT key, 100 * coalesce(list_position(['low', 'medium', 'high', 'critical'], severity), 0)
        + 50 * (status = 'error')::INTEGER
        + least(coalesce(json_array_length(evidence), 0)::INTEGER + tool_errors, 49)
    FROM failure_rows
"""
_NAMING_SAMPLE = 2_000


def representatives(
    store: Store, family: str | None, progress: Progress
) -> Iterator[tuple[str, str, str]]:
    """The family, role and trace id of each. Roles go to different members where they can."""
    snapshot = take_snapshot(store, progress)
    with store.read() as db:
        wanted = family and family_edits.resolve(db, family)
        severity = dict(db.execute(_SEVERITY).fetchall())
    for label, rows in members(snapshot.labels).items():
        if wanted and snapshot.families[label] != wanted:
            continue
        inward = most_central_first(snapshot.points, rows).tolist()
        ends = (inward[0], inward[-1])
        worst = max(
            dict.fromkeys([*inward, *rows.tolist()]),
            key=lambda row: (severity.get(snapshot.keys[row], 0), row not in ends),
        )
        for role, row in zip(("central", "boundary", "most severe"), (*ends, worst), strict=True):
            yield snapshot.families[label], role, snapshot.trace_ids[row]


def name_for(store: Store, keys: list[int]) -> str:
    """A name for a family that would hold these failures."""
    refresh_signatures(store)
    with store.read() as db:
        return name_from_signatures(db, keys) or "New family"


def name_from_signatures(db: Database, keys: list[int]) -> str | None:
    with registered(db, "wanted", keys_table(keys)):
        rows = db.execute(
            "SELECT text, source, context, title FROM signatures SEMI JOIN wanted USING (key)"
            f" ORDER BY key LIMIT {_NAMING_SAMPLE}"
        ).fetchall()
    if not rows:
        return None
    texts, sources, contexts, titles = map(list, zip(*rows, strict=True))
    points = Points(texts, sources, contexts, None)
    return name_families(points, titles, np.zeros(len(rows), np.intp))[0]
