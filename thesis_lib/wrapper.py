"""Our goal selectors around a Gymnasium environment, for any other trainer."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from torch import Tensor

from thesis_lib.config import RunConfig, Values, merge_values
from thesis_lib.core.replay import Replay
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Array, Episodes
from thesis_lib.engine.components import Factory, RunSpec
from thesis_lib.engine.selection import GoalSelection
from thesis_lib.envs.gym_batch import GymBatch
from thesis_lib.envs.gym_reward import get_reported_success
from thesis_lib.envs.gym_units import measure_env
from thesis_lib.envs.gym_vector import GymVectorEnv
from thesis_lib.experiments.errors import format_validation_errors
from thesis_lib.experiments.gym_jobs import configure_measurement
from thesis_lib.experiments.methods import METHODS, add_default_sampler, get_method_values
from thesis_lib.experiments.user_code import extract_user_parts
from thesis_lib.goal_spaces.coordinates import CoordinateGoalSpace
from thesis_lib.protocols import BatchSpec

INITIAL_REPLAY_CAPACITY = 256  # episodes; it grows

type Observation = dict[str, Any]
# Observations [n, observation] and goals [n, goal] → values [n], or [critic, n].
type QFunction = Callable[[Array, Array], Array]


def _configure_run(
    batch: GymBatch, method: str | Factory, goals: Values, has_critic: bool
) -> RunSpec:
    factories, overrides, _ = extract_user_parts(method, {"goals": goals}, Path.cwd())
    values = {} if factories.selector else get_method_values(str(method), METHODS)
    if method == "value-disagreement" and not has_critic:
        raise ValueError("method 'value-disagreement' needs a `q_function` with several critics")
    if method == "mega" and not has_critic:
        values = merge_values(values, {"goals": {"cutoff": None}})
    learner = {k: v for k, v in values.get("learner", {}).items() if k != "kind"}
    values = merge_values(
        {"env": batch.config.model_dump()},
        measure_env(batch),
        {**values, "learner": learner},
        {"env": {"horizon": batch.shape.horizon, "append_achieved": False}},
        overrides,
    )
    with format_validation_errors():
        config = RunConfig.model_validate(add_default_sampler(values))
    if config.goals.get_team_size() > 1:
        raise ValueError(f"method {method!r} needs a team of agents, and a wrapper has one")
    return RunSpec(config, factories=factories)


class GoalSelectionWrapper(gymnasium.Wrapper, gymnasium.utils.RecordConstructorArgs):
    """Replace each episode's `desired_goal` by a selector's, and judge the episode by that goal.

    `goals` and `env_settings` are those of `train`. For the first `warm_up` steps, goals are drawn
    uniformly from the achieved ones. The constructor steps `env` to measure its success radius.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        method: str | Factory = "svgg",
        *,
        goals: Values | None = None,
        env_settings: Values | None = None,
        q_function: QFunction | None = None,
        warm_up: int = 1000,
        seed: int | None = None,
    ) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,
            method=method,
            goals=goals,
            env_settings=env_settings,
            q_function=q_function,
            warm_up=warm_up,
            seed=seed,
        )
        super().__init__(env)
        if not isinstance(warm_up, int) or warm_up < 1:
            raise ValueError(f"warm_up must be a whole number of at least 1, not {warm_up!r}")
        self.q_function, self._warm_up, self._runtime = q_function, warm_up, Runtime()
        config = configure_measurement(type(env.unwrapped).__name__, env_settings or {})
        batch = GymBatch(config, lambda **_: env)
        self._run = _configure_run(batch, method, goals or {}, q_function is not None)
        env_config: Any = self._run.config.env
        self._vector_env = GymVectorEnv([env_config], self._runtime, [lambda **_: env])
        self._batch = self._vector_env.batches[0]
        # Measuring has left the environment with a fixed seed.
        seed = int(np.random.default_rng().integers(2**31)) if seed is None else seed
        env.reset(seed=seed)
        self._total_step_count = 0
        self._seed_selector(seed)

    def _seed_selector(self, seed: int) -> None:
        """Start with an empty replay and an untrained selector."""
        spec = BatchSpec(self._batch.shape, [seed], self._runtime)
        self._replay = Replay(spec.shape, 1, INITIAL_REPLAY_CAPACITY, self._runtime)
        goal_space = CoordinateGoalSpace(self._vector_env)
        self._selection = GoalSelection([self._run], spec, self._replay, goal_space, self)
        self._rng, self._step_count = spec.create_stream("warm-up"), 0
        self._states: list[tuple[Array, Array, Array]] = []  # observation, achieved goal, info
        self._actions: list[Array] = []
        self._successes: list[bool] = []
        self._is_terminated = self._is_selected = False

    def estimate_values(self, observations: Tensor, goals: Tensor, runs: slice) -> Tensor:
        if self.q_function is None:
            raise ValueError("this selector reads the critic's values, so it needs a `q_function`")
        values = self.q_function(observations[0].numpy(), goals[0].numpy())
        return self._runtime.to_tensor(np.reshape(values, (-1, 1, goals.shape[1])).astype(float))

    def _store_episode(self) -> None:
        length, horizon = len(self._actions), self._batch.shape.horizon
        # An episode that ended early keeps its last values.
        times = np.minimum(np.arange(horizon + 1), length)
        observations, achieved, infos = (
            np.array(values, float)[times] for values in zip(*self._states, strict=True)
        )
        actions = np.array(self._actions, float)[times[1:] - 1]
        outcomes = any(self._successes), self._successes[-1], length, self._is_terminated
        arrays = observations, achieved, actions, self._goal.astype(float), *outcomes, infos
        episodes = Episodes(*(self._runtime.to_tensor(array)[None, None] for array in arrays))
        self._step_count += length
        self._replay.add(episodes)
        if self._is_selected:
            self._selection.update(episodes, self._step_count)

    def _select_goal(self, observation: Observation) -> Array:
        self._is_selected = self._step_count >= self._warm_up
        if self._is_selected:
            start = self._runtime.to_tensor(np.array(observation["observation"], float))
            goal = self._selection.select_goals(start[None, None], self._step_count)[0, 0].numpy()
        elif self._step_count:
            goal = self._replay.sample_achieved_goals(1, self._rng)[0, 0].numpy()
        else:
            goal = np.asarray(observation["achieved_goal"])
        if not np.isfinite(goal).all():
            raise ValueError(f"the selector chose a goal that is not finite: {goal}")
        space: Any = self.observation_space["desired_goal"]  # type: ignore[index]
        bounds = (getattr(space, name, None) for name in ("low", "high"))
        return np.clip(goal, *bounds).astype(space.dtype)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """The first episode's `seed` also seeds the selector. Later ones leave what it learnt."""
        # Gymnasium's checker repeats a seed after single steps, and expects the same episode.
        if seed is not None and self._total_step_count < self._batch.shape.horizon:
            self._seed_selector(seed)
        elif self._actions:
            self._store_episode()
        observation, info = self.env.reset(seed=seed, options=options)
        self._goal = self._select_goal(observation)
        self._states, self._actions, self._successes = [], [], []
        return self._record_state(observation, self._batch.predicate.info), info

    def _record_state(self, observation: Observation, info_values: Array) -> Observation:
        arrays = [np.array(observation[key]) for key in ("observation", "achieved_goal")]
        self._states.append((arrays[0], arrays[1], info_values))
        return {**observation, "desired_goal": self._goal.copy()}

    def step(self, action: Array) -> tuple[Observation, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, own_reward, terminated, truncated, info = self.env.step(action)
        self._total_step_count += 1
        predicate, (low, high) = self._batch.predicate, self._batch.action_bounds
        observation = self._record_state(observation, info_values := predicate.encode_info(info))
        pair = np.asarray(observation["achieved_goal"])[None], self._goal[None]
        reward = float(predicate.compute_rewards(*pair, info_values[None])[0])
        # The environment's own goal is hidden, so ending there says nothing about the state.
        is_own_success = get_reported_success(info)
        if is_own_success is None:
            is_own_success = float(own_reward) >= predicate.success_reward
        self._actions.append((2 * np.asarray(action) - high - low) / (high - low))
        self._successes.append(is_success := reward >= predicate.success_reward)
        self._is_terminated = bool(terminated and not is_own_success)
        is_at_horizon = len(self._actions) >= self._batch.shape.horizon
        truncated = bool(truncated or is_at_horizon or (terminated and is_own_success))
        info = info | dict.fromkeys(("is_success", *({"success"} & info.keys())), is_success)
        return observation, reward, self._is_terminated, truncated, info
