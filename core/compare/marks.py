"""The single trials that show what changed. A trial is a row of `loading.trial_rows`."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.core.compare.results import Comparison

Trials = Sequence[Mapping[str, Any]]


def mark_failures(
    result: Comparison, baseline: Trials, candidate: Trials, *, family_of: Mapping[str, Any]
) -> dict[str, str]:
    """Fixed, New failure or Still failing, by trace id, for the failures in `family_of`.

    A failure is fixed or new where its case or its family changed by more than chance.
    """
    case = {row.case_id: row.change for row in result.cases}
    family = {row.family_id: row.change for row in result.families if row.basis == "failures"}

    def changes(trial: Mapping[str, Any]) -> set[str | None]:
        return {case.get(trial["case_id"]), family.get(family_of[trial["trace_id"]])}

    marks = {}
    for trial in baseline:
        if trial["trace_id"] in family_of and changes(trial) & {
            "fixed",
            "likely_fixed",
            "improved",
        }:
            marks[trial["trace_id"]] = "Fixed"
    for trial in candidate:
        if trial["trace_id"] in family_of:
            is_new = changes(trial) & {"regression", "suspect", "regressed"}
            marks[trial["trace_id"]] = "New failure" if is_new else "Still failing"
    return marks


def telling_pair(baseline: Trials, candidate: Trials) -> tuple[str | None, str | None]:
    """Of one case's trials, a pass from the run that did better and a failure from the other."""

    def rate(trials: Trials) -> float:
        return sum(trial["status"] == "success" for trial in trials) / max(len(trials), 1)

    def pick(trials: Trials, other: Trials) -> str | None:
        order = ["failure", "error", "unknown", "success"]
        order = ["success", *order] if rate(trials) > rate(other) else order
        best = min(trials, key=lambda trial: order.index(trial["status"]), default=None)
        return best["trace_id"] if best else None

    return pick(baseline, candidate), pick(candidate, baseline)
