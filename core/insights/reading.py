"""Whether reading more traces is still turning up new families."""

from dataclasses import dataclass
from typing import Literal

from workbench.core.stats.saturation import chance_of_new, kinds_so_far
from workbench.core.store import Database, column
from workbench.core.wording import counted, percent

Verdict = Literal["too_early", "still_finding", "levelling_off", "saturated"]

ENOUGH_READ = 20
_OFTEN = 0.10
_HEADLINES = {
    "too_early": "Too early to say",
    "still_finding": "Keep reading",
    "levelling_off": "Levelling off",
    "saturated": "Little new is turning up",
}

# An edit of many traces at once is not reading them, and would feign saturation.
_READ = """
    WITH judged AS (
        SELECT edit_id, key FROM notes WHERE note IS NOT NULL
        UNION ALL SELECT edit_id, key FROM labels WHERE by_model IS NULL
        UNION ALL SELECT edit_id, key FROM reviews
    ), read AS (
        SELECT key, min(edit_id) AS first_read FROM judged
        WHERE edit_id IN (SELECT edit_id FROM edits SEMI JOIN active_edits USING (edit_id)
            WHERE len(members) = 1)
        GROUP BY key
    )
    SELECT failure_rows.key IS NOT NULL, family_id, coalesce(signatures.text, read.key::VARCHAR)
    FROM read SEMI JOIN traces ON traces.key = read.key
    LEFT JOIN failure_rows ON failure_rows.key = read.key
    LEFT JOIN signatures ON signatures.key = read.key
    ORDER BY first_read
"""


@dataclass
class Saturation:
    """A kind is a family, or the signature of an unplaced failure."""

    read: int
    """Traces that a person noted, labelled or reviewed one at a time."""
    kinds: int
    curve: list[int]
    """The kinds seen after each trace."""
    chance_of_new: float | None
    chance_at_most: float | None
    verdict: Verdict
    unread_families: list[str]
    """Families of which no member has been read, largest first."""

    @property
    def headline(self) -> str:
        return _HEADLINES[self.verdict]

    def describe(self) -> str:
        read = counted(self.read, "trace")
        if self.verdict == "too_early":
            return f"Note, label or review {ENOUGH_READ} traces, one at a time. So far: {read}."
        return (
            f"The {read} read so far showed {counted(self.kinds, 'kind')} of failure. The chance"
            f" that the next, picked the same way, shows a new one is about"
            f" {percent(self.chance_of_new)}, and at most {percent(self.chance_at_most)}."
        )


def saturation(db: Database) -> Saturation:
    rows = db.execute(_READ).fetchall()
    read = [(family or ("unplaced", text)) if failed else None for failed, family, text in rows]
    curve, chance, seen = kinds_so_far(read), chance_of_new(read), set(read)
    query = "SELECT family_id FROM family_rows WHERE state != 'dismissed' ORDER BY size DESC, name"
    verdict: Verdict
    if chance is None or len(read) < ENOUGH_READ:
        verdict = "too_early"
    elif chance.estimate >= _OFTEN:
        verdict = "still_finding"
    else:
        verdict = "saturated" if chance.at_most < _OFTEN else "levelling_off"
    return Saturation(
        read=len(read),
        kinds=max(curve, default=0),
        curve=curve,
        chance_of_new=chance.estimate if chance else None,
        chance_at_most=chance.at_most if chance else None,
        verdict=verdict,
        unread_families=[family for family in column(db, query) if family not in seen],
    )
