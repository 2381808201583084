"""Goals that are uniform over achieved ones (section 4.3.1), or come from the prior (5.4.1)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from typing import Literal

from pydantic import Field
from torch import Tensor

from thesis_lib.protocols import SelectorContext
from thesis_lib.selectors.base import BaseSelector, SelectorConfig, Source


class RandomGoalsConfig(SelectorConfig):
    """Goals without a criterion."""

    kind: Literal["random"] = "random"
    source: Source = Field(default="achieved", description="replay, or a representation's prior")


class RandomGoalSelector(BaseSelector[RandomGoalsConfig]):
    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor:
        return context.sample_goals(self.config.source, initial_observations.shape[1])
