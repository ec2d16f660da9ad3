"""People as judges: giving the verdicts that a run lacks, and checking those that it has."""

from workbench.core.curation import log
from workbench.core.errors import WorkbenchError
from workbench.core.runs.run import Run
from workbench.core.runs.summary import JudgeCheck
from workbench.core.stats.judge import Proportion, Reviews, accuracy, corrected_rate
from workbench.core.stats.rates import effective_size, measured
from workbench.core.store import Database, scalar
from workbench.core.store.bulk import insert, keys_table

FEWEST_REVIEWS = 10


def rule_on(
    db: Database, author: log.Author, keys: list[int], passed: bool, reason: str | None
) -> int:
    """Record a verdict on trials that have none. A recorded one, or an error, is never replaced."""
    query = """SELECT trace_id FROM trace_rows
        WHERE key IN (SELECT unnest(?)) AND (status != 'unknown' OR run_id IS NULL) LIMIT 1"""
    if other := scalar(db, query, [keys]):
        raise WorkbenchError(
            f"{other} is not an unmeasured trial of a run.",
            "List those with `workbench trace list --run RUN --status unknown`.",
        )
    edit_id = log.record(db, author, "mark_pass" if passed else "mark_fail", members=keys)
    decision = "dismissed" if passed else "added"
    insert(db, "reviews", keys_table(keys), edit_id=edit_id, decision=decision, reason=reason)
    return edit_id


def check_judge(run: Run, reviews: Reviews) -> JudgeCheck | None:
    """None where no verdict of this run has been reviewed."""
    passes, trials = measured(run.per_case(run.passed), run.per_case(run.measured))
    if not sum(reviews) or not len(trials):
        return None
    judged = Proportion(float((passes / trials).mean()), effective_size(passes / trials))
    rates = accuracy(reviews, judged.value)
    check = JudgeCheck(
        reviewed=sum(reviews),
        agreement=(reviews.true_passes + reviews.true_failures) / sum(reviews),
        sensitivity=rates[0].value if rates else None,
        specificity=rates[1].value if rates else None,
    )
    of_passes = reviews.true_passes + reviews.false_passes
    of_failures = reviews.true_failures + reviews.false_failures
    if min(of_passes, of_failures) < FEWEST_REVIEWS:
        check.refusal = (
            f"A corrected rate needs {FEWEST_REVIEWS} reviewed passes and {FEWEST_REVIEWS}"
            f" reviewed failures; there are {of_passes} and {of_failures}."
        )
    elif rates and (interval := corrected_rate(judged, *rates)):
        check.corrected_pass_rate, check.ci_low, check.ci_high = interval
    else:
        check.refusal = (
            "On these reviews the judge cannot be told from chance, so no correction is possible."
        )
    return check
