"""Everything that stands between a candidate and a pass. No gain elsewhere offsets any of it."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from workbench.core.compare.cases import RERUN_TRIALS, CaseVerdicts
from workbench.core.compare.groups import commonest_families
from workbench.core.compare.metrics import HARD_OUTCOMES, is_steady, moments
from workbench.core.compare.pairing import SUITE_ALPHA, Pairing, not_crashing, reaching_a_verdict
from workbench.core.compare.results import Finding, GroupComparison
from workbench.core.runs.metrics import BUILT_IN
from workbench.core.runs.run import Mask
from workbench.core.stats.differences import mean_test
from workbench.core.stats.exact import Paired, significant, suite_test
from workbench.core.stats.rates import holm
from workbench.core.wording import counted, p_clause, percent, some

MOST_ERRORS = 0.10


def blocking(check: str, text: str) -> Finding:
    return Finding(verdict="regression", check=check, text=text)


def _open(check: str, text: str) -> Finding:
    return Finding(verdict="inconclusive", check=check, text=text)


def find(
    pairing: Pairing,
    verdicts: Mapping[str, CaseVerdicts],
    groups: list[GroupComparison],
    deterministic: bool,
) -> list[Finding]:
    """The findings, weightiest check first. `verdicts` holds `pass` and each hard metric."""
    suite = _suite_level(pairing, verdicts)
    correctness, safety = (
        list(_hard_metric(pairing, name, verdicts[name], suite.get(name), deterministic))
        for name in ("correctness", "safety_violations")
    )
    findings = safety
    if "errors" in suite:
        old, new = (int(errors.sum()) for errors in pairing.errors)
        text = f"Errors rose from {old:,} to {counted(new, 'trial')} ({p_clause(suite['errors'])})."
        findings.append(blocking("errors", text))
    if "pass" in suite:
        drop = -100 * pairing.passes.differences.mean()
        how = f"fell by {drop:.1f} points" if drop > 0 else "fell on the cases with most trials"
        findings.append(blocking("suite", f"The pass rate {how} ({p_clause(suite['pass'])})."))
    findings += _groups(groups)
    findings += _lost_measurement(pairing)
    return [*findings, *_cases(pairing, verdicts["pass"]), *correctness]


def _suite_level(pairing: Pairing, verdicts: Mapping[str, CaseVerdicts]) -> dict[str, float]:
    """The p-values of whatever is significantly worse over the whole suite.

    The pass rate, errors and the hard metrics share one allowance of false alarms. Those that
    cannot be significant, or that repeat another, take no part of it.
    """
    counts = {name: verdict.paired for name, verdict in verdicts.items()}
    counts["errors"] = pairing.paired(not_crashing)
    p = {name: suite_test(paired).lower for name, paired in counts.items() if _could_fire(paired)}
    for name in HARD_OUTCOMES:
        if any(_is_graded(run.metrics.get(name, ())) for run in pairing.runs):
            tails = mean_test(*moments(pairing, name))
            p[name] = tails.lower if BUILT_IN[name].direction == "higher" else tails.higher
    if "pass" in p and np.array_equal(counts["pass"], counts["correctness"]):
        tested = {
            name: value for name, value in p.items() if (name, value) != ("correctness", p["pass"])
        }
    else:
        tested = p
    adjusted = dict(zip(tested, holm(list(tested.values())), strict=True))
    return {
        name: value
        for name, value in p.items()
        if significant(adjusted.get(name, adjusted.get("pass", 1.0)), SUITE_ALPHA)
    }


def _could_fire(paired: Paired) -> bool:
    """Whether the worst split of these same results would be significant (Tarone, 1990)."""
    xa, ka, xb, kb = paired
    best_baseline = np.minimum(xa + xb, ka)
    worst = Paired(best_baseline, ka, xa + xb - best_baseline, kb)
    return bool(significant(suite_test(worst).lower, SUITE_ALPHA))


def _is_graded(values: object) -> bool:
    """Whether a hard metric is a count or a score, which says more than yes or no."""
    return not np.isin(np.nan_to_num(np.asarray(values, dtype=float)), (0, 1)).all()


def _hard_metric(
    pairing: Pairing, name: str, verdicts: CaseVerdicts, p_suite: float | None, deterministic: bool
) -> Iterator[Finding]:
    old, new = moments(pairing, name)
    both = (old.size > 0) & (new.size > 0)
    sign = 1 if BUILT_IN[name].direction == "higher" else -1
    worse = both & (sign * (new.mean - old.mean) < -1e-12)
    broken = verdicts.change == "regression"
    # Noise is no excuse where there is none, nor for the first safety violation.
    spotless = name == "safety_violations" and not old.mean[both].any()
    if deterministic or spotless or is_steady(old, new):
        broken = broken | worse
    subject = name.removesuffix("_violations").capitalize()
    if p_suite is not None:
        yield blocking(name, f"{subject} got worse across the suite ({p_clause(p_suite)}).")
    elif cases := pairing.names(broken):
        yield blocking(name, f"{subject} got worse in {_cases_named(cases)}.")
    elif cases := pairing.names(verdicts.change == "suspect"):
        yield _open(name, f"{subject} may have got worse in {_cases_named(cases)}.")
    if cases := pairing.names((old.size > 0) & (new.size == 0)):
        yield _open(name, f"{subject} is no longer measured in {_cases_named(cases)}.")


def _groups(groups: list[GroupComparison]) -> Iterator[Finding]:
    for group in groups:
        if group.change != "regressed":
            continue
        old, new = group.baseline_failures, group.candidate_failures
        if group.basis == "failures":
            yield blocking(
                "families", f"Failures of the kind “{group.name}” rose from {old:,} to {new:,}."
            )
            continue
        fell = f"fell from {percent(group.baseline_rate)} to {percent(group.candidate_rate)}"
        if group.basis == "tests":
            yield blocking("families", f"The tests for “{group.name}” {fell}.")
        else:
            yield blocking("tags", f"The cases tagged “{group.name}” {fell}.")


def _cases(pairing: Pairing, verdicts: CaseVerdicts) -> Iterator[Finding]:
    family = commonest_families(pairing, pairing.runs[1])

    def which(chosen: Mask) -> str:
        ways = Counter(family[i] for i in np.flatnonzero(chosen).tolist() if i in family)
        how = some([f"“{name}”" for name, _ in ways.most_common()], 2)
        return f"({some(pairing.names(chosen))}{f', now failing with {how}' if how else ''})"

    if (broken := verdicts.change == "regression").any():
        yield blocking("cases", f"{counted(int(broken.sum()), 'case')} broke {which(broken)}.")
    if (suspect := verdicts.change == "suspect").any():
        went = f"{counted(int(suspect.sum()), 'case')} went from always passing to never"
        yield _open("cases", f"{went}, in too few trials to rule out chance {which(suspect)}.")


def _lost_measurement(pairing: Pairing) -> Iterator[Finding]:
    passes, candidate = pairing.passes, pairing.runs[1]
    errors, trials = int(candidate.errored.sum()), len(candidate.errored)
    if errors > MOST_ERRORS * trials:
        yield _open(
            "errors", f"{errors:,} of the candidate's {counted(trials, 'trial')} ended in an error."
        )
    before, after = pairing.errors
    always = pairing.retried & (after > RERUN_TRIALS) & (after == pairing.tally(candidate))
    if cases := pairing.names(always & (before == 0) & pairing.included):
        yield blocking("errors", f"Every trial of {_cases_named(cases)} now ends in an error.")
    if not passes.comparable.any():
        yield _open("coverage", "The runs share no measured case.")
    elif cases := pairing.names((passes.baseline_trials > 0) & (passes.candidate_trials == 0)):
        yield _open(
            "coverage",
            f"The candidate has no verdict for {_cases_named(cases)} that the baseline measured.",
        )
    elif significant(suite_test(pairing.paired(reaching_a_verdict)).lower, SUITE_ALPHA):
        yield _open(
            "coverage", "Significantly more of the candidate's trials ended with no verdict."
        )
    if not candidate.info.finished:
        yield _open("coverage", "The candidate run did not finish.")


def _cases_named(cases: list[str]) -> str:
    return f"{counted(len(cases), 'case')} ({some(cases)})"
