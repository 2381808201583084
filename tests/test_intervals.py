"""How often the intervals hold the true value, in seeded simulations; see docs/claims.md."""

import numpy as np
import pandas as pd
import pytest
from rliable import metrics
from scipy import stats

from thesis_lib.analysis import intervals, statistics
from thesis_lib.analysis.intervals import compute_contrasts, estimate_mean
from thesis_lib.experiments.params import read_params

TRIAL_COUNT = 1000
# A team of the door's experiment is one sample, which makes four.
SEED_COUNTS = sorted({4, *(len(e.seeds) for e in read_params().experiments.values())} - {1})
# Each has mean 0. The skewed one is like coverage just below its ceiling.
NOISES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: 1 - rng.exponential(size=shape),
}
# The number of samples, and a function of their means whose true minimum is 0.
STATISTICS = {
    "mean": (1, lambda x: x),
    "difference": (2, np.subtract),
    "lead over three": (4, lambda x, *others: np.subtract(x, others)),
}


def measure_coverage(noise, statistic, seed_count, env_count):
    """The spread differs by method and by environment."""
    (sample_count, function), rng = STATISTICS[statistic], np.random.default_rng(0)
    scales = np.geomspace(1, 3, sample_count * env_count).reshape(sample_count, 1, env_count)
    trials = scales * NOISES[noise](rng, (TRIAL_COUNT, sample_count, seed_count, env_count))
    estimates = [compute_contrasts(function, *trial).estimate_minimum() for trial in trials]
    return np.mean([low <= 0 <= high for _, low, high in estimates])


@pytest.mark.parametrize("seed_count", SEED_COUNTS)
@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize(("noise", "minimum"), [("normal", 0.93), ("skewed", 0.85)])
def test_an_interval_holds_the_true_value(noise, minimum, statistic, seed_count):
    for env_count in (1, 4):
        coverage = measure_coverage(noise, statistic, seed_count, env_count)
        print(noise, statistic, seed_count, env_count, coverage, sep="; ")
        assert minimum <= coverage <= 0.99


def test_a_difference_has_the_interval_of_welchs_test():
    first, second = np.random.default_rng(0).normal(size=(2, 6, 1)) * [[[1]], [[3]]]
    expected = stats.ttest_ind(first[:4, 0], second[:, 0], equal_var=False).confidence_interval(
        0.99
    )
    actual = compute_contrasts(np.subtract, first[:4], second).estimate_minimum(0.99)
    assert actual[1:] == pytest.approx(expected)


def test_environments_weigh_the_same_and_their_offsets_add_no_width():
    sample = np.array([[0.0, 10], [1, 11], [2, np.nan]])
    assert estimate_mean(sample).value == 5.75
    assert estimate_mean(sample + np.array([100, -100])) == pytest.approx(estimate_mean(sample))


def test_one_seed_has_no_interval():
    assert str(estimate_mean(np.array([[0.2, 0.4]]))) == "0.300 [one seed]"


def test_a_band_is_the_interval_of_each_steps_mean():
    values = np.random.default_rng(0).random((3, 2, 5))
    index = pd.MultiIndex.from_product(map(range, values.shape), names=["seed", "env", "step"])
    curves = pd.DataFrame({"coverage": values.ravel()}, index).reset_index()
    expected = [estimate_mean(values[..., step]) for step in range(5)]
    np.testing.assert_allclose(statistics.estimate_band(curves, "coverage"), expected)


@pytest.mark.parametrize("seed_count", [6, 8])
def test_the_iqms_interval_holds_the_true_value(seed_count, monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLE_COUNT", 30)
    trials = np.random.default_rng(0).normal(0.5, 0.1, (200, seed_count, 4))
    estimates = [
        intervals.estimate_by_resampling(lambda x: np.array([metrics.aggregate_iqm(x)]), trial)[0]
        for trial in trials
    ]
    assert np.mean([low <= 0.5 <= high for _, low, high in estimates]) >= 0.93
