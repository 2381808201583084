"""The selector of `best`: rarely visited squares, and among them those that are still missed."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import NonNegative, Positive, SampleCount
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import gather_per_run
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import BaseSelector, SelectorConfig
from thesis_lib.selectors.models.kernels import estimate_competence

# Longer episodes visit more squares, and leave time to count more goals.
SAMPLES_PER_STEP, MAX_SAMPLES = 40, 500_000


class RareFailuresConfig(SelectorConfig):
    """The selector of `best`."""

    per_run_fields = ("place", "rarity", "failure", "reach")
    kind: Literal["rare_failures"] = "rare_failures"
    samples: SampleCount | None = Field(
        default=None, description="achieved goals that are counted; 40 per step of an iteration"
    )
    place: Positive = Field(default=0.3, description="the side of the squares that they count in")
    rarity: Annotated[float, Field(ge=-1)] = Field(
        default=1, description="the power of 1 / a square's count; -1 samples visits uniformly"
    )
    failure: NonNegative = Field(default=8, description="the power of its failure rate")
    history: SampleCount = Field(default=1000, description="episodes")
    reach: Positive = Field(default=0.12, description="the bandwidth of an outcome's influence")
    noise: NonNegative = Field(default=0, description="added to a goal, as a standard deviation")


def count_by_square(goals: Tensor, side: Tensor, rng: RandomStream) -> tuple[Tensor, Tensor]:
    """Return one goal from each occupied square of a grid, and the number of goals in it.

    A count of 0 marks padding. The grid's random shift keeps it from fitting the environment.
    """
    axis_count = goals.shape[-1]
    squares = (goals / side[..., None] + rng.sample_uniform(1, axis_count)).floor().long()
    # A random projection gives each square one key, which sorts far faster than rows do.
    keys, order = (squares * rng.sample_words(1, axis_count)).sum(-1).sort(dim=1, stable=True)
    groups = (keys.diff(dim=1, prepend=keys[:, :1]) != 0).cumsum(1)
    counts = groups.new_zeros(len(groups), int(groups.max()) + 1)
    counts.scatter_add_(1, groups, torch.ones_like(groups))
    first_indices = (counts.cumsum(1) - counts).clamp(max=goals.shape[1] - 1)
    return gather_per_run(goals, order.gather(1, first_indices)), counts


class RareFailuresSelector(BaseSelector[RareFailuresConfig]):
    """It samples a square with odds of (failure rate)^`failure` / count^`rarity`.

    An untried square counts as missed, so the frontier leads for as long as there is one.
    """

    def __init__(self, configs: Sequence[RareFailuresConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.horizon = spec.shape.horizon
        self.side, self.rarity, self.failure, self.reach = (
            spec.runtime.stack_field(configs, name) for name in RareFailuresConfig.per_run_fields
        )

    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor:
        goal_count = initial_observations.shape[1]
        sample_count = min(MAX_SAMPLES, SAMPLES_PER_STEP * goal_count * self.horizon)
        achieved = context.sample_goals("achieved", self.config.samples or sample_count)
        goals, counts = count_by_square(achieved, self.side, context.rng)
        rates = estimate_competence(goals, context.get_outcomes(self.config.history), self.reach)
        square_count = (counts > 0).sum(1).to(rates.dtype)
        competence = (rates * (counts > 0)).sum(1) / square_count
        self.metrics = {"visited_squares": square_count, "competence": competence}
        logits = self.failure * (-rates).log1p() - self.rarity * counts.log()
        logits = torch.where(counts > 0, logits, -torch.inf)
        goals = gather_per_run(goals, context.rng.sample_categorical(logits, goal_count))
        if self.config.noise:
            goals = goals + self.config.noise * context.rng.sample_normal(*goals.shape[1:])
        return goals
