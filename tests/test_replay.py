from itertools import pairwise

import numpy as np
import pytest
import torch
from helpers import build_learner, create_episodes, sample_batch, store_episodes

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Replay
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Shape
from thesis_lib.engine.rollout import Exploration
from thesis_lib.learners.config import BestLearnerConfig, LearnerConfig
from thesis_lib.learners.relabelling import RelabellingConfig

SHAPE = Shape(observation=2, goal=2, action=2, horizon=5)


def create_labelled_episodes(numbers, **options):
    """A state is (episode, time), an action (episode, time + 1), and a goal (episode, -1)."""
    states = np.stack(np.meshgrid(numbers, range(6), indexing="ij"), -1).astype(float)
    return create_episodes(states, states[:, 1:], states[:, 0] - (0, 1), **options)


def sample_minibatches(replay=None, config_class=LearnerConfig, **settings):
    """Return arrays [minibatch, batch, ...] from 7 episodes."""
    replay = replay or store_episodes(create_labelled_episodes(range(7)), SHAPE, 10)
    batch = sample_batch(config_class(batch_size=100, target_interval=200, **settings), replay)
    return {name: values.reshape(200, 100, *values.shape[1:]) for name, values in batch.items()}


def test_relabelling_follows_the_mix_of_a_3_1():
    batch = sample_minibatches()
    states, goals = batch["observations"], batch["goals"]
    np.testing.assert_array_equal(batch["actions"], states + np.array([0, 1]))
    np.testing.assert_array_equal(batch["next_observations"], states + np.array([0, 1]))
    is_own = goals[..., 0] == states[..., 0]
    assert is_own[:, :50].all() and is_own[:, 50:].mean() == pytest.approx(1 / 7, abs=0.01)
    assert (goals[..., 1] == -1).mean(0).tolist() == [1] * 10 + [0] * 65 + [1] * 25
    assert set(goals[..., 0].ravel()) == set(range(7))
    assert set(goals[:, 50:75, 1].ravel()) == {1, 2, 3, 4, 5}
    for time in range(5):
        times, counts = np.unique(
            goals[:, 10:50, 1][states[:, 10:50, 1] == time], return_counts=True
        )
        assert times.tolist() == list(range(time + 1, 6))
        assert counts.min() > 0.8 * counts.max()


def test_reward_and_success_follow_the_new_goal_and_a_time_out_is_not_terminal():
    batch = sample_minibatches()
    is_reached = (batch["next_observations"] == batch["goals"]).all(-1)
    assert is_reached.any() and not batch["terminated"].any()
    np.testing.assert_array_equal(batch["rewards"], np.where(is_reached, 0, -1))
    np.testing.assert_array_equal(batch["is_reached"], is_reached)
    batch = sample_minibatches(reward="dense")
    distances = np.linalg.norm(batch["next_observations"] - batch["goals"], axis=-1)
    np.testing.assert_allclose(-batch["rewards"], distances, 1e-6)


def test_a_bounded_replay_serves_its_latest_episodes_and_goals_never_cross_them():
    replay = Replay(SHAPE, 1, 7, Runtime(), is_ring=True)
    for first in range(0, 18, 3):
        replay.add(create_labelled_episodes(range(first, first + 3)))
    batch = sample_minibatches(replay)
    states, goals = batch["observations"], batch["goals"]
    assert replay.capacity == 7
    assert set(states[..., 0].ravel()) == set(goals[..., 0].ravel()) == set(range(11, 18))
    assert (goals[:, :50, 0] == states[:, :50, 0]).all()
    assert (goals[:, 10:50, 1] > states[:, 10:50, 1]).all()


def test_an_unbounded_replay_grows_and_survives_a_checkpoint():
    replay, restored = (Replay(SHAPE, 1, 2, Runtime()) for _ in range(2))
    for first in range(0, 9, 3):
        replay.add(create_labelled_episodes(range(first, first + 3)))
    restored.load_state_dict(0, replay.state_dict(0))
    assert set(sample_minibatches(restored)["observations"][..., 0].ravel()) == set(range(9))


def test_padding_is_never_sampled_or_counted():
    options = {"lengths": np.array([2, 5]), "terminated": np.array([True, False])}
    replay = store_episodes(create_labelled_episodes(range(2), **options), SHAPE)
    batch = sample_minibatches(replay)
    for name in ("next_observations", "goals"):
        assert batch[name][batch[name][..., 0] == 0, 1].max() == 2
    assert (batch["terminated"] == (batch["next_observations"] == (0, 2)).all(-1)).all()
    assert replay.compute_statistics()[0][0, 1].item() == pytest.approx((3 + 15) / 9)


@pytest.mark.parametrize(("moved", "expected"), [([2], 0.8 + 0.2 / 7), ([], 1 / 7)])
def test_a_share_of_each_minibatch_goes_to_episodes_whose_goal_moved(moved, expected):
    episodes = create_labelled_episodes(range(7))
    episodes.achieved[0, ~np.isin(range(7), moved), :, 1] = 0
    states = sample_minibatches(store_episodes(episodes, SHAPE), moved_share=0.8)["observations"]
    assert (states[..., 0] == 2).mean() == pytest.approx(expected, abs=0.015)


def test_recent_episodes_get_their_share():
    replay = store_episodes(create_labelled_episodes(range(20)), SHAPE)
    states = sample_minibatches(replay, recent_share=0.5)["observations"]
    assert (states[..., 0] >= 18).mean() == pytest.approx(0.5 + 0.5 * 0.1, abs=0.02)


def test_the_lower_bound_is_the_return_of_the_path_that_was_taken():
    batch = sample_minibatches(None, BestLearnerConfig, waypoints=None, discount=0.5)
    offsets = (batch["goals"] - batch["observations"]).reshape(-1, 2)
    step_counts = np.where(offsets[:, 0] == 0, offsets[:, 1], 0).astype(int)
    expected = [-sum(0.5**k for k in range(n - 1)) if n > 0 else -2 for n in step_counts]
    assert set(step_counts) >= {-1, 0, 1, 5}
    np.testing.assert_allclose(batch["lower_bounds"].ravel(), expected)


def test_the_last_action_never_comes_from_another_episode():
    batch = sample_minibatches(None, BestLearnerConfig, waypoints=None)
    states = batch["observations"]
    np.testing.assert_array_equal(batch["last_actions"], states * (states[..., 1:] > 0))


def test_nearness_lowers_the_cost_of_a_step_as_the_distance_closes():
    batch = sample_minibatches(nearness={"columns": [0], "length": 2, "bonus": 0.6})
    rewards, is_missed = batch["rewards"], ~batch["is_reached"]
    assert not rewards[~is_missed].any()
    for distance, expected in ((0, -0.4), (2, -0.7), (6, -0.85)):
        is_at_distance = batch["next_observations"][..., 0] == distance
        np.testing.assert_allclose(rewards[is_missed & is_at_distance], expected, 1e-6)


def test_relabelling_shares_must_sum_to_one():
    with pytest.raises(ValueError, match="sum to 1"):
        RelabellingConfig(real=0.5)


def test_annealing_lowers_the_learning_rate_only_at_the_end():
    learner = build_learner([LearnerConfig(annealing=0.5)], SHAPE)
    replay, rates = store_episodes(create_labelled_episodes(range(2)), SHAPE), []
    for progress in (0, 0.5, 0.75, 1):
        learner.prepare_updates(replay, progress, None)
        rates.append(learner.learning_rate.item())
    np.testing.assert_allclose(rates, [3e-3, 3e-3, 1.5e-3, 0], 1e-6)


def perturb_zero_actions(episode_count, steps_at_goal=0, **settings):
    exploration = Exploration([LearnerConfig(**settings)], SHAPE._replace(horizon=7), Runtime())
    noises = exploration.sample_noise(episode_count, RandomStream([0], "test"))
    return [exploration.perturb(torch.zeros(1, episode_count, 2), n, steps_at_goal) for n in noises]


def test_exploration_is_held_for_some_steps():
    actions = perturb_zero_actions(50, exploration_hold=3)
    assert [torch.equal(a, b) for a, b in pairwise(actions)] == [True, True, False] * 2


@pytest.mark.parametrize(("steps_at_goal", "share"), [(0, 0.1), (3, 0.4)])
def test_random_actions_grow_likelier_at_the_goal(steps_at_goal, share):
    actions = perturb_zero_actions(9000, steps_at_goal, action_noise=0)[0]
    assert actions.any(-1).float().mean().item() == pytest.approx(share, abs=0.02)
