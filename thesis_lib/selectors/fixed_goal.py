"""Always the same goal, as in plain DDPG + HER (algorithm 2)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Literal

from pydantic import Field
from torch import Tensor

from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import BaseSelector, SelectorConfig


class FixedGoalConfig(SelectorConfig):
    """The same goal in every episode."""

    per_run_fields = ("goal",)
    uses_goal_units = False
    kind: Literal["fixed"] = "fixed"
    goal: tuple[float, ...] = Field(description="its coordinates")


class FixedGoalSelector(BaseSelector[FixedGoalConfig]):
    def __init__(self, configs: Sequence[FixedGoalConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        if (size := len(self.config.goal)) != spec.shape.goal:
            raise ValueError(f"`goals.goal` has {size} values, and a goal has {spec.shape.goal}")
        self.goal = spec.runtime.stack_field(configs, "goal")[:, None]

    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor:
        return self.goal.expand(-1, initial_observations.shape[1], -1)
