"""Hindsight relabelling (A.3.1), as arithmetic on the row indices of replay."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from math import isclose
from typing import NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from thesis_lib.core.config import Config, Share
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Replay
from thesis_lib.core.runtime import Runtime


class RelabellingConfig(Config):
    """The shares of a minibatch's goals, by origin."""

    per_run_fields = ("real", "future", "achieved", "behavioural")
    real: Share = Field(default=0.1, description="the episode's own goal")
    future: Share = Field(default=0.4, description="a later state of the same episode")
    achieved: Share = Field(default=0.25, description="a state of any episode")
    behavioural: Share = Field(default=0.25, description="the goal of any episode")

    @model_validator(mode="after")
    def _validate_total(self) -> Self:
        if not isclose(total := sum(share for _, share in self), 1):
            raise ValueError(f"the four shares must sum to 1, not {total:g}")
        return self


class RowSample(NamedTuple):
    """Each is [run, batch]."""

    rows: Tensor  # of the transitions' first states
    goal_rows: Tensor
    times: Tensor
    remaining_steps: Tensor  # in the episode, this one included


class Relabeller:
    def __init__(
        self, configs: Sequence[RelabellingConfig], batch_size: int, runtime: Runtime
    ) -> None:
        self.batch_size = batch_size
        shares = [(config.real, config.future, config.achieved) for config in configs]
        edges = np.round(np.cumsum(shares, 1) * batch_size).astype(int)
        self.real_stop, self.future_stop, self.achieved_stop = (
            runtime.to_tensor(edge[:, None]) for edge in edges.T
        )

    def sample_rows(
        self, replay: Replay, slots: Tensor, stop: Tensor, rng: RandomStream
    ) -> RowSample:
        """Sample a step in each slot, and its goal. Other episodes' goals precede `stop`."""
        count, goal_offset = slots.shape[1], replay.stride - 1
        columns = torch.arange(count, device=slots.device) % self.batch_size
        lengths = replay.get_lengths(slots)
        times = rng.sample_integers(lengths, count)
        is_own = columns < self.future_stop
        other_slots = replay.sample_slots(replay.start, stop, count, rng)
        # A future goal is uniform over t + 1 … T, and another episode's over 1 … T.
        first_times = torch.where(is_own, times, 0)
        goal_lengths = torch.where(is_own, lengths, replay.get_lengths(other_slots))
        goal_times = first_times + 1 + rng.sample_integers(goal_lengths - first_times, count)
        is_achieved = (columns >= self.real_stop) & (columns < self.achieved_stop)
        goal_rows = torch.where(is_own, slots, other_slots) * replay.stride
        goal_rows = goal_rows + torch.where(is_achieved, goal_times, goal_offset)
        return RowSample(slots * replay.stride + times, goal_rows, times, lengths - times)
