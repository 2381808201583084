"""Contrastive RL (Eysenbach et al., 2022), with the loss of JaxGCRL (Bortkiewicz et al., 2025)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import (
    Count,
    NonNegative,
    OpenShare,
    Positive,
    Share,
    Widths,
    nested_default,
)
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import ALL_RUNS, Replay
from thesis_lib.core.types import Metrics
from thesis_lib.learners.actor_critic import ActorCritic, Batch, Minibatch, NetworkInputs
from thesis_lib.learners.config import CompactLearnerConfig
from thesis_lib.learners.relabelling import RelabellingConfig, RowSample
from thesis_lib.nn.mlp import Mlp
from thesis_lib.nn.train_state import ALIGNMENT, TrainState, Weights
from thesis_lib.protocols import BatchSpec

# Keeps the gradient of a distance finite at 0.
MIN_SQUARED_DISTANCE = 1e-6


class ContrastiveConfig(CompactLearnerConfig):
    """The critic tells a future state from other states. It uses no reward and no TD target."""

    kind: Literal["contrastive"] = "contrastive"  # type: ignore[assignment]
    algorithm: Literal["ddpg", "sac"] = Field(default="sac", description="of the actor's loss")
    hidden: Widths = (128, 128)
    frequencies: tuple[Positive, ...] = (0.9, 1.7, 3.1, 6.3, 12.6)
    relabelling: RelabellingConfig = nested_default(
        real=0.5, future=0.3, achieved=0, behavioural=0.2
    )
    recent_share: Share = 0.5
    action_noise: NonNegative = 0.02
    random_action: Share = 0.02
    random_action_growth: Share = 0.3
    action_l2: NonNegative = 0.01
    initial_entropy_coefficient: Positive = 0.02
    discount: OpenShare = 0.8
    embedding_size: Count = Field(default=32, le=1024, description="of both encoders")
    logsumexp_cost: NonNegative = Field(default=0.1, description="it keeps the logits normalised")
    random_goal_share: Share = Field(
        default=0.5, description="of the actor's goals, from `relabelling` and not from the future"
    )


def compute_infonce_losses(states: Tensor, goals: Tensor, logsumexp_cost: float) -> Tensor:
    """Embeddings [run, feature, batch] → losses [run, batch]. Equal indices are positive pairs."""
    squares = states.square().sum(1)[..., None] + goals.square().sum(1)[:, None]
    logits = -(squares - 2 * torch.bmm(states.mT, goals)).clamp(min=MIN_SQUARED_DISTANCE).sqrt()
    normalisers = logits.logsumexp(2)
    return normalisers - _compute_logits(states, goals) + logsumexp_cost * normalisers.square()


def _compute_logits(states: Tensor, goals: Tensor) -> Tensor:
    return -((states - goals).square().sum(1) + MIN_SQUARED_DISTANCE).sqrt()


class ContrastiveLearner(ActorCritic):
    """Its one critic holds two encoders: of a state with an action, and of a goal."""

    state_names: ClassVar[tuple[str, ...]] = ("actor", "critics", "encoder", "algorithm")

    def _create_networks(self, config: Any, spec: BatchSpec) -> None:
        self.config, self.mlp, rng = config, Mlp(config), spec.create_stream("networks")
        observations, goals, actions = (
            spec.runtime.create_zeros(len(spec.seeds), 1, size) for size in spec.shape[:3]
        )
        inputs = self.encode_inputs(observations, goals, None, ALL_RUNS)
        self.input_size, size = inputs.actor.shape[1], config.embedding_size
        actor, states, goal_weights = (
            self.mlp.initialize_weights(input_size, output_size, rng, ALIGNMENT)
            for input_size, output_size in (
                (self.input_size, self.algorithm.outputs_per_action * spec.shape.action),
                (self.append_actions(inputs, actions.mT).shape[1], size),
                (inputs.observations.shape[1], size),
            )
        )
        self.actor, self.critics = TrainState(actor), [TrainState(states + goal_weights)]

    def encode_inputs(
        self, observations: Tensor, goals: Tensor, last_actions: Tensor | None, runs: slice
    ) -> NetworkInputs:
        """`critic` gets the state's features alone, and `observations` the goal's."""
        encode = partial(self.encoder.encode_inputs, runs=runs)
        parts = self.encoder.encode_separately(observations, goals, runs)
        return NetworkInputs(encode(observations, goals), *parts)

    def embed_inputs(self, weights: Weights, states: Tensor, goals: Tensor) -> list[Tensor]:
        halves = weights[: len(weights) // 2], weights[len(weights) // 2 :]
        return list(map(self.mlp.compute_outputs, halves, (states, goals)))

    def compute_q_values(
        self, critics: Sequence[Weights], inputs: NetworkInputs, actions: Tensor, count: int
    ) -> Tensor:
        states = self.append_actions(inputs, actions)
        return _compute_logits(*self.embed_inputs(critics[0], states, inputs.observations))[None]

    def create_batch(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Batch:
        """A future state is k steps ahead with probability ∝ γᵏ, within its episode."""
        count = sample.rows.shape[1]
        quantiles = rng.sample_uniform(count) * (1 - self.discount**sample.remaining_steps)
        offsets = 1 + ((-quantiles).log1p() / self.discount.log()).long()
        future = replay.get_rows(sample.rows + offsets.minimum(sample.remaining_steps)).goals
        is_random = rng.sample_uniform(count, 1) < self.config.random_goal_share
        goals = torch.where(is_random, replay.get_rows(sample.goal_rows).goals, future)
        return self.gather_batch(replay, sample, goals)._replace(extras={"future": future})

    def create_minibatch(self, batch: Batch, rng: RandomStream) -> Minibatch:
        observations, goals = batch.transitions.observations, batch.transitions.goals
        inputs = self.encode_inputs(observations, goals, None, ALL_RUNS)
        _, future = self.encoder.encode_separately(observations, batch.extras["future"], ALL_RUNS)
        noise = None
        if self.algorithm.is_stochastic:
            noise = rng.sample_normal(self.shape.action, goals.shape[1])
        states = self.append_actions(inputs, batch.transitions.actions.mT)
        return Minibatch(inputs, states, future, noise, {})

    def _apply_gradient_step(self, minibatch: Minibatch, updates_actor: bool) -> tuple[Any, ...]:
        def compute_losses(weights: Weights) -> tuple[Tensor, tuple[()]]:
            assert isinstance(minibatch.targets, Tensor)
            states, goals = self.embed_inputs(weights, minibatch.critic_inputs, minibatch.targets)
            return compute_infonce_losses(states, goals, self.config.logsumexp_cost), ()

        options = self.learning_rate, self.gradient_clip
        losses, _ = self.critics[0].apply_gradient_step(compute_losses, *options)
        return losses, self.update_actor(minibatch)

    def _finish_block(self, *losses: Any) -> Metrics:
        return {"critic_loss": losses[0].mean(1), "actor_loss": losses[1].mean(1)}
