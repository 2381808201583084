"""SVGG (algorithm 3), and every selector that swaps its target or its sampler."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from torch import Tensor

from thesis_lib.core.config import nested_default
from thesis_lib.core.types import Episodes, Metrics
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import BaseSelector, SelectorConfig
from thesis_lib.selectors.models.target import Target, TargetConfig
from thesis_lib.selectors.samplers.base import Sampler
from thesis_lib.selectors.samplers.buffer import BufferConfig, BufferSampler
from thesis_lib.selectors.samplers.gan import GanConfig, GanSampler
from thesis_lib.selectors.samplers.metropolis import MetropolisConfig, MetropolisSampler
from thesis_lib.selectors.samplers.svgd import SvgdConfig, SvgdSampler

SAMPLERS: dict[str, Any] = {
    "svgd": SvgdSampler,
    "metropolis": MetropolisSampler,
    "gan": GanSampler,
    "buffer": BufferSampler,
}


class SampledConfig(SelectorConfig):
    """A target and a sampler: SVGG, its ablations and GoalGAN."""

    kind: Literal["sampled"] = "sampled"
    target: TargetConfig = nested_default("the density of goals")
    sampler: Annotated[
        SvgdConfig | MetropolisConfig | GanConfig | BufferConfig, Field(discriminator="kind")
    ] = nested_default("how goals are drawn from it", kind="svgd")

    @model_validator(mode="after")
    def _validate_gradient(self) -> Self:
        if self.target.skills == "band" and self.sampler.kind == "svgd":
            raise ValueError("the 'band' target has no gradient for SVGD to follow: use 'crisp'")
        return self


class TargetDensitySelector(BaseSelector[SampledConfig]):
    state_names = ("target", "sampler")

    def __init__(self, configs: Sequence[SampledConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.target = self.create_target(configs, spec)
        self.sampler: Sampler = SAMPLERS[self.config.sampler.kind](
            [config.sampler for config in configs], spec, self.target.compute_log_density
        )

    def create_target(self, configs: Sequence[Any], spec: BatchSpec) -> Target:
        return Target([config.target for config in configs], spec)

    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor:
        if self.target.is_fitted:
            self.target.finish_fit()
            self.metrics = self.sampler.update(context)
        else:
            self.sampler.initialize(context)
        return self.sampler.sample_goals(initial_observations.shape[1], context)

    def update(self, episodes: Episodes, context: SelectorContext) -> Metrics:
        return self.metrics | self.target.start_fit_if_due(context)

    def get_snapshots(self, points: Tensor | None) -> dict[str, Any]:
        if not self.target.is_fitted:
            return {}
        maps = {}
        if points is not None:
            # Two decimals are enough for a picture, and compress well.
            for name, values in self.target.compute_maps(points.flatten(1, 2)).items():
                maps[name] = values.round(decimals=2).view(points.shape[:3])
        return self.sampler.get_snapshots() | maps
