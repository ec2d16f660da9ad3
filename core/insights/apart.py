"""The models, versions, tags and tools that set a family apart from traces that did not fail."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.core.stats.enrichment import Trait, compare_traits, difference
from workbench.core.stats.rates import holm
from workbench.core.store import Database
from workbench.core.wording import counted, percent, points, points_range

Kind = Literal["model", "version", "tag", "tool"]

ALPHA = 0.05
_KINDS: tuple[Kind, ...] = ("model", "version", "tag", "tool")

# A family seen only in production is compared with production, and likewise for runs.
_TRACES = """
    WITH failing AS (SELECT key, family_id, run_id IS NULL AS live FROM failure_rows)
    SELECT family_id IS NOT NULL AS inside, status = 'success' AS passed,
        dense_rank() OVER (ORDER BY coalesce(hash(case_id, run_id IS NULL), 0),
            if(case_id IS NULL, key, 0)) - 1 AS case_code,
        if(model IS NULL, NULL, [model]) AS model,
        if(version IS NULL, NULL, [version]) AS version,
        list_distinct(tags) AS tag, list_distinct(tools) AS tool
    FROM traces LEFT JOIN failing USING (key)
    WHERE (run_id IS NULL) IN (SELECT live FROM failing WHERE family_id = $1)
        AND (family_id = $1 OR live IS NULL AND status IN ('success', 'unknown'))
"""


@dataclass
class Finding:
    """One trait. Each rate's own interval is 95%; the difference's allows for all those tried."""

    kind: Kind
    value: str
    family_count: int
    family_total: int
    family_rate: float
    family_low: float
    family_high: float
    other_count: int
    other_total: int
    other_rate: float
    other_low: float
    other_high: float
    difference: float
    ci_low: float
    ci_high: float
    p_value: float
    """After Holm's correction."""

    @property
    def trait(self) -> str:
        if self.kind != "tool":
            return f"{self.kind.capitalize()} {self.value}"
        if self.difference > 0:
            return f"Calls to {self.value}"
        return f"{'Fewer' if self.family_count else 'No'} calls to {self.value}"

    @property
    def gap(self) -> str:
        return f"{points(self.difference)} points ({points_range(self.ci_low, self.ci_high)})"

    def describe(self) -> str:
        return (
            f"{self.trait}: {percent(self.family_rate)} of the family against"
            f" {percent(self.other_rate)} of traces that did not fail, {self.gap}"
        )


@dataclass
class Apart:
    findings: list[Finding]
    """The strongest of each kind first, then the rest by their sure difference."""
    tried: int
    passing: int
    without_verdict: int
    """Most production traces have no verdict. They are compared with too, and counted apart."""

    def basis(self) -> str:
        """What was compared with what."""
        if not self.passing and not self.without_verdict:
            return "There are no passing traces to compare it with."
        if not self.tried:
            return "No model, version, tag or tool varies enough among these traces to be compared."
        others = [counted(self.passing, "passing trace")] if self.passing else []
        if self.without_verdict:
            others.append(f"{counted(self.without_verdict, 'trace')} with no verdict")
        tried = f"the {self.tried:,} tried" if self.tried > 1 else "the one tried"
        if self.findings:
            return (
                f"Against {' and '.join(others)}. The 95% ranges in brackets allow for"
                f" {tried} among models, versions, tags and tools."
            )
        return (
            f"No model, version, tag or tool, of {tried}, tells it from"
            f" {' and '.join(others)} more than chance could."
        )


def traces_to_compare(db: Database, family_id: str) -> pa.Table:
    """The input of `what_sets_apart`, which can run after the connection is given up."""
    return db.sql(_TRACES, params=[family_id]).to_arrow_table()


def what_sets_apart(table: pa.Table) -> Apart:
    tried = [(kind, *tested) for kind in _KINDS for tested in _tested(table, kind)]
    adjusted = holm([trait.p_value for _, _, trait in tried])
    findings = [
        _finding(kind, value, trait, float(p), len(tried))
        for (kind, value, trait), p in zip(tried, adjusted, strict=True)
        if p <= ALPHA
    ]
    # Less of one model or tag only mirrors more of another, but a tool left out is news.
    findings = [f for f in findings if f.ci_low > 0 or (f.ci_high < 0 and f.kind == "tool")]
    passed = table["passed"].to_numpy()[~table["inside"].to_numpy()]
    return Apart(_ranked(findings), len(tried), int(passed.sum()), int((~passed).sum()))


def _ranked(findings: list[Finding]) -> list[Finding]:
    """A topic's tags and tools all tell one story, and must not crowd out a model or a version."""
    strongest = sorted(findings, key=lambda f: (-max(f.ci_low, -f.ci_high), f.kind, f.value))
    leaders = {found.kind: found for found in reversed(strongest)}
    first = [leaders[kind] for kind in _KINDS if kind in leaders]
    return first + [found for found in strongest if found is not leaders[found.kind]]


def _tested(table: pa.Table, kind: Kind) -> Iterator[tuple[str, Trait]]:
    """A trace that records no model says nothing about models, so it is left out."""
    known = table.select(["inside", "case_code", kind]).drop_null()
    lists = known[kind].combine_chunks()
    values = pc.list_flatten(lists).dictionary_encode()
    names = values.dictionary.to_pylist()
    for trait in compare_traits(
        known["inside"].to_numpy(),
        known["case_code"].to_numpy(),
        pc.list_parent_indices(lists).to_numpy(),
        values.indices.to_numpy().astype(np.int64),
    ):
        yield names[trait.code], trait


def _finding(kind: Kind, value: str, trait: Trait, p_value: float, tried: int) -> Finding:
    inside, outside = trait.inside, trait.outside
    return Finding(
        kind,
        value,
        *(inside.hits, inside.size, *inside.rate()),
        *(outside.hits, outside.size, *outside.rate()),
        *difference(inside, outside, 1 - ALPHA / tried),
        p_value,
    )
