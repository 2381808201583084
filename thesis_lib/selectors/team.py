"""Section 6.2.2: aim where the skill models of several agents disagree, p(g) ∝ Var D(g)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor

from thesis_lib.core.config import Positive
from thesis_lib.protocols import BatchSpec
from thesis_lib.selectors.models.skills import SkillModel
from thesis_lib.selectors.models.target import Target
from thesis_lib.selectors.target_density import SampledConfig, TargetDensitySelector

# Models that differ by less than 0.01 agree. This also keeps the logarithm's gradient finite.
MIN_VARIANCE = 1e-4


class TeamDisagreementConfig(SampledConfig):
    """SVGG on the variance of several agents' skill models."""

    per_run_fields = ("power",)
    kind: Literal["team"] = "team"  # type: ignore[assignment]
    agents: Annotated[int, Field(ge=2, le=8)] = Field(
        default=3, description="this many consecutive seeds, counted from 0, train as a team"
    )
    power: Positive = Field(default=1, description="of the variance")

    def get_team_size(self) -> int:
        return self.agents

    @model_validator(mode="after")
    def _validate_skill_model(self) -> Self:
        if self.target.skills == "none":
            raise ValueError("`goals.kind='team'` requires a `target.skills` other than 'none'")
        return self


class DisagreementTarget(Target):
    def __init__(self, configs: Sequence[TeamDisagreementConfig], spec: BatchSpec) -> None:
        """The runs of a team are adjacent."""
        super().__init__([config.target for config in configs], spec)
        self.power, size = spec.runtime.stack_field(configs, "power"), configs[0].agents
        first_runs = torch.arange(len(configs), device=spec.runtime.device) // size * size
        self.member_runs = [first_runs + offset for offset in range(size)]

    def compute_skill_term(self, model: SkillModel, goals: Tensor) -> Tensor:
        members = [model.network.unflatten(model.network.values[runs]) for runs in self.member_runs]
        logits = torch.stack([model.compute_logits(goals, weights) for weights in members])
        return self.power * (logits.sigmoid().var(0) + MIN_VARIANCE).log()


class TeamDisagreementSelector(TargetDensitySelector):
    """An agent keeps its own replay, policy, validity model and particles."""

    def create_target(self, configs: Sequence[TeamDisagreementConfig], spec: BatchSpec) -> Target:
        return DisagreementTarget(configs, spec)
