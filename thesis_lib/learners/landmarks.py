"""The learner of `best` for any dynamics: it replaces a far goal by a landmark on the way."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from math import ceil, inf
from typing import Any

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Replay, gather_per_run
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.state import State
from thesis_lib.core.types import Array
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.learners.landmark_graph import DIRECT, LandmarkGraph, build_graph, plan_waypoints
from thesis_lib.learners.waypoint import WaypointLearner
from thesis_lib.protocols import BatchSpec, GoalSpace, RewardFunction

# A larger replay gives the graph evenly spaced episodes only.
MAX_GRAPH_STEPS = 500_000


class LandmarkTable:
    """The graphs of all runs on the device, in tensors whose sizes never change."""

    def __init__(
        self, graphs: Sequence[LandmarkGraph], learner: LearnerConfig, runtime: Runtime
    ) -> None:
        config = learner.landmarks
        assert config
        self.graphs, self.config, self.runtime = list(graphs), config, runtime
        self.radius = learner.progress.radius if learner.progress else inf
        self.unit = runtime.to_tensor([graph.unit[None] for graph in graphs])
        self.projection = runtime.to_tensor([graph.projection for graph in graphs])
        self.points = runtime.create_zeros(len(graphs), config.count, self.unit.shape[-1])
        self.waypoints = runtime.create_zeros(len(graphs), config.count**2, dtype=torch.long)
        for run, graph in enumerate(graphs):
            self.set_graph(run, graph)

    def set_graph(self, run: int, graph: LandmarkGraph) -> None:
        self.graphs[run], to_tensor = graph, self.runtime.to_tensor
        # Copies of the last landmark fill the tables.
        indices = np.arange(self.config.count).clip(max=len(graph.points) - 1)
        waypoints = plan_waypoints(graph)[np.ix_(indices, indices)]
        self.projection[run] = to_tensor(graph.projection)
        self.points[run] = to_tensor(graph.points[indices])
        self.waypoints[run] = to_tensor(waypoints.ravel())

    def _find_nearest(self, points: Tensor) -> Tensor:
        return (points[:, :, None] - self.points[:, None]).square().sum(-1).argmin(-1)

    def find_waypoints(self, observations: Tensor, goals: Tensor) -> Tensor:
        points = observations @ self.projection[:, :-1] + self.projection[:, -1:]
        starts, destinations = map(self._find_nearest, (points, goals / self.unit))
        indices = self.waypoints.gather(1, destinations * self.config.count + starts)
        waypoints = self.unit * gather_per_run(self.points, indices.clamp(min=0))
        waypoints = torch.where((indices == DIRECT)[..., None], goals, waypoints)
        return self.limit_distances(self.unit * points, waypoints)

    def limit_distances(self, achieved: Tensor, goals: Tensor) -> Tensor:
        """Move each goal straight towards its achieved goal, until it lies within `radius`."""
        distances = ((goals - achieved) / self.unit).norm(dim=-1, keepdim=True)
        nearer_goals = achieved + (goals - achieved) * self.radius / distances
        return torch.where(distances > self.radius, nearer_goals, goals)

    def state_dict(self, run: int) -> State:
        return {name: torch.tensor(array) for name, array in self.graphs[run]._asdict().items()}

    def load_state_dict(self, run: int, state: State) -> None:
        self.set_graph(run, LandmarkGraph(**{k: tensor.numpy() for k, tensor in state.items()}))


class LandmarkLearner(WaypointLearner):
    """It trains as its base class does. Only acting uses the graph."""

    state_names = (*WaypointLearner.state_names, "landmarks")

    def __init__(
        self,
        configs: Sequence[LearnerConfig],
        spec: BatchSpec,
        goal_space: GoalSpace,
        reward_function: RewardFunction,
    ) -> None:
        super().__init__(configs, spec, goal_space, reward_function)
        space = configs[0].space
        self.unit = np.array(space.unit) if space else np.ones(spec.shape.goal)
        graphs = [LandmarkGraph.create_empty(spec.shape.observation, self.unit)] * len(configs)
        self.landmarks = LandmarkTable(graphs, configs[0], spec.runtime)

    def select_actions(
        self, observations: Tensor, goals: Tensor, policy_state: Any, rng: RandomStream | None
    ) -> tuple[Tensor, Any]:
        waypoints = self.landmarks.find_waypoints(observations, goals)
        return super().select_actions(observations, waypoints, policy_state, rng)

    def prepare_updates(self, replay: Replay, progress: float, rng: RandomStream) -> None:
        if replay.has_grown(self.routed_episode_count, self.landmarks.config.refresh):
            self.routed_episode_count, slots = replay.episode_count, replay.list_slots(0)
            slots = slots.flip(0)[:: ceil(len(slots) * self.shape.horizon / MAX_GRAPH_STEPS)]
            observations, _, achieved, _ = replay.split_columns(replay.table[:, slots, :-1].cpu())
            for run, arrays in enumerate(zip(observations.numpy(), achieved.numpy(), strict=True)):
                self.fit_to_replay(run, *arrays)
        super().prepare_updates(replay, progress, rng)

    def fit_to_replay(self, run: int, observations: Array, achieved: Array) -> None:
        """Both are [episode, horizon + 1, ·], with the latest episode first."""
        graph = build_graph(observations, achieved, self.unit, self.landmarks.config)
        self.landmarks.set_graph(run, graph)

    def export_policy(self, run: int) -> dict[str, Array]:
        graph = self.landmarks.graphs[run]._asdict()
        return super().export_policy(run) | {f"landmarks/{k}": v for k, v in graph.items()}
