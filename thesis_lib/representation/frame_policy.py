"""A stored policy that acts on frames."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Array
from thesis_lib.learners.policy import Policy
from thesis_lib.representation.config import VaeConfig
from thesis_lib.representation.networks import resize_images
from thesis_lib.representation.vae import CHUNK_SIZE, Vae

# Resized frames [n, 3, resolution, resolution] → latents [n, latent].
type Encoder = Callable[[Tensor], Tensor]


def restore_encoder(arrays: dict[str, Array], config: VaeConfig) -> Encoder:
    vae = Vae(config, runtime := Runtime(), np.random.default_rng(0))
    vae.set_background(arrays["background"])
    indices = range(vae.network.encoder_size)
    weights = [runtime.to_tensor(arrays[f"encoder{index}"]) for index in indices]
    return lambda frames: vae.compute_posterior(
        weights, vae.prepare_frames(frames), vae.background.dtype
    )[0]


class FramePolicy:
    """Call it on frames and goal frames, each [..., height, width, 3] in bytes."""

    def __init__(self, encoder: Encoder, resolution: int, on_latents: Policy) -> None:
        self._encoder, self._resolution, self.on_latents = encoder, resolution, on_latents

    def encode_tensor(self, frames: Tensor) -> Tensor:
        return self._encoder(resize_images(frames, self._resolution))

    def encode(self, frames: ArrayLike) -> Array:
        """[..., height, width, 3] → latents [..., latent]."""
        pixels = np.array(frames)
        if pixels.dtype != np.uint8 or pixels.ndim < 3 or pixels.shape[-1] != 3:
            raise ValueError(
                "this policy takes frames: uint8 arrays of [..., height, width, 3], "
                f"not {pixels.dtype} of {list(pixels.shape)}"
            )
        chunks = torch.from_numpy(pixels.reshape(-1, *pixels.shape[-3:])).split(CHUNK_SIZE)
        latents = torch.cat([self.encode_tensor(chunk) for chunk in chunks]).numpy()
        return latents.reshape(*pixels.shape[:-3], latents.shape[-1])

    def __call__(self, frames: ArrayLike, goal_frames: ArrayLike) -> Array:
        return self.on_latents(self.encode(frames), self.encode(goal_frames))
