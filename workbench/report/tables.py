"""The tables that every format shows, as plain text. Each format does its own escaping."""

from collections.abc import Sequence
from typing import NamedTuple

from workbench.core.compare.results import CaseComparison, Comparison, GroupComparison
from workbench.core.runs.metrics import describe
from workbench.core.runs.summary import JudgeCheck, Rate, RunDetails, RunSummary
from workbench.core.wording import (
    UNMEASURED,
    chance,
    counted,
    number,
    percent,
    percent_range,
    points,
    points_range,
    some,
)

_LONGEST_CELL = 160
_RATE_COLUMNS = ("Pass rate", "95% interval", "Cases", "Passed", "Failed", "Errors", "Unmeasured")


FOREST_KEY = (
    "Colour says whether these very cases changed by more than chance. The line says what to"
    " expect on other cases like them, so it can cross zero even then."
)
UNGROUPED = "Failures that have not been grouped yet have no family, and are shown as unplaced."


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: Sequence[int] = (0,)
    """The columns that hold words. The others hold numbers."""

    def first(self, limit: int) -> "Table":
        """A table of bounded size, which says what it leaves out."""
        rows = [[truncated(cell) for cell in row] for row in self.rows[:limit]]
        more = f"The first {limit:,} of {len(self.rows):,} are shown." * (len(self.rows) > limit)
        return self._replace(rows=rows, note=f"{more} {self.note}".strip())


def truncated(text: str, length: int = _LONGEST_CELL) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def label(change: str) -> str:
    return change.replace("_", " ")


def _rate_cells(rate: Rate) -> list[str]:
    counts = (rate.cases, rate.passed, rate.failed, rate.errors, rate.unmeasured)
    interval = percent_range(rate.ci_low, rate.ci_high)
    return [percent(rate.pass_rate), interval, *(f"{n:,}" for n in counts)]


def runs_table(runs: Sequence[RunSummary]) -> Table:
    rows = [
        [run.name + " (unfinished)" * (not run.finished), *_rate_cells(run), f"{run.missing:,}"]
        for run in runs
    ]
    return Table("Runs", ["Run", *_RATE_COLUMNS, "Missing"], rows)


def run_sentence(run: RunSummary) -> str:
    size = f"{counted(run.cases, 'case')} and {counted(run.trials, 'trial')}"
    if run.pass_rate is None:
        return f"{run.name} has no pass rate: of its {size}, none passed or failed."
    interval = percent_range(run.ci_low, run.ci_high)
    return f"{run.name} passes {percent(run.pass_rate)} (95% interval {interval}), over {size}."


def judge_sentence(judge: JudgeCheck) -> str:
    reviewed = counted(judge.reviewed, "reviewed verdict")
    upheld = f"Analysts upheld {percent(judge.agreement)} of {reviewed}."
    if judge.refusal:
        return f"{upheld} {judge.refusal}"
    return (
        f"{upheld} The judge passes {percent(judge.sensitivity)} of good trials and fails"
        f" {percent(judge.specificity)} of bad ones. Corrected for that, the pass rate is"
        f" {percent(judge.corrected_pass_rate)} ({percent_range(judge.ci_low, judge.ci_high)})."
    )


def run_tables(run: RunDetails) -> dict[str, Table]:
    curves = enumerate(zip(run.pass_hat_k, run.pass_at_k, strict=True), 1)
    worst_first = sorted(run.results, key=lambda c: (c.outcome == "pass", c.passed - c.failed))
    return {
        "run": runs_table([run])._replace(title="Overall"),
        "curves": Table(
            "Repeated trials",
            ["k", "All k pass (pass^k)", "Any of k passes (pass@k)"],
            [[str(k), f"{every:.3f}", f"{one:.3f}"] for k, (every, one) in curves],
        ),
        "tags": Table(
            "By tag", ["Tag", *_RATE_COLUMNS], [[t.tag, *_rate_cells(t)] for t in run.tags]
        ),
        "families": Table(
            "Failures by family",
            ["Family", "Failures", "Share of trials"],
            [[f.name, f"{f.failures:,}", percent(f.share)] for f in run.families],
        ),
        "metrics": Table(
            "Metrics",
            ["Metric", "Mean", "Min", "p90", "Max", "Std dev", "Coverage"],
            [
                [
                    describe(name, {}).title,
                    *map(number, (d.mean, d.min, d.p90, d.max, d.std)),
                    percent(d.coverage),
                ]
                for name, d in run.metrics.items()
            ],
        ),
        "cases": Table(
            "Cases",
            ["Case", "Outcome", "Passed", "Failed", "Errors", "Unmeasured"],
            [
                [c.case_id, c.outcome, *map(str, (c.passed, c.failed, c.errors, c.unmeasured))]
                for c in worst_first
            ],
            words=(0, 1),
        ),
    }


def difference_sentence(result: Comparison) -> str:
    if result.difference is None:
        return "No case was measured in both runs."
    return (
        f"Difference: {points(result.difference)} points"
        f" on {counted(result.compared, 'shared case')} (95% interval"
        f" {points_range(result.ci_low, result.ci_high)}; p-value {chance(result.p_value)})."
    )


def counts_sentence(result: Comparison) -> str:
    parts = [f"{n:,} {label(change)}" for change, n in result.counts.items() if n]
    return f"Cases: {', '.join(parts) or 'none'}."


def remarks(result: Comparison) -> list[str]:
    """What to do next, and what else is worth knowing."""
    advice = [result.planning.advice] if result.planning else []
    return [*([result.next_step] if result.next_step else []), *advice, *result.notices]


def tally(passed: int, trials: int, errors: int) -> str:
    measured = [f"{passed} of {trials}"] if trials else []
    return ", ".join(measured + [counted(errors, "error")] * bool(errors)) or UNMEASURED


def cases_table(title: str, cases: Sequence[CaseComparison]) -> Table:
    rows = [
        [
            case.case_id,
            label(case.change),
            tally(case.baseline_passed, case.baseline_trials, case.baseline_errors),
            tally(case.candidate_passed, case.candidate_trials, case.candidate_errors),
            case.note or case.family or "",
        ]
        for case in cases
    ]
    columns = ["Case", "Change", "Baseline passed", "Candidate passed", "Family or note"]
    return Table(title, columns, rows, words=(0, 1, 4))


def by_importance(groups: Sequence[GroupComparison]) -> list[GroupComparison]:
    """Regressions, then gains, then the rest, each with the largest change in failures first."""
    rank = {"regressed": 0, "improved": 1, "unchanged": 2, "incomparable": 3}
    return sorted(
        groups, key=lambda g: (rank[g.change], -abs(g.candidate_failures - g.baseline_failures))
    )


def _groups_table(title: str, noun: str, groups: Sequence[GroupComparison]) -> Table:
    rows = [
        [
            group.name,
            "within noise" if group.change == "unchanged" and group.difference else group.change,
            f"{group.cases:,}" + f" (+{group.excluded:,} left out)" * bool(group.excluded),
            f"{group.baseline_failures:,} → {group.candidate_failures:,}",
            f"{group.baseline_errors:,} → {group.candidate_errors:,}",
            points(group.difference),
            points_range(group.ci_low, group.ci_high),
            chance(group.p_value),
        ]
        for group in by_importance(groups)
    ]
    columns = [
        noun,
        "Change",
        "Cases",
        "Failures",
        "Errors",
        "Points",
        "95% interval",
        "Adjusted p",
    ]
    found = any(group.basis == "failures" for group in groups)
    note = "Points: the change in the share of trials without that failure, in the cases it hit."
    return Table(title, columns, rows, note * found, (0, 1))


def _metrics_table(result: Comparison) -> Table:
    shown = [m for m in result.metrics if m.baseline.measured or m.candidate.measured]
    rows = [
        [
            metric.title,
            metric.change,
            metric.direction + ", blocks" * metric.hard,
            *(
                " → ".join(number(getattr(run, key)) for run in (metric.baseline, metric.candidate))
                for key in ("mean", "p90", "min", "max", "std")
            ),
            f"{metric.baseline.coverage:.0%} → {metric.candidate.coverage:.0%}",
        ]
        for metric in shown
    ]
    absent = ", ".join(metric.title.lower() for metric in result.metrics if metric not in shown)
    columns = ["Metric", "Change", "Better", "Mean", "p90", "Min", "Max", "Std dev", "Coverage"]
    blocked = any(metric.hard and metric.change == "regressed" for metric in shown)
    note = "A metric that blocks regresses when one case does, whatever its mean. " * blocked
    return Table(
        "Metrics", columns, rows, note + f"Not measured: {absent}." * bool(absent), (0, 1, 2)
    )


def comparison_tables(result: Comparison) -> dict[str, Table]:
    changed = result.changed_cases
    return {
        "runs": runs_table([result.baseline, result.candidate]),
        "families": _groups_table("Families", "Family", result.families),
        "tags": _groups_table("Tags", "Tag", result.tags),
        "metrics": _metrics_table(result),
        "cases": cases_table("Changed cases", [c for c in changed if c.difference is not None]),
        "excluded": cases_table(
            "Left out of the comparison", [c for c in changed if c.difference is None]
        ),
    }


def gains_sentence(result: Comparison) -> str:
    """The families that got significantly better, and those whose tests stopped crashing."""

    def names(families: list[GroupComparison]) -> str:
        return some([f"“{truncated(family.name)}”" for family in families], 8)

    ranked = by_importance(result.families)
    gains = [family for family in ranked if family.change == "improved"]
    calm = [
        family
        for family in ranked
        if family.excluded
        and family.baseline_errors > family.candidate_errors == 0
        and family.change not in ("improved", "regressed")
    ]
    kind = "Fixed or improved" if any(family.candidate_failures for family in gains) else "Fixed"
    parts = {kind: gains, "No longer crashing": calm}
    return " ".join(f"{title}: {names(found)}." for title, found in parts.items() if found)
