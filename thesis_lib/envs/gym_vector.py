"""Gymnasium environments behind the `VectorEnv` and `EvaluationTask` protocols."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Array, EnvState, Frames
from thesis_lib.envs.config import GymEnvConfig, GymFramesConfig
from thesis_lib.envs.frames import FRAME_KEYS, wrap_frames
from thesis_lib.envs.gym_batch import EnvFactory, GymBatch
from thesis_lib.envs.registration import ROBOT_IDS
from thesis_lib.envs.robot_batch import RobotBatch


def _create_batch(config: GymEnvConfig, factory: EnvFactory | None) -> GymBatch:
    is_our_robot = config.id in ROBOT_IDS and config.code is None
    return (RobotBatch if is_our_robot else GymBatch)(config, factory)


def _validate_frames(batch: GymBatch) -> None:
    batch.reset(1, np.random.default_rng(0))
    for key in FRAME_KEYS:
        frame = np.asarray(batch.observations[0].get(key))
        if frame.dtype != np.uint8 or frame.shape[2:] != (3,):
            raise ValueError(
                f"to be learnt from pixels, {batch.config.id} needs the observation {key!r}: "
                "an RGB image of bytes, [height, width, 3]"
            )


class GymVectorEnv:
    """A state's `hidden` field is the success that each environment reports."""

    is_on_device = False

    def __init__(
        self,
        configs: Sequence[GymEnvConfig],
        runtime: Runtime,
        factories: Sequence[EnvFactory | None],
    ) -> None:
        self.runtime, self.batches = runtime, list(map(_create_batch, configs, factories))
        self.shape, self.has_frames = self.batches[0].shape, isinstance(configs[0], GymFramesConfig)
        self.action_bounds: Array = np.stack([batch.action_bounds for batch in self.batches])
        self.test_goal_counts = [config.test_episodes for config in configs]
        if self.has_frames:
            _validate_frames(self.batches[0])

    def _stack_runs(self, get_values: Callable[[GymBatch], Any]) -> Tensor:
        return self.runtime.to_tensor([get_values(batch) for batch in self.batches])

    def _create_state(self, goal_key: str = "achieved_goal", frame_key: str = "frame") -> EnvState:
        frames = None
        if self.has_frames:
            frames = [wrap_frames(batch.stack_observations(frame_key)) for batch in self.batches]
        return EnvState(
            self._stack_runs(GymBatch.get_agent_observations),
            self._stack_runs(lambda batch: batch.stack_observations(goal_key).astype(float)),
            self._stack_runs(lambda batch: batch.infos),
            self._stack_runs(lambda batch: batch.terminated),
            self._stack_runs(lambda batch: batch.truncated),
            self._stack_runs(lambda batch: batch.successes),
            frames,
        )

    def _reset_batches(self, env_count: int, rngs: Sequence[np.random.Generator]) -> EnvState:
        for batch, rng in zip(self.batches, rngs, strict=True):
            batch.reset(env_count, rng)
        return self._create_state()

    def reset(self, env_count: int, rng: RandomStream) -> EnvState:
        return self._reset_batches(env_count, rng.create_numpy_generators())

    def step(self, state: EnvState, actions: Tensor) -> EnvState:
        for batch, run_actions in zip(self.batches, actions.cpu().numpy(), strict=True):
            batch.step(run_actions)
            batch.check_success()
        return self._create_state()

    def is_reached(self, achieved_goals: Tensor, goals: Tensor, infos: Tensor) -> Tensor:
        arrays = (x.cpu().double().numpy() for x in (achieved_goals, goals, infos))
        runs = zip(self.batches, *arrays, strict=True)
        return self.runtime.to_tensor([batch.predicate.is_reached(*run) for batch, *run in runs])

    def sample_test_goals(self, rngs: Sequence[np.random.Generator]) -> tuple[EnvState, EnvState]:
        state = self._reset_batches(max(self.test_goal_counts), rngs)
        return state, self._create_state("desired_goal", "goal_frame")

    def is_success(self, state: EnvState, goals: Tensor) -> Tensor:
        return state.hidden

    def get_map_points(self) -> None:
        """The extent of the goal space is unknown."""

    def get_probes(self, run: int, per_unit: int) -> tuple[Array, Frames]:
        batch = self.batches[run]
        batch.reset(self.test_goal_counts[run], np.random.default_rng(0))
        frames = wrap_frames(batch.stack_observations("goal_frame"))
        return batch.stack_observations("desired_goal"), frames

    def close(self) -> None:
        for batch in self.batches:
            batch.close()
