"""The learner of `best+progress`: its rewards, goals and contact model."""

import numpy as np
import pytest
import torch
from helpers import (
    build_learner,
    create_episodes,
    resolve_smoke_job,
    run_trainer,
    sample_batch,
    store_episodes,
    to_batch,
)

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Shape
from thesis_lib.experiments.jobs import resolve_job
from thesis_lib.learners.config import GymLearnerConfig
from thesis_lib.learners.contact import fit_contact_model
from thesis_lib.learners.inputs import InputEncoder
from thesis_lib.learners.policy import restore_actor
from thesis_lib.learners.progress import MAX_STEP_PROGRESS, PROGRESS_SCALE

UNIT = np.array([2, 0.5])
SPACE = {"origin": (0, 0), "unit": tuple(UNIT), "columns": (0, 1)}
SHAPE = Shape(observation=2, goal=2, action=2, horizon=20)
POINT_MAZE = "thesis_lib/PointMaze-v0"


def create_config(**settings):
    defaults = {"landmarks": {}, "progress": {}, "stop_at_goal": False, "moved_share": 0}
    return GymLearnerConfig(**defaults | {"space": SPACE} | settings)


def store_random_walks(step_length, terminated=None):
    moves = np.random.default_rng(0).uniform(-step_length, step_length, (8, SHAPE.horizon + 1, 2))
    states = moves.cumsum(1) * UNIT
    episodes = create_episodes(states, moves[:, 1:], states[:, -1] + 3, terminated=terminated)
    return store_episodes(episodes, SHAPE)


def measure_distances(batch, name):
    return np.linalg.norm((batch[name] - batch["goals"]) / UNIT, axis=1)


def test_the_reward_is_the_progress_in_units_towards_a_goal_within_the_radius():
    batch = sample_batch(create_config(progress={"radius": 0.3}), store_random_walks(0.05))
    before, after = (measure_distances(batch, k) for k in ("observations", "next_observations"))
    np.testing.assert_allclose(batch["rewards"], PROGRESS_SCALE * (before - after), atol=1e-4)
    assert before.max() == pytest.approx(0.3, abs=1e-5)
    np.testing.assert_allclose(batch["upper_bounds"], PROGRESS_SCALE * before, atol=1e-4)


def test_a_long_step_earns_no_more_than_the_limit():
    rewards = sample_batch(create_config(), store_random_walks(1))["rewards"]
    assert np.abs(rewards).max() == pytest.approx(PROGRESS_SCALE * MAX_STEP_PROGRESS)


def test_random_goals_lie_in_every_direction_alike():
    batch = sample_batch(create_config(progress={"random_share": 1}), store_random_walks(0.05))
    angles = np.arctan2(*((batch["goals"] - batch["observations"]) / UNIT).T)
    shares = np.histogram(angles, 8, (-np.pi, np.pi))[0] / len(angles)
    np.testing.assert_allclose(shares, 1 / 8, atol=0.03)


def test_a_terminal_step_earns_its_progress_once():
    replay, rng = store_random_walks(0.05, np.ones(8, bool)), RandomStream([0], "test")
    learner = build_learner([create_config()], SHAPE, replay_capacity=8)
    learner.prepare_updates(replay, 0, rng)
    batch = learner.sample_batch(replay, rng)
    is_terminal = batch.transitions.terminated
    targets = learner.create_minibatch(batch, rng).targets[0]
    assert is_terminal.any()
    torch.testing.assert_close(targets[is_terminal], batch.rewards[is_terminal])


def test_a_saturated_actor_returns_to_where_it_has_a_gradient():
    replay, rng = store_random_walks(0.05), RandomStream([0], "test")
    learner = build_learner([create_config(learning_rate=0.02)], SHAPE, replay_capacity=8)
    learner.actor.get_weights()[-1].fill_(12)
    learner.prepare_updates(replay, 0, rng)
    for _ in range(6):
        learner.update(learner.sample_batch(replay, rng), rng)
    actions, _ = learner.select_actions(*to_batch(np.zeros((2, 1, 2))).unbind(1), None, None)
    assert actions.abs().max() < 0.9999


def simulate_pushing(episode_count):
    """A hand drifts at random, and drags an object that it touches. Returns both arrays."""
    rng, states = np.random.default_rng(0), []
    hand, target = np.zeros((episode_count, 2)), rng.uniform(-1, 1, (episode_count, 2))
    velocity = np.zeros_like(hand)
    for _ in range(50):
        velocity = 0.7 * velocity + rng.normal(0, 0.06, hand.shape)
        is_touching = np.linalg.norm(target - hand, axis=1, keepdims=True) < 0.15
        hand, target = hand + velocity, target + is_touching * velocity
        states.append(np.hstack([hand, target, target - hand, velocity, np.ones_like(hand)]))
    observations = np.stack(states, 1)
    return observations, observations[..., 2:4]


def test_the_contact_model_finds_the_offset_from_the_hand_to_the_object():
    centre, weights = fit_contact_model(*simulate_pushing(300))
    assert np.flatnonzero(weights).tolist() == [4, 5]
    np.testing.assert_allclose(centre[4:6], 0, atol=0.05)


@pytest.mark.parametrize("speed", [0, 0.1])
def test_there_is_no_contact_model_if_the_achieved_goal_never_or_always_moves(speed):
    observations, points = simulate_pushing(50)
    points = np.zeros_like(points) + speed * np.arange(50)[:, None]
    assert not fit_contact_model(observations, points).any()


def test_approaching_the_object_is_rewarded_where_it_does_not_move():
    observations, points = simulate_pushing(300)
    shape = Shape(observations.shape[-1], 2, 2, 49)
    episodes = create_episodes(points, observations[:, 1:, 6:8], points[:, -1], observations)
    config = create_config(space={"origin": (0, 0), "unit": (1, 1), "columns": (2, 3)})
    batch = sample_batch(config, store_episodes(episodes, shape))
    before, after = batch["observations"], batch["next_observations"]
    is_still = (before[:, 2:4] == after[:, 2:4]).all(1)
    gains = np.linalg.norm(before[:, 4:6], axis=1) - np.linalg.norm(after[:, 4:6], axis=1)
    assert np.corrcoef(gains[is_still], batch["rewards"][is_still])[0, 1] > 0.95
    distances = [np.linalg.norm(x[:, 2:4] - batch["goals"], axis=1) for x in (before, after)]
    progress = np.subtract(*distances).clip(max=MAX_STEP_PROGRESS)
    is_nearer = progress > 0.02
    assert is_nearer.any()
    expected = PROGRESS_SCALE * progress[is_nearer]
    np.testing.assert_allclose(batch["rewards"][is_nearer], expected, atol=1e-4)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_only_absolute_positions_tell_a_shifted_pair_apart(is_absolute):
    encoder = InputEncoder(create_config(absolute_positions=is_absolute), 5, 1, Runtime())
    observations, goals = to_batch([[0, 0, 7.0], [1, 2, 7]]), to_batch([[0.5, 0.25], [1.5, 2.25]])
    first, second = encoder.encode_inputs(observations, goals)[0].T
    assert torch.equal(first, second) != is_absolute
    assert first[2] != 0


def test_the_stored_policy_brings_far_goals_as_near_as_the_learner_did():
    job = resolve_smoke_job("maze0", "best+progress", steps=1920)
    learner = run_trainer([job]).learner
    observations, goals = to_batch([[0.1, 0.2]] * 2), to_batch([[-9, 0.2], [-0.35, 0.2]])
    actions = restore_actor(learner.export_policy(0), job.settings.learner)(observations, goals)
    torch.testing.assert_close(actions, learner.select_actions(observations, goals, None, None)[0])
    torch.testing.assert_close(actions[0, 0], actions[0, 1], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        ({"progress": {}}, "needs `landmarks`"),
        ({"progress": {}, "landmarks": {}, "reward": "dense"}, "replaces any `reward`"),
        ({"progress": {}, "landmarks": {}, "return_floor": True}, "rules out"),
        ({"absolute_positions": False, "frequencies": [1]}, "no `frequencies`"),
    ],
)
def test_conflicting_settings_are_named(learner, message):
    with pytest.raises(ValueError, match=message):
        resolve_job(POINT_MAZE, "mega", {"learner": learner})
