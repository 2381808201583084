"""A representation that learns nothing: a frame's own pixels, in grey, as a vector."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Config, Positive
from thesis_lib.core.types import Array, Indices, Pixels, Shape
from thesis_lib.representation.base import OnlineRepresentation
from thesis_lib.representation.frame_store import FrameStore

NEVER = 2**62


class GreyFramesConfig(Config):
    """The agent sees the pixels themselves, from 0 for white to `gain` for black."""

    kind: Literal["grey_frames"] = "grey_frames"
    resolution: Annotated[int, Field(ge=2, le=16)] = Field(
        default=8, description="frames are resized to this many pixels a side"
    )
    gain: Positive = Field(default=4, description="multiplies the pixels")
    threshold: Positive = Field(default=0.3, description="pixel distance that counts as success")
    memory_megabytes: Positive = Field(
        default=500, description="for frames; past it, the oldest episodes are evicted"
    )

    @property
    def latent_size(self) -> int:
        return self.resolution**2

    def encode_frames(self, resized: Tensor) -> Tensor:
        return self.gain * (1 - (resized / 255).mean(1).flatten(1))


class GreyFrames(OnlineRepresentation):
    is_learnt = False

    def __init__(self, config: GreyFramesConfig, shape: Shape, parallel_episodes: int) -> None:
        store = FrameStore(config.resolution, config.memory_megabytes)
        super().__init__(store, config.latent_size, parallel_episodes * (shape.horizon + 1))
        self.config, self.next_phase_step, self.drift = config, NEVER, 0

    def encode_frames(self, resized: Pixels) -> Array:
        return self.config.encode_frames(torch.from_numpy(resized)).numpy()

    def train_encoder(
        self, slots: Indices, actions: Array, step: int, rng: np.random.Generator
    ) -> None:
        """No phase is ever due."""

    def sample_prior_goals(self, count: int, rng: np.random.Generator) -> Array:
        raise ValueError("`grey_frames` has no prior; take goals from the source `achieved`")

    def get_metrics(self) -> dict[str, float]:
        return {}
