"""Any Gymnasium goal environment, in any units."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.spaces import Box, Dict
from gymnasium.wrappers import TimeLimit, TransformObservation
from stable_baselines3.common.envs import BitFlippingEnv
from stable_baselines3.common.monitor import Monitor

import thesis_lib as tl
from thesis_lib.envs.config import GymEnvConfig
from thesis_lib.envs.gym_batch import GymBatch
from thesis_lib.experiments.jobs import resolve_job
from thesis_lib.experiments.methods import METHODS
from thesis_lib.experiments.playback import play_stored_policy

FEW = {"test_episodes": 4}


class Disc(gymnasium.Env):
    """A point in the plane, in units of `scale`, which starts at `centre`."""

    def __init__(self, scale=1.0, centre=0.0, sees="position", ends="never", limit=10):
        self.scale, self.centre, self.sees, self.ends, self.limit = scale, centre, sees, ends, limit
        keys = ("observation", "achieved_goal", "desired_goal")
        self.observation_space = Dict({key: Box(-np.inf, np.inf, (2,), float) for key in keys})
        self.action_space = Box(-0.5 * scale, 0.5 * scale, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.centre + self.scale * self.np_random.uniform(-0.02, 0.02, 2)
        self.goal = self.centre + self.scale * self.np_random.uniform(-1, 1, 2)
        self.time, self.action, self.has_ended = 0, np.zeros(2), False
        return self.observe(), {}

    def observe(self):
        views = {"position": self.position, "mirror": -2 * self.position, "action": self.action}
        observation = views[self.sees].astype(float)
        return {
            "observation": observation,
            "achieved_goal": self.position,
            "desired_goal": self.goal,
        }

    def step(self, action):
        assert self.action_space.contains(action) and not self.has_ended
        self.position, self.action, self.time = self.position + action, action, self.time + 1
        reward = self.compute_reward(self.position, self.goal, {"radius": 0.3})
        over = {"never": False, "goal": reward == 1, "edge": self.position[0] > 0.7}[self.ends]
        self.has_ended = over or self.time == self.limit
        return self.observe(), reward, bool(over), self.time == self.limit, {"radius": 0.3}

    def compute_reward(self, achieved, goal, info):
        return 1.0 * (np.linalg.norm(achieved - goal, axis=-1) < 0.3 * self.scale)


def resolve_settings(env, /, **values):
    return resolve_job(env, "svgg", values).settings


@pytest.mark.parametrize(
    ("env", "unit", "columns"),
    [
        ("thesis_lib/PointMaze-v0", (1, 1), (0, 1)),
        ("thesis_lib/FetchPushMaze-v0", (0.333,) * 3, (3, 4, 5)),
        ("thesis_lib/AntMaze-v0", (6.67, 6.67), (0, 1)),
        (partial(Disc, 1e-6, 1e-3), (2e-6, 2e-6), (0, 1)),
        (partial(Disc, sees="mirror"), (2, 2), ()),
    ],
)
def test_the_goal_space_is_measured(env, unit, columns):
    run = resolve_settings(env)
    assert (run.learner.space.unit, run.learner.space.columns) == (unit, columns)
    assert not run.env.append_achieved


@pytest.mark.parametrize("method", [name for name in METHODS if name != "fixed"])
def test_every_method_chooses_the_same_goals_in_any_units(train_smoke_run, method):
    """With random actions, so that rounding is not fed back through the policy."""

    def goals(scale, centre):
        options = {"env_settings": FEW, "learner": {"random_action": 1}, "snapshots": 1}
        runs = train_smoke_run(partial(Disc, scale, centre * scale), method, steps=1200, **options)
        return runs.one().snapshots()[1200]["behavioural"] / scale - centre

    plain = goals(1, 0)
    assert plain.std() > 0.2
    for scale, centre in ((0.001, 3), (1000, -6)):
        assert np.median(np.abs(goals(scale, centre) - plain)) < 0.02


@pytest.mark.parametrize(
    "options", [{"scale": 0.001, "centre": 0.5}, {"scale": 1000}, {"sees": "action"}]
)
def test_the_learner_solves_a_users_environment(tmp_path, options):
    learner = {"hidden": [32, 32], "batch_size": 64, "warm_up": 500, "random_steps": 500}
    learner |= {"learning_rate": 3e-3}
    env = partial(Disc, **options)
    runs = tl.train(env, "random", steps=3000, evaluations=1, learner=learner, out=tmp_path)
    assert runs.curves.coverage.item() >= 0.9
    observation, _ = (disc := env()).reset(seed=1)
    rewards = []
    for _ in range(10):
        observation, reward, *_ = disc.step(runs.policy()(observation, observation["desired_goal"]))
        rewards.append(reward)
    assert rewards[0] == 0 and max(rewards) == 1


def test_an_own_selector_and_a_fixed_goal_stay_in_the_environments_units(train_smoke_run):
    class Here(tl.Selector):
        def choose(self, starts, experience):
            return np.full_like(starts, 700)

    for method, goals in ((Here, None), ("fixed", {"goal": [700, 700]})):
        runs = train_smoke_run(
            partial(Disc, 1000), method, steps=1000, goals=goals, env_settings=FEW
        )
        assert (runs.one().snapshots()[1000]["behavioural"] == 700).all()


@pytest.mark.parametrize(
    ("options", "end", "is_terminal"), [({"ends": "edge"}, 1, True), ({"limit": 3}, 1.5, False)]
)
def test_an_episode_that_ends_is_not_stepped_again(options, end, is_terminal):
    factory = partial(Disc, centre=0.0, **options)
    batch = GymBatch(resolve_settings(factory, env={"horizon": 10}).env, factory)
    batch.reset(50, np.random.default_rng(0))
    for _ in range(10):
        batch.step(np.tile([1, 0], (50, 1)))
    np.testing.assert_allclose(batch.stack_observations("achieved_goal")[:, 0], end, atol=0.03)
    # Ending at the hidden goal is no terminal state for the agent.
    np.testing.assert_array_equal(batch.terminated, is_terminal & ~batch.successes)


def test_only_real_steps_count(train_smoke_run, iterations):
    class CountedDisc(Disc):
        step_count = 0

        def step(self, action):
            CountedDisc.step_count += 1
            return super().step(action)

    iterations.callback = lambda trainer: rows.append((trainer.step, CountedDisc.step_count))
    rows, settings = [], {"horizon": 10, "test_episodes": 1}
    train_smoke_run(
        partial(CountedDisc, limit=3), "random", steps=1200, env_settings=settings, evaluations=1
    )
    counted, taken = np.diff(rows, axis=0).T
    # The only steps that are not counted are the three of the one test episode.
    assert (taken - counted)[taken != counted].tolist() == [3]
    assert counted[0] == 4 * 3 and 1200 <= rows[-1][0] < 1203


def test_options_reach_the_environment_and_its_measured_units():
    options = {"options": {"distance_threshold": 0.15}}
    assert resolve_settings("thesis_lib/FetchReachStuck-v0", env=options).learner.space.unit[0] == 1
    assert resolve_settings(Disc, env={"options": {"scale": 3}}).learner.space.unit == (6, 6)
    with pytest.raises(ValueError, match="corse"):
        resolve_settings("thesis_lib/FetchReachStuck-v0", env={"options": {"corse": True}})


def test_options_may_be_lists_and_required(train_smoke_run, monkeypatch):
    def create_disc(centres):
        assert centres == [[1, 2], [3, "r"]]
        return Disc()

    monkeypatch.setitem(gymnasium.registry, "Disc-v0", EnvSpec("Disc-v0", create_disc))
    settings = {"options": {"centres": [[1, 2], [3, "r"]]}}
    run = train_smoke_run("Disc-v0", "random", steps=20, env_settings=settings).one()
    assert run.settings.env.get_keywords() == settings["options"]


def test_a_bonus_for_a_column_that_is_not_there_is_refused(train_smoke_run):
    with pytest.raises(ValueError, match="`nearness` is 2, and the limit is 1"):
        train_smoke_run(Disc, learner={"nearness": {"columns": [2], "length": 1}})


def test_a_stock_fetch_that_has_been_used_plays_the_same_episode():
    batch = GymBatch(resolve_settings("FetchPush-v4").env)

    def play(seed):
        batch.reset(1, rng := np.random.default_rng(seed))
        for _ in range(30):
            batch.step(rng.uniform(-1, 1, (1, 4)))
        return batch.get_agent_observations()

    first, _, again = map(play, (0, 1, 0))
    np.testing.assert_array_equal(first, again)


def test_coverage_is_also_recorded_at_a_looser_threshold(train_smoke_run):
    def curves(loose):
        return train_smoke_run(
            Disc, "random", steps=600, env_settings={"loose_threshold": loose}
        ).curves

    same, loose = curves(0.3), curves(1)
    assert same.loose_coverage.tolist() == same.coverage.tolist() == loose.coverage.tolist()
    assert (loose.loose_coverage > loose.coverage).all()


def test_an_id_registered_by_the_user_reaches_workers_and_is_not_reused(
    train_smoke_run, monkeypatch
):
    monkeypatch.setitem(gymnasium.registry, "Disc-v0", EnvSpec("Disc-v0", Disc))
    train = partial(train_smoke_run, "Disc-v0", "random", steps=100)
    assert train(seeds=range(2), workers=2).one(seed=0).snapshots()[100]["test_goals"].max() < 1
    monkeypatch.setitem(gymnasium.registry, "Disc-v0", EnvSpec("Disc-v0", partial(Disc, limit=5)))
    assert train().one().record["curve"]["step"][0] == 20


def test_changed_arguments_of_a_registration_train_again(train_smoke_run, monkeypatch):
    def sample_test_goals(layout):
        spec = EnvSpec(
            "Mine-v0", "thesis_lib.envs.gym_maze:PointMazeEnv", kwargs={"layout": layout}
        )
        monkeypatch.setitem(gymnasium.registry, "Mine-v0", spec)
        run = train_smoke_run(
            "Mine-v0", "random", steps=30, env_settings={"test_episodes": 9}
        ).one()
        return run.snapshots()[30]["test_goals"].max(0)

    assert sample_test_goals("generated-5x1-0").argmax() == 0
    assert sample_test_goals("generated-1x5-0").argmax() == 1


def test_the_stock_ant_is_given_the_position_that_it_does_not_observe():
    run = resolve_settings("AntMaze_UMaze-v5", env={"horizon": 10})
    assert run.env.append_achieved and run.learner.space.columns == (105, 106)


def test_a_stored_robot_policy_plays_its_test_as_it_did_in_training(train_smoke_run):
    reach, near = "thesis_lib/FetchReachStuck-v0", {"test_episodes": 12, "loose_threshold": 0.15}
    run = train_smoke_run(reach, "random", steps=800, evaluations=1, env_settings=near).one()
    played = play_stored_policy(run)
    closest = np.linalg.norm(played.achieved[:, 1:] - played.goals[:, None], axis=-1).min(1)
    assert (
        0 < (closest < 0.15).mean() == pytest.approx(run.record["curve"]["loose_coverage"][0], 1e-3)
    )
    np.testing.assert_array_equal(played.goals, run.snapshots()[800]["test_goals"])


def test_one_gymnasium_environment_changes_into_another(train_smoke_run):
    change = {"to": "thesis_lib/FetchReachStuck-v0"}
    two_walls = "thesis_lib/FetchReachTwoWalls-v0"
    runs = train_smoke_run(two_walls, "random", steps=400, change=change, env_settings=FEW)
    assert runs.one().settings.change.to.id == change["to"]
    assert {200, 201} <= set(runs.curves.step)


class Unbatched(Disc):
    def compute_reward(self, achieved, goal, info):
        return float(np.linalg.norm(achieved - goal) < 0.3)


class ReadsInfo(Disc):
    def compute_reward(self, achieved, goal, info):
        return 1.0 * (np.linalg.norm(achieved - goal, axis=-1) < info["radius"])


class Dense(Disc):
    def compute_reward(self, achieved, goal, info):
        return -np.linalg.norm(achieved - goal, axis=-1)


class DenseWithSuccess(Dense):
    def step(self, action):
        observation, reward, *flags, _ = super().step(action)
        return observation, reward, *flags, {"is_success": reward > -0.3}


@pytest.mark.parametrize("env", [Unbatched, ReadsInfo, DenseWithSuccess])
def test_other_forms_of_the_same_reward_give_the_same_goal_test(train_smoke_run, env):
    run = train_smoke_run(env, "random", steps=1000, evaluations=1).one()
    distances = np.array([0, 0.28, 0.31, 2])[:, None] * (1, 0)
    is_reached = GymBatch(run.settings.env, env).predicate.is_reached(distances, 0 * distances)
    assert is_reached.tolist() == [True, True, False, False] and not run.record["failure"]


def test_each_steps_own_info_reaches_compute_reward():
    class Shrinks(ReadsInfo):
        def step(self, action):
            return *super().step(action)[:4], {"radius": 0.3 / self.time}

    batch = GymBatch(GymEnvConfig(id="Shrinks", horizon=10), Shrinks)
    batch.reset(2, np.random.default_rng(0))
    outcomes = []
    for _ in range(2):
        batch.step(np.zeros((2, 2)))
        outcomes.append(batch.predicate.is_reached(0.2 * np.eye(2), np.zeros((2, 2)), batch.infos))
    assert outcomes[0].all() and not outcomes[1].any()


def test_a_goal_may_be_a_threshold():
    class Beyond(Disc):
        def compute_reward(self, achieved, goal, info):
            return 1.0 * (achieved >= goal).all(-1)

    assert resolve_settings(Beyond).learner.space.unit == (0.25, 0.25)


def test_exact_match_goals_stay_reachable(train_smoke_run):
    def create_env():
        return Monitor(BitFlippingEnv(n_bits=3, continuous=True, max_steps=6))

    runs = train_smoke_run(
        create_env, "best", steps=1500, evaluations=1, env_settings={"horizon": 6}
    )
    assert set(runs.one().snapshots()[1500]["behavioural"].ravel()) == {0, 1}


@pytest.mark.parametrize(
    "env_id", ["highway_env:parking-v0", "FetchReachDense-v4", "HandManipulatePen-v1"]
)
def test_stock_environments_with_unusual_rewards_train(train_smoke_run, env_id):
    learner = {"random_steps": 1, "warm_up": 1, "steps_per_update": 2, "parallel_episodes": 1}
    runs = train_smoke_run(env_id, "random", steps=20, learner=learner, env_settings={"horizon": 5})
    assert runs.metrics.critic_loss.notna().any() and not runs.failures


class Drifts(Disc):
    """It passes its goal whatever the action."""

    def reset(self, **options):
        super().reset(**options)
        self.goal = np.array([2.5, 0])
        return self.observe(), {}

    def step(self, action):
        return super().step(np.array([0.5, 0], np.float32))


def test_final_step_success_is_recorded_beside_coverage(train_smoke_run):
    curves = train_smoke_run(Drifts, "random", steps=10).curves
    assert (curves.coverage.item(), curves.final_step_success.item()) == (1, 0)


def test_a_boundary_is_not_taken_for_the_time_limit(train_smoke_run):
    class Bounded(Disc):
        def step(self, action):
            observation, reward, *_, info = super().step(action)
            return observation, reward, False, bool(np.abs(self.position).max() > 0.7), info

    env = partial(Bounded, limit=None)
    assert GymBatch(GymEnvConfig(id="Bounded"), lambda: TimeLimit(env(), 100)).shape.horizon == 100
    with pytest.raises(ValueError, match="give a `horizon`"):
        resolve_settings(env)


def test_a_factory_must_make_new_instances(train_smoke_run):
    instance = Disc()
    with pytest.raises(ValueError, match="same instance twice"):
        train_smoke_run(lambda: instance, "random", steps=100)


def transform_observations(function):
    return TransformObservation(env := Disc(), function, env.observation_space)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("observation", np.nan, "an observation"),
        ("observation", np.inf, "an observation"),
        ("desired_goal", np.nan, "a test goal"),
    ],
)
def test_a_value_that_is_not_finite_fails_the_run(train_smoke_run, key, value, message):
    env = partial(
        transform_observations, lambda observation: observation | {key: np.full(2, value)}
    )
    with pytest.warns(UserWarning, match=f"{message} was not finite"):
        assert train_smoke_run(env, "random", steps=100).curves.coverage.isna().all()


def scale_goals():
    return transform_observations(lambda observation: {k: v / 10 for k, v in observation.items()})


def without_achieved_goal():
    return gymnasium.wrappers.FilterObservation(Disc(), ["observation", "desired_goal"])


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ("Pendulum-v1", "lacks the observation 'observation', .*, a compute_reward method"),
        (without_achieved_goal, "lacks the observation 'achieved_goal'$"),
        (scale_goals, "compute_reward contradicts"),
        (Dense, "dense reward"),
        (partial(Disc, 1e-3, 1e6), "float32 cannot resolve"),
        (partial(Disc, limit=None), "give a `horizon`"),
    ],
)
def test_an_unfit_environment_is_told_what_it_lacks(env, message):
    with pytest.raises(ValueError, match=message):
        resolve_settings(env)


def test_a_horizon_stands_in_for_a_time_limit(train_smoke_run):
    runs = train_smoke_run(
        partial(Disc, limit=None), "random", steps=20, env_settings={"horizon": 7}
    )
    assert runs.curves.step.max() == 21
