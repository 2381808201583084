"""Uniform difficulty (section 3.3.2): as many goals at each predicted success probability."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Count, Positive, nested_default
from thesis_lib.core.schedule import IntervalSchedule
from thesis_lib.core.types import Episodes, Metrics
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.models.skills import SkillModel, SkillModelConfig
from thesis_lib.selectors.weighted import Candidates, WeightedConfig, WeightedGoalSelector


class UniformDifficultyConfig(WeightedConfig):
    """Each level of predicted success equally often."""

    kind: Literal["uniform_difficulty"] = "uniform_difficulty"
    bandwidth: Positive = 0.05
    levels: Annotated[Count, Field(le=1000)] = Field(
        default=10, description="equal intervals of the success probability"
    )
    interval: Count = Field(default=4000, description="steps between fits of the skill model")
    skill_model: SkillModelConfig = nested_default("it predicts success")


class UniformDifficultySelector(WeightedGoalSelector[UniformDifficultyConfig]):
    state_names = ("schedule", "skill_model")

    def __init__(self, configs: Sequence[UniformDifficultyConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.schedule = IntervalSchedule(self.config.interval)
        self.skill_model = SkillModel([config.skill_model for config in configs], spec)

    def score_candidates(self, candidates: Candidates, context: SelectorContext) -> Tensor:
        if not self.skill_model.is_fitted:
            return super().score_candidates(candidates, context)
        count, success = self.config.levels, self.skill_model.compute_logits(candidates.goals)
        levels = (count * success.sigmoid()).long().clamp(0, count - 1)
        is_member = levels[:, None] == torch.arange(count, device=levels.device)[:, None]
        return 1 / (is_member * candidates.probabilities[:, None]).sum(2).gather(1, levels)

    def update(self, episodes: Episodes, context: SelectorContext) -> Metrics:
        is_due = self.schedule.count_due_events(context.step)
        return self.metrics | (self.skill_model.fit(context) if is_due else {})
