"""The equations of DDPG (algorithm 1). `ActorCritic` owns the networks and the update loop.

Actor outputs, actions and noise are feature-major, [run, feature, batch]. Values are [run, batch].
"""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from thesis_lib.core.state import Stateful
from thesis_lib.core.types import Metrics
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.protocols import BatchSpec

# Actions → the values of the first critics, as [critic, run, batch].
type QFunction = Callable[[Tensor, int], Tensor]


class Ddpg(Stateful):
    critic_count = 1
    outputs_per_action = 1
    actor_interval = 1
    is_stochastic = False
    has_target_noise = False

    def __init__(self, configs: Sequence[LearnerConfig], spec: BatchSpec) -> None:
        self.action_l2 = spec.runtime.stack_field(configs, "action_l2")

    def sample_actions(self, outputs: Tensor, noise: Tensor | None) -> Tensor:
        """Return actions in [-1, 1]. They are deterministic if `noise` is None."""
        return outputs.tanh()

    def estimate_next_values(
        self, outputs: Tensor, noise: Tensor | None, q_function: QFunction, critic_count: int
    ) -> Tensor:
        """Return the value that each critic bootstraps from: its own target network's."""
        return q_function(outputs.tanh(), critic_count)

    def compute_critic_loss(self, errors: Tensor) -> Tensor:
        return errors.square()

    def compute_action_penalty(self, actions: Tensor) -> Tensor:
        return self.action_l2 * actions.square().mean(1)

    def compute_actor_loss(
        self, outputs: Tensor, noise: Tensor | None, q_function: QFunction
    ) -> Tensor:
        actions = outputs.tanh()
        return self.compute_action_penalty(actions) - q_function(actions, 1)[0]

    def update_coefficients(
        self, outputs: Tensor, noise: Tensor | None, learning_rate: Tensor
    ) -> None:
        """Called after each actor step, with the outputs that its loss used."""

    def get_metrics(self) -> Metrics:
        return {}


def share_minimum(values: Tensor) -> Tensor:
    """Give the twin critics, the first two, their minimum. Spare critics keep their own values."""
    return torch.cat([values[:2].amin(0).expand(2, -1, -1), values[2:]])
