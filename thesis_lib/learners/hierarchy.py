"""Two levels: a manager sets subgoals, and a worker pursues them. HAC and HIRO build on this."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Count, NonNegative, OpenShare, Positive, Share
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Replay
from thesis_lib.core.types import Array, Metrics, Shape
from thesis_lib.learners.actor_critic import ActorCritic, Batch
from thesis_lib.learners.config import CompactLearnerConfig
from thesis_lib.learners.relabelling import RowSample
from thesis_lib.protocols import BatchSpec, GoalSpace, RewardFunction
from thesis_lib.rewards.fixed import SparseReward

MANAGER_PREFIX = "manager/"


class HierarchyConfig(CompactLearnerConfig):
    """Both levels have these networks, and each takes every update."""

    per_run_fields: ClassVar[tuple[str, ...]] = (
        *CompactLearnerConfig.per_run_fields,
        *("manager_discount", "subgoal_noise", "random_subgoal"),
    )
    relative_goal: bool = True
    subgoal_steps: Count = Field(default=4, le=1000, description="steps per subgoal")
    reach: Positive = Field(default=2, description="the largest offset of a subgoal, per axis")
    discount: OpenShare = 0.8
    manager_discount: OpenShare = Field(default=0.95, description="γ per subgoal")
    subgoal_noise: NonNegative = Field(default=0.1, description="as a share of `reach`")
    random_subgoal: Share = Field(default=0.1, description="the probability of one")

    def count_recorded_values(self, shape: Shape) -> int:
        """The subgoal, and the time."""
        return shape.goal + 1


class Segments(NamedTuple):
    """Replayed steps of the manager. Each is [run, batch, ...]."""

    first_rows: Tensor
    step_counts: Tensor
    actions: Tensor
    is_penalised: Tensor  # its value is that of failing for ever


class Manager(ActorCritic):
    """Its action is a subgoal's offset from the position, as a share of `reach`."""

    def create_segment_batch(self, replay: Replay, segments: Segments, goals: Tensor) -> Batch:
        last_rows = segments.first_rows + segments.step_counts - 1
        batch = self.gather_batch(replay, RowSample(*[last_rows] * 4), goals)
        transitions = batch.transitions._replace(
            observations=replay.get_rows(segments.first_rows).observations,
            actions=segments.actions,
            is_reached=batch.transitions.is_reached & ~segments.is_penalised,
            terminated=segments.is_penalised,
        )
        return Batch(transitions, self.reward_function.compute_reward(transitions, goals), {})


class HierarchicalLearner(ActorCritic):
    """This object is the worker. A subclass says what each level replays."""

    state_names = (*ActorCritic.state_names, "manager")

    def __init__(
        self,
        configs: Sequence[Any],
        spec: BatchSpec,
        goal_space: GoalSpace,
        reward_function: RewardFunction,
    ) -> None:
        self.config = configs[0]
        self.subgoal_noise, self.random_subgoal = (
            spec.runtime.stack_field(configs, name)[..., None]
            for name in ("subgoal_noise", "random_subgoal")
        )
        managers = [c.model_copy(update={"discount": c.manager_discount}) for c in configs]
        manager_spec = spec._replace(shape=spec.shape._replace(action=spec.shape.goal))
        self.manager = Manager(managers, manager_spec, goal_space, reward_function)
        super().__init__(configs, spec, goal_space, self.create_worker_reward())

    def create_worker_reward(self) -> RewardFunction:
        return SparseReward()

    def select_actions(
        self, observations: Tensor, goals: Tensor, policy_state: Any, rng: RandomStream | None
    ) -> tuple[Tensor, Any]:
        """Without `rng` the manager acts at every step, so a stored policy needs no state."""
        config, offsets = (
            self.config,
            self.manager.select_actions(observations, goals, None, rng)[0],
        )
        if rng is None:
            return super().select_actions(
                observations, observations + config.reach * offsets, None, rng
            )
        shape = offsets.shape[1:]
        offsets = (offsets + self.subgoal_noise * rng.sample_normal(*shape)).clamp(-1, 1)
        is_random = rng.sample_uniform(shape[0], 1) < self.random_subgoal
        offsets = torch.where(is_random, rng.sample_symmetric(*shape), offsets)
        subgoals, times = observations + config.reach * offsets, torch.zeros_like(goals[..., :1])
        if policy_state is not None:
            times = policy_state[..., -1:] + 1
            subgoals = torch.where(
                times % config.subgoal_steps == 0, subgoals, policy_state[..., :-1]
            )
        actions, _ = super().select_actions(observations, subgoals, None, rng)
        return actions, torch.cat([subgoals, times], -1)

    def get_subgoals(self, replay: Replay, rows: Tensor) -> Tensor:
        """Return the subgoals that the actions of these rows pursued."""
        return replay.get_rows(rows).infos[..., -1 - self.shape.goal : -1]

    def compute_offsets(self, replay: Replay, rows: Tensor, targets: Tensor) -> Tensor:
        """Return the manager's actions that name `targets` from these rows."""
        return ((targets - replay.get_rows(rows).goals) / self.config.reach).clamp(-1, 1)

    def align_segments(self, sample: RowSample) -> tuple[Tensor, Tensor]:
        """Return the first row and the length of the segment that each step belongs to."""
        elapsed = sample.times % self.config.subgoal_steps
        lengths = (sample.remaining_steps + elapsed).clamp(max=self.config.subgoal_steps)
        return sample.rows - elapsed, lengths

    def stop_at_goals(self, sample: RowSample, first_rows: Tensor, step_counts: Tensor) -> Tensor:
        """Shorten the segments whose hindsight goal is one of their own states."""
        goal_steps = sample.goal_rows - first_rows
        return torch.where((goal_steps > 0) & (goal_steps < step_counts), goal_steps, step_counts)

    def create_segments(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Segments:
        raise NotImplementedError

    def create_worker_goals(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Tensor:
        return self.get_subgoals(replay, sample.rows)

    def create_batch(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Any:
        segments = self.create_segments(replay, sample, rng)
        goals = replay.get_rows(sample.goal_rows).goals
        return (
            self.gather_batch(replay, sample, self.create_worker_goals(replay, sample, rng)),
            self.manager.create_segment_batch(replay, segments, goals),
        )

    def update(self, batch: Any, rng: RandomStream) -> Metrics:
        metrics = self.manager.update(batch[1], rng)
        return super().update(batch[0], rng) | {f"manager_{k}": v for k, v in metrics.items()}

    def prepare_updates(self, replay: Replay, progress: float, rng: RandomStream) -> None:
        super().prepare_updates(replay, progress, rng)
        self.manager.prepare_updates(replay, progress, rng)

    def estimate_values(self, observations: Tensor, goals: Tensor, runs: slice) -> Tensor:
        return self.manager.estimate_values(observations, goals, runs)

    def export_policy(self, run: int) -> dict[str, Array]:
        arrays = self.manager.export_policy(run)
        return super().export_policy(run) | {MANAGER_PREFIX + k: v for k, v in arrays.items()}
