"""One point maze behind Gymnasium's goal API: `thesis_lib/PointMaze-v0`."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box, Dict

from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Array
from thesis_lib.envs.camera import SIDE, get_camera
from thesis_lib.envs.config import MazeConfig
from thesis_lib.envs.frames import FRAME_KEYS
from thesis_lib.envs.goal_option import apply_goal_option
from thesis_lib.envs.layout import load_layout
from thesis_lib.envs.point_maze import MAX_MOVE, START_RADIUS, PointMaze

Observation = dict[str, Any]


class PointMazeEnv(gymnasium.Env):
    """Rewards are -1 or 0. An episode goes on after success, until it is truncated."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012

    def __init__(
        self,
        layout: str | Path = "maze0",
        horizon: int | None = None,
        frames: bool = False,
        render_mode: str | None = None,
    ) -> None:
        """`frames` adds pictures of the point and of its goal to each observation."""
        self.frames, self.render_mode = frames, render_mode
        self.layout = load_layout(layout)
        self.config = MazeConfig(drawing=self.layout.drawing(), horizon=horizon)
        self.maze = PointMaze([self.config], Runtime())
        self.horizon = self.maze.shape.horizon
        size = np.array([self.layout.width, self.layout.height], np.float32)
        keys = ("observation", "achieved_goal", "desired_goal")
        spaces: dict[str, Any] = {key: Box(-0.5, size - 0.5, (2,)) for key in keys}
        if frames:
            spaces |= {key: Box(0, 255, (SIDE, SIDE, 3), np.uint8) for key in FRAME_KEYS}
        self.observation_space = Dict(spaces)
        self.action_space = Box(-MAX_MOVE, MAX_MOVE, (2,))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        rng = self.np_random
        self.position = self.layout.start + rng.uniform(-START_RADIUS, START_RADIUS, 2)
        goal = rng.choice(self.maze.cells[0]) + rng.uniform(-0.5, 0.5, 2)
        self.goal = apply_goal_option(goal, options)
        self.elapsed = 0
        return self._observe(), {}

    def step(self, action: Array) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if np.shape(action) != (2,) or not np.isfinite(action).all():
            raise ValueError(f"an action is two finite numbers, not {action!r}")
        move = np.clip(np.asarray(action, float), -MAX_MOVE, MAX_MOVE)
        tensors = (torch.from_numpy(array)[None] for array in (self.position, move))
        position = self.maze.move_points(next(tensors), next(tensors), self.maze.open_tables[0])
        self.position = position[0].numpy()
        self.elapsed += 1
        observation = self._observe()
        reward = float(
            self.compute_reward(observation["achieved_goal"], observation["desired_goal"], {})
        )
        return observation, reward, False, self.elapsed >= self.horizon, {"is_success": reward == 0}

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Any) -> Array:
        offset = np.subtract(achieved_goal, desired_goal)
        return (np.vecdot(offset, offset) < self.config.threshold**2).astype(np.float32) - 1

    def _observe(self) -> Observation:
        position = self.position
        observation = {
            "observation": position,
            "achieved_goal": position,
            "desired_goal": self.goal,
        }
        observation = {key: value.astype(np.float32) for key, value in observation.items()}
        if self.frames:
            pictures = get_camera(self.layout).draw(np.stack([position, self.goal]))
            observation |= zip(FRAME_KEYS, pictures, strict=True)
        return observation

    def render(self) -> Any:
        return get_camera(self.layout).draw(self.position[None])[0]
