"""Selectors that resample candidates by a power of their density, times a score."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import SampleCount
from thesis_lib.core.replay import gather_per_run
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import BaseSelector
from thesis_lib.selectors.models.density import DensityModel, DensityModelConfig


class WeightedConfig(DensityModelConfig):
    per_run_fields: ClassVar[tuple[str, ...]] = ("bandwidth", "alpha")
    candidates: SampleCount = Field(default=1000, description="goals that are scored per iteration")
    alpha: Annotated[float, Field(le=0)] = Field(
        default=-1, description="the density's power; -1 is uniform over the visited area"
    )


class Candidates(NamedTuple):
    goals: Tensor  # [run, candidate, goal]
    probabilities: Tensor  # [run, candidate]: if all had the same score
    initial_observation: Tensor  # [run, 1, observation]


class WeightedGoalSelector[C: WeightedConfig](BaseSelector[C]):
    """Achieved goals concentrate near the start, so a power of their density evens them out."""

    # A candidate that no density sample lies near counts as this many samples.
    min_density = 1.0

    def __init__(self, configs: Sequence[C], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.density_model = DensityModel(configs, spec)
        self.alpha = spec.runtime.stack_field(configs, "alpha")

    def score_candidates(self, candidates: Candidates, context: SelectorContext) -> Tensor:
        """Return non-negative scores [run, candidate]."""
        return torch.ones_like(candidates.probabilities)

    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor:
        goals = context.sample_goals(self.config.source, self.config.candidates)
        density = self.density_model.estimate_density(goals, context).clamp(min=self.min_density)
        probabilities = (self.alpha * density.log()).softmax(1)
        candidates = Candidates(goals, probabilities, initial_observations[:, :1])
        weights = probabilities * self.score_candidates(candidates, context)
        weights = torch.where(weights.any(1, keepdim=True), weights, probabilities)
        shares = weights / weights.sum(1, keepdim=True)
        # Kish's effective sample size: the number of candidates if all weighed the same.
        self.metrics = {"effective_candidates": 1 / shares.square().sum(1)}
        indices = context.rng.sample_categorical(weights.log(), initial_observations.shape[1])
        return gather_per_run(goals, indices)


class SkewedConfig(WeightedConfig):
    """Candidates weighted by a power of their density."""

    kind: Literal["skewed"] = "skewed"
    alpha: Annotated[float, Field(le=0)] = -0.1


class SkewedSelector(WeightedGoalSelector[SkewedConfig]):
    """Skew-Fit's goal distribution (section 5.4.2): the power of the density alone."""

    min_density = 0.0
