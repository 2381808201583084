"""One run's instances of a Gymnasium goal environment, stepped as a batch on the host."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box

from thesis_lib.core.types import Array, Shape
from thesis_lib.envs.actions import scale_actions
from thesis_lib.envs.config import GymEnvConfig
from thesis_lib.envs.gym_reward import GoalPredicate, get_reported_success

KEYS = ("observation", "achieved_goal", "desired_goal")
MAX_HORIZON = 10_000
HORIZON_PROBE_COUNT = 4
# Rounding makes the environment and `compute_reward` disagree at the very edge of a goal.
TOLERATED_MISMATCH_COUNT, TOLERATED_MISMATCH_SHARE = 3, 0.01

type EnvFactory = Callable[..., gymnasium.Env]


def register_stock_robots(env_id: str) -> None:
    """The import is slow, so it is skipped where `env_id` cannot need it."""
    if not env_id.startswith("thesis_lib/") and ":" not in env_id:
        import thesis_lib.envs.robots  # noqa: F401


def make_env(env_id: str | gymnasium.envs.registration.EnvSpec, **options: Any) -> gymnasium.Env:
    register_stock_robots(env_id if isinstance(env_id, str) else env_id.id)
    return gymnasium.make(env_id, **options)


def _validate_spaces(env: gymnasium.Env, name: str) -> None:
    spaces, actions = getattr(env.observation_space, "spaces", {}), env.action_space
    missing = [f"the observation {key!r}" for key in KEYS if key not in spaces]
    missing += [] if env.has_wrapper_attr("compute_reward") else ["a compute_reward method"]
    if missing:
        raise ValueError(f"{name} is not a goal environment: it lacks {', '.join(missing)}")
    for key in KEYS:
        if len(spaces[key].shape or ()) != 1:
            raise ValueError(f"{name} needs a vector as its {key!r}, not {spaces[key]}")
    if not (isinstance(actions, Box) and len(actions.shape) == 1 and actions.is_bounded()):
        raise ValueError(f"{name} needs a bounded vector of actions, not {actions}")


def find_time_limit(env: Any) -> int | None:
    """Return the shortest limit among the `TimeLimit` wrappers."""
    limits = []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return min(limits, default=None)


class GymBatch:
    """The environment's own goals serve as test goals only; the agent never sees them.

    After `reset` or `step`, its public arrays describe each episode. An episode that has ended is
    not stepped again, and keeps its last values.
    """

    def __init__(self, config: GymEnvConfig, factory: EnvFactory | None = None) -> None:
        self.config = config
        self._factory = partial(factory or partial(make_env, config.id), **config.get_keywords())
        try:
            self.envs = [env := self._factory()]
        except TypeError as error:
            raise ValueError(f"{config.id} cannot be made with these `options`: {error}") from error
        _validate_spaces(env, config.id)
        actions: Any = env.action_space
        self.action_bounds: Array = np.stack([actions.low, actions.high])
        self._idle_action = np.zeros_like(actions.low).clip(*self.action_bounds)
        env.reset(seed=0)
        observation, *_, info = env.step(self._idle_action)
        goal = np.nan_to_num(np.asarray(observation["achieved_goal"], float), posinf=0, neginf=0)
        self.predicate = GoalPredicate(env, config, goal, info)
        self.reports_success = get_reported_success(info) is not None
        self.shape = Shape(
            len(observation["observation"]) + len(goal) * config.append_achieved,
            len(goal),
            len(actions.low),
            config.horizon or find_time_limit(env) or self._measure_horizon(),
            len(self.predicate.info),
        )
        self.mismatch_count = self._success_count = 0
        self._has_succeeded = False

    def _measure_truncation_step(self, rng: np.random.Generator, is_idle: bool) -> int | None:
        """Return None if the episode terminated first."""
        env, dtype = self.envs[0], self.action_bounds.dtype
        env.reset(seed=int(rng.integers(2**31)))
        for step in range(1, MAX_HORIZON + 1):
            action = (
                self._idle_action if is_idle else np.array(rng.uniform(*self.action_bounds), dtype)
            )
            _, _, terminated, truncated, _ = env.step(action)
            if truncated or terminated:
                return step if truncated else None
        raise ValueError(
            f"{self.config.id} has no time limit within {MAX_HORIZON:,} steps; give a `horizon` in "
            "`env_settings`"
        )

    def _measure_horizon(self) -> int:
        """A time limit truncates at the same step whatever the actions, unlike a boundary."""
        rng, probes = np.random.default_rng(0), range(2 * HORIZON_PROBE_COUNT)
        steps = [self._measure_truncation_step(rng, probe % 2 == 0) for probe in probes]
        horizon = max(filter(None, steps), default=0)
        if steps.count(horizon) < 2:
            raise ValueError(
                f"{self.config.id} has no consistent time limit (it truncated at steps {steps}); "
                "give a `horizon` in `env_settings`"
            )
        return horizon

    def _add_instance(self) -> None:
        env = self._factory()
        if any(env.unwrapped is other.unwrapped for other in self.envs):
            raise ValueError(
                f"{self.config.id} returned the same instance twice. Episodes run in parallel, so "
                "`env` must make a new environment on each call"
            )
        self.envs.append(env)

    def stack_observations(self, key: str) -> Any:
        return np.array([observation[key] for observation in self.observations])

    def get_agent_observations(self) -> Array:
        keys = KEYS[: 1 + self.config.append_achieved]
        return np.hstack([self.stack_observations(key) for key in keys], dtype=float)

    def reset(self, env_count: int, rng: np.random.Generator) -> None:
        while len(self.envs) < env_count:
            self._add_instance()
        seeds = [int(rng.integers(2**31)) for _ in range(env_count)]
        self.observations = [self.envs[k].reset(seed=seed)[0] for k, seed in enumerate(seeds)]
        self.infos = np.tile(self.predicate.info, (env_count, 1))
        self.rewards = np.zeros(env_count)
        self.terminated, self.truncated, self.successes, self._was_reached = np.zeros(
            (4, env_count), bool
        )

    def step(self, actions: Array) -> None:
        """Apply actions in [-1, 1]."""
        bounds = self.action_bounds
        actions = scale_actions(actions, bounds).astype(bounds.dtype)
        running = np.flatnonzero(~(self.terminated | self.truncated))
        for index in running:
            observation, reward, terminated, truncated, info = self.envs[index].step(actions[index])
            self.observations[index], self.rewards[index] = observation, reward
            self.infos[index] = self.predicate.encode_info(info)
            success = get_reported_success(info)
            if success is None:
                success = float(reward) >= self.predicate.success_reward
            self.successes[index] = success
            # The environment's own goal is hidden, so ending there says nothing about the state.
            self.terminated[index] = terminated and not success
            self.truncated[index] = truncated or (terminated and success)
        if len(running):
            self._count_mismatches(running)

    def _count_mismatches(self, running: Any) -> None:
        achieved, goals = (self.stack_observations(key)[running] for key in KEYS[1:])
        is_reached = self.predicate.is_reached(achieved, goals, self.infos[running])
        is_finite = np.isfinite(achieved + goals).all(1)
        successes = self.successes[running]
        self._has_succeeded |= bool(successes.any())
        self._was_reached[running] |= is_reached
        mismatches = is_reached & ~successes
        # A dense reward's threshold is a safe estimate, and some environments keep a success.
        if not self.predicate.is_dense:
            mismatches |= successes & ~self._was_reached[running]
        self.mismatch_count += int((mismatches & is_finite).sum())
        self._success_count += int((is_reached | successes).sum())

    def check_success(self) -> None:
        """Training rewards come from `compute_reward`, so it must agree with the environment."""
        tolerance = TOLERATED_MISMATCH_COUNT + TOLERATED_MISMATCH_SHARE * self._success_count
        if self.mismatch_count <= tolerance:
            return
        message = (
            f"{self.config.id}'s compute_reward contradicts the success that its step reports. If "
            "a wrapper rescales goals or rewards, it must define its own compute_reward"
        )
        if self.reports_success or self._has_succeeded:
            raise ValueError(message)
        # A constant step reward may be a placeholder. The scores, which follow it, are then 0.
        warnings.warn(f"{message}. So far its step reward has never shown success", stacklevel=1)

    def close(self) -> None:
        while self.envs:
            self.envs.pop().close()
