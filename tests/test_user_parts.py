"""A user's selector, learner, reward function and representation."""

from functools import partial

import numpy as np
import pytest
import torch
from helpers import assert_same_run

import thesis_lib as tl
from thesis_lib.experiments.playback import play_stored_policy

LEAST_VISITED = "methods.least_visited:LeastVisited"


class Offset(tl.Selector):
    def __init__(self, offset=0.0, axes=(0, 1)):
        self.offset, self.axes = offset, axes

    def choose(self, starts, experience):
        return np.zeros((len(starts), 2)) + self.offset

    def observe(self, episodes, experience):
        return {"goal_x": episodes.goals[0, 0], "seed": -1}


class ConstantReward(tl.Reward):
    def __init__(self, value):
        self.value = value

    def compute_reward(self, transitions, goals):
        return torch.from_numpy(np.full(goals.shape[:2], self.value))


class MirroredLearner(tl.ActorCritic):
    """Its policy is not the stored actor's."""

    def __init__(self, *components, gain=-1.0):
        super().__init__(*components)
        self.gain = gain

    def select_actions(self, observations, goals, policy_state, rng):
        actions, _ = super().select_actions(observations, goals, policy_state, rng)
        return self.gain * actions, None


class Projection(tl.Representation):
    def __init__(self, latent_size=3, resolution=6):
        self.layer = torch.nn.Linear(3 * resolution**2, latent_size)
        self.phase_count = 0

    def encode(self, frames):
        return self.layer(torch.tensor(frames).flatten(1) / 255)

    def update(self, experience):
        frames, actions, next_frames = experience.sample_transitions(16)
        assert frames.shape == next_frames.shape == (16, 6, 6, 3) and actions.shape == (16, 2)
        with torch.no_grad():
            self.layer.bias -= self.encode(frames).mean(0)
        self.phase_count += 1
        return {"phase_count": self.phase_count}


def test_a_selectors_arguments_are_used_recorded_and_shown(train_smoke_run):
    runs = train_smoke_run(method=Offset, goals={"offset": 2.0})
    run = runs.one(method="Offset (goals.offset=2.0)")
    assert run.record["settings"]["goals"]["arguments"] == {"offset": 2.0, "axes": [0, 1]}
    assert set(runs.metrics.goal_x.dropna()) == {2.0} and set(runs.metrics.seed) == {0}
    bound = train_smoke_run(method=partial(Offset, offset=2.0), out="bound")
    assert_same_run(bound.one(method=run.method), run)
    assert train_smoke_run(method=Offset, goals={"offset": 1}, name="mine").one().method == "mine"


def test_a_named_run_is_not_reused_for_other_arguments(train_smoke_run, iterations, tmp_path):
    for offset in (1.0, np.inf, np.array([1.0, 2.0])):
        for is_new in (True, False):
            iterations.count = 0
            with pytest.warns() if np.isinf(offset).any() else np.errstate():
                train_smoke_run(method=Offset, goals={"offset": offset}, name="mine")
            assert bool(iterations.count) == is_new
    with pytest.warns(match="stopped early"):
        assert tl.load(tmp_path / "runs").curves.method.nunique() == 3


def test_a_class_is_imported_by_its_reference_also_in_workers(train_smoke_run, monkeypatch):
    monkeypatch.chdir(tl.__path__[0] + "/..")
    runs = train_smoke_run(method=LEAST_VISITED, sweep={"steps": [1920, 2880]}, workers=2)
    assert runs.metrics.visited_squares.max() > 10
    assert runs.runs[0].settings.goals.code == LEAST_VISITED


def test_a_reward_function_sets_the_critics_targets(train_smoke_run):
    learner = {"reward": {"class": ConstantReward}, "discount": 0.01, "steps_per_update": 8}
    sweep = {"learner.reward.value": [2.0, -1.0]}
    runs = train_smoke_run(method="random", learner=learner, sweep=sweep)
    values = runs.metrics.groupby("learner.reward.value").q_value.last()
    np.testing.assert_allclose(values, values.index, atol=0.1)


def test_a_learners_own_policy_is_evaluated_and_returned(train_smoke_run, tmp_path):
    learner = {"class": MirroredLearner, "gain": -0.5, "batch_size": 16}
    run = train_smoke_run(method="best", learner=learner, steps=3000).one()
    assert run.method == "best (learner.class=MirroredLearner, learner.gain=-0.5)"
    assert run.settings.learner.batch_size == 16 and not run.settings.learner.waypoints
    outcomes = run.snapshots()[3000]["outcomes"]
    np.testing.assert_array_equal((episodes := play_stored_policy(run)).successes, outcomes)
    assert 0 < np.abs(episodes.actions).max() <= 0.5
    with pytest.raises(LookupError, match="needs your own code"):
        tl.load(tmp_path / "runs").policy()


def test_a_representation_trains_repeats_and_acts(train_smoke_run):
    options = {"method": "rig", "representation": {"class": Projection, "interval": 2000}}
    runs = train_smoke_run(**options)
    assert runs.metrics.phase_count.iloc[-1] == 3
    snapshot, policy = runs.one().snapshots()[4800], runs.policy()
    assert snapshot["latent_means"].shape[1] == 3
    assert policy(*np.zeros((2, 5, 82, 82, 3), np.uint8)).shape == (5, 2)
    np.testing.assert_array_equal(play_stored_policy(runs.one()).successes, snapshot["outcomes"])
    np.testing.assert_equal(
        train_smoke_run(out="again", **options).one().snapshots()[4800], snapshot
    )


@pytest.mark.parametrize(
    "options",
    [{"learner": MirroredLearner}, {"representation": {"class": Projection, "interval": 900}}],
)
def test_a_users_part_resumes_exactly(
    options, train_smoke_run, iterations, checkpoint_every_iteration
):
    expected = train_smoke_run(method="random", out="whole", steps=7680, **options)
    total, iterations.count, iterations.stop_at = iterations.count, 0, 6
    with pytest.raises(KeyboardInterrupt):
        train_smoke_run(method="random", steps=7680, **options)
    iterations.count, iterations.stop_at = 0, None
    resumed = train_smoke_run(method="random", steps=7680, **options)
    assert iterations.count < total
    assert resumed.metrics.equals(expected.metrics)


class FlatReward(tl.Reward):
    def compute_reward(self, transitions, goals):
        return goals[..., :1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": Offset, "goals": {"ofset": 1}}, r"goals.ofset: Offset takes no .*'offset'"),
        ({"method": Offset()}, "method: give the selector's class"),
        ({"method": "nowhere:Selector"}, "method: 'nowhere:Selector' cannot be used: No module"),
        ({"learner": {"reward": ConstantReward}}, "learner.reward.value: .* requires this"),
        ({"learner": {"reward": FlatReward}}, r"compute_reward must return a tensor \[1, 256\]"),
        ({"learner": {"reward": MirroredLearner}}, "learner.reward: .* must be a subclass of"),
        ({"learner": {"class": "sac"}}, "learner: give a class"),
        ({"learner": {"class": MirroredLearner, "batchsize": 1}}, "learner.batchsize.*batch_size"),
        ({"learner": {"own_reward": {"code": "Missing"}}}, "pass the class"),
    ],
)
def test_a_faulty_part_is_named(options, message, train_smoke_run):
    with pytest.raises(ValueError, match=message):
        train_smoke_run(**options)
