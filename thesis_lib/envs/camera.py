"""A maze from above: its floor, black walls, and the agent as a red square over them."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from thesis_lib.core.types import Array, Frames, Pixels
from thesis_lib.envs.frames import compute_frame_digest, wrap_frames
from thesis_lib.envs.layout import Layout

SIDE = 82
SQUARE = 10
PIXELS_PER_UNIT = 11.4
RED = (255, 0, 0)
TILE, DARKEST_TILE = 4, 110
# A distractor is a hollow square with about as much red as the agent, so that a shrunken frame
# cannot tell them apart.
DISTRACTOR_MASK = np.pad(np.zeros((SQUARE, SQUARE), bool), 2, constant_values=True)


def _draw_floor(is_textured: bool) -> Pixels:
    shape = (SIDE // TILE + 1,) * 2 + (3,)
    tiles = np.random.default_rng(0).integers(DARKEST_TILE if is_textured else 255, 256, shape)
    return tiles.repeat(TILE, 0).repeat(TILE, 1)[:SIDE, :SIDE].astype(np.uint8)


class Camera:
    def __init__(self, layout: Layout, is_textured: bool = False) -> None:
        size = np.array([layout.width, layout.height])
        # A maze of more than 6 cells is drawn smaller, so that the square stays in the frame.
        self.scale = min(PIXELS_PER_UNIT, (SIDE - SQUARE - 1) / size.max())
        self._centre = (size - 1) / 2
        self._ground = _draw_floor(is_textured)
        for x, y in layout.cells():
            for side in np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]):
                if not layout.is_open((x, y), (x + side[0], y + side[1])):
                    ends = (x, y) + (side + np.outer([1, -1], side[::-1])) / 2
                    (top, left), (bottom, right) = np.sort(self._pixel(ends), axis=0)
                    self._ground[top : bottom + 1, left : right + 1] = 0

    def _pixel(self, points: Array) -> NDArray[np.intp]:
        """[n, (x, y)] → [n, (row, column)]."""
        offsets = (points - self._centre)[:, ::-1] * (-self.scale, self.scale)
        return (offsets + SIDE / 2).astype(np.intp)

    def _draw(self, corners: NDArray[np.intp]) -> Pixels:
        frames = np.repeat(self._ground[None], len(corners), axis=0)
        for frame, (row, column) in zip(frames, corners, strict=True):
            frame[row : row + SQUARE, column : column + SQUARE] = RED
        return frames

    @cached_property
    def _digests(self) -> NDArray[np.object_]:
        """Of every frame that there can be, by the square's top left corner."""
        digests = np.empty((SIDE - SQUARE + 1,) * 2, object)
        for corner in np.ndindex(digests.shape):
            digests[corner] = compute_frame_digest(self._draw(np.array([corner], np.intp)))
        return digests

    def draw(self, points: Array) -> Pixels:
        """The agent's position, then any distractors', as [n, 2 + 2 k] → [n, 82, 82, 3]."""
        frames = self._draw(self._pixel(points[:, :2]) - SQUARE // 2)
        corners = (points[:, 2:] + 1) / 2 * (SIDE - (side := len(DISTRACTOR_MASK)))
        for frame, frame_corners in zip(frames, corners.astype(np.intp), strict=True):
            for row, column in frame_corners.reshape(-1, 2):
                frame[row : row + side, column : column + side][DISTRACTOR_MASK] = RED
        return frames

    def get_frames(self, points: Array) -> Frames:
        if points.shape[1] > 2:
            return wrap_frames(self.draw(points))
        rows, columns = (self._pixel(points) - SQUARE // 2).T
        return Frames(
            self._digests[rows, columns].tolist(), lambda indices: self.draw(points[indices])
        )


get_camera = lru_cache(maxsize=16)(Camera)
