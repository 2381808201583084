"""The stock FetchReach, seen by a camera."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import mujoco
import numpy as np
from gymnasium_robotics.envs.fetch.reach import MujocoFetchReachEnv

from thesis_lib.core.types import Array, Pixels
from thesis_lib.envs.robots.fetch import MAX_MOVE, FetchEnv
from thesis_lib.envs.robots.ray_camera import RayCamera
from thesis_lib.envs.robots.robot import Observation

RESOLUTION = 48
# In metres; the first two are relative to the grip's start.
EYE_OFFSET, TARGET_OFFSET, HALF_WIDTH = (0.6, 0.45, 0.3), (0, 0, 0.08), 0.33
GOAL_RANGE = 0.15
GOAL_STEP_COUNT = 10


class ReachCamera(FetchEnv):
    """`goal_frame` shows the arm after a controller has moved it to the goal."""

    stock_task = MujocoFetchReachEnv

    @cached_property
    def camera(self) -> RayCamera:
        eye, target = self._grip_start + np.array([EYE_OFFSET, TARGET_OFFSET])
        return RayCamera(self.model, eye, target, HALF_WIDTH, RESOLUTION)

    def _draw_goal(self) -> Array:
        return self._grip_start + self.np_random.uniform(-GOAL_RANGE, GOAL_RANGE, 3)

    def _render_frame(self, data: mujoco.MjData) -> Pixels:
        return self.camera.render_frame(data, self.model.body("robot0:mocap").id)

    def _prepare_goal(self) -> None:
        for _ in range(GOAL_STEP_COUNT):
            action = ((self.goal - self.data.site_xpos[self._grip]) / MAX_MOVE).clip(-1, 1)
            self._simulate([self.data], np.append(action, 0)[None])
        self._goal_frame = self._render_frame(self.data)
        mujoco.mj_resetData(self.model, self.data)
        self._start()

    def _observe(self, envs: Sequence[Self]) -> Observation:
        return super()._observe(envs) | {
            "frame": np.array([self._render_frame(env.data) for env in envs]),
            "goal_frame": np.array([env._goal_frame for env in envs]),
        }
