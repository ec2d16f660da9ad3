from itertools import product
from math import prod

import numpy as np
import pytest
from scipy import stats

from workbench.core.stats.differences import (
    Moments,
    cases_needed,
    mean_test,
    paired_difference,
    plan,
)
from workbench.core.stats.exact import (
    Paired,
    case_test,
    continued_case_test,
    fisher,
    significant,
    suite_test,
)


def table(both, first_only, second_only, neither):
    """A published paired table. The first method is our candidate."""
    counts = (both, first_only, second_only, neither)
    return Paired.of(np.repeat([1, 0, 1, 0], counts), 1, np.repeat([1, 1, 0, 0], counts), 1)


def test_published_paired_tables():
    assert paired_difference(table(1, 1, 7, 12))[1:] == pytest.approx((-0.508, -0.013), abs=5e-4)
    larger = table(59, 6, 16, 80)
    assert paired_difference(larger)[1:] == pytest.approx((-0.1195, -0.0032), abs=5e-5)
    assert suite_test(larger).two_sided == pytest.approx(0.052479, abs=5e-7)


def test_three_clean_breaks_are_certain_here_but_not_elsewhere():
    paired = Paired.of(5, 5, [0] * 3 + [5] * 47, 5)
    assert suite_test(paired).lower == pytest.approx(252.0**-3)
    assert paired_difference(paired) == pytest.approx((-0.06, -0.141, 0.025), abs=5e-4)


def test_exact_tests_equal_a_full_enumeration_with_unequal_trials():
    paired = Paired.of([3, 2, 4, 1], [3, 5, 4, 2], [0, 1, 2, 3], [4, 2, 6, 3])
    xa, ka, xb, kb = paired
    nulls = [stats.hypergeom(*design) for design in zip(ka + kb, xa + xb, kb, strict=True)]
    mass, below = ([getattr(n, f)(np.arange(7)) for n in nulls] for f in ("pmf", "cdf"))
    own = [cdf[x] for cdf, x in zip(below, xb, strict=True)]
    as_low, as_bad = 0, np.zeros(4)
    for outcome in product(*(range(k + 1) for k in kb)):
        chance = prod(pmf[x] for pmf, x in zip(mass, outcome, strict=True))
        smallest = min(cdf[x] for cdf, x in zip(below, outcome, strict=True))
        as_low += chance * (sum(outcome) <= xb.sum())
        as_bad += chance * (smallest <= np.array(own) + 1e-12)
    assert fisher(paired) == pytest.approx(own)
    assert suite_test(paired).lower == pytest.approx(as_low)
    assert suite_test(paired.swapped()).higher == pytest.approx(as_low)
    assert case_test(paired) == pytest.approx(as_bad)


def test_large_suites_keep_their_tails():
    p = suite_test(table(0, 4500, 5500, 0)).lower
    assert p == pytest.approx(stats.binom.cdf(4500, 10_000, 0.5), rel=1e-6)
    assert suite_test(Paired.of([10] * 10_000, 10, 0, 10)) == pytest.approx((0, 1))


def test_steady_cases_cost_a_broken_one_nothing():
    paired = Paired.of([3] * 500 + [0] * 500, 3, [0] + [3] * 499 + [0] * 500, 3)
    assert significant(case_test(paired)[0], 0.05)
    assert not significant(case_test(paired)[0], 0.0499)


@pytest.mark.parametrize("trials", [1, 5, 10])
def test_false_alarms_stay_within_alpha(trials):
    random, alarms = np.random.default_rng(2), []
    for chances in random.beta(0.6, 0.8, (600, 40)):
        old, new = random.binomial(trials, [chances, chances])
        paired = Paired.of(old, trials, new, trials)
        alarms.append([suite_test(paired).lower <= 0.05, case_test(paired).min() <= 0.05])
    assert np.mean(alarms, axis=0).max() <= 0.065


def test_continuing_only_suspects_raises_few_false_alarms():
    random, alarms = np.random.default_rng(3), []
    for chances in random.beta(0.6, 0.8, (600, 100)):
        old, new, more = random.binomial([[3], [3], [10]], chances)
        looked_at = Paired.of(old, 3, new, 3).varying.sum()
        continued = Paired.of(old, 3, more, 13).where((old == 3) & (new == 0))
        alarms.append((continued_case_test(continued, looked_at) <= 0.05).any())
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("trials", [1, 10])
def test_the_interval_covers_the_true_difference(trials):
    random, held = np.random.default_rng(4), []
    for chances in random.beta(8, 2, (1500, 30)):
        old, new = random.binomial(trials, [chances, chances * (random.random(30) > 0.25)])
        _, low, high = paired_difference(Paired.of(old, trials, new, trials))
        held.append(low <= -0.2 <= high)
    assert np.mean(held) >= 0.93


@pytest.mark.parametrize("trials", [1, 4])
def test_the_mean_test_holds_its_level_on_skewed_values_and_finds_a_shift(trials):
    random, case = np.random.default_rng(5), np.repeat(np.arange(30), trials)

    def fires(factor):
        scale = random.lognormal(size=30)[case]
        old, new = scale * random.lognormal(0, 0.3, (2, len(case)))
        runs = (Moments.of(case, values, 30) for values in (old, factor * new))
        return mean_test(*runs).two_sided <= 0.05

    assert np.mean([fires(1) for _ in range(1000)]) <= 0.06
    assert np.mean([fires(2) for _ in range(100)]) >= 0.9


def test_planning_matches_miller_and_delivers_its_power():
    assert cases_needed(1 / 9, 0.03) == 969
    random = np.random.default_rng(6)

    def draw(cases):
        chances = random.uniform(0.2, 0.9, cases)
        old, new = random.binomial(4, [chances, chances - 0.05])
        return Paired.of(old, 4, new, 4)

    needed = plan(draw(2000), 0.05)
    found = [paired_difference(draw(needed.cases)).high < 0 for _ in range(500)]
    assert np.mean(found) == pytest.approx(0.8, abs=0.08)
    assert needed.trials == 1


def test_one_trial_can_only_advise_more_cases():
    assert plan(table(20, 5, 7, 18), 0.05).trials is None
    assert plan(table(10, 0, 0, 0), 0.05).cases > 50
    assert plan(table(1, 0, 0, 0), 0.05) is None
