"""Candidates resampled by the target: achieved goals (section 4.4.6), or the prior's (5.4.2)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Literal

from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Config, SampleCount
from thesis_lib.core.replay import gather_per_run
from thesis_lib.core.types import Metrics
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import Source
from thesis_lib.selectors.samplers.base import LogDensity, Sampler


class BufferConfig(Config):
    """Candidates resampled by the target density."""

    kind: Literal["buffer"] = "buffer"
    candidates: SampleCount = Field(default=1000, description="per iteration")
    source: Source = Field(
        default="achieved",
        description="where candidates come from: replay, or a representation's prior",
    )


class BufferSampler(Sampler):
    """It has no state: each iteration samples and scores new candidates."""

    def __init__(
        self, configs: Sequence[BufferConfig], spec: BatchSpec, compute_log_density: LogDensity
    ) -> None:
        self.config, self.compute_log_density = configs[0], compute_log_density

    def initialize(self, context: SelectorContext) -> None:
        self._candidates = context.sample_goals(self.config.source, self.config.candidates)
        self._logits = self._candidates.new_zeros(self._candidates.shape[:2])

    def update(self, context: SelectorContext) -> Metrics:
        self.initialize(context)
        self._logits = self.compute_log_density(self._candidates)
        return {}

    def sample_goals(self, count: int, context: SelectorContext) -> Tensor:
        return gather_per_run(self._candidates, context.rng.sample_categorical(self._logits, count))
