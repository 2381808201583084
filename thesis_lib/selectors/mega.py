"""MEGA (algorithm 6): the rarest achieved goal that the critic does not rule out."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Positive, SampleCount
from thesis_lib.core.replay import gather_per_run
from thesis_lib.core.types import Episodes, Metrics
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import BaseSelector, Source
from thesis_lib.selectors.models.density import DensityModel, DensityModelConfig

WINDOW = 10
SUCCESS_BAND = (0.3, 0.7)


class MegaConfig(DensityModelConfig):
    """Table A.2."""

    per_run_fields = ("bandwidth", "cutoff")
    kind: Literal["mega"] = "mega"
    candidates: SampleCount = Field(default=100, description="per episode")
    pool: SampleCount = Field(
        default=1000, description="most distinct candidates among parallel episodes"
    )
    cutoff: float | None = Field(
        default=-3, description="the lowest Q-value at first; None for no cutoff"
    )


class LatentMegaConfig(MegaConfig):
    """The rarest of some samples from the prior (section 5.4.2)."""

    kind: Literal["latent_mega"] = "latent_mega"  # type: ignore[assignment]
    source: Source = "prior"
    bandwidth: Positive = 0.3
    candidates: SampleCount = 10
    cutoff: float | None = None


class MegaSelector(BaseSelector[MegaConfig]):
    state_names = ("cutoff", "lowest_value", "window", "window_length")

    def __init__(self, configs: Sequence[MegaConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.density_model = DensityModel(configs, spec)
        self.highest_cutoff = spec.runtime.to_tensor([[float(c.cutoff or 0)] for c in configs])
        self.cutoff, self.lowest_value = self.highest_cutoff.clone(), self.highest_cutoff.clone()
        # The latest outcomes, and how many of them came after the cutoff last moved.
        self.window = spec.runtime.create_zeros(len(configs), WINDOW, dtype=torch.bool)
        self.window_length = spec.runtime.create_zeros(len(configs), 1, dtype=torch.long)
        self._adapt = spec.runtime.capture_cuda_graph(self._adapt_cutoff)

    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor:
        config, episode_count = self.config, initial_observations.shape[1]
        pool = context.sample_goals(config.source, config.pool)
        # Episodes share a candidate only after the whole pool has been assigned.
        count = episode_count * config.candidates
        shuffled_indices = context.rng.sample_permutations(-(-count // config.pool), config.pool)
        indices, by_episode = shuffled_indices.flatten(1)[:, :count], (episode_count, -1)
        costs = self.density_model.estimate_density(pool, context).gather(1, indices)
        best = costs.unflatten(1, by_episode).argmin(2)
        if config.cutoff is not None:
            observations = initial_observations.repeat_interleave(config.candidates, 1)
            values = context.estimate_values(observations, gather_per_run(pool, indices))[0]
            self.lowest_value.clamp_(max=values.amin(1, keepdim=True))
            is_allowed = (values >= self.cutoff).unflatten(1, by_episode)
            rarest = torch.where(is_allowed, costs.unflatten(1, by_episode), torch.inf).argmin(2)
            best = torch.where(is_allowed.any(2), rarest, values.unflatten(1, by_episode).argmax(2))
        densities, selected = (
            x.unflatten(1, by_episode).gather(2, best[..., None])[..., 0] for x in (costs, indices)
        )
        self.metrics = {"goal_density": densities.mean(1)}
        return gather_per_run(pool, selected)

    def _adapt_cutoff(self, successes: Tensor) -> None:
        """Lower the cutoff while goals are reached, and raise it while they are not."""
        for success in successes.split(1, 1):
            self.window.copy_(torch.cat([self.window[:, 1:], success], 1))
            rate = self.window.sum(1, keepdim=True).double() / WINDOW
            change = (rate <= SUCCESS_BAND[0]).long() - (rate >= SUCCESS_BAND[1]).long()
            change = change * (self.window_length.add_(1) >= WINDOW)
            self.cutoff.add_(change).clamp_(self.lowest_value, self.highest_cutoff)
            self.window_length.mul_(change == 0)

    def update(self, episodes: Episodes, context: SelectorContext) -> Metrics:
        if self.config.cutoff is None:
            return self.metrics
        self._adapt(episodes.successes)
        return self.metrics | {"q_cutoff": self.cutoff[:, 0].clone()}
