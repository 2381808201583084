"""Random-walk Metropolis-Hastings (section 4.4.6)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from thesis_lib.core.config import Config, Count, Positive, SampleCount
from thesis_lib.core.schedule import IntervalSchedule
from thesis_lib.core.types import Metrics
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.samplers.base import LogDensity, Sampler, sample_uniformly

MAX_SAMPLES = 10_000_000


class MetropolisConfig(Config):
    """Metropolis-Hastings on the target density."""

    per_run_fields = ("proposal_std",)
    kind: Literal["metropolis"] = "metropolis"
    interval: Count = Field(default=4000, description="steps between restarts of the chains")
    chains: SampleCount = Field(default=20, description="that run in parallel")
    length: SampleCount = Field(default=500, description="steps per chain")
    proposal_std: Positive = Field(default=0.5, description="of the Gaussian proposal")
    burn_in: Annotated[float, Field(ge=0, lt=1)] = Field(
        default=0.2, description="the first share of a chain, which is dropped"
    )

    @model_validator(mode="after")
    def _validate_sample_count(self) -> Self:
        if (count := self.chains * self.length) > MAX_SAMPLES:
            raise ValueError(f"`chains` × `length` is {count:,}, and the limit is {MAX_SAMPLES:,}")
        return self


class MetropolisSampler(Sampler):
    """The chains restart from achieved goals at each interval."""

    state_names = ("schedule", "samples")

    def __init__(
        self, configs: Sequence[MetropolisConfig], spec: BatchSpec, compute_log_density: LogDensity
    ) -> None:
        self.config = config = configs[0]
        self.compute_log_density = compute_log_density
        self.schedule = IntervalSchedule(config.interval)
        self.proposal_std = spec.runtime.stack_field(configs, "proposal_std")[..., None]
        self.burn_in_length = int(config.burn_in * config.length)
        count = config.chains * (config.length - self.burn_in_length)
        self.samples = spec.runtime.create_zeros(len(configs), count, spec.shape.goal)
        self._step = spec.runtime.compile_step(self._advance_chains)

    def initialize(self, context: SelectorContext) -> None:
        self.samples.copy_(context.sample_goals("achieved", self.samples.shape[1]))

    def _advance_chains(
        self, points: Tensor, log_densities: Tensor, noise: Tensor, uniform_samples: Tensor
    ) -> tuple[Tensor, Tensor]:
        proposals = points + self.proposal_std * noise
        proposed_log_densities = self.compute_log_density(proposals)
        is_accepted = uniform_samples.log() < proposed_log_densities - log_densities
        return (
            torch.where(is_accepted[..., None], proposals, points),
            torch.where(is_accepted, proposed_log_densities, log_densities),
        )

    def update(self, context: SelectorContext) -> Metrics:
        if not self.schedule.count_due_events(context.step):
            return {}
        length, rng = self.config.length, context.rng
        points = context.sample_goals("achieved", self.config.chains).contiguous()
        log_densities, path = self.compute_log_density(points), []
        noise = rng.sample_normal(length, *points.shape[1:]).unbind(1)
        for draws in zip(noise, rng.sample_uniform(length, points.shape[1]).unbind(1), strict=True):
            points, log_densities = self._step(points, log_densities, *draws)
            path.append(points)
        self.samples.copy_(torch.cat(path[self.burn_in_length :], 1))
        return {}

    def sample_goals(self, count: int, context: SelectorContext) -> Tensor:
        return sample_uniformly(self.samples, count, context)
