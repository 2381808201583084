"""The roadmaps of all runs on the device, where they turn far goals into near waypoints."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.replay import gather_per_run
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.state import State
from thesis_lib.learners.roadmap import (
    MAX_ROUTES,
    MAX_SQUARES,
    NO_CUT,
    NO_LANDMARK,
    Roadmap,
    Routes,
    find_regions,
    plan_routes,
)


class RouteTable:
    """The tables have fixed sizes, so that a new roadmap needs no recompilation."""

    def __init__(
        self,
        run_count: int,
        axis_count: int,
        runtime: Runtime,
        square_count: int = MAX_SQUARES,
        route_count: int = MAX_ROUTES,
    ) -> None:
        self.runtime, zeros = runtime, runtime.create_zeros
        self.origin, self.side = zeros(run_count, 1, axis_count), zeros(run_count, 1, 1)
        self.last_square = zeros(run_count, 1, axis_count, dtype=torch.long)
        self.strides = torch.zeros_like(self.last_square)
        self.cuts = zeros(run_count, square_count, axis_count)
        self.labels = zeros(run_count, square_count << axis_count, dtype=torch.int16)
        self.landmark_count = zeros(run_count, 1, dtype=torch.long)
        self.landmark_points = zeros(run_count, square_count, axis_count)
        self.destinations = zeros(run_count, square_count, dtype=torch.long)
        # Most of it is never written, and then takes no memory on a CPU.
        self.next_landmarks = self.labels.new_empty(run_count, route_count)
        # With a single region, every goal is its own waypoint.
        cuts = np.full((*[1] * axis_count, axis_count), NO_CUT, float)
        labels = np.zeros((*[1] * axis_count, 2**axis_count), int)
        landmarks, links = np.zeros((1, axis_count), int), np.zeros((3, 0), int)
        initial = Roadmap(np.zeros(axis_count), np.array(1.0), cuts, labels, landmarks, links)
        self.roadmaps = [initial] * run_count
        for run in range(run_count):
            self.set_roadmap(run, initial, plan_routes(initial))

    @classmethod
    def restore(cls, roadmap: Roadmap) -> RouteTable:
        """Return the smallest table that holds one roadmap."""
        *shape, axis_count = roadmap.cuts.shape
        routes = plan_routes(roadmap)
        table = cls(1, axis_count, Runtime(), prod(shape), routes.next_landmarks.size)
        table.set_roadmap(0, roadmap, routes)
        return table

    def set_roadmap(self, run: int, roadmap: Roadmap, routes: Routes) -> None:
        self.roadmaps[run], shape = roadmap, roadmap.cuts.shape[:-1]
        tables: list[tuple[Tensor, Any]] = [
            (self.origin, roadmap.origin[None]),
            (self.side, roadmap.side.reshape(1, 1)),
            (self.last_square, np.array([shape]) - 1),
            (self.strides, np.array([[prod(shape[k + 1 :]) for k in range(len(shape))]])),
            (self.cuts, roadmap.cuts.reshape(-1, len(shape))),
            (self.labels, roadmap.labels.ravel()),
            (self.landmark_count, np.array([len(roadmap.landmarks)])),
            (self.landmark_points, roadmap.landmarks + 0.5),
            (self.destinations, routes.destinations),
            (self.next_landmarks, routes.next_landmarks.ravel()),
        ]
        for table, values in tables:
            table[run, : len(values)] = self.runtime.to_tensor(values)

    def _locate_points(self, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the positions' regions, the landmarks of those, and whether a wall is near."""
        points = ((positions - self.origin) / self.side).nan_to_num()
        squares = points.floor().long().clamp(min=0).minimum(self.last_square)
        indices = (squares * self.strides).sum(-1)
        cuts = gather_per_run(self.cuts, indices)
        regions = find_regions(points - squares, cuts) + indices * 2 ** points.shape[-1]
        return regions, self.labels.gather(1, regions).long(), (cuts != NO_CUT).any(-1)

    def find_waypoints(self, positions: Tensor, goals: Tensor) -> Tensor:
        """A route leads from a wall to its landmark, along the links, and from the goal's landmark
        to the goal. Return its next point, or the goal if no links lead there."""
        regions, landmarks, is_at_wall = self._locate_points(positions)
        goal_regions, goal_landmarks, _ = self._locate_points(goals)
        destinations = self.destinations.gather(1, goal_landmarks)
        next_landmarks = self.next_landmarks.gather(
            1, destinations * self.landmark_count + landmarks
        )
        has_arrived = destinations == self.destinations.gather(1, landmarks)
        next_landmarks = torch.where(has_arrived, NO_LANDMARK, next_landmarks)
        next_landmarks = torch.where(is_at_wall, landmarks, next_landmarks)
        is_direct = (next_landmarks == NO_LANDMARK) | (regions == goal_regions)
        next_points = gather_per_run(self.landmark_points, next_landmarks.clamp(min=0))
        return torch.where(is_direct[..., None], goals, self.origin + self.side * next_points)

    def state_dict(self, run: int) -> State:
        return {name: torch.tensor(array) for name, array in self.roadmaps[run]._asdict().items()}

    def load_state_dict(self, run: int, state: State) -> None:
        roadmap = Roadmap(**{name: tensor.numpy() for name, tensor in state.items()})
        self.set_roadmap(run, roadmap, plan_routes(roadmap))
