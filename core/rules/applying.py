"""Running rules over the stored traces: to preview one, or to keep saved matches current."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import pyarrow as pa

from workbench.core.models import Trace
from workbench.core.parallel import collector_paused, in_parallel
from workbench.core.progress import Progress, silent
from workbench.core.rules.matching import match
from workbench.core.rules.model import Rule, RuleSettings
from workbench.core.store import Database, Store, records, scalar, traces
from workbench.core.store.bulk import delete, insert, registered

PREVIEWED = 5_000
"""How many of the latest traces a preview reads, unless it is asked for all."""
_CHUNK = 2_500
_CHUNKS_PER_COMMIT = 10
_PARALLEL_FROM = 30_000
_MATCH = pa.schema({"key": pa.int64(), "rule": pa.string(), "message": pa.string()})

_FOUND = """(
    SELECT *, $passes OR status != 'success' AS counts,
        key NOT IN (SELECT key FROM flagged_rows UNION SELECT key FROM current_reviews) AS is_new
    FROM found JOIN trace_rows USING (key)
)"""
_PREVIEW_COUNTS = f"""
    SELECT count(*) FILTER (counts) AS matches, count(*) FILTER (counts AND is_new) AS new_failures,
        count(*) FILTER (status = 'success') AS recorded_passes
    FROM {_FOUND}
"""
_PREVIEW_EXAMPLES = f"""
    SELECT trace_id, status, message AS evidence, input, output FROM {_FOUND}
    WHERE counts ORDER BY is_new DESC, position DESC LIMIT $limit
"""
SCORE_RANGES = """
    WITH recent AS (SELECT body::JSON AS body FROM traces WHERE position IN (
        SELECT position FROM traces ORDER BY position DESC LIMIT 2000
    )), evaluations AS (
        SELECT unnest((body -> '$.outcome.evaluations[*]') || (body -> '$.events[*]')) AS e
        FROM recent
    ), scores AS (
        SELECT e ->> 'name' AS name, e ->> 'score' AS value FROM evaluations
        UNION ALL SELECT 'feedback', body ->> '$.outcome.feedback.score' FROM recent
        UNION ALL SELECT unnest(json_keys(body, '$.metrics')), unnest(body ->> '$.metrics.*')
        FROM recent
    )
    SELECT name, min(number) AS lowest, median(number) AS median,
        quantile_cont(number, 0.99) AS p99, max(number) AS highest
    FROM (SELECT name, try_cast(value AS DOUBLE) AS number FROM scores)
    WHERE name IS NOT NULL AND number IS NOT NULL GROUP BY name ORDER BY name
"""
"""The scores and metrics of the latest traces."""


@dataclass(frozen=True)
class Preview:
    """What a rule would flag. Nothing is saved."""

    rule: Rule
    traces: int
    """How many traces the project has."""
    checked: int
    """How many of the latest were checked. The counts below are of these alone."""
    matches: int
    new_failures: int
    """Matches that nothing else flags, and that no analyst has cleared."""
    recorded_passes: int
    """Traces that show the sign but are recorded as a success: many make a poor rule."""
    examples: list[dict[str, str]]
    """Those not flagged yet come first, and then the latest."""


def preview(
    store: Store, rule: Rule, limit: int | None, *, whole: bool, progress: Progress = silent
) -> Preview:
    with store.read() as db:
        total = scalar(db, "SELECT count(*) FROM traces")
        checked = total if whole else min(total, PREVIEWED)
        latest = "SELECT position FROM traces ORDER BY position DESC LIMIT ?"
        first = scalar(db, f"SELECT coalesce(min(position), 0) FROM ({latest})", [checked])
    where = f"position >= {first} AND ({_worth_reading(rule)})"
    everywhere = rule.model_copy(update={"include_passes": True})
    chunks = [found for _, found in _scan(store, [everywhere], where, progress)]
    found = pa.concat_tables([_MATCH.empty_table(), *chunks])
    chosen = {"passes": rule.include_passes}
    with store.read() as db, registered(db, "found", found):
        [counts] = records(db, _PREVIEW_COUNTS, chosen)
        examples = records(db, _PREVIEW_EXAMPLES, chosen | {"limit": limit})
    return Preview(rule, total, checked, **counts, examples=examples)


def _worth_reading(rule: Rule) -> str:
    """A condition on the stored columns that every match meets, which spares reading the rest."""
    if rule.kind == "latency":
        return f"latency_ms > {rule.above!r}"
    narrow = {
        "tool_error": "contains(body, 'tool_result')",
        "empty_answer": "NOT regexp_matches(output, '\\w') OR contains(body, '\"content\":\"\"')",
    }
    return narrow.get(rule.kind, "true")


def apply_rules(store: Store, progress: Progress = silent) -> None:
    """Bring `rule_matches` in line with `workbench.yaml`, reading only what has changed."""
    rules = store.config.read("rules", RuleSettings).saved
    wanted = {rule.name: rule.model_dump_json() for rule in rules}
    with store.read() as db:
        applied = dict(db.execute("SELECT name, definition FROM applied_rules").fetchall())
    if applied != wanted:
        with store.write_derived() as db:
            _adopt(db, applied, wanted)
    if not rules:
        return
    for checked, found in _updates(store, rules, progress):
        with store.write_derived() as db:
            # Someone else may have changed the rules since; their own refresh takes over.
            if dict(db.execute("SELECT name, definition FROM applied_rules").fetchall()) != wanted:
                return
            for table, rows in (("rule_matches", found), ("rule_checks", checked)):
                delete(db, table, checked["key"].to_pylist())
                insert(db, table, rows)
            delete(db, "rule_matches", traces.gone(db, found["key"].to_pylist()))


def _updates(
    store: Store, rules: list[Rule], progress: Progress
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """As `_scan`, of the traces that are new or changed, and in parts worth a commit."""
    unchecked = "key NOT IN (SELECT key FROM rule_checks JOIN traces USING (key, digest))"
    if not any(rule.include_passes for rule in rules):
        with store.read() as db:
            query = f"SELECT key, digest FROM traces WHERE status = 'success' AND {unchecked}"
            passes = db.sql(query).to_arrow_table()
        if len(passes):
            yield passes, _MATCH.empty_table()
    chunks = _scan(store, rules, unchecked, progress)
    while several := list(islice(chunks, _CHUNKS_PER_COMMIT)):
        checked, found = map(pa.concat_tables, zip(*several, strict=True))
        yield checked, found


def _adopt(db: Database, applied: dict[str, str], wanted: dict[str, str]) -> None:
    for name, _ in applied.items() - wanted.items():
        db.execute("DELETE FROM rule_matches WHERE rule = ?", [name])
    if wanted.items() - applied.items():
        db.execute("DELETE FROM rule_checks")
    db.execute("DELETE FROM applied_rules")
    for row in wanted.items():
        db.execute("INSERT INTO applied_rules VALUES (?, ?)", row)


def _scan(
    store: Store, rules: list[Rule], where: str, progress: Progress
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """For each chunk of the chosen traces, their keys and digests, and their matches."""
    with store.read() as db:
        query = f"SELECT list(position ORDER BY position) FROM traces WHERE {where}"
        positions = scalar(db, query) or []
    apply = in_parallel if len(positions) >= _PARALLEL_FROM else map
    done = 0
    for checked, found in apply(partial(_check, rules=rules), _chunks(store, positions)):
        done += len(checked)
        progress("Applying rules", done, len(positions))
        yield checked, found


def _chunks(store: Store, positions: list[int]) -> Iterator[pa.Table]:
    for start in range(0, len(positions), _CHUNK):
        with (
            store.read() as db,
            registered(db, "wanted", {"position": positions[start : start + _CHUNK]}),
        ):
            chunk = db.sql(
                "SELECT key, digest, status, body FROM traces SEMI JOIN wanted USING (position)"
            ).to_arrow_table()
        yield chunk


@collector_paused()
def _check(chunk: pa.Table, rules: list[Rule]) -> tuple[pa.Table, pa.Table]:
    found = []
    for key, status, body in zip(*chunk.drop_columns("digest").to_pydict().values(), strict=True):
        applicable = [rule for rule in rules if rule.include_passes or status != "success"]
        if applicable:
            trace = Trace.model_validate_json(body)
            messages = ((rule.name, match(rule, trace)) for rule in applicable)
            found += [{"key": key, "rule": r, "message": m} for r, m in messages if m is not None]
    return chunk.select(["key", "digest"]), pa.Table.from_pylist(found, _MATCH)
