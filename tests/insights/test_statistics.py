import numpy as np
import pytest
from scipy.stats import fisher_exact

from workbench.core.stats.enrichment import Tally, compare_traits, difference
from workbench.core.stats.rates import holm
from workbench.core.stats.saturation import chance_of_new, kinds_so_far


def tried(inside, cases, has):
    return compare_traits(inside, cases, *np.nonzero(has))


def found(inside, cases, has):
    traits = tried(inside, cases, has)
    adjusted = holm([trait.p_value for trait in traits])
    return [trait.code for trait, p in zip(traits, adjusted, strict=True) if p <= 0.05]


def noise(rng, n_cases, trials):
    """A family that haunts a few cases, and 30 traits that have nothing to do with it."""
    cases = np.repeat(np.arange(n_cases), trials)
    inside = (rng.random(n_cases) < 0.15)[cases] & (rng.random(len(cases)) < 0.9)
    rates = rng.uniform(0.02, 0.7, 30)
    of_case = (rng.random((n_cases, 30)) < rates)[cases]
    of_trace = rng.random((len(cases), 30)) < rates
    sticks = (rng.random((n_cases, 30)) < np.linspace(0, 1.3, 30))[cases]
    return inside, cases, np.where(sticks, of_case, of_trace)


@pytest.mark.parametrize(("n_cases", "trials"), [(300, 1), (50, 4), (30, 10)])
def test_noise_yields_nothing(n_cases, trials):
    rng = np.random.default_rng(trials)
    alarms = sum(bool(found(*noise(rng, n_cases, trials))) for _ in range(200))
    assert alarms <= 10


def test_treating_repeated_trials_as_independent_would_find_things_in_noise():
    rng = np.random.default_rng(0)
    samples = (noise(rng, 30, 10) for _ in range(20))
    assert sum(bool(found(inside, np.arange(300), has)) for inside, _, has in samples) > 15


def test_a_planted_trait_is_found_among_noise():
    rng = np.random.default_rng(1)
    inside, cases, has = noise(rng, 300, 1)
    has[:, 7] = rng.random(300) < np.where(inside, 0.8, 0.3)
    assert found(inside, cases, has) == [7]


def test_a_version_that_breaks_three_cases_in_every_trial_is_found():
    cases = np.repeat(np.arange(40), 10)
    second = np.tile(np.arange(10) >= 5, 40)
    assert found((cases < 3) & second, cases, second[:, None]) == [0]


def test_the_tag_of_one_case_is_no_finding_however_often_the_case_ran():
    cases = np.concatenate([np.zeros(20, int), np.arange(1, 21)])
    tagged = (cases <= 1)[:, None]
    assert found(cases == 0, cases, tagged) == []


def test_one_trial_a_case_is_fishers_test():
    inside = np.arange(60) < 12
    has = np.isin(np.arange(60), [*range(9), *range(20, 30)])[:, None]
    (trait,) = tried(inside, np.arange(60), has)
    one_sided = fisher_exact([[9, 3], [10, 38]], alternative="greater").pvalue
    assert trait.p_value == pytest.approx(2 * one_sided)


def test_the_difference_matches_newcombes_table():
    gap = difference(Tally(56, 70, 70), Tally(48, 80, 80))
    assert gap == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(("kinds", "read"), [(8, 15), (8, 100), (60, 40), (300, 150)])
def test_the_bound_covers_the_true_chance_of_a_new_kind(kinds, read):
    rng = np.random.default_rng(kinds + read)
    shares = 1 / np.arange(1, kinds + 1)
    shares /= shares.sum()
    covered = 0
    for _ in range(400):
        seen = rng.choice(kinds, read, p=shares)
        chance = chance_of_new(seen.tolist())
        covered += np.delete(shares, seen).sum() <= chance.at_most
    assert covered >= 0.95 * 400


def test_traces_with_nothing_wrong_are_read_but_are_no_kind():
    assert kinds_so_far(["a", None, "a", "b"]) == [1, 1, 1, 2]
    assert chance_of_new(["a", None, "a", "b"]).estimate == 0.25
    assert chance_of_new([]) is None
