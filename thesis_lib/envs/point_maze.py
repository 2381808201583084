"""The point maze of appendix A.2.1. The runs of a batch may have different mazes."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import product
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import gather_rows
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Array, EnvState, Mask, Shape
from thesis_lib.envs.config import DoorConfig, MazeConfig
from thesis_lib.envs.layout import Layout, parse_drawing

MAX_MOVE = 0.95
WALL_GAP = 0.01
START_RADIUS = 0.45
MIN_HORIZON = 30
MAP_SIZE = 36


@lru_cache(maxsize=64)
def compute_collision_table(layout: Layout) -> Mask:
    """[x, y, step in x + 1, step in y + 1, x edge comes first] → which axes a wall stops.

    A move is shorter than a cell, so it meets at most one cell edge per axis.
    """
    table = np.zeros((layout.width, layout.height, 3, 3, 2, 2), bool)
    for (x, y), *step in product(layout.cells(), (-1, 0, 1), (-1, 0, 1)):
        for x_first, axes in enumerate([(1, 0), (0, 1)]):
            cell = (x, y)
            for axis in axes:
                beyond = (cell[0] + step[0], cell[1]) if axis == 0 else (cell[0], cell[1] + step[1])
                if layout.is_open(cell, beyond):
                    cell = beyond
                elif step[axis]:
                    table[x, y, step[0] + 1, step[1] + 1, x_first, axis] = True
    return table


def shut_door(layout: Layout, door: DoorConfig | None) -> Layout:
    if door is None:
        return layout
    if not layout.is_open(*door.between):
        raise ValueError(f"a door needs a passage, and the cells {door.between} have none between")
    return replace(layout, passages=layout.passages - {frozenset(door.between)})


def get_maze_shape(config: MazeConfig) -> Shape:
    depth = max(parse_drawing(config.drawing).depths().values())
    horizon = config.horizon or max(MIN_HORIZON, ceil(1.25 * depth))
    return Shape(2 + 2 * config.distractors, 2, 2, horizon)


def create_map_points(layout: Layout) -> Array:
    """Return a grid [row, column, 2] that reaches half a cell beyond the outer walls."""
    return np.stack(np.meshgrid(*np.linspace(-1, (layout.width, layout.height), MAP_SIZE).T), -1)


class PointMaze:
    """A state's `hidden` field is the index of each episode's collision table."""

    is_on_device = True

    def __init__(self, configs: Sequence[MazeConfig], runtime: Runtime) -> None:
        self.configs, self.runtime, self.shape = configs, runtime, get_maze_shape(configs[0])
        self.layouts = layouts = [parse_drawing(config.drawing) for config in configs]
        # Walled-off cells hold no valid goal (eq. 3.7).
        self.cells = [np.array(sorted(layout.depths())) for layout in layouts]
        pairs = list(zip(self.cells, configs, strict=True))
        self.test_goal_counts = [len(cells) * config.test_goals_per_cell for cells, config in pairs]
        self.action_bounds: Array = np.tile([[-MAX_MOVE], [MAX_MOVE]], (len(configs), 1, 2))
        self.threshold = runtime.stack_field(configs, "threshold")
        self.start_cells = runtime.to_tensor([[layout.start] for layout in layouts])
        self.shut_share = runtime.to_tensor([[c.door.shut if c.door else 0.0] for c in configs])

        shut_layouts = list(map(shut_door, layouts, (config.door for config in configs)))
        indices = {layout: k for k, layout in enumerate(dict.fromkeys(layouts + shut_layouts))}
        self.open_tables, self.shut_tables = (
            runtime.to_tensor([[indices[layout]] for layout in group])
            for group in (layouts, shut_layouts)
        )
        self.width = max(layout.width for layout in layouts)
        self.height = max(layout.height for layout in layouts)
        tables = np.zeros((len(indices), self.width, self.height, 3, 3, 2, 2), bool)
        for layout, index in indices.items():
            tables[index, : layout.width, : layout.height] = compute_collision_table(layout)
        self.collisions = runtime.to_tensor(tables.reshape(-1, 2))
        self._move = self.move_points

    def move_points(self, positions: Tensor, moves: Tensor, tables: Tensor) -> Tensor:
        """Displace points. At a wall a point stops just short, and slides along it."""
        ends, cells = positions + moves, (positions + 0.5).floor()
        steps = (ends + 0.5).floor() - cells
        # gap / speed is the time to an edge; cross-multiplied, it needs no division by zero.
        times = (cells + 0.5 * steps - positions).abs() * moves.flip(-1).abs()
        (x, y), (step_x, step_y) = cells.long().unbind(-1), (steps.long() + 1).unbind(-1)
        indices = (((tables * self.width + x) * self.height + y) * 3 + step_x) * 3 + step_y
        is_blocked = gather_rows(self.collisions, 2 * indices + (times[..., 0] <= times[..., 1]))
        return torch.where(is_blocked, cells + (0.5 - WALL_GAP) * steps, ends)

    def create_state(self, positions: Tensor, hidden: Any) -> EnvState:
        return EnvState.create(positions, positions, hidden)

    def _create_hidden_state(self, samples: Tensor) -> Any:
        return torch.where(samples < self.shut_share, self.shut_tables, self.open_tables)

    def _start_episodes(self, offsets: Tensor, samples: Tensor) -> EnvState:
        return self.create_state(self.start_cells + offsets, self._create_hidden_state(samples))

    def reset(self, env_count: int, rng: RandomStream) -> EnvState:
        offsets = START_RADIUS * rng.sample_symmetric(env_count, 2)
        return self._start_episodes(offsets, rng.sample_uniform(env_count))

    def step(self, state: EnvState, actions: Tensor) -> EnvState:
        positions = self._move(state.observations, MAX_MOVE * actions, state.hidden)
        return self.create_state(positions.contiguous(), state.hidden)

    def is_reached(self, achieved_goals: Tensor, goals: Tensor, infos: Tensor) -> Tensor:
        squares = (achieved_goals - goals).square()
        return squares[..., 0] + squares[..., 1] < self.threshold.square()

    def sample_test_goals(self, rngs: Sequence[np.random.Generator]) -> tuple[EnvState, EnvState]:
        samples = np.zeros((len(rngs), max(self.test_goal_counts), 5))
        for run, (config, rng) in enumerate(zip(self.configs, rngs, strict=True)):
            centres = self.cells[run].repeat(config.test_goals_per_cell, axis=0)
            goals = centres + rng.uniform(-0.5, 0.5, centres.shape)
            if config.test_goal is not None:
                goals[:] = config.test_goal
            offsets = rng.uniform(-START_RADIUS, START_RADIUS, goals.shape)
            samples[run, : len(goals)] = np.column_stack([goals, offsets, rng.random(len(goals))])
        goals, offsets, door_samples = self.runtime.to_tensor(samples).split(2, -1)
        state = self._start_episodes(offsets, door_samples[..., 0])
        return state, self.create_state(goals.contiguous(), state.hidden)

    def is_success(self, state: EnvState, goals: Tensor) -> Tensor:
        return self.is_reached(state.achieved_goals, goals, state.infos)

    def get_map_points(self) -> Tensor | None:
        return self.runtime.to_tensor([create_map_points(layout) for layout in self.layouts])

    def compute_visited_share(self, run: int, positions: Tensor) -> float:
        """Return the share of the run's reachable cells that hold one of `positions` [..., 2]."""
        x, y = (positions + 0.5).long().unbind(-1)
        # Before a change of walls, the maze may have been taller.
        stride = self.height + 1
        indices = x * stride + y.clamp(max=self.height)
        counts = indices.flatten().bincount(minlength=self.width * stride).cpu().numpy()
        return float((counts[self.cells[run] @ (stride, 1)] > 0).mean())

    def close(self) -> None:
        """A maze holds no resources."""
