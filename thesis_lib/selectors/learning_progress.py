"""Absolute learning progress (section 3.3.2): aim where the success rate is changing."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Literal

from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Positive, SampleCount, Share
from thesis_lib.protocols import BatchSpec, Outcomes, SelectorContext
from thesis_lib.selectors.models.kernels import estimate_competence
from thesis_lib.selectors.weighted import Candidates, WeightedConfig, WeightedGoalSelector


class LearningProgressConfig(WeightedConfig):
    """Goals near which the success rate is changing."""

    per_run_fields = (*WeightedConfig.per_run_fields, "reach", "random_share")
    kind: Literal["learning_progress"] = "learning_progress"
    window: SampleCount = Field(default=300, description="episodes in each of two windows")
    reach: Positive = Field(default=0.5, description="the bandwidth of an outcome's influence")
    random_share: Share = Field(default=0.05, description="of goals, drawn regardless of progress")


class LearningProgressSelector(WeightedGoalSelector[LearningProgressConfig]):
    def __init__(self, configs: Sequence[LearningProgressConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.reach = spec.runtime.stack_field(configs, "reach")
        self.random_share = spec.runtime.stack_field(configs, "random_share")

    def score_candidates(self, candidates: Candidates, context: SelectorContext) -> Tensor:
        if not (window := min(self.config.window, context.outcome_count // 2)):
            return super().score_candidates(candidates, context)
        goals, successes, is_valid = context.get_outcomes(2 * window)
        windows = map(Outcomes, goals.chunk(2, 1), successes.chunk(2, 1), is_valid.chunk(2))
        earlier, later = (estimate_competence(candidates.goals, w, self.reach) for w in windows)
        progress = (later - earlier).abs()
        # Progress shows only where goals are tried, so some must be drawn regardless of it.
        mean_progress = (candidates.probabilities * progress).sum(1, keepdim=True)
        return (1 - self.random_share) * progress + self.random_share * mean_progress
