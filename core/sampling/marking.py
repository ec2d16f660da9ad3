"""Drawing a sample, marking its traces, and the estimate that follows.

A mark is an entry in the edit log and a review, so it can be undone and a failure found here
appears on the map. The latest sample is the current one.
"""

from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from typing import Literal, get_args

from workbench.core.curation.log import Author, record
from workbench.core.errors import WorkbenchError
from workbench.core.store import Database, records, scalar

Verdict = Literal["pass", "fail", "skip"]

QUEUE = """
    WITH marks AS (
        SELECT key, arg_max(kind, edit_id) AS kind FROM (
            SELECT unnest(members) AS key, kind, edit_id FROM edits
            WHERE kind IN ('mark_pass', 'mark_fail', 'mark_skip') AND edit_id IN (FROM active_edits)
        ) GROUP BY key
    )
    SELECT
        key, trace_id,
        -- A later review of the same trace overrules the mark.
        CASE WHEN kind IS NULL THEN NULL WHEN kind = 'mark_skip' THEN 'skip'
            WHEN decision = 'dismissed' THEN 'pass' ELSE 'fail' END AS verdict,
        note,
        evidence IS NOT NULL OR key IN (SELECT key FROM rule_matches) AS flagged,
        input
    FROM sample_members JOIN trace_rows USING (key)
    LEFT JOIN marks USING (key)
    LEFT JOIN current_reviews USING (key)
    LEFT JOIN current_notes USING (key)
    WHERE sample_id = (SELECT max(sample_id) FROM samples)
    ORDER BY place
"""
"""The current sample in its random order. `verdict` is NULL until a trace is marked."""


@dataclass(frozen=True)
class Estimate:
    """The failure rate among the traces that a sample was drawn from."""

    drawn_at: datetime
    drawn_from: str
    population: int
    size: int
    passed: int
    failed: int
    skipped: int
    """Could not be judged. They count as neither pass nor fail."""
    failure_rate: float | None
    ci_low: float | None
    ci_high: float | None
    missed: int
    """Marked as failed, though no evidence or rule flags them."""
    false_alarms: int
    """Marked as passed, though evidence or a rule flags them."""


def draw(db: Database, size: int, *, run: str | None, with_verdicts: bool, seed: int) -> None:
    """With the same seed and traces, a larger sample begins with the smaller one."""
    if size < 1:
        raise WorkbenchError("A sample needs at least one trace.")
    pool = "FROM trace_rows WHERE run IS NOT DISTINCT FROM $run AND ($all OR status = 'unknown')"
    chosen = {"run": run, "all": with_verdicts}
    population = scalar(db, f"SELECT count(*) {pool}", chosen)
    source = f"traces of the run {run}" if run else "production traces"
    source += "" if with_verdicts else " with no verdict"
    if not population:
        raise WorkbenchError(
            f"There are no {source} to draw from.",
            "Import some, choose a run, or include the traces that have a verdict.",
        )
    sample_id = scalar(
        db,
        "INSERT INTO samples SELECT coalesce(max(sample_id), 0) + 1, now(), ?, ? FROM samples"
        " RETURNING sample_id",
        [source, population],
    )
    db.execute(
        f"""
        INSERT INTO sample_members
        SELECT $sample, row_number() OVER (ORDER BY md5(concat($seed, ':', key))) AS place, key
        {pool} QUALIFY place <= $size
        """,
        chosen | {"sample": sample_id, "seed": seed, "size": size},
    )


def mark(db: Database, author: Author, key: int, verdict: str, note: str | None) -> int:
    """`note` arrives redacted. None keeps an earlier note, and empty text removes it."""
    if verdict not in get_args(Verdict):
        raise WorkbenchError(f"{verdict} is not a mark.", "Use pass, fail or skip.")
    member = next((row for row in records(db, QUEUE) if row["key"] == key), None)
    if member is None:
        raise WorkbenchError(
            "That trace is not in the current sample.",
            "Use `workbench failures add` or `dismiss` for a trace that you chose yourself.",
        )
    if verdict == "skip" and member["verdict"] in ("pass", "fail"):
        raise WorkbenchError("That trace is already marked.", "Undo the mark to skip it.")
    edit_id = record(db, author, f"mark_{verdict}", members=[key])
    if verdict != "skip":
        decision = "added" if verdict == "fail" else "dismissed"
        db.execute("INSERT INTO reviews VALUES (?, ?, ?, NULL)", [edit_id, key, decision])
    if note is not None:
        db.execute("INSERT INTO notes VALUES (?, ?, ?)", [edit_id, key, note.strip() or None])
    return edit_id


def estimate(db: Database) -> Estimate | None:
    """None where no sample has been drawn.

    Only the marks before the first unmarked trace count. Any start of a random order is a random
    sample, and marks that were picked from further down are not.
    """
    from workbench.core.stats.rates import wilson

    samples = records(
        db, "SELECT * EXCLUDE (sample_id) FROM samples ORDER BY sample_id DESC LIMIT 1"
    )
    if not samples:
        return None
    members = records(db, QUEUE)
    marks = [(row["verdict"], row["flagged"]) for row in takewhile(lambda r: r["verdict"], members)]
    verdicts = [verdict for verdict, _ in marks]
    passed, failed = verdicts.count("pass"), verdicts.count("fail")
    rate, low, high = wilson(failed, passed + failed) if passed + failed else (None, None, None)
    return Estimate(
        **samples[0],
        size=len(members),
        passed=passed,
        failed=failed,
        skipped=verdicts.count("skip"),
        failure_rate=rate,
        ci_low=low,
        ci_high=high,
        missed=marks.count(("fail", False)),
        false_alarms=marks.count(("pass", True)),
    )
