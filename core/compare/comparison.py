"""Compare a candidate run with a baseline, and reach a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from workbench.core.compare.cases import case_rows, judge_cases
from workbench.core.compare.drift import check_drift
from workbench.core.compare.findings import find
from workbench.core.compare.groups import compare_groups, family_groups, family_of_cases, tag_groups
from workbench.core.compare.metrics import HARD_OUTCOMES, compare_metrics
from workbench.core.compare.pairing import SUITE_ALPHA, Pairing, Reruns, not_crashing, passing
from workbench.core.compare.results import (
    Comparison,
    Finding,
    MetricComparison,
    Planning,
    count_changes,
)
from workbench.core.runs.metrics import Direction
from workbench.core.runs.run import Run
from workbench.core.runs.summary import summarize
from workbench.core.stats.differences import paired_difference, plan
from workbench.core.stats.exact import Paired, significant, suite_test
from workbench.core.wording import counted, percent, some

# Where the runs are closer than this, planning asks what would detect this much.
_SMALL_CHANGE = 0.05


@dataclass(frozen=True)
class Options:
    named: bool = True
    """Whether the user chose both runs by name, which declares their set-ups as under test."""
    allow_suite_drift: bool = False
    allow_config_drift: bool = False
    deterministic: bool = False
    directions: Mapping[str, Direction] = field(default_factory=dict)
    reruns: Reruns = field(default_factory=Reruns)


def compare(baseline: Run, candidate: Run, options: Options | None = None) -> Comparison:
    """Pair two runs by case. Raises `IncomparableError` for differences nobody declared."""
    options = options or Options()
    drift = check_drift(
        baseline,
        candidate,
        named=options.named,
        allow_suite=options.allow_suite_drift,
        allow_config=options.allow_config_drift,
    )
    deterministic = options.deterministic or candidate.info.setup.get("deterministic") is True
    pairing = Pairing(baseline, candidate, drift.set_aside, options.reruns)
    verdicts = judge_cases(pairing, {"pass": passing, **HARD_OUTCOMES}, deterministic)
    families = family_groups(pairing)
    groups = compare_groups(
        pairing, families + tag_groups(pairing), verdicts["pass"].change, deterministic
    )
    findings = find(pairing, verdicts, groups, deterministic)
    metrics = compare_metrics(pairing, options.directions, deterministic)
    _follow_findings(metrics, findings)
    cases = case_rows(pairing, verdicts["pass"], family_of_cases(pairing, families))

    xa, ka, xb, kb = shared = pairing.passes.where(pairing.passes.comparable)
    difference, low, high = paired_difference(shared) or (None, None, None)
    tails = suite_test(shared) if len(ka) else None
    suspect = np.any([verdict.change == "suspect" for verdict in verdicts.values()], axis=0)
    lost = (pairing.passes.baseline_trials > 0) & (pairing.passes.candidate_trials == 0)
    suspect |= lost & (pairing.tally(pairing.runs[1]) > 0)
    unjudged = Comparison(
        verdict="inconclusive",
        summary="",
        reasons=[],
        findings=[],
        notices=drift.notices + _retry_notices(pairing),
        baseline=summarize(pairing.runs[0]),
        candidate=summarize(pairing.runs[1]),
        compared=len(ka),
        baseline_rate=(xa / ka).mean() if len(ka) else None,
        candidate_rate=(xb / kb).mean() if len(kb) else None,
        difference=difference,
        ci_low=low,
        ci_high=high,
        p_value=tails.two_sided if tails else None,
        p_worse=tails.lower if tails else None,
        p_better=tails.higher if tails else None,
        unseen_drop=None if low is None else max(0.0, -low),
        planning=_planning(shared),
        deterministic=deterministic,
        suspects=pairing.names(suspect),
        rerun_cases=list(dict.fromkeys(c for run in options.reruns.candidate for c in run.cases)),
        counts=count_changes(cases),
        cases=cases,
        families=[group for group in groups if group.basis != "tag"],
        tags=[group for group in groups if group.basis == "tag"],
        metrics=metrics,
    )
    return with_findings(unjudged, findings)


def with_findings(comparison: Comparison, more: list[Finding]) -> Comparison:
    """The comparison with these findings added, and its verdict and summary to match."""
    findings = sorted([*comparison.findings, *more], key=lambda f: f.verdict != "regression")
    judged = comparison.model_copy(
        update={
            "findings": findings,
            "reasons": [finding.text for finding in findings],
            "verdict": findings[0].verdict if findings else "pass",
        }
    )
    judged.summary = _summary(judged)
    return judged


def _retry_notices(pairing: Pairing) -> list[str]:
    cases = pairing.names(pairing.retried & (pairing.fresh(not_crashing).candidate_trials > 0))
    text = f"The counts include a rerun of what the candidate left with no verdict: {some(cases)}."
    return [text] if cases else []


def _follow_findings(metrics: list[MetricComparison], findings: list[Finding]) -> None:
    """A hard metric reads as regressed exactly when it blocks."""
    blocked = {finding.check for finding in findings if finding.verdict == "regression"}
    for metric in metrics:
        if metric.hard and metric.name in blocked:
            metric.change = "regressed"
        elif metric.hard and metric.change == "regressed":
            metric.change = "unchanged"


def _summary(result: Comparison) -> str:
    old, new = result.baseline.name, result.candidate.name
    rates = f"from {percent(result.baseline_rate)} to {percent(result.candidate_rate)}"
    shared = f" on the {result.compared:,} of {len(result.cases):,} cases that both measured"
    shared *= result.compared < len(result.cases)
    rates += shared
    gained = (result.difference or 0) > 0 and significant(result.p_better or 0.0, SUITE_ALPHA)
    if result.findings:
        cause = result.findings[0].text.rstrip(".")
        cause = cause[0].lower() + cause[1:]
        if result.verdict == "inconclusive":
            return f"It is too early to tell whether {new} can replace {old}: {cause}."
        although = f", although the pass rate rose {rates}" if gained else ""
        return f"Do not replace {old} with {new} yet: {cause}{although}."
    if gained:
        unseen = result.unseen_drop
        caveat = (
            f", though on other cases it could be up to {100 * unseen:.1f} points lower"
            if unseen
            else ""
        )
        gain = f"nothing measurably broke, and the pass rate rose {rates}"
        return f"{new} can replace {old}: {gain}{caveat}."
    return (
        f"{new} is not measurably worse than {old} ({percent(result.candidate_rate)} against"
        f" {percent(result.baseline_rate)}{shared}), though a drop of up to"
        f" {100 * (result.unseen_drop or 0):.1f} points could have gone unseen."
    )


def _planning(shared: Paired) -> Planning | None:
    """Advice for as long as the interval cannot say which run is better."""
    interval = paired_difference(shared)
    if interval is None or not interval.low <= 0 <= interval.high:
        return None
    needed = plan(shared, max(abs(interval.estimate), _SMALL_CHANGE))
    if needed is None:
        return None
    more = max(0, needed.cases - len(shared.baseline_trials))
    size = f"a change of {100 * needed.change:.1f} points"
    fewest = min(shared.baseline_trials.min(), shared.candidate_trials.min())
    trials = needed.trials if more and needed.trials and needed.trials > fewest else None
    if not more:
        advice = f"There are already enough cases to detect {size} four times in five."
    else:
        instead = f", or run each case {trials:,} times" if trials else ""
        advice = f"To detect {size} four times in five, add about {counted(more, 'case')}{instead}."
    return Planning(change=needed.change, more_cases=more, trials=trials, advice=advice)
