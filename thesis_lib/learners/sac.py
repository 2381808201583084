"""SAC (Haarnoja et al., 2018), with a learnt entropy coefficient."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from math import log, pi

from torch import Tensor

from thesis_lib.core.types import Metrics
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.learners.ddpg import Ddpg, QFunction, share_minimum
from thesis_lib.nn.train_state import TrainState
from thesis_lib.protocols import BatchSpec

LOG_STD_RANGE = (-20, 2)
SQUASH_EPSILON = 1e-6


def sample_squashed_gaussian(outputs: Tensor, noise: Tensor | None) -> tuple[Tensor, Tensor]:
    """Return actions and their log probabilities. `outputs` holds means, then log stds."""
    assert noise is not None
    means, log_stds = outputs.chunk(2, 1)
    log_stds = log_stds.clamp(*LOG_STD_RANGE)
    actions = (means + log_stds.exp() * noise).tanh()
    log_gaussian = -noise.square() / 2 - log_stds - log(2 * pi) / 2
    return actions, (log_gaussian - (1 - actions.square() + SQUASH_EPSILON).log()).sum(1)


class Sac(Ddpg):
    state_names = ("log_coefficient",)
    critic_count = 2
    outputs_per_action = 2
    is_stochastic = True
    has_target_noise = True

    def __init__(self, configs: Sequence[LearnerConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        coefficient = spec.runtime.stack_field(configs, "initial_entropy_coefficient")
        self.log_coefficient = TrainState([coefficient.log()])
        self.target_entropy = -spec.shape.action

    def get_entropy_coefficient(self) -> Tensor:
        return self.log_coefficient.get_weights()[0].exp()

    def sample_actions(self, outputs: Tensor, noise: Tensor | None) -> Tensor:
        if noise is None:
            return outputs.chunk(2, 1)[0].tanh()
        return sample_squashed_gaussian(outputs, noise)[0]

    def estimate_next_values(
        self, outputs: Tensor, noise: Tensor | None, q_function: QFunction, critic_count: int
    ) -> Tensor:
        actions, log_probs = sample_squashed_gaussian(outputs, noise)
        values = share_minimum(q_function(actions, critic_count))
        return values - self.get_entropy_coefficient() * log_probs

    def compute_critic_loss(self, errors: Tensor) -> Tensor:
        return errors.square() / 2

    def compute_actor_loss(
        self, outputs: Tensor, noise: Tensor | None, q_function: QFunction
    ) -> Tensor:
        actions, log_probs = sample_squashed_gaussian(outputs, noise)
        entropy_cost = self.get_entropy_coefficient() * log_probs
        return self.compute_action_penalty(actions) + entropy_cost - q_function(actions, 2).amin(0)

    def update_coefficients(
        self, outputs: Tensor, noise: Tensor | None, learning_rate: Tensor
    ) -> None:
        log_probs = sample_squashed_gaussian(outputs, noise)[1]
        gradient = -(log_probs + self.target_entropy).mean(1, keepdim=True)
        self.log_coefficient.apply_gradients([gradient], learning_rate)

    def get_metrics(self) -> Metrics:
        return {"entropy_coefficient": self.get_entropy_coefficient()[:, 0]}
