"""Diversity, then difficulty (section 6.2.1), by how far the embedding still moves."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Positive, nested_default
from thesis_lib.core.types import Episodes, Metrics
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import BaseSelector, SelectorConfig, Source
from thesis_lib.selectors.target_density import SampledConfig, TargetDensitySelector


class DriftSwitchConfig(SelectorConfig):
    """Goals from the prior, and by difficulty once the embedding is still."""

    per_run_fields = ("settled",)
    kind: Literal["drift_switch"] = "drift_switch"
    source: Source = Field(default="prior", description="of the goals while the embedding moves")
    settled: Positive = Field(default=0.06, description="the drift below which it is still")
    difficulty: SampledConfig = nested_default("the selector once it is still")


class DriftSwitchSelector(BaseSelector[DriftSwitchConfig]):
    """It switches back whenever the embedding moves again."""

    state_names = ("difficulty", "goal_count", "difficulty_goal_count")

    def __init__(self, configs: Sequence[DriftSwitchConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.difficulty = TargetDensitySelector([config.difficulty for config in configs], spec)
        self.settled = spec.runtime.stack_field(configs, "settled")[:, 0]
        self.goal_count = 0
        self.difficulty_goal_count = spec.runtime.create_zeros(len(configs), dtype=torch.long)

    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor:
        drift, count = context.get_drift(), initial_observations.shape[1]
        assert drift is not None, "the configuration requires a representation"
        is_settled = drift < self.settled
        self.goal_count += count
        self.difficulty_goal_count += count * is_settled
        return torch.where(
            is_settled[:, None, None],
            self.difficulty.select_goals(initial_observations, context),
            context.sample_goals(self.config.source, count),
        )

    def update(self, episodes: Episodes, context: SelectorContext) -> Metrics:
        return self.difficulty.update(episodes, context)

    def get_snapshots(self, points: Tensor | None) -> dict[str, Any]:
        return {"by_difficulty": self.difficulty_goal_count / max(1, self.goal_count)}
