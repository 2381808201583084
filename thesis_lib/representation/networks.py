"""The networks of table B.1 as functions of their weights. Without `channels` they are MLPs.

Images enter and leave as *blocks*: [n, rows, columns, 3 × side²], squares as wide as the stride.
A convolution is then one matrix product, which is about twice as fast as a convolution kernel on
so few channels.
"""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from itertools import pairwise, product
from math import ceil, prod

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.types import Array, Pixels
from thesis_lib.nn.train_state import Weights
from thesis_lib.representation.config import KERNEL, ImageNetworkConfig

# Narrower layers keep full precision: bfloat16 would round a latent by more than a pixel's worth.
MIN_REDUCED_WIDTH = 16
# Multiplies the keypoints' logits. A keypoint's coordinates lie within ± the extent.
KEYPOINT_SHARPNESS, KEYPOINT_EXTENT = 4, 2


def resize_images(frames: Tensor, resolution: int) -> Tensor:
    """[n, height, width, 3] → [n, 3, resolution, resolution], still as bytes."""
    images, size = frames.permute(0, 3, 1, 2), (resolution, resolution)
    return torch.nn.functional.interpolate(images, size, mode="bilinear", antialias=True)


def resize_frames(frames: Pixels, resolution: int) -> Pixels:
    return resize_images(torch.from_numpy(np.array(frames)), resolution).numpy()


def _sample_weights(sizes: list[tuple[int, int, int]], rng: np.random.Generator) -> list[Array]:
    """Return a matrix and a bias per (rows, columns, biases), with a run axis of size 1."""
    return [
        rng.uniform(-1, 1, shape) * columns**-0.5
        for rows, columns, biases in sizes
        for shape in ((1, rows, columns), (1, 1, biases))
    ]


def _multiply(x: Tensor, matrix: Tensor, precision: torch.dtype) -> Tensor:
    dtype = precision if min(matrix.shape) >= MIN_REDUCED_WIDTH else matrix.dtype
    return x.to(dtype) @ matrix.to(dtype)


def _split_blocks(maps: Tensor, side: int) -> Tensor:
    """[n, channels, rows, columns] → blocks. Zeros fill up the last ones."""
    padding = -maps.shape[-1] % side
    maps = torch.nn.functional.pad(maps, (0, padding, 0, padding))
    blocks = maps.unflatten(3, (-1, side)).unflatten(2, (-1, side))
    return blocks.permute(0, 2, 4, 1, 3, 5).flatten(3)


def _join_blocks(blocks: Tensor, side: int, size: int) -> Tensor:
    """Blocks → [n, channels, size, size]."""
    maps = blocks.unflatten(3, (-1, side, side)).permute(0, 3, 1, 4, 2, 5)
    return maps.flatten(4).flatten(2, 3)[..., :size, :size]


def _locate_keypoints(logits: Tensor) -> Tensor:
    """The spatial softmax of Finn et al., 2016: [n, rows, columns, k] → [n, 2 k]."""
    axis = torch.linspace(-1, 1, logits.shape[1], device=logits.device) * KEYPOINT_EXTENT
    weights = (KEYPOINT_SHARPNESS * logits.permute(0, 3, 1, 2)).flatten(2).softmax(2)
    weights = weights.unflatten(2, logits.shape[1:3])
    coordinates = [(weights * grid).sum((2, 3)) for grid in (axis[:, None], axis)]
    return torch.cat(coordinates, 1)


class ImageNetwork:
    def __init__(self, config: ImageNetworkConfig) -> None:
        self.hidden, self.resolution = config.hidden, config.resolution
        self.keypoints = config.keypoints if config.channels else 0
        stride = config.resolve_stride()
        self.block_side = stride if config.channels else config.resolution
        # A kernel spans this many blocks a side.
        self.span = KERNEL // stride
        # Of the image, and of each convolution's output.
        self.map_shapes = [(3, config.resolution, config.resolution)]
        for channels in config.channels:
            size = self.map_shapes[-1][1]
            side = ceil(size / KERNEL) if self.span == 1 else (size - KERNEL) // stride + 1
            self.map_shapes.append((channels, side, side))
        self.encoder_shapes = self.map_shapes[: 2 if self.keypoints else None]
        self.encoder_size = 2 * (len(self.encoder_shapes) + bool(self.keypoints) + len(self.hidden))
        self.decoder_size = 2 * (len(self.map_shapes) + len(self.hidden))

    def split_images(self, images: Tensor) -> Tensor:
        """[n, 3, resolution, resolution] → blocks."""
        return _split_blocks(images, self.block_side)

    def join_images(self, blocks: Tensor) -> Tensor:
        return _join_blocks(blocks, self.block_side, self.resolution)

    def initialize_encoder(self, output_size: int, rng: np.random.Generator) -> list[Array]:
        sizes = [(b[0], a[0] * KERNEL**2, b[0]) for a, b in pairwise(self.encoder_shapes)]
        if self.keypoints:
            sizes.append((self.keypoints, sizes[-1][0], self.keypoints))
        widths = [2 * self.keypoints or prod(self.map_shapes[-1]), *self.hidden, output_size]
        return _sample_weights(sizes + [(b, a, b) for a, b in pairwise(widths)], rng)

    def initialize_decoder(self, input_size: int, rng: np.random.Generator) -> list[Array]:
        widths = [input_size, *self.hidden[::-1], prod(self.map_shapes[-1])]
        kernels = [(a[0], b[0] * KERNEL**2, b[0]) for a, b in pairwise(self.map_shapes[::-1])]
        return _sample_weights([(b, a, b) for a, b in pairwise(widths)] + kernels, rng)

    def _arrange_kernel(self, matrix: Tensor) -> Tensor:
        """[1, a, b × kernel²] → [a, span² × the size of a block of b channels]."""
        kernel = matrix[0].unflatten(1, (-1, *(self.span, self.block_side) * 2))
        return kernel.permute(0, 2, 4, 1, 3, 5).flatten(1)

    def _list_offsets(self) -> list[tuple[int, ...]]:
        return list(product(range(self.span), repeat=2))

    def _apply_dense_layers(self, weights: Weights, x: Tensor, precision: torch.dtype) -> Tensor:
        for layer, (matrix, bias) in enumerate(zip(weights[::2], weights[1::2], strict=True)):
            x = _multiply(x.relu() if layer else x, matrix[0].T, precision) + bias[0]
        return x

    def encode(self, weights: Weights, x: Tensor, precision: torch.dtype) -> Tensor:
        """The blocks of centred images → [n, outputs]."""
        for layer, (_, side, _) in enumerate(self.encoder_shapes[1:]):
            x = _split_blocks(x.permute(0, 3, 1, 2), self.block_side) if layer else x
            windows = [x[:, i : i + side, j : j + side] for i, j in self._list_offsets()]
            kernel = self._arrange_kernel(weights[2 * layer])
            x = _multiply(torch.cat(windows, 3), kernel.T, precision) + weights[2 * layer + 1]
            x = x.relu()
        weights = weights[2 * len(self.encoder_shapes) - 2 :]
        if self.keypoints:
            x = _locate_keypoints(self._apply_dense_layers(weights[:2], x, precision))
            return self._apply_dense_layers(weights[2:], x, precision)
        return self._apply_dense_layers(weights, x.permute(0, 3, 1, 2).flatten(1), precision)

    def decode(self, weights: Weights, x: Tensor, precision: torch.dtype) -> Tensor:
        """Latents [n, inputs] → the blocks of logits."""
        dense_size = 2 * len(self.hidden) + 2
        x = self._apply_dense_layers(weights[:dense_size], x, precision)
        if len(self.map_shapes) == 1:
            return x[:, None, None]
        x, side = x.unflatten(1, self.map_shapes[-1]), self.block_side
        for layer, (_, size, _) in enumerate(self.map_shapes[-2::-1]):
            matrix, bias = weights[dense_size + 2 * layer :][:2]
            windows = _multiply(
                x.permute(0, 2, 3, 1).relu(), self._arrange_kernel(matrix), precision
            )
            blocks, margin = bias[0].repeat_interleave(side**2, 1), ceil(size / side) - x.shape[2]
            pairs = zip(windows.chunk(self.span**2, 3), self._list_offsets(), strict=True)
            for window, (i, j) in pairs:
                padding = (0, 0, j, margin - j, i, margin - i)
                blocks = blocks + torch.nn.functional.pad(window, padding)
            if size < self.resolution:
                x = _join_blocks(blocks, side, size)
        return blocks
