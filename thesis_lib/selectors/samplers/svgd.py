"""Stein variational gradient descent (section 4.1)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from math import log
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Config, Count, Positive, Share
from thesis_lib.core.schedule import IntervalSchedule
from thesis_lib.core.types import Metrics
from thesis_lib.nn.train_state import TrainState, compute_gradients
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.models.kernels import compute_gaussian_kernel, compute_squared_distances
from thesis_lib.selectors.samplers.base import LogDensity, Sampler, sample_uniformly

REPULSION_CYCLE_STEPS = 5000


class SvgdConfig(Config):
    """Stein variational gradient descent."""

    per_run_fields = ("bandwidth", "learning_rate", "repulsion_share")
    kind: Literal["svgd"] = "svgd"
    particles: Annotated[int, Field(ge=2, le=10_000)] = Field(
        default=100, description="their number"
    )
    interval: Count = Field(default=20, description="steps between moves")
    bandwidth: Positive | Literal["median"] = Field(
        default=0.6, description="σ of the kernel between particles"
    )
    optimiser: Literal["adam", "plain"] = Field(
        default="adam", description="`plain` is the thesis's step"
    )
    learning_rate: Positive = Field(default=0.1, description="of a move")
    repulsion_share: Share = Field(
        default=0, description="first share of every 5,000 steps, in which particles only repel"
    )


def compute_stein_direction(particles: Tensor, scores: Tensor, bandwidth: Tensor) -> Tensor:
    """Return the φ* of eq. 4.7. The particles, and ∇ log p at them, are [run, axis, particle]."""
    kernel = compute_gaussian_kernel(particles.mT, particles.mT, bandwidth)[:, None]
    offsets = particles[..., None] - particles[:, :, None]
    repulsion = offsets / bandwidth[..., None, None].square()
    return (kernel * (scores[:, :, None] + repulsion)).mean(-1)


def compute_median_bandwidth(particles: Tensor) -> Tensor:
    """Liu and Wang's heuristic: 2σ² = (median distance)² / log m."""
    count = particles.shape[1]
    rows, columns = torch.triu_indices(count, count, 1, device=particles.device)
    squares = compute_squared_distances(particles, particles)[:, rows, columns]
    return squares.median(1, keepdim=True).values.sqrt().clamp(min=1e-6) / (2 * log(count)) ** 0.5


class SvgdSampler(Sampler):
    state_names = ("schedule", "particles")

    def __init__(
        self, configs: Sequence[SvgdConfig], spec: BatchSpec, compute_log_density: LogDensity
    ) -> None:
        config, runtime = configs[0], spec.runtime
        self.compute_log_density, self.uses_adam = compute_log_density, config.optimiser == "adam"
        self.schedule = IntervalSchedule(config.interval)
        shape = (len(configs), spec.shape.goal, config.particles)
        self.particles = TrainState([runtime.create_zeros(*shape)])
        self.learning_rate = runtime.stack_field(configs, "learning_rate")
        self.uses_median = config.bandwidth == "median"
        self.bandwidth = torch.ones_like(self.learning_rate)
        if not self.uses_median:
            self.bandwidth = runtime.stack_field(configs, "bandwidth")
        self.repulsion_share = runtime.stack_field(configs, "repulsion_share")[..., None]
        # The environment step at which the next move is due.
        self.move_step = runtime.create_zeros(1, dtype=torch.long)
        self._move = runtime.compile_step(self.move_particles)

    def get_positions(self) -> Tensor:
        """[run, particle, goal]."""
        return self.particles.get_weights()[0].mT

    def initialize(self, context: SelectorContext) -> None:
        positions = self.get_positions()
        positions.copy_(context.sample_goals("achieved", positions.shape[1]))

    def move_particles(self) -> None:
        particles = self.particles.get_weights()
        (scores,), _ = compute_gradients(
            lambda points: (self.compute_log_density(points[0].mT).sum(), ()), particles
        )
        phase = self.move_step % REPULSION_CYCLE_STEPS / REPULSION_CYCLE_STEPS
        self.move_step.add_(self.schedule.interval)
        scores = scores * (phase >= self.repulsion_share)
        direction = compute_stein_direction(particles[0], scores, self.bandwidth)
        if self.uses_adam:
            self.particles.apply_gradients([-direction], self.learning_rate)
        else:
            self.particles.add_(self.learning_rate * self.particles.flatten([direction]))

    def update(self, context: SelectorContext) -> Metrics:
        if self.uses_median:
            self.bandwidth.copy_(compute_median_bandwidth(self.get_positions()))
        self.move_step.fill_(self.schedule.next_step or context.step)
        for _ in range(self.schedule.count_due_events(context.step)):
            self._move()
        return {"particle_std": self.get_positions().std(1).mean(1)}

    def sample_goals(self, count: int, context: SelectorContext) -> Tensor:
        return sample_uniformly(self.get_positions(), count, context)

    def get_snapshots(self) -> dict[str, Tensor]:
        return {"particles": self.get_positions()}
