"""Walls are axis-aligned boxes [wall, 2, 3]: a centre, then half-sizes."""

from typing import Any

import mujoco
import numpy as np

from thesis_lib.core.types import Array


def add_walls(spec: mujoco.MjSpec, walls: Array, **contact: Any) -> None:
    for centre, half_sizes in walls:
        # The ant's model turns collisions off for a geom that does not ask for them.
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX, pos=centre, size=half_sizes, conaffinity=1, **contact
        )


def draw_free_point(rng: np.random.Generator, area: Array, walls: Array, margin: float) -> Array:
    """A uniform (x, y) in `area` [lowest, highest], `margin` clear of its edges and of walls."""
    while True:
        point = rng.uniform(area[0] + margin, area[1] - margin)
        if (np.abs(point - walls[:, 0, :2]) >= walls[:, 1, :2] + margin).any(axis=1).all():
            return point
