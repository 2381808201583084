import numpy as np
import pytest
import torch
from scipy import stats

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.schedule import IntervalSchedule


def test_a_run_draws_the_same_numbers_in_any_batch():
    alone, batched = RandomStream([7], "a"), RandomStream([3, 7, 9], "a")
    for _ in range(3):
        assert torch.equal(alone.sample_words(50)[0], batched.sample_words(50)[1])


def test_seeds_streams_calls_and_indices_are_uncorrelated():
    streams = [RandomStream(range(4), name) for name in ("a", "b")]
    draws = torch.cat([stream.sample_uniform(20_001) for stream in streams for _ in range(4)])
    correlations = np.corrcoef(torch.cat([draws[:, 1:], draws[:, :-1]]))
    assert np.abs(correlations - np.eye(len(correlations))).max() < 4.5 / 20_000**0.5


@pytest.mark.parametrize(("method", "expected"), [("uniform", "uniform"), ("normal", "norm")])
@pytest.mark.parametrize(("call_count", "size"), [(1, 100_000), (3000, 1)])
def test_samples_follow_their_distribution(method, expected, call_count, size):
    sample = getattr(RandomStream([0], "a"), f"sample_{method}")
    values = torch.cat([sample(size)[0] for _ in range(call_count)])
    assert stats.kstest(values, expected).pvalue > 0.01


@pytest.mark.parametrize(
    ("weights", "expected"), [([1, 0, 3, 0], [0.25, 0, 0.75, 0]), ([0, 0, 0, 0], [0.25] * 4)]
)
def test_categorical_samples_follow_their_weights(weights, expected):
    indices = RandomStream([0], "a").sample_categorical(torch.tensor([weights]).log(), 40_000)
    shares = np.bincount(indices[0], minlength=4) / 40_000
    np.testing.assert_allclose(shares, expected, rtol=0.03)


def test_a_periodic_event_keeps_its_rate_across_uneven_iterations():
    schedule = IntervalSchedule(20)
    assert list(map(schedule.count_due_events, (100, 110, 120, 215, 220))) == [1, 0, 1, 4, 1]
