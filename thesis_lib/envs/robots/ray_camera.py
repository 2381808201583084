"""Frames of a MuJoCo scene by ray casting, which needs neither a display nor OpenGL."""

import mujoco
import numpy as np

from thesis_lib.core.types import Array, Pixels

SKY = (0.7, 0.55, 0.35)
AMBIENT_LIGHT = 0.35
MAX_DISTANCE = 4


class RayCamera:
    """A pinhole camera with a light at its own position."""

    def __init__(
        self, model: mujoco.MjModel, eye: Array, target: Array, half_width: float, resolution: int
    ) -> None:
        """The frame is centred on `target`, where it reaches `half_width` metres to each side."""
        self.model, self.eye, self.resolution = model, eye, resolution
        right = np.cross(forward := target - eye, (0, 0, 1))
        right, down = (v / np.linalg.norm(v) for v in (right, np.cross(forward, right)))
        offsets = np.linspace(-half_width, half_width, resolution)[:, None]
        rays = (forward + offsets * right + offsets[:, None] * down).reshape(-1, 3)
        self.rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
        # A ray that hits nothing has the index -1.
        self.colours = np.vstack([model.geom_rgba[:, :3], SKY])

    def render_frame(self, data: mujoco.MjData, hidden_body: int) -> Pixels:
        count = len(self.rays)
        geoms, distances = np.empty(count, np.int32), np.empty(count)
        normals = np.zeros_like(self.rays)
        outputs = geoms, distances, normals.ravel()
        scene = self.model, data, self.eye, self.rays.ravel(), None, True, hidden_body
        mujoco.mj_multiRay(*scene, *outputs, count, MAX_DISTANCE)
        cosines = np.where(geoms < 0, 1, np.abs(np.vecdot(normals, self.rays)))
        colours = self.colours[geoms] * (AMBIENT_LIGHT + (1 - AMBIENT_LIGHT) * cosines[:, None])
        return (255 * colours).round().astype(np.uint8).reshape(self.resolution, -1, 3)
