"""Frames and their digests."""

from hashlib import blake2b

import numpy as np

from thesis_lib.core.types import Frames, Pixels

# In a Gymnasium observation: what the agent sees, and what it would see at the goal.
FRAME_KEYS = ("frame", "goal_frame")
DIGEST_SIZE = 12


def compute_frame_digest(frame: Pixels) -> bytes:
    return blake2b(np.ascontiguousarray(frame).data, digest_size=DIGEST_SIZE).digest()


def wrap_frames(pixels: Pixels) -> Frames:
    return Frames([compute_frame_digest(frame) for frame in pixels], pixels.__getitem__)
