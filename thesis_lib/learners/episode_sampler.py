"""Which episodes a minibatch comes from."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence

import torch
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Replay
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.protocols import BatchSpec, GoalSpace

RECENT_DIVISOR = 10


class EpisodeSampler:
    """Uniform, except for the shares reserved for recent episodes and for those that moved.

    An arm seldom moves its block, and only those episodes teach it to.
    """

    def __init__(
        self, configs: Sequence[LearnerConfig], spec: BatchSpec, goal_space: GoalSpace
    ) -> None:
        self.goal_space = goal_space
        self.moved_share = spec.runtime.stack_field(configs, "moved_share")
        self.recent_share = spec.runtime.stack_field(configs, "recent_share")
        self.favours_moved = any(config.moved_share for config in configs)
        # Episode numbers, those that moved first.
        self.moved_numbers = self.moved_count = spec.runtime.create_zeros(0, 0, dtype=torch.long)

    def find_moved_episodes(self, replay: Replay, stop: Tensor) -> None:
        if not self.favours_moved:
            return
        numbers = replay.start + torch.arange(replay.capacity, device=stop.device)
        stored = numbers[:, : replay.episode_count]
        first_rows = replay.to_slots(stored) * replay.stride
        first, last = (replay.get_rows(first_rows + t) for t in (0, replay.shape.horizon))
        has_moved = torch.zeros_like(numbers, dtype=torch.bool)
        is_still = self.goal_space.is_reached(last.goals, first.goals, last.infos)
        has_moved[:, : replay.episode_count] = ~is_still & (stored < stop)
        if self.moved_numbers.shape != numbers.shape:
            self.moved_numbers, self.moved_count = torch.empty_like(numbers), torch.empty_like(stop)
        self.moved_numbers.copy_(numbers.gather(1, (~has_moved).argsort(dim=1, stable=True)))
        self.moved_count.copy_(has_moved.sum(1, keepdim=True))

    def sample_slots(self, replay: Replay, stop: Tensor, count: int, rng: RandomStream) -> Tensor:
        """Return the slots of `count` episodes whose numbers precede `stop`."""
        # Every batch makes the same two draws, so a run does not depend on the others' shares.
        choices, words = rng.sample_uniform(count), rng.sample_words(count)
        span, is_recent = stop - replay.start, choices < self.recent_share
        span = torch.where(is_recent, (span + RECENT_DIVISOR - 1) // RECENT_DIVISOR, span)
        numbers = stop - 1 - ((words * span) >> 32)
        if self.favours_moved:
            moved = self.moved_numbers.gather(1, (words * self.moved_count) >> 32)
            is_moved = choices > 1 - self.moved_share * (1 - self.recent_share)
            numbers = torch.where(is_moved & (self.moved_count > 0), moved, numbers)
        return replay.to_slots(numbers)
