"""A Fetch arm or our ant on 3-D axes, from MuJoCo's geometry."""

from typing import Any

import mujoco
import numpy as np
from matplotlib.artist import Artist

from thesis_lib.analysis.line_styles import ORANGE
from thesis_lib.core.types import Array
from thesis_lib.envs.robots import fetch
from thesis_lib.envs.robots.ant_maze import AntMaze
from thesis_lib.envs.robots.robot import RobotEnv

ARM_VIEW = np.array([(0.85, 0.35, 0.3), (1.65, 1.15, 0.95)])
ANT_VIEW = np.array([(-5, -5, 0), (21, 21, 6)])
TABLE, BLOCK = "table0", "object0"


def is_known_robot(task: Any) -> bool:
    return isinstance(task, RobotEnv | fetch.MujocoFetchEnv)


def get_body_positions(task: Any) -> Array:
    """[body, 3]. They are computed on a copy, so the simulation does not change."""
    data = mujoco.MjData(task.model)
    data.qpos[:], data.mocap_pos[:] = task.data.qpos, task.data.mocap_pos
    mujoco.mj_kinematics(task.model, data)
    return data.xpos.copy()


def _get_view(task: Any) -> Array:
    return ANT_VIEW if isinstance(task, AntMaze) else ARM_VIEW


def draw_fixtures(ax: Any, task: Any) -> None:
    """Draw the table and the walls, and set the camera."""
    model, view, is_arm = task.model, _get_view(task), not isinstance(task, AntMaze)

    def draw_box(centre: Array, half: Array, **style: Any) -> None:
        low, high = np.clip([centre - half, centre + half], *view)
        ax.bar3d(*low, *(high - low), **style)

    for body in (body for body in range(model.nbody) if model.body(body).name == TABLE):
        half = model.geom_size[model.body_geomadr[body]]
        draw_box(get_body_positions(task)[body], half, color="tan", zorder=0)
    for centre, half in getattr(task, "walls", ()):
        draw_box(centre, half, color="grey", alpha=0.2)
    ax.set(xlim=view[:, 0], ylim=view[:, 1], zlim=view[:, 2])
    ax.set_box_aspect(view[1] - view[0], zoom=1.12 if is_arm else 0.95)
    ax.view_init(32 if is_arm else 55, -55)
    ax.set_axis_off()


class Body:
    """The robot's links as lines, and the block as a square."""

    def __init__(self, ax: Any, task: Any) -> None:
        model, self._view = task.model, _get_view(task)
        names = [model.body(body).name for body in range(model.nbody)]
        self._blocks = [body for body, name in enumerate(names) if name == BLOCK]
        self._links = [
            (parent, body)
            for body, parent in enumerate(model.body_parentid)
            if parent and "head" not in names[body]
        ]
        width = 1.5 if isinstance(task, AntMaze) else 4
        (self._lines,) = ax.plot([], [], [], color=ORANGE, lw=width, zorder=5)
        (self._squares,) = ax.plot([], [], [], "s", color="black", ms=8, zorder=3)

    def move_to(self, positions: Array) -> list[Artist]:
        links = positions[self._links]
        # An arm's base lies outside the view.
        links = links[(self._view[0] <= links).all((1, 2))]
        # NaN separates the links within one line.
        points = np.pad(links, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
        self._lines.set_data_3d(*points.reshape(-1, 3).T)
        self._squares.set_data_3d(*positions[self._blocks].T)
        return [self._squares, self._lines]
