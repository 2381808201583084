"""The point maze as 82 × 82 frames (section 5.4)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from torch import Tensor

from thesis_lib.core.runtime import WARM_DELAY, Runtime
from thesis_lib.core.types import Array, EnvState, Frames
from thesis_lib.envs.camera import get_camera
from thesis_lib.envs.config import PixelMazeConfig
from thesis_lib.envs.distractors import DistractedMaze
from thesis_lib.envs.point_maze import PointMaze


class PixelMaze(PointMaze):
    is_on_device = False

    def __init__(self, configs: Sequence[PixelMazeConfig], runtime: Runtime) -> None:
        super().__init__(configs, runtime)
        self._move = runtime.compile_step(self.move_points, WARM_DELAY)
        self.cameras = list(map(get_camera, self.layouts, (c.textured for c in configs)))
        for config, layout, camera in zip(configs, self.layouts, self.cameras, strict=True):
            if (pixel_width := 1 / camera.scale) > config.threshold:
                raise ValueError(
                    f"in a frame of this {layout.width} × {layout.height} maze a pixel is "
                    f"{pixel_width:.3f} wide, more than the success threshold {config.threshold}; "
                    "use a smaller maze, or raise `threshold` in `env_settings`"
                )
            goal, corner = config.test_goal, (layout.width - 0.5, layout.height - 0.5)
            if goal and not np.array_equal(np.clip(goal, -0.5, corner), goal):
                raise ValueError(f"`test_goal` {goal} is outside the maze, so it has no frame")

    def create_state(self, positions: Tensor, hidden: Any) -> EnvState:
        state = super().create_state(positions, hidden)
        pairs = zip(self.cameras, state.observations.cpu().numpy(), strict=True)
        return state._replace(frames=[camera.get_frames(points) for camera, points in pairs])

    def get_map_points(self) -> None:
        """Goals are latents, which have no position on the map."""

    def get_probes(self, run: int, per_unit: int) -> tuple[Array, Frames]:
        offsets = list(product((np.arange(per_unit) + 0.5) / per_unit - 0.5, repeat=2))
        points = (self.cells[run][:, None] + np.array(offsets)).reshape(-1, 2)
        shape = len(points), 2 * self.configs[run].distractors
        distractors = np.random.default_rng(0).uniform(-1, 1, shape)
        return points, self.cameras[run].get_frames(np.hstack([points, distractors]))


class DistractedPixelMaze(PixelMaze, DistractedMaze):
    """Its distractors are in the frames. A goal's frame shows them where they start."""
