"""The base class of a user's reward function."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from abc import ABC, abstractmethod
from math import inf

from torch import Tensor

from thesis_lib.core.types import Transitions
from thesis_lib.protocols import BatchSpec
from thesis_lib.rewards.fixed import FixedReward


class Reward(FixedReward, ABC):
    """One instance serves all runs of a batch. To learn, define `update`, and list in
    `state_names` the tensors [run, ...] that a checkpoint must hold."""

    # TD targets are clipped to the returns that these bounds allow.
    reward_range = (-inf, inf)
    # Set it if `compute_reward` is pure tensor code. It is then compiled.
    is_on_device = False

    def initialize(self, spec: BatchSpec) -> None:
        """Create any state. `spec` has the shapes, the seeds and the device."""

    @abstractmethod
    def compute_reward(self, transitions: Transitions, goals: Tensor) -> Tensor:
        """Return the rewards [run, batch] of replayed steps, for goals [run, batch, goal]."""
