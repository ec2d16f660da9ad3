"""Choosing the traces that a retention policy lets go."""

from dataclasses import dataclass

from workbench.core.ingest.removal import remove_run
from workbench.core.retention.forgetting import erase
from workbench.core.runs.catalog import baseline
from workbench.core.store import Database, column, records

# A family lives in its members, and with it its name, its state and its eye for a relapse.
_KEPT_OF_A_CURATED_FAMILY = 5
# A run goes whole or stays whole, since losing some of its trials would change its pass rate.
_UNITS = """
    WITH needed AS (
        SELECT unnest(members) AS key FROM edits
        WHERE edit_id IN (FROM active_edits) AND target IS NULL
            AND kind NOT IN ('discover', 'start_over', 'analyze')
        UNION SELECT unnest(drawn_from) FROM test_rows
        UNION SELECT key FROM traces WHERE run_id = $baseline
        UNION (
            SELECT key FROM failure_rows
            WHERE family_id IN (SELECT family_id FROM family_rows WHERE curated)
            QUALIFY row_number() OVER (
                PARTITION BY family_id ORDER BY run_id NOTNULL, happened_at DESC, position DESC
            ) <= $of_a_family
        )
    ), units AS (
        SELECT any_value(run_id) AS run_id, any_value(key) AS key, count(*) AS traces,
            sum({size}) AS size, min(position) AS position,
            max(coalesce(happened_at, imported_at)) AS latest,
            bool_or(key IN (FROM needed)) AS is_needed
        FROM trace_rows JOIN imports USING (import_id)
        GROUP BY coalesce(run_id, key::VARCHAR)
    )
    SELECT run_id, key, traces, is_needed FROM units
    QUALIFY latest < now() - to_seconds($days * 86400) OR
        sum(if(is_needed, 0, size)) OVER (ORDER BY latest, position) - if(is_needed, 0, size)
            < $excess * sum(size) OVER ()
"""


@dataclass
class Pruning:
    keys: list[int]
    """Production traces."""
    runs: list[str]
    removed: int
    kept: int
    """Old enough to go, but a test, the baseline or an analyst's edit rests on them."""


def choose(db: Database, days: float, excess: float) -> Pruning:
    """Traces older than `days`, or the oldest `excess` share of all text, whichever is more."""
    promoted = baseline(db)
    values = {"days": days, "excess": excess, "baseline": promoted and promoted.run_id}
    # Measuring decompresses every trace.
    query = _UNITS.format(size="strlen(body)" if excess > 0 else "1")
    units = records(db, query, values | {"of_a_family": _KEPT_OF_A_CURATED_FAMILY})
    going = [unit for unit in units if not unit["is_needed"]]
    return Pruning(
        keys=[unit["key"] for unit in going if unit["run_id"] is None],
        runs=[unit["run_id"] for unit in going if unit["run_id"]],
        removed=sum(unit["traces"] for unit in going),
        kept=sum(unit["traces"] for unit in units if unit["is_needed"]),
    )


def carry_out(db: Database, pruning: Pruning) -> None:
    trials = column(db, "SELECT key FROM traces WHERE run_id IN ?::VARCHAR[]", [pruning.runs])
    erase(db, pruning.keys + trials)
    for run_id in pruning.runs:
        remove_run(db, run_id)
