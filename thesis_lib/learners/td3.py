"""TD3 (Fujimoto et al., 2018): twin critics, target policy smoothing and a delayed actor."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence

from torch import Tensor

from thesis_lib.learners.config import LearnerConfig
from thesis_lib.learners.ddpg import Ddpg, QFunction, share_minimum
from thesis_lib.protocols import BatchSpec


class Td3(Ddpg):
    critic_count = 2
    has_target_noise = True

    def __init__(self, configs: Sequence[LearnerConfig], spec: BatchSpec) -> None:
        super().__init__(configs, spec)
        self.actor_interval = configs[0].policy_delay
        self.noise_std = spec.runtime.stack_field(configs, "target_noise")[..., None]
        self.noise_clip = spec.runtime.stack_field(configs, "target_noise_clip")[..., None]

    def estimate_next_values(
        self, outputs: Tensor, noise: Tensor | None, q_function: QFunction, critic_count: int
    ) -> Tensor:
        assert noise is not None
        smoothing = (self.noise_std * noise).clamp(-self.noise_clip, self.noise_clip)
        return share_minimum(q_function((outputs.tanh() + smoothing).clamp(-1, 1), critic_count))
