"""Value disagreement (section 3.3.2): aim where several critics differ on a goal's value."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Literal

from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Positive
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.weighted import Candidates, WeightedConfig, WeightedGoalSelector


class ValueDisagreementConfig(WeightedConfig):
    """Goals on whose value the critics differ."""

    per_run_fields = (*WeightedConfig.per_run_fields, "power")
    kind: Literal["value_disagreement"] = "value_disagreement"
    power: Positive = Field(default=3, description="of the critics' standard deviation")


class ValueDisagreementSelector(WeightedGoalSelector[ValueDisagreementConfig]):
    def __init__(self, configs: Sequence[ValueDisagreementConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.power = spec.runtime.stack_field(configs, "power")

    def score_candidates(self, candidates: Candidates, context: SelectorContext) -> Tensor:
        observations = candidates.initial_observation.expand(-1, candidates.goals.shape[1], -1)
        std = context.estimate_values(observations, candidates.goals).std(0, correction=0)
        # Relative to the highest, so that a large power does not underflow.
        return (std / std.amax(1, keepdim=True)).nan_to_num() ** self.power
