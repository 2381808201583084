"""GoalGAN's least-squares GAN (eq. A.1, algorithm 7)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Count, NonNegative, Positive, SampleCount
from thesis_lib.core.replay import gather_per_run
from thesis_lib.core.schedule import IntervalSchedule
from thesis_lib.core.types import Metrics
from thesis_lib.nn.mlp import ArchitectureConfig, Mlp
from thesis_lib.nn.train_state import TrainState, Weights
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.samplers.base import LogDensity, Sampler

PRETRAINING_PHASES = 5


class GanConfig(ArchitectureConfig):
    """GoalGAN's generator and discriminator."""

    per_run_fields = ("learning_rate", "goal_noise")
    kind: Literal["gan"] = "gan"
    noise_size: Annotated[Count, Field(le=1024)] = Field(
        default=4, description="the generator's inputs"
    )
    interval: Count = Field(default=2000, description="steps between phases of training")
    batch_size: SampleCount = Field(default=200, description="goals per minibatch")
    updates: Count = Field(default=25, description="minibatches per phase")
    learning_rate: Positive = Field(default=1e-3, description="of Adam")
    history: SampleCount = Field(default=1000, description="episodes whose goals are labelled")
    goal_noise: NonNegative = Field(
        default=1, description="standard deviation added to generated goals"
    )


class GanSampler(Sampler):
    """It labels recently tried goals with the target's density, relative to the highest."""

    state_names = ("schedule", "generator", "discriminator")

    def __init__(
        self, configs: Sequence[GanConfig], spec: BatchSpec, compute_log_density: LogDensity
    ) -> None:
        self.config = config = configs[0]
        self.compute_log_density, self.mlp = compute_log_density, Mlp(config)
        self.schedule = IntervalSchedule(config.interval)
        goal_size, rng = spec.shape.goal, spec.create_stream("gan")
        self.generator = TrainState(self.mlp.initialize_weights(config.noise_size, goal_size, rng))
        self.discriminator = TrainState(self.mlp.initialize_weights(goal_size, 1, rng))
        self.learning_rate = spec.runtime.stack_field(configs, "learning_rate")
        self.goal_noise = spec.runtime.stack_field(configs, "goal_noise")[..., None]
        self._step = spec.runtime.compile_step(self._apply_gradient_steps)

    def _apply_gradient_steps(self, goals: Tensor, labels: Tensor, noise: Tensor) -> Tensor:
        forward = self.mlp.compute_outputs
        inputs = torch.cat([goals.mT, forward(self.generator.get_weights(), noise)], -1)

        def compute_discriminator_loss(weights: Weights) -> tuple[Tensor, tuple[()]]:
            """Eq. A.1, plus the term for generated goals that it omits."""
            real, fake = forward(weights, inputs)[:, 0].chunk(2, -1)
            return labels * (real - 1) ** 2 + (1 - labels) * (real + 1) ** 2 + (fake + 1) ** 2, ()

        def compute_generator_loss(weights: Weights) -> tuple[Tensor, tuple[()]]:
            return forward(self.discriminator.get_weights(), forward(weights, noise))[:, 0] ** 2, ()

        rate = self.learning_rate
        losses, _ = self.discriminator.apply_gradient_step(compute_discriminator_loss, rate)
        self.generator.apply_gradient_step(compute_generator_loss, rate)
        return losses

    def _fit(self, goals: Tensor, labels: Tensor, context: SelectorContext) -> Metrics:
        """`goals` and `labels` hold the minibatches one after the other."""
        size = self.config.batch_size
        noise = context.rng.sample_normal(self.config.noise_size, goals.shape[1])
        minibatches = goals.split(size, 1), labels.split(size, 1), noise.split(size, 2)
        for minibatch in zip(*minibatches, strict=True):
            losses = self._step(*(tensor.contiguous() for tensor in minibatch))
        return {"discriminator_loss": losses.mean(1)}

    def _sample_achieved_goals(self, context: SelectorContext) -> Tensor:
        return context.sample_goals("achieved", self.config.updates * self.config.batch_size)

    def initialize(self, context: SelectorContext) -> None:
        for _ in range(PRETRAINING_PHASES):
            goals = self._sample_achieved_goals(context)
            self._fit(goals, torch.ones_like(goals[..., 0]), context)

    def update(self, context: SelectorContext) -> Metrics:
        if not self.schedule.count_due_events(context.step):
            return {}
        achieved = self._sample_achieved_goals(context)
        goals = context.get_outcomes(min(self.config.history, context.outcome_count)).goals
        log_densities = self.compute_log_density(goals)
        highest = log_densities.amax(1, keepdim=True)
        indices = context.rng.sample_integers(goals.shape[1], achieved.shape[1])
        # With no goal to aim at, the generator would drift for good: it imitates achieved goals.
        has_no_target = highest.isneginf()
        labels = torch.where(has_no_target, 1, (log_densities - highest).exp().gather(1, indices))
        goals = torch.where(has_no_target[..., None], achieved, gather_per_run(goals, indices))
        return self._fit(goals, labels, context)

    def sample_goals(self, count: int, context: SelectorContext) -> Tensor:
        noise = context.rng.sample_normal(self.config.noise_size, count)
        goals = self.mlp.compute_outputs(self.generator.get_weights(), noise).mT
        return goals + self.goal_noise * context.rng.sample_normal(*goals.shape[1:])
