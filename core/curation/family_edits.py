"""What an analyst can do to families. Each function records one edit and returns its id."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count
from typing import Literal

from workbench.core.curation.log import Author, record, require_fresh
from workbench.core.curation.reviews import require_flagged
from workbench.core.errors import WorkbenchError
from workbench.core.store import Database, column, scalar, traces
from workbench.core.store.bulk import insert, keys_table, registered

State = Literal["new", "confirmed", "fixed", "dismissed"]
MAX_NAME_LENGTH = 200
BROUGHT = "evalkeep_families"
"""The kind of an edit whose subjects are evalkeep's ids for its families."""
_STATE_KINDS = {
    "new": "restore_family",
    "confirmed": "confirm_family",
    "fixed": "fix_family",
    "dismissed": "dismiss_family",
}


def resolve(db: Database, family: str, author: Author | None = None) -> str:
    """The id of a current family, given its id, its name or the id of a member."""
    matches = column(
        db,
        """
        SELECT family_id FROM family_rows WHERE family_id = upper($1) OR name = $1
        QUALIFY family_id = upper($1) OR NOT bool_or(family_id = upper($1)) OVER ()
        """,
        [family],
    )
    if len(matches) == 1:
        return str(matches[0])
    if matches:
        raise WorkbenchError(
            f"Several families are named {family}.", f"Use {' or '.join(matches)}."
        )
    if meant := _brought_as(db, family) or _holding(db, family):
        return resolve(db, meant, author)
    if author:
        require_fresh(db, author, names=[family])
    survivor = scalar(
        db,
        "SELECT arg_max(families[1], edit_id) FROM edits WHERE kind = 'merge'"
        " AND edit_id IN (FROM active_edits) AND upper(?) IN families[2:]",
        [family],
    )
    if survivor:
        raise WorkbenchError(f"Family {family} was merged into {survivor}.", f"Use {survivor}.")
    raise WorkbenchError(f"There is no family {family}.", "See `workbench families list`.")


def _brought_as(db: Database, cluster_id: str) -> str | None:
    """The family that was made of an evalkeep cluster."""
    query = "SELECT max(families[list_position(subjects, ?)]) FROM edits WHERE kind = ?"
    family_id: str | None = scalar(db, query, [cluster_id, BROUGHT])
    return family_id


def _holding(db: Database, trace_id: str) -> str | None:
    """An id of the form F3 always means a family, even one that is gone."""
    if re.fullmatch(r"[Ff]\d+", trace_id):
        return None
    try:
        return families_of(db, traces.keys_of(db, [trace_id]))[0]
    except WorkbenchError:
        return None


def members(db: Database, families: Sequence[str]) -> list[int]:
    """Dismissed failures are included, so that one confirmed again is where its kin went."""
    query = "SELECT key FROM current_placements WHERE family_id IN (SELECT unnest(?::VARCHAR[]))"
    return column(db, query, [list(families)])


def families_of(db: Database, keys: list[int]) -> list[str | None]:
    """The families that hold these failures, most first. None stands for unplaced."""
    with registered(db, "wanted", keys_table(keys)):
        found = column(db, "SELECT family_id FROM wanted LEFT JOIN current_placements USING (key)")
    return [family for family, _ in Counter(found).most_common()]


def next_ids(db: Database, how_many: int) -> list[str]:
    first = scalar(db, "SELECT count(*) + 1 FROM families")
    return [f"F{number}" for number in range(first, first + how_many)]


def create(db: Database, edit_id: int, names: Mapping[str, str]) -> None:
    """A name that is in use gets a number."""
    taken = set(column(db, "SELECT name FROM family_rows"))
    distinct = []
    for name in names.values():
        options = (name if n == 1 else f"{name} ({n})" for n in count(1))
        distinct.append(next(option for option in options if option not in taken))
        taken.add(distinct[-1])
    if names:
        insert(
            db, "families", {"family_id": list(names), "first_name": distinct}, created_by=edit_id
        )


def merge(db: Database, author: Author, families: Sequence[str], name: str | None) -> int:
    """The first family keeps its id and takes in the others."""
    ids = list(dict.fromkeys(resolve(db, family, author) for family in families))
    if len(ids) < 2:
        raise WorkbenchError("A merge needs at least two different families.")
    keys = members(db, ids)
    edit_id = record(db, author, "merge", members=keys, families=ids)
    # Earlier placements follow too, or undoing a move would bring an absorbed family back.
    db.execute(
        """
        INSERT INTO placements
        SELECT edit_id, $merge, key, $kept, by_hand, signed_as FROM (
            FROM active_placements
            QUALIFY recency = max(recency) OVER (PARTITION BY key, edit_id)
                AND edit_id < max(edit_id) OVER (PARTITION BY key)
        ) WHERE family_id IN (SELECT unnest($absorbed))
        """,
        {"merge": edit_id, "kept": ids[0], "absorbed": ids[1:]},
    )
    _place_by_hand(db, edit_id, keys, ids[0])
    if name:
        name_families(db, edit_id, {ids[0]: name})
    return edit_id


def split(
    db: Database,
    author: Author,
    keys: list[int],
    *,
    family: str | None,
    name: str | None,
    default_name: str,
) -> int:
    """Make a new family of these failures, which must be in `family` where that is given."""
    require_flagged(db, keys)
    require_fresh(db, author, members=keys)
    sources = families_of(db, keys)
    if family and sources != [resolve(db, family, author)]:
        raise WorkbenchError(
            f"Not all of these failures are in family {family}.",
            f"See its members with `workbench families show {family}`.",
        )
    size = scalar(db, "SELECT size FROM family_rows WHERE family_id = ?", [sources[0]])
    if len(sources) == 1 and size == len(keys):
        raise WorkbenchError(
            f"These are all of family {sources[0]}, so a split would leave it empty.",
            "Choose only some of its failures, or rename it.",
        )
    [new] = next_ids(db, 1)
    edit_id = record(db, author, "split", members=keys, families=[new, *filter(None, sources)])
    create(db, edit_id, {new: default_name})
    _place_by_hand(db, edit_id, keys, new)
    if name:
        name_families(db, edit_id, {new: name})
    return edit_id


def move(db: Database, author: Author, keys: list[int], family: str | None) -> int:
    """Put failures in a family, or with None in no family. Discoveries leave them there."""
    require_flagged(db, keys)
    destination = resolve(db, family, author) if family else None
    sources = families_of(db, keys)
    kind = "keep" if sources == [destination] else "move" if destination else "unplace"
    involved = list(dict.fromkeys(filter(None, [destination, *sources])))
    edit_id = record(db, author, kind, members=keys, families=involved)
    _place_by_hand(db, edit_id, keys, destination)
    return edit_id


def rename(db: Database, author: Author, family: str, name: str) -> int:
    family_id = resolve(db, family, author)
    edit_id = record(db, author, "rename", families=[family_id])
    name_families(db, edit_id, {family_id: name})
    return edit_id


def name_families(
    db: Database, edit_id: int, names: Mapping[str, str], *, by_model: str | None = None
) -> None:
    tidy = [" ".join(name.split()) for name in names.values()]
    if not all(0 < len(name) <= MAX_NAME_LENGTH for name in tidy):
        raise WorkbenchError(f"A family's name needs 1 to {MAX_NAME_LENGTH} characters.")
    rows = {"family_id": list(names), "name": tidy}
    insert(db, "family_names", rows, edit_id=edit_id, by_model=by_model)


def set_state(
    db: Database, author: Author, family: str, state: State, since: datetime | None = None
) -> int:
    family_id = resolve(db, family, author)
    edit_id = record(db, author, _STATE_KINDS[state], families=[family_id])
    db.execute(
        "INSERT INTO family_states VALUES (?, ?, ?, coalesce(?::TIMESTAMPTZ, now()))",
        [edit_id, family_id, state, since],
    )
    return edit_id


def _place_by_hand(db: Database, edit_id: int, keys: list[int], family_id: str | None) -> None:
    insert(db, "placements", keys_table(keys), edit_id=edit_id, family_id=family_id, by_hand=True)
