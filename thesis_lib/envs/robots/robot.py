"""Gymnasium's goal API around one MuJoCo simulation, which is a batch of one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import gymnasium
import mujoco
import numpy as np
from gymnasium.spaces import Box, Dict

from thesis_lib.core.types import Array
from thesis_lib.envs.goal_option import apply_goal_option

Observation = dict[str, Array]
Simulations = Sequence[mujoco.MjData]


def _create_box(example: Any) -> Box:
    low, high = (0, 255) if example.dtype == np.uint8 else (-np.inf, np.inf)
    return Box(low, high, example.shape, example.dtype)


def stack_fields(simulations: Simulations, *names: str) -> list[Array]:
    """Return a copy of each named field of `MjData`, with a row per simulation."""
    return [np.array([getattr(data, name) for data in simulations]) for name in names]


def _get_first(observations: Observation) -> Observation:
    return {key: values[0] for key, values in observations.items()}


class RobotEnv(gymnasium.Env, ABC):
    """Rewards are -1 or 0. An episode goes on after success, until its registered time limit.

    A task's instances share one `model`, which is slow to compile and large: never write to it.
    """

    walls: Array = np.empty((0, 2, 3))

    def __init__(self, model: mujoco.MjModel, actions: int, distance_threshold: float) -> None:
        if not 0 < distance_threshold < math.inf:
            raise ValueError(f"distance_threshold must be positive, not {distance_threshold!r}")
        self.distance_threshold = distance_threshold
        self.model, self.data = model, mujoco.MjData(model)
        self.action_space = Box(-1, 1, (actions,))
        observation, _ = self.reset()
        self.observation_space = Dict({key: _create_box(x) for key, x in observation.items()})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        # This also clears the solver's warm start, through which episodes would affect each other.
        mujoco.mj_resetData(self.model, self.data)
        self._start()
        self.goal = apply_goal_option(self._draw_goal(), options)
        self._prepare_goal()
        return _get_first(self._observe([self])), {}

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action, float)
        if action.shape != self.action_space.shape or not np.isfinite(action).all():
            raise ValueError(f"an action is finite, of shape {self.action_space.shape}: {action!r}")
        observations, rewards = self.step_batch([self], action[None])
        reward = float(rewards[0])
        return _get_first(observations), reward, False, False, {"is_success": reward == 0}

    def step_batch(self, envs: Sequence[Self], actions: Array) -> tuple[Observation, Array]:
        """Step instances that have this one's options. Return observations and rewards by row."""
        self._simulate([env.data for env in envs], actions.clip(-1, 1))
        observations = self._observe(envs)
        goals = observations["achieved_goal"], observations["desired_goal"]
        return observations, self.compute_reward(*goals, {})

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Any) -> Array:
        gap = np.subtract(achieved_goal, desired_goal)
        return (np.vecdot(gap, gap) < self.distance_threshold**2).astype(np.float32) - 1

    def _observe(self, envs: Sequence[Self]) -> Observation:
        observations, achieved = self._sense([env.data for env in envs])
        goals = np.array([env.goal for env in envs])
        return {"observation": observations, "achieved_goal": achieved, "desired_goal": goals}

    def _prepare_goal(self) -> None:
        """Called at the end of `reset`. It must leave `data` in its starting state."""

    @abstractmethod
    def _start(self) -> None:
        """Put freshly cleared `data` in a starting state."""

    @abstractmethod
    def _draw_goal(self) -> Array: ...

    @abstractmethod
    def _simulate(self, simulations: Simulations, actions: Array) -> None: ...

    @abstractmethod
    def _sense(self, simulations: Simulations) -> tuple[Array, Array]:
        """Return new arrays of observations and of achieved goals, with a row per simulation."""
