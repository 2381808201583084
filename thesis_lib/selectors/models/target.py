"""The density that goals are sampled from: p_goals ∝ p_skills · p_valid (eq. 4.8)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Config, Count, Positive, Share, nested_default
from thesis_lib.core.schedule import IntervalSchedule
from thesis_lib.core.state import Stateful
from thesis_lib.core.types import Metrics
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.models.skills import SkillModel, SkillModelConfig
from thesis_lib.selectors.models.validity import ValidityConfig, ValidityModel

# The generalised Gaussian that stands in for the band from 0.3 to 0.7 (section 4.4.6).
CRISP_CENTRE, CRISP_SCALE, CRISP_POWER = 0.5, 0.15, 6
# The thesis gives no α and β for its low-density target; these are the "hard" ones.
LOW_DENSITY_BETA = (1.5, 3.0)
BetaParameter = Annotated[float, Field(ge=1)]


class TargetConfig(Config):
    """The density of eq. 4.8."""

    per_run_fields = ("beta", "temperature", "band")
    skills: Literal["beta", "crisp", "band", "none"] = Field(
        default="beta", description="the function of predicted success"
    )
    support: Literal["valid", "low_density", "none"] = Field(
        default="valid", description="the function of the validity model"
    )
    beta: tuple[BetaParameter, BetaParameter] = Field(
        default=(2, 2), description="α and β, for `skills: beta`"
    )
    temperature: Positive = Field(default=3, description="multiplies the skill term's logarithm")
    band: tuple[Share, Share] = Field(
        default=(0.1, 0.9), description="of predicted success, for `skills: band`"
    )
    interval: Count = Field(default=4000, description="steps between fits of the two models")
    skill_model: SkillModelConfig = nested_default("D")
    validity: ValidityConfig = nested_default("V")


def compute_log_sigmoid(logits: Tensor) -> Tensor:
    return -torch.nn.functional.softplus(-logits)


class BetaDensity:
    def __init__(self, parameters: Tensor) -> None:
        """`parameters` holds α and β, as [run, 2]."""
        self.alpha, self.beta = (x.clone() for x in parameters.split(1, 1))
        self.log_normaliser = (
            self.alpha.lgamma() + self.beta.lgamma() - (self.alpha + self.beta).lgamma()
        )

    def compute_log_density(self, logits: Tensor) -> Tensor:
        """At sigmoid(logits). It is finite however large the logits are."""
        log_successes, log_failures = compute_log_sigmoid(logits), compute_log_sigmoid(-logits)
        return (
            (self.alpha - 1) * log_successes + (self.beta - 1) * log_failures - self.log_normaliser
        )


class Target(Stateful):
    state_names = ("schedule", "skill_model", "validity_model")

    def __init__(self, configs: Sequence[TargetConfig], spec: BatchSpec) -> None:
        config, runtime = configs[0], spec.runtime
        self.skills, self.support = config.skills, config.support
        self.schedule = IntervalSchedule(config.interval)
        self.temperature = runtime.stack_field(configs, "temperature")
        self.band = runtime.stack_field(configs, "band")
        self.skill_density = BetaDensity(runtime.stack_field(configs, "beta"))
        self.fringe_density = BetaDensity(runtime.to_tensor([LOW_DENSITY_BETA]))
        self.skill_model = self.validity_model = None
        if config.skills != "none":
            self.skill_model = SkillModel([c.skill_model for c in configs], spec)
        if config.support != "none":
            self.validity_model = ValidityModel([c.validity for c in configs], spec)

    @property
    def is_fitted(self) -> bool:
        return self.schedule.next_step is not None

    def start_fit_if_due(self, context: SelectorContext) -> Metrics:
        if not self.schedule.count_due_events(context.step):
            return {}
        if self.validity_model:
            self.validity_model.start_fit(context)
        return self.skill_model.fit(context) if self.skill_model else {}

    def finish_fit(self) -> None:
        if self.validity_model:
            self.validity_model.finish_fit()

    def compute_log_skills(self, logits: Tensor) -> Tensor:
        """Return log p_skills, the f(D) of eq. 4.10."""
        probabilities = logits.sigmoid()
        if self.skills == "band":
            is_inside = (self.band[:, :1] < probabilities) & (probabilities < self.band[:, 1:])
            return torch.where(is_inside, 0, -torch.inf)
        if self.skills == "crisp":
            energy = (-(((probabilities - CRISP_CENTRE) / CRISP_SCALE) ** CRISP_POWER)).exp()
        else:
            energy = self.skill_density.compute_log_density(logits).exp()
        return self.temperature * energy

    def compute_log_validity(self, logits: Tensor) -> Tensor:
        """Return log p_valid: eq. 4.11, or a beta density of V that favours the support's edge."""
        if self.support == "low_density":
            return self.fringe_density.compute_log_density(logits)
        return compute_log_sigmoid(logits)

    def compute_skill_term(self, model: SkillModel, goals: Tensor) -> Tensor:
        return self.compute_log_skills(model.compute_logits(goals))

    def compute_log_density(self, goals: Tensor) -> Tensor:
        """Return log p_goals up to a constant: [run, n, goal] → [run, n]."""
        total = 0 * goals[..., 0]
        if self.skill_model is not None:
            total = total + self.compute_skill_term(self.skill_model, goals)
        if self.validity_model is not None:
            total = total + self.compute_log_validity(self.validity_model.compute_logits(goals))
        return total

    def compute_maps(self, goals: Tensor) -> dict[str, Tensor]:
        """Figure 4.8: the target relative to its peak, D and V."""
        self.finish_fit()
        log_density = self.compute_log_density(goals)
        maps = {"target": (log_density - log_density.amax(1, keepdim=True)).exp().nan_to_num()}
        for name, model in (("skills", self.skill_model), ("validity", self.validity_model)):
            if model:
                maps[name] = model.compute_logits(goals).sigmoid()
        return maps
