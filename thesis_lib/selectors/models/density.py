"""A kernel density estimate of the achieved goals."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Positive, SampleCount
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import SelectorConfig, Source
from thesis_lib.selectors.models.kernels import compute_gaussian_kernel

MIN_STD = 1e-2
# Uncompiled, the kernel matrix of one chunk of samples is held in memory.
CHUNK_SIZE = 1000


class DensityModelConfig(SelectorConfig):
    source: Source = Field(
        default="achieved",
        description="where candidates come from: replay, or a representation's prior",
    )
    bandwidth: Positive = Field(
        default=0.1, description="in standard deviations of the achieved goals"
    )
    density_samples: SampleCount = Field(
        default=10_000, description="goals in the kernel density estimate"
    )


def sum_kernel(points: Tensor, samples: Tensor, bandwidth: Tensor) -> Tensor:
    return compute_gaussian_kernel(points, samples, bandwidth).sum(-1)


class DensityModel:
    def __init__(self, configs: Sequence[DensityModelConfig], spec: BatchSpec) -> None:
        self.sample_count = configs[0].density_samples
        self.bandwidth = spec.runtime.stack_field(configs, "bandwidth")
        self._sum_kernel = spec.runtime.compile(sum_kernel)

    def estimate_density(self, goals: Tensor, context: SelectorContext) -> Tensor:
        """Return how often each goal has been achieved, up to a constant factor."""
        samples = context.sample_goals("achieved", self.sample_count)
        std = samples.std(1, correction=0, keepdim=True).clamp(min=MIN_STD)
        points, chunks = goals / std, (samples / std).split(CHUNK_SIZE, 1)
        return torch.stack([self._sum_kernel(points, c, self.bandwidth) for c in chunks]).sum(0)
