"""evalkeep's clusters. Those that a person merged, split, renamed or dismissed are held by hand."""

from dataclasses import dataclass, field

import pyarrow as pa

from workbench.core.curation import family_edits, log
from workbench.core.curation.family_edits import BROUGHT, MAX_NAME_LENGTH
from workbench.core.curation.log import Author
from workbench.core.curation.signing import refresh_signatures
from workbench.core.store import Database
from workbench.core.store.bulk import insert, registered
from workbench.core.switching.transfer import Transfer

_MEMBERS = """
    SELECT cluster_id, label, labelled_by, dismissed, trace_id
    FROM clusters JOIN cluster_members USING (cluster_id) JOIN failures USING (failure_id)
    ORDER BY count(*) OVER (PARTITION BY cluster_id) DESC, cluster_id
"""


@dataclass
class _Cluster:
    cluster_id: str
    label: str
    editor: str | None
    is_dismissed: bool
    keys: list[int] = field(default_factory=list)
    family_id: str = ""
    is_new: bool = False

    @property
    def is_edited(self) -> bool:
        return self.is_dismissed or self.editor is not None


@dataclass
class _Changes:
    placed: set[int]
    named: set[str]
    restated: set[str]


def bring_families(transfer: Transfer, *, regroup: bool) -> None:
    clusters = [each for each in _clusters(transfer) if each.is_edited or not regroup]
    transfer.result.found["families"] = len(clusters)
    if not clusters:
        return
    refresh_signatures(transfer.store, transfer.progress)
    with transfer.store.write() as db:
        query = "SELECT unnest(subjects), unnest(families) FROM edits WHERE kind = ?"
        known = dict(db.execute(query, [BROUGHT]).fetchall())
        for cluster in clusters:
            cluster.is_new = cluster.cluster_id not in known
            cluster.family_id = known.get(cluster.cluster_id, cluster.cluster_id)
        changes = _changes(transfer, db, clusters)
        changed = [
            each
            for each in clusters
            if not changes.placed.isdisjoint(each.keys)
            or (not each.is_new and each.family_id in changes.named | changes.restated)
        ]
        # A person's families go first, so that they keep their names without a number.
        changed.sort(key=lambda each: not each.is_edited)
        for author, theirs in transfer.by_author((c.editor, n) for n, c in enumerate(changed)):
            _record(db, author, [changed[number] for number in theirs], changes)
    transfer.result.families = len(changed)


def _clusters(transfer: Transfer) -> list[_Cluster]:
    found: dict[str, _Cluster] = {}
    for row in transfer.source.rows(_MEMBERS):
        name = row["cluster_id"]
        if name not in found:
            label = " ".join((transfer.redact(row["label"]) or name).split())[:MAX_NAME_LENGTH]
            found[name] = _Cluster(name, label.strip(), row["labelled_by"], bool(row["dismissed"]))
        found[name].keys += transfer.keys.get(row["trace_id"], ())
    return [cluster for cluster in found.values() if cluster.keys]


def _changes(transfer: Transfer, db: Database, clusters: list[_Cluster]) -> _Changes:
    placed = transfer.unseen(
        db,
        {key: (each.family_id, each.is_edited) for each in clusters for key in each.keys},
        table="(FROM placements WHERE amended_by IS NULL)",
        columns="key, family_id, by_hand",
        kind=BROUGHT,
        noun="placement",
        is_ours="by_hand",
    )
    edited = [each for each in clusters if each.is_edited]
    named = transfer.unseen(
        db,
        {each.family_id: (each.label,) for each in edited},
        table="family_names",
        columns="family_id, name",
        kind=BROUGHT,
        noun="family name",
        is_ours="by_model IS NULL",
    )
    restated = transfer.unseen(
        db,
        {each.family_id: (_state(each),) for each in edited},
        table="family_states",
        columns="family_id, state",
        kind=BROUGHT,
        noun="family state",
    )
    return _Changes(set(placed), set(named), set(restated))


def _state(cluster: _Cluster) -> str:
    return "dismissed" if cluster.is_dismissed else "new"


def _record(db: Database, author: Author, clusters: list[_Cluster], changes: _Changes) -> None:
    named = [each for each in clusters if each.family_id in changes.named]
    restated = [each for each in clusters if each.family_id in changes.restated]
    new = [each for each in clusters if each.is_new]
    for cluster, family_id in zip(new, family_edits.next_ids(db, len(new)), strict=True):
        cluster.family_id = family_id
    placed = [(key, each) for each in clusters for key in each.keys if key in changes.placed]
    edit_id = log.record(
        db,
        author,
        BROUGHT,
        members=[key for key, _ in placed],
        families=[each.family_id for each in clusters],
        subjects=[each.cluster_id for each in clusters],
    )
    rows = {
        "key": pa.array([key for key, _ in placed], pa.int64()),
        "family_id": pa.array([each.family_id for _, each in placed], pa.string()),
        "by_hand": pa.array([each.is_edited for _, each in placed], pa.bool_()),
    }
    with registered(db, "placed", rows):
        # Marked as seen under today's signature, so that no discovery takes them for new.
        db.execute(
            "INSERT INTO placements BY NAME SELECT ? AS edit_id, placed.*,"
            " md5_number_lower(text) AS signed_as FROM placed LEFT JOIN signatures USING (key)",
            [edit_id],
        )
    family_edits.create(db, edit_id, {each.family_id: each.label for each in new})
    if named:
        family_edits.name_families(db, edit_id, {each.family_id: each.label for each in named})
    if restated:
        states = {
            "family_id": [each.family_id for each in restated],
            "state": [_state(each) for each in restated],
        }
        since = log.entry(db, edit_id).made_at
        insert(db, "family_states", states, edit_id=edit_id, since=since)
