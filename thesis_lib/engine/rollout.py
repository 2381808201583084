"""Play a batch of episodes to their horizon."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.runtime import WARM_DELAY, Runtime
from thesis_lib.core.types import EnvState, Episodes, Shape
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.protocols import BatchSpec, EvaluationTask, GoalSpace, VectorEnv

# Changing it would change the test goals that stored policies are checked against.
TEST_STREAM = 4

type SelectActions = Callable[[Tensor, Tensor, Any, RandomStream | None], tuple[Tensor, Any]]
type Encode = Callable[[EnvState], EnvState]


class ExplorationNoise(NamedTuple):
    gaussian: Tensor
    random_actions: Tensor
    uniform_samples: Tensor


class Exploration:
    """Gaussian noise, and random actions that grow likelier with each step spent at the goal."""

    def __init__(self, configs: Sequence[LearnerConfig], shape: Shape, runtime: Runtime) -> None:
        self.shape, self.hold = shape, configs[0].exploration_hold
        self.noise_std = runtime.stack_field(configs, "action_noise")[..., None]
        self.growth = runtime.stack_field(configs, "random_action_growth")
        self.configured_probability = runtime.stack_field(configs, "random_action")
        self.probability = self.configured_probability.clone()

    def set_fully_random(self, is_random: bool) -> None:
        self.probability.copy_(self.configured_probability + is_random)

    def sample_noise(self, episode_count: int, rng: RandomStream) -> list[ExplorationNoise]:
        """Return the noise of each time step."""
        shape = (-(-self.shape.horizon // self.hold), episode_count, self.shape.action)
        draws = (
            rng.sample_normal(*shape),
            rng.sample_symmetric(*shape),
            rng.sample_uniform(*shape[:2]),
        )
        times = range(self.shape.horizon)
        return [ExplorationNoise(*(draw[:, t // self.hold] for draw in draws)) for t in times]

    def perturb(self, actions: Tensor, noise: ExplorationNoise, steps_at_goal: Tensor) -> Tensor:
        is_random = noise.uniform_samples < self.probability + self.growth * steps_at_goal
        noisy_actions = (actions + self.noise_std * noise.gaussian).clamp(-1, 1)
        return torch.where(is_random[..., None], noise.random_actions, noisy_actions)


class Rollout:
    """A state comes in two forms: the environment's, and the agent's `view` of it."""

    def __init__(
        self, env: VectorEnv, encode: Encode, select_actions: SelectActions, runtime: Runtime
    ) -> None:
        self.env, self.encode, self.select_actions = env, encode, select_actions
        self.rng: RandomStream | None = None
        self.exploration: Exploration | None = None
        self.records_policy_state = False
        self._act, self._step, self.run = self._choose_actions, self._take_step, self._play_episodes
        if env.is_on_device:
            self._step = runtime.compile(self._take_step, WARM_DELAY)
            self.run = runtime.capture_cuda_graph(self._play_episodes)
        else:
            self._act = runtime.compile_step(self._choose_actions, WARM_DELAY)

    def select_form(self, state: EnvState, view: EnvState) -> EnvState:
        """Return the form of a state that is recorded and judged."""
        raise NotImplementedError

    def is_success(self, state: EnvState, goals: Tensor) -> Tensor:
        raise NotImplementedError

    def _choose_actions(
        self,
        observations: Tensor,
        goals: Tensor,
        policy_state: Any,
        steps_at_goal: Tensor,
        noise: ExplorationNoise | None,
    ) -> tuple[Tensor, Any]:
        actions, policy_state = self.select_actions(observations, goals, policy_state, self.rng)
        if self.exploration is not None and noise is not None:
            actions = self.exploration.perturb(actions, noise, steps_at_goal)
        return actions, policy_state

    def _take_step(
        self,
        state: EnvState,
        view: EnvState,
        goals: tuple[Tensor, Tensor],
        policy_state: Any,
        steps_at_goal: Tensor,
        noise: ExplorationNoise | None,
    ) -> tuple[Any, ...]:
        actions, policy_state = self._act(
            view.observations, goals[0], policy_state, steps_at_goal, noise
        )
        # A diverged policy must not crash the environment. Its run fails on the recorded actions.
        state = self.env.step(state, actions.nan_to_num())
        view = self.encode(state)
        successes = self.is_success(self.select_form(state, view), goals[1])
        return state, view, actions, policy_state, successes, steps_at_goal + successes

    def _play_episodes(
        self, state: EnvState, view: EnvState, goal_views: Tensor, goals: Tensor
    ) -> Episodes:
        """The agent pursues `goal_views`, and success is judged against `goals`."""
        noises: Sequence[ExplorationNoise | None] = [None] * self.env.shape.horizon
        if self.exploration and self.rng:
            noises = self.exploration.sample_noise(goals.shape[1], self.rng)
        states, all_actions, policy_state = [self.select_form(state, view)], [], None
        steps_at_goal, policy_states = goals.new_zeros(goals.shape[:2]), []
        for noise in noises:
            state, view, actions, policy_state, successes, steps_at_goal = self._step(
                state, view, (goal_views, goals), policy_state, steps_at_goal, noise
            )
            states.append(self.select_form(state, view))
            all_actions.append(actions)
            policy_states.append(policy_state)
        observations, achieved, infos, terminated, truncated = (
            torch.stack(values, 2) for values in zip(*(s[:5] for s in states), strict=True)
        )
        if self.records_policy_state:
            infos = torch.cat([infos, torch.stack(policy_states + policy_states[-1:], 2)], -1)
        return Episodes(
            observations,
            achieved,
            torch.stack(all_actions, 2),
            goals,
            steps_at_goal > 0,
            successes,
            (~(terminated | truncated))[..., :-1].sum(2),
            terminated[..., -1],
            infos,
        )


class TrainingRollout(Rollout):
    """It records what the agent sees, and judges success as the agent does."""

    def __init__(
        self,
        env: VectorEnv,
        goal_space: GoalSpace,
        select_actions: SelectActions,
        exploration: Exploration,
        rng: RandomStream,
        spec: BatchSpec,
    ) -> None:
        super().__init__(env, goal_space.encode_goals, select_actions, spec.runtime)
        self.records_policy_state = spec.shape.info > goal_space.shape.info
        self.goal_space, self.exploration, self.rng = goal_space, exploration, rng

    def select_form(self, state: EnvState, view: EnvState) -> EnvState:
        return view

    def is_success(self, state: EnvState, goals: Tensor) -> Tensor:
        return self.goal_space.is_reached(state.achieved_goals, goals, state.infos)


class EvaluationRollout(Rollout):
    """It records true states without exploration, and the task judges success (eq. 3.7)."""

    env: EvaluationTask

    def select_form(self, state: EnvState, view: EnvState) -> EnvState:
        return state

    def is_success(self, state: EnvState, goals: Tensor) -> Tensor:
        return self.env.is_success(state, goals)

    def play_test_episodes(self, seeds: Sequence[int]) -> Episodes:
        """A seed has the same test episodes at every evaluation."""
        rngs = [np.random.default_rng([seed, TEST_STREAM]) for seed in seeds]
        state, goal_state = self.env.sample_test_goals(rngs)
        goal_views = self.encode(goal_state).achieved_goals
        episodes = self.run(state, self.encode(state), goal_views, goal_state.achieved_goals)
        if getattr(self.env, "judges_last_step", False):
            return episodes._replace(successes=episodes.final_successes)
        return episodes
