"""The learner of `best`, for actions that are displacements; see docs/beyond.md."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Replay
from thesis_lib.core.types import Array
from thesis_lib.learners.actor_critic import ActorCritic, Batch, NetworkInputs
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.learners.relabelling import RowSample
from thesis_lib.learners.roadmap import (
    Roadmap,
    Routes,
    build_roadmap,
    detect_blocked_axes,
    plan_routes,
)
from thesis_lib.learners.route_table import RouteTable
from thesis_lib.nn.mlp import compute_fourier_features
from thesis_lib.protocols import BatchSpec, GoalSpace, RewardFunction

# As a share of the last action. States on the two sides of a wall then lie well apart.
STEP_BACK = 0.2
# An action's outcome is uncertain near walls, so only the lowest frequencies encode it.
OUTCOME_FREQUENCY_COUNT = 3
# With waypoints, a future goal lies at most this many steps ahead.
NEAR_STEP_COUNT = 2


class WaypointLearner(ActorCritic):
    state_names = (*ActorCritic.state_names, "routes", "routed_episode_count")

    def __init__(
        self,
        configs: Sequence[LearnerConfig],
        spec: BatchSpec,
        goal_space: GoalSpace,
        reward_function: RewardFunction,
    ) -> None:
        config, shape = configs[0], spec.shape
        if config.displacements and shape.observation != shape.action:
            raise ValueError(
                f"`displacements` needs an observation of an action's size, {shape.action}, and "
                f"this one has {shape.observation} values"
            )
        self.displacements, self.return_floor = config.displacements, config.return_floor
        self.outcome_frequencies = config.frequencies[:OUTCOME_FREQUENCY_COUNT]
        self.bump_cost = spec.runtime.stack_field(configs, "bump_cost")
        self.waypoint_configs = [config.waypoints for config in configs if config.waypoints]
        self.runtime, self.routed_episode_count = spec.runtime, 0
        self.routes = (
            RouteTable(len(configs), shape.goal, spec.runtime) if config.waypoints else None
        )
        # A random shift keeps the grid from fitting a maze.
        self.grid_shifts = spec.create_stream("grid").sample_uniform(shape.goal)
        super().__init__(configs, spec, goal_space, reward_function)

    def encode_inputs(
        self, observations: Tensor, goals: Tensor, last_actions: Tensor | None, runs: slice
    ) -> NetworkInputs:
        """Only the critic gets the last action, so the policy stays a function of the state."""
        inputs = super().encode_inputs(observations, goals, last_actions, runs)
        if not self.displacements:
            return inputs
        if last_actions is None:
            last_actions = torch.zeros_like(observations)
        earlier = self.encoder.encode_inputs(observations - STEP_BACK * last_actions, goals, runs)
        critic_inputs = torch.cat([earlier, last_actions.mT], 1)
        return NetworkInputs(inputs.actor, critic_inputs, inputs.observations)

    def append_actions(self, inputs: NetworkInputs, actions: Tensor) -> Tensor:
        if self.displacements:
            outcomes = inputs.observations + actions
            features = compute_fourier_features(outcomes, self.outcome_frequencies)
            actions = torch.cat([actions, *features], 1)
        return super().append_actions(inputs, actions)

    def select_actions(
        self, observations: Tensor, goals: Tensor, policy_state: Any, rng: RandomStream | None
    ) -> tuple[Tensor, Any]:
        if self.routes is not None:
            goals = self.routes.find_waypoints(observations, goals)
        return super().select_actions(observations, goals, policy_state, rng)

    def prepare_updates(self, replay: Replay, progress: float, rng: RandomStream) -> None:
        if self.routes is not None and replay.has_grown(
            self.routed_episode_count, self.waypoint_configs[0].refresh
        ):
            self._refresh_routes(self.routes, replay)
        super().prepare_updates(replay, progress, rng)

    def _refresh_routes(self, routes: RouteTable, replay: Replay) -> None:
        def create_plan(*arguments: Any) -> tuple[Roadmap, Routes]:
            return (roadmap := build_roadmap(*arguments)), plan_routes(roadmap)

        self.routed_episode_count = replay.episode_count
        _, actions, positions, _ = replay.split_columns(replay.table[:, replay.list_slots(0)].cpu())
        plans = self.runtime.map_on_host(
            create_plan,
            positions[:, :, :-1].numpy(),
            actions[:, :, :-2].numpy(),
            [config.place for config in self.waypoint_configs],
            self.grid_shifts.cpu().numpy(),
        )
        for run, plan in enumerate(plans):
            routes.set_roadmap(run, *plan)

    def is_reached(self, achieved_goals: Tensor, goals: Tensor, infos: Tensor) -> Tensor:
        """The actor must enter a landmark's square, however large the task's threshold is."""
        is_reached = super().is_reached(achieved_goals, goals, infos)
        if self.routes is None:
            return is_reached
        squared_distances = (achieved_goals - goals).square().sum(-1)
        return is_reached & (4 * squared_distances < self.routes.side[..., 0].square())

    def create_batch(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Batch:
        extras, goals = {}, replay.get_rows(sample.goal_rows).goals
        step_counts = sample.goal_rows - sample.rows
        if self.routes is not None:
            # The actor only ever pursues near goals, so the others give way to their waypoints.
            is_near = (step_counts > 0) & (step_counts <= sample.remaining_steps)
            near_counts = 1 + (step_counts - 1) % NEAR_STEP_COUNT
            step_counts = torch.where(is_near, near_counts, 0)
            near_goals = replay.get_rows(sample.rows + step_counts).goals
            waypoints = self.routes.find_waypoints(replay.get_rows(sample.rows).goals, goals)
            goals = torch.where(is_near[..., None], near_goals, waypoints)
        transitions, rewards, _ = self.gather_batch(replay, sample, goals)
        if self.displacements:
            previous = replay.get_rows((sample.rows - 1).clamp(min=0))
            extras["last_actions"] = previous.actions * (sample.times > 0)[..., None]
            moves = transitions.next_observations - transitions.observations
            is_blocked = detect_blocked_axes(moves, transitions.actions).any(-1)
            rewards = rewards - self.bump_cost * is_blocked
        if self.return_floor:
            # The return of the path that led to the goal, whose last step is free; or of failure.
            is_later = (step_counts > 0) & (step_counts <= sample.remaining_steps)
            discounts = torch.where(is_later, self.discount ** (step_counts - 1), 0)
            extras["lower_bounds"] = (discounts - 1) / (1 - self.discount)
        return Batch(transitions, rewards, extras)

    def export_policy(self, run: int) -> dict[str, Array]:
        roadmap = self.routes.roadmaps[run]._asdict() if self.routes else {}
        return super().export_policy(run) | {f"roadmap/{k}": v for k, v in roadmap.items()}
