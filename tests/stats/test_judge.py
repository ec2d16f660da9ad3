import numpy as np
import pytest

from workbench.core.stats.judge import Proportion, Reviews, accuracy, corrected_rate
from workbench.core.stats.rates import wilson


def test_the_estimate_undoes_the_judges_errors():
    found = corrected_rate(Proportion(0.66, 1000), Proportion(0.9, 200), Proportion(0.7, 200))
    assert found.estimate == pytest.approx(0.6)
    plain = wilson(660, 1000)
    assert found.high - found.low > 2 * (plain.high - plain.low)


def test_a_judge_near_chance_is_refused():
    assert corrected_rate(Proportion(0.5, 1000), Proportion(0.55, 40), Proportion(0.55, 40)) is None


def test_reviewing_mostly_failures_does_not_bias_the_accuracy():
    # A judge with sensitivity 0.9 and specificity 0.7, on an agent that passes 60%.
    evenly, mostly_failures = Reviews(54, 12, 28, 6), Reviews(54, 12, 280, 60)
    for reviews in (evenly, mostly_failures):
        assert [rate.value for rate in accuracy(reviews, 0.66)] == pytest.approx([0.9, 0.7])
    assert accuracy(Reviews(0, 0, 30, 2), 0.66) is None


@pytest.mark.parametrize(("passes", "failures"), [(60, 40), (20, 150)])
def test_the_interval_covers_the_true_rate(passes, failures):
    random, held = np.random.default_rng(7), []
    for _ in range(1000):
        rate = random.binomial(400, 0.66) / 400
        good, bad = random.binomial([passes, failures], [54 / 66, 28 / 34])
        rates = accuracy(Reviews(good, passes - good, bad, failures - bad), rate)
        if found := corrected_rate(Proportion(rate, 400), *rates):
            held.append(found.low <= 0.6 <= found.high)
    assert len(held) > 800
    assert np.mean(held) >= 0.93
