import json

import numpy as np
import pytest

from support import shared
from workbench.core.stats.rates import holm, pass_at_k, pass_hat_k, pass_rate, wilson


@pytest.mark.parametrize(
    ("successes", "n", "published"),
    [(15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_wilson_matches_newcombe_and_so_does_one_trial_a_case(successes, n, published):
    assert wilson(successes, n)[1:] == pytest.approx(published, abs=5e-5)
    cases = np.arange(n) < successes
    assert pass_rate(cases, np.ones(n)) == pytest.approx(wilson(successes, n))


def test_tau_bench_matches_its_leaderboard():
    results = json.loads(shared("tau-bench/gpt-4o-airline.json").read_bytes())
    task = [result["task_id"] for result in results]
    passes, trials = np.bincount(task, [r["reward"] for r in results]), np.bincount(task)
    assert pass_hat_k(passes, trials) == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    assert pass_at_k(passes, trials) == pytest.approx([0.420, 0.567, 0.660, 0.720], abs=5e-4)
    assert pass_rate(passes, trials) == pytest.approx((0.42, 0.3225, 0.5242), abs=5e-5)


def test_cases_weigh_the_same_and_unmeasured_ones_not_at_all():
    assert pass_rate([100, 0, 0], [100, 1, 0]).estimate == 0.5
    assert pass_rate([0], [0]) is None
    assert pass_hat_k([], []) == pass_at_k([0], [0]) == []


def test_a_perfect_run_keeps_an_interval():
    estimate, low, high = pass_rate([10] * 20, [10] * 20)
    assert (estimate, high) == (1, 1)
    assert low == pytest.approx(1 - 0.1611, abs=5e-5)


def test_curves_end_where_most_cases_run_out_of_trials():
    assert pass_hat_k([2, 1, 9], [2, 2, 9]) == pytest.approx([5 / 6, 2 / 3])
    assert len(pass_hat_k([3, 3, 1], [3, 3, 1])) == 3


@pytest.mark.parametrize("shape", [(0.6, 0.8), (8, 2), (0.2, 0.2)])
@pytest.mark.parametrize("trials", [3, 10])
def test_the_interval_covers_the_true_rate(shape, trials):
    random, truth = np.random.default_rng(1), shape[0] / sum(shape)
    draws = random.binomial(trials, random.beta(*shape, (1500, 30)))
    intervals = [pass_rate(passes, np.full(30, trials)) for passes in draws]
    assert np.mean([low <= truth <= high for _, low, high in intervals]) >= 0.935


def test_holm_steps_down_and_never_reorders():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert list(holm([0.9, 0.8])) == [1, 1]
    assert not len(holm([]))
