"""The Fetch arm of gymnasium-robotics, with its v4 physics and observations at less cost."""

from functools import cache
from typing import Any, ClassVar

import mujoco
import numpy as np
from gymnasium_robotics.envs.fetch.fetch_env import MujocoFetchEnv

from thesis_lib.core.types import Array
from thesis_lib.envs.robots.robot import RobotEnv, Simulations, stack_fields
from thesis_lib.envs.robots.walls import add_walls

COARSE_SUBSTEPS = 5
# No test goal lies near them, and their collisions take a third of the time.
IDLE_LINKS = ("base", "torso_lift", "torso_fixed", "head_pan", "head_tilt", "estop", "laser")
MAX_MOVE = 0.05
POINTING_DOWN = np.array([1.0, 0.0, 1.0, 0.0])
# Indices in qpos; the fingers have the same ones in qvel.
FINGERS, BLOCK_XY = slice(13, 15), slice(15, 17)


class FetchEnv(RobotEnv):
    """A stock task with walls added. The achieved goal is the block's position, or the grip's."""

    stock_task: type[MujocoFetchEnv]
    has_table = True
    wall_contact: ClassVar[dict[str, Any]] = {}

    def __init__(self, distance_threshold: float = 0.05, coarse: bool = False) -> None:
        model, stock = self._scene(coarse)
        self._substeps = round(stock.dt / model.opt.timestep)
        self._start_qpos, self._start_qvel = stock.initial_qpos, stock.initial_qvel
        self._grip_start = stock.initial_gripper_xpos
        self._fingers_locked, self._step_seconds = stock.block_gripper, stock.dt
        self._hand = model.body("robot0:gripper_link").id
        self._grip = model.site("robot0:grip").id
        self._sites = [self._grip, *([model.site("object0").id] if stock.has_object else [])]
        super().__init__(model, 4, distance_threshold)

    @classmethod
    @cache
    def _scene(cls, coarse: bool) -> tuple[mujoco.MjModel, MujocoFetchEnv]:
        """The task's model, and the stock task, from which the settled starting pose is read."""
        stock = cls.stock_task()
        spec = mujoco.MjSpec.from_file(stock.fullpath)
        if not cls.has_table:
            spec.delete(spec.body("table0"))
        add_walls(spec, cls.walls, **cls.wall_contact)
        if coarse:
            spec.option.timestep = stock.dt / COARSE_SUBSTEPS
            for link in IDLE_LINKS:
                geom = spec.geom(f"robot0:{link}_link")
                geom.contype = geom.conaffinity = 0
        model = spec.compile()
        # The stock task corrects the weld that drives the hand only after loading its file.
        model.eq_data[:] = stock.model.eq_data
        return model, stock

    def _start(self) -> None:
        self.data.qpos[:], self.data.qvel[:] = self._start_qpos, self._start_qvel
        if len(self._sites) > 1:
            self.data.qpos[BLOCK_XY] = self._draw_block()
        self._locate_bodies(self.data)

    def _draw_block(self) -> Array:
        """As in the stock tasks: near the grip, but clear of it."""
        while True:
            offset = self.np_random.uniform(-0.15, 0.15, 2)
            if np.hypot(*offset) >= 0.1:
                return self._grip_start[:2] + offset

    def _simulate(self, simulations: Simulations, actions: Array) -> None:
        model, hand = self.model, self._hand
        moves, openings = MAX_MOVE * actions[:, :3], actions[:, 3].tolist()
        for data, move, opening in zip(simulations, moves, openings, strict=True):
            np.add(data.xpos[hand], move, data.mocap_pos[0])
            np.add(data.xquat[hand], POINTING_DOWN, data.mocap_quat[0])
            if not self._fingers_locked:
                # The motors are listed left first, and the joints right first.
                data.ctrl[::-1] = data.qpos[FINGERS] + opening
            mujoco.mj_step(model, data, self._substeps)
            if self._fingers_locked:
                data.qpos[FINGERS] = 0
                self._locate_bodies(data)

    def _locate_bodies(self, data: mujoco.MjData) -> None:
        """The part of `mj_forward` that positions and Jacobians need."""
        mujoco.mj_kinematics(self.model, data)
        mujoco.mj_comPos(self.model, data)

    def _sense(self, simulations: Simulations) -> tuple[Array, Array]:
        # [simulation, site, linear or angular, axis, degree of freedom]
        jacobians = np.empty((len(simulations), len(self._sites), 2, 3, self.model.nv))
        for data, rows in zip(simulations, jacobians, strict=True):
            for k, site in enumerate(self._sites):
                mujoco.mj_jacSite(self.model, data, rows[k, 0], rows[k, 1], site)
        qpos, qvel, sites = stack_fields(simulations, "qpos", "qvel", "site_xpos")
        # Velocities are per step.
        motions = np.matvec(jacobians, qvel[:, None, None]) * self._step_seconds
        grip, grip_motion = sites[:, self._grip], motions[:, 0, 0]
        fingers, finger_motion = qpos[:, FINGERS], qvel[:, FINGERS] * self._step_seconds
        if len(self._sites) == 1:
            return np.concatenate([grip, fingers, grip_motion, finger_motion], 1), grip
        block = sites[:, self._sites[1]]
        rotations = np.array([data.site_xmat[self._sites[1]] for data in simulations])
        pose = [grip, block, block - grip, fingers, _compute_euler_angles(rotations)]
        block_motion = [motions[:, 1, 0] - grip_motion, motions[:, 1, 1]]
        return np.concatenate([*pose, *block_motion, grip_motion, finger_motion], 1), block


def _compute_euler_angles(rotations: Array) -> Array:
    """Return the angles (a, b, c) of flat matrices Rx(a) Ry(b) Rz(c), as [n, 3]."""
    xx, xy, xz, _, _, yz, _, _, zz = rotations.T
    return np.arctan2([-yz, xz, -xy], [zz, np.hypot(yz, zz), xx]).T
