"""The three hard Fetch tasks of appendix A.2.1: their walls, starts and test goals, in metres."""

from typing import Any, ClassVar

import numpy as np
from gymnasium_robotics.envs.fetch.pick_and_place import MujocoFetchPickAndPlaceEnv
from gymnasium_robotics.envs.fetch.push import MujocoFetchPushEnv
from gymnasium_robotics.envs.fetch.reach import MujocoFetchReachEnv

from thesis_lib.core.types import Array
from thesis_lib.envs.robots.fetch import FetchEnv
from thesis_lib.envs.robots.walls import draw_free_point

TABLE_TOP = np.array([(1.05, 0.40), (1.55, 1.10)])
HALF_BLOCK = 0.025
RESTING_HEIGHT = 0.4 + HALF_BLOCK


class PickAndPlaceHard(FetchEnv):
    stock_task = MujocoFetchPickAndPlaceEnv

    def _draw_goal(self) -> Array:
        below_grip = np.append(self._grip_start[:2], RESTING_HEIGHT)
        return below_grip + self.np_random.uniform((-0.15, -0.15, 0.2), (0.15, 0.15, 0.45))


class ReachStuck(FetchEnv):
    stock_task = MujocoFetchReachEnv
    has_table = False
    walls = np.array(
        [
            [(1.40, 0.85, 0.6), (0.2, 0.001, 0.1)],
            [(1.40, 0.65, 0.6), (0.2, 0.001, 0.1)],
            [(1.30, 0.75, 0.6), (0.001, 0.2, 0.1)],
            [(1.45, 0.75, 0.6), (0.001, 0.2, 0.1)],
        ]
    )

    def _draw_goal(self) -> Array:
        """Uniform in a ball round the start."""
        direction = self.np_random.normal(size=3)
        distance = 0.2 * np.cbrt(self.np_random.random())
        return self._grip_start + distance * direction / np.linalg.norm(direction)


class ReachTwoWalls(ReachStuck):
    walls = ReachStuck.walls[:2]


class PushMaze(FetchEnv):
    stock_task = MujocoFetchPushEnv
    walls = np.array(
        [
            [(1.22, 0.60, 0.43), (0.01, 0.2, 0.03)],
            [(1.40, 0.90, 0.43), (0.01, 0.2, 0.03)],
        ]
    )
    # With MuJoCo's default softness, the arm presses the block straight through a wall.
    wall_contact: ClassVar[dict[str, Any]] = {
        "priority": 1,
        "solref": (0.004, 1),
        "solimp": (0.999, 0.999, 0.001, 0.5, 2),
    }

    def _draw_block(self) -> Array:
        return self.np_random.uniform((1.11, 0.55), (1.15, 0.70))

    def _draw_goal(self) -> Array:
        point = draw_free_point(self.np_random, TABLE_TOP, self.walls, margin=HALF_BLOCK)
        return np.append(point, RESTING_HEIGHT)
