"""A run's pass rate, corrected for the mistakes that analysts found in its verdicts."""

from workbench.core.runs.run import Run
from workbench.core.runs.summary import JudgeCheck
from workbench.core.stats.judge import Proportion, Reviews, accuracy, corrected_rate
from workbench.core.stats.rates import effective_size, measured

FEWEST_REVIEWS = 10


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
