"""Points that walk at random within [-1, 1]², whatever the agent does."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from thesis_lib.core.random_streams import advance_words
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import EnvState
from thesis_lib.envs.config import MazeConfig
from thesis_lib.envs.point_maze import MAX_MOVE, PointMaze

MAX_DISTRACTOR_MOVE = 0.1


class Distractors(NamedTuple):
    """Each field is [run, episode, 2 × distractor]."""

    positions: Tensor
    words: Tensor  # the state of their noise

    @classmethod
    def create(cls, uniform_samples: Tensor) -> Distractors:
        return cls(2 * uniform_samples - 1, (uniform_samples * 2**23).round().long())

    def move(self) -> Distractors:
        words = advance_words(self.words)
        moves = MAX_DISTRACTOR_MOVE * ((words >> 9) * 2.0**-22 - 1)
        return Distractors((self.positions + moves).clamp(-1, 1), words)


class DistractedMaze(PointMaze):
    """A point maze whose observation ends with the positions of distractors."""

    def __init__(self, configs: Sequence[MazeConfig], runtime: Runtime) -> None:
        super().__init__(configs, runtime)
        self.axis_numbers = 1 + torch.arange(2 * configs[0].distractors, device=runtime.device)

    def create_state(self, positions: Tensor, hidden: tuple[Tensor, Distractors]) -> EnvState:
        return EnvState.create(torch.cat([positions, hidden[1].positions], -1), positions, hidden)

    def _create_hidden_state(self, samples: Tensor) -> tuple[Tensor, Distractors]:
        words = advance_words((samples[..., None] * 2**23).long() * self.axis_numbers)
        return super()._create_hidden_state(samples), Distractors.create((words >> 9) * 2.0**-23)

    def step(self, state: EnvState, actions: Tensor) -> EnvState:
        tables, distractors = state.hidden
        positions = self._move(state.achieved_goals, MAX_MOVE * actions, tables)
        return self.create_state(positions, (tables, distractors.move()))
