"""The skill model D: the probability of reaching a goal (section 4.2.1)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Count, Positive, SampleCount
from thesis_lib.core.replay import gather_per_run
from thesis_lib.core.state import Stateful
from thesis_lib.core.types import Metrics
from thesis_lib.nn.mlp import ArchitectureConfig, Mlp, compute_fourier_features
from thesis_lib.nn.train_state import TrainState, Weights
from thesis_lib.protocols import BatchSpec, SelectorContext


class SkillModelConfig(ArchitectureConfig):
    """The classifier D, which predicts whether a goal will be reached."""

    per_run_fields = ("learning_rate",)
    frequencies: tuple[Positive, ...] = Field(
        default=(), description="of the sine and cosine inputs"
    )
    learning_rate: Positive = Field(default=1e-3, description="of Adam")
    batch_size: SampleCount = Field(default=100, description="outcomes per minibatch")
    updates: Count = Field(default=100, description="minibatches per fit")
    history: SampleCount = Field(default=300, description="episodes")
    balance: bool = Field(default=False, description="oversample the rarer outcome")


class SkillModel(Stateful):
    state_names = ("network", "is_fitted")

    def __init__(self, configs: Sequence[SkillModelConfig], spec: BatchSpec) -> None:
        self.config = config = configs[0]
        self.mlp, self.frequencies, self.is_fitted = Mlp(config), config.frequencies, False
        input_size = spec.shape.goal * (1 + 2 * len(config.frequencies))
        weights = self.mlp.initialize_weights(input_size, 1, spec.create_stream("skills"))
        self.network = TrainState(weights)
        self.learning_rate = spec.runtime.stack_field(configs, "learning_rate")
        self._step = spec.runtime.compile_step(self._apply_gradient_step)

    def compute_logits(self, goals: Tensor, weights: Weights | None = None) -> Tensor:
        """[run, n, goal] → [run, n]."""
        inputs = torch.cat([goals.mT, *compute_fourier_features(goals.mT, self.frequencies)], 1)
        weights = self.network.get_weights() if weights is None else weights
        return self.mlp.compute_outputs(weights, inputs)[:, 0]

    def _apply_gradient_step(self, goals: Tensor, signs: Tensor) -> Tensor:
        def compute_cross_entropy(weights: Weights) -> tuple[Tensor, tuple[()]]:
            """Eq. 4.9, with the minus sign that makes it a loss."""
            return torch.nn.functional.softplus(-signs * self.compute_logits(goals, weights)), ()

        return self.network.apply_gradient_step(compute_cross_entropy, self.learning_rate)[0]

    def fit(self, context: SelectorContext) -> Metrics:
        """Continue training on the latest outcomes."""
        config = self.config
        goals, successes, is_valid = context.get_outcomes(config.history)
        weights = is_valid.expand_as(successes).to(goals.dtype)
        if config.balance:
            success_count = (successes * weights).sum(1, keepdim=True)
            failure_count = weights.sum(1, keepdim=True) - success_count
            weights = weights / torch.where(successes, success_count, failure_count).clamp(min=1)
        indices = context.rng.sample_categorical(weights.log(), config.updates * config.batch_size)
        signs = 2 * successes.gather(1, indices).to(goals.dtype) - 1
        minibatches = (
            x.split(config.batch_size, 1) for x in (gather_per_run(goals, indices), signs)
        )
        for minibatch in zip(*minibatches, strict=True):
            losses = self._step(*minibatch)
        self.is_fitted = True
        return {"skill_loss": losses.mean(1)}
