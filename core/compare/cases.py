"""What became of each case. The rules read the same with the two runs swapped."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.core.compare.pairing import CASE_ALPHA, Outcome, Pairing, passing
from workbench.core.compare.results import CASE_CHANGES, CaseComparison
from workbench.core.stats.exact import Paired, case_test, continued_case_test, significant
from workbench.core.stats.rates import Floats

RERUN_TRIALS = 10
# Just enough for a lone suspect that passed once and has now failed eleven times.
_CONTINUED_ALPHA = 0.035


class CaseVerdicts(NamedTuple):
    """One outcome, such as passing or staying safe, with one element a case."""

    paired: Paired
    change: NDArray[np.str_]
    p_value: Floats


def judge_cases(
    pairing: Pairing, outcomes: Mapping[str, Outcome], deterministic: bool
) -> dict[str, CaseVerdicts]:
    """Classify every case on every outcome, with one allowance of false alarms for them all."""
    counts = {name: pairing.paired(outcome) for name, outcome in outcomes.items()}
    # Correctness often repeats pass or fail exactly, and should then cost nothing.
    keys = {name: np.stack(paired).tobytes() for name, paired in counts.items()}
    distinct = {keys[name]: paired for name, paired in counts.items()}
    together = Paired(*np.concatenate([np.stack(one) for one in distinct.values()], axis=1))
    tests = np.stack([case_test(together), case_test(together.swapped())])
    p_values = dict(zip(distinct, np.split(tests, len(distinct), axis=1), strict=True))
    verdicts = {}
    for name, paired in counts.items():
        worse, better = p_values[keys[name]]
        change = _classify(paired, worse, better, deterministic)
        verdicts[name] = CaseVerdicts(paired, change, np.minimum(worse, better))
        _settle(verdicts[name], pairing.fresh(outcomes[name]), pairing.retried)
    return verdicts


def _classify(
    paired: Paired, worse: Floats, better: Floats, deterministic: bool
) -> NDArray[np.str_]:
    xa, ka, xb, kb = paired
    fell, rose = xb * ka < xa * kb, xb * ka > xa * kb
    rules = {
        "not_comparable": ~paired.comparable,
        "regression": fell & (deterministic | significant(worse, CASE_ALPHA)),
        "fixed": rose & (deterministic | significant(better, CASE_ALPHA)),
        "suspect": (xa == ka) & (xb == 0),
        "likely_fixed": (xa == 0) & (xb == kb),
        "unchanged_pass": (xa == ka) & (xb == kb),
        "unchanged_failure": (xa == 0) & (xb == 0),
    }
    return np.select(list(rules.values()), list(rules), "flaky")


def _settle(verdicts: CaseVerdicts, fresh: Paired, retried: NDArray[np.bool_]) -> None:
    """Turn the suspects that were rerun into regressions or flaky cases, in place."""
    paired, change, p_value = verdicts
    # A rerun that mostly crashed clears nobody.
    enough = RERUN_TRIALS * 0.8
    rerun = (change == "suspect") & (fresh.candidate_trials >= enough)
    on_both = rerun & (fresh.baseline_trials >= enough)
    # The first trials made these cases suspects, so only the fresh ones are evidence.
    p_value[on_both] = case_test(fresh.where(on_both))
    change[on_both] = np.where(significant(p_value[on_both], CASE_ALPHA), "regression", "flaky")

    # A baseline target that now fails too may be running the new code, so its record stands.
    alone = rerun & (~on_both | (fresh.baseline_passes + fresh.candidate_passes == 0))
    in_all = paired.candidate_trials + fresh.candidate_trials * ~retried
    continued = Paired(*paired[:2], fresh.candidate_passes, in_all).where(alone)
    p_value[alone] = continued_case_test(continued, int(paired.varying.sum()))
    change[alone & (fresh.candidate_passes > 0)] = "flaky"
    change[alone & significant(p_value, _CONTINUED_ALPHA)] = "regression"


def case_rows(
    pairing: Pairing, verdicts: CaseVerdicts, family: Mapping[int, str]
) -> list[CaseComparison]:
    """Every case, with those that need attention first."""
    present = np.stack([pairing.tally(run) > 0 for run in pairing.runs])
    change = np.where(present.all(axis=0), verdicts.change, "missing").tolist()
    counts = [
        column
        for run, errors in zip(pairing.runs, pairing.errors, strict=True)
        for column in (pairing.tally(run, run.passed), pairing.tally(run, run.measured), errors)
    ]
    comparable, p_values = verdicts.paired.comparable.tolist(), verdicts.p_value.tolist()
    notes = _notes(pairing)
    rows = [
        CaseComparison(
            case_id=pairing.cases[i],
            change=change[i],
            family=family.get(i),
            baseline_passed=xa,
            baseline_trials=ka,
            baseline_errors=ea,
            candidate_passed=xb,
            candidate_trials=kb,
            candidate_errors=eb,
            difference=xb / kb - xa / ka if comparable[i] else None,
            p_value=p_values[i] if comparable[i] else None,
            note=notes.get(pairing.cases[i]),
        )
        for i, (xa, ka, ea, xb, kb, eb) in enumerate(np.stack(counts, axis=1).tolist())
    ]
    order = {name: rank for rank, name in enumerate(CASE_CHANGES)}
    return sorted(rows, key=lambda row: (order[row.change], -abs(row.difference or 0)))


def _notes(pairing: Pairing) -> dict[str, str]:
    notes = {}
    xa, ka, xb, kb = pairing.fresh(passing)
    for i in np.flatnonzero(kb):
        before = f", and the baseline {xa[i]} of {ka[i]}" if ka[i] else ""
        notes[pairing.cases[i]] = f"On a rerun it passed {xb[i]} of {kb[i]}{before}."
    for role, run, errors in zip(
        ("baseline", "candidate"), pairing.runs, pairing.errors, strict=True
    ):
        lost = pairing.tally(run, run.measured) == 0
        notes |= dict.fromkeys(pairing.names(lost), f"The {role} has no verdict.")
        notes |= dict.fromkeys(pairing.names(lost & (errors > 0)), f"The {role} has only errors.")
        notes |= dict.fromkeys(
            pairing.names(pairing.tally(run) == 0), f"The {role} did not run it."
        )
    return notes | dict(pairing.set_aside)
