"""Gymnasium's ant in a U-shaped corridor, with the motors and time step of MEGA's AntMaze."""

from functools import cache
from importlib.resources import files

import mujoco
import numpy as np

from thesis_lib.core.types import Array
from thesis_lib.envs.robots.robot import RobotEnv, Simulations, stack_fields
from thesis_lib.envs.robots.walls import add_walls, draw_free_point

STEP_SECONDS = 0.1
# Runge-Kutta evaluates the forces four times in a substep, and Euler once.
SUBSTEPS, COARSE_SUBSTEPS = 5, 7
MAX_TORQUE = 30
CONTACT_IMPEDANCE = (0.8, 0.8, 0.01)
START_NOISE = 0.1
FLOOR = np.array([(-4.0, -4.0), (20.0, 20.0)])
LEG_ROOM = 1.0


class AntMaze(RobotEnv):
    """Seven 8×8 cells: from (0, 0) east to (16, 0), north to (16, 16), and west to (0, 16)."""

    walls = np.array(
        [
            [(4, 8, 2), (8, 4, 2)],  # between the arms of the U
            [(-8, 8, 2), (4, 20, 2)],
            [(24, 8, 2), (4, 20, 2)],
            [(8, -8, 2), (12, 4, 2)],
            [(8, 24, 2), (12, 4, 2)],
        ],
        float,
    )

    def __init__(self, distance_threshold: float = 1.0, coarse: bool = False) -> None:
        self._substeps = COARSE_SUBSTEPS if coarse else SUBSTEPS
        super().__init__(_model(coarse), 8, distance_threshold)

    def _start(self) -> None:
        self.data.qpos += self.np_random.uniform(-START_NOISE, START_NOISE, self.model.nq)
        self.data.qvel = self.np_random.normal(0, START_NOISE, self.model.nv)
        mujoco.mj_normalizeQuat(self.model, self.data.qpos)

    def _draw_goal(self) -> Array:
        return draw_free_point(self.np_random, FLOOR, self.walls, margin=LEG_ROOM)

    def _simulate(self, simulations: Simulations, actions: Array) -> None:
        for data, action in zip(simulations, actions, strict=True):
            data.ctrl = action
            mujoco.mj_step(self.model, data, self._substeps)

    def _sense(self, simulations: Simulations) -> tuple[Array, Array]:
        qpos, qvel, seconds = stack_fields(simulations, "qpos", "qvel", "time")
        thousands_of_steps = seconds[:, None] / (1000 * STEP_SECONDS)
        return np.concatenate([qpos, qvel, thousands_of_steps], 1), qpos[:, :2]


@cache
def _model(coarse: bool) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(files("gymnasium") / "envs/mujoco/assets/ant.xml"))
    add_walls(spec, AntMaze.walls)
    model = spec.compile()
    model.opt.timestep = STEP_SECONDS / SUBSTEPS
    model.actuator_gear[:, 0] = MAX_TORQUE
    model.geom_solimp[:, :3] = CONTACT_IMPEDANCE
    if coarse:
        # MuJoCo softens constraints to twice the time step, so keep the softness of the fine one.
        model.geom_solref[:, 0] = model.jnt_solref[:, 0] = 2 * model.opt.timestep
        model.opt.timestep = STEP_SECONDS / COARSE_SUBSTEPS
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER
    return model
