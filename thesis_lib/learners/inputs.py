"""From observations and goals to a network's feature-major inputs."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from itertools import combinations
from math import sqrt

import torch
from torch import Tensor

from thesis_lib.core.replay import ALL_RUNS
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.state import Stateful
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.nn.mlp import compute_fourier_features

INPUT_CLIP = 5
MIN_STD = 1e-2
# An offset of two success radii is then about 1.
RELATIVE_GAIN = 3
SYMBOL_GAIN = 2


class InputEncoder(Stateful):
    """Standardised values, and Fourier features of the raw ones."""

    state_names = ("mean", "std")

    def __init__(
        self, config: LearnerConfig, feature_count: int, run_count: int, runtime: Runtime
    ) -> None:
        """`feature_count` is the size of an observation plus that of a goal."""
        self.frequencies, self.diagonals = config.frequencies, config.diagonals
        self.relative_goal, space = config.relative_goal, config.space
        self.symbolic_goals = config.symbolic_goals
        self.mean = runtime.create_zeros(run_count, feature_count, 1)
        self.std = torch.ones_like(self.mean)
        self.min_std = MIN_STD * min((1, *space.unit) if space else (1,))
        self.columns = space.columns if space else None
        self.mask = None
        if space and not config.absolute_positions:
            goal_columns = range(feature_count - len(space.unit), feature_count)
            self.mask = runtime.create_zeros(feature_count, 1) + 1
            self.mask[[*space.columns, *goal_columns]] = 0
        if space:
            self.origin = runtime.to_tensor(space.origin)[:, None]
            self.unit = runtime.to_tensor(space.unit)[:, None]

    def set_statistics(self, mean: Tensor, std: Tensor) -> None:
        self.mean.copy_(mean[..., None])
        self.std.copy_(std.clamp(min=self.min_std)[..., None])

    def _standardize(self, raw: Tensor, runs: slice) -> Tensor:
        values = ((raw - self.mean[runs]) / self.std[runs]).clamp(-INPUT_CLIP, INPUT_CLIP)
        return values if self.mask is None else values * self.mask

    def encode_separately(self, observations: Tensor, goals: Tensor, runs: slice) -> list[Tensor]:
        """Return the features of the observations alone, and those of the goals alone."""
        raw, sizes = [observations.mT, goals.mT], [observations.shape[-1], goals.shape[-1]]
        parts = zip(self._standardize(torch.cat(raw, 1), runs).split(sizes, 1), raw, strict=True)
        return [torch.cat([z, *compute_fourier_features(x, self.frequencies)], 1) for z, x in parts]

    def encode_inputs(self, observations: Tensor, goals: Tensor, runs: slice = ALL_RUNS) -> Tensor:
        """[run, batch, ·] twice → [run, input, batch]."""
        raw = torch.cat([observations.mT, goals.mT], 1)
        features = [self._standardize(raw, runs)]
        positions = list(raw.split([observations.shape[-1], goals.shape[-1]], 1))
        if self.symbolic_goals:
            features = [features[0][:, : observations.shape[-1]], SYMBOL_GAIN * positions.pop()]
        if self.columns is not None:
            # Of all that a Gymnasium environment shows, only goals have a known unit.
            achieved = [torch.stack([raw[:, k] for k in self.columns], 1)] if self.columns else []
            positions = [(x - self.origin) / self.unit for x in (*achieved, positions[1])]
        if self.relative_goal and [x.shape[1] for x in positions] == [goals.shape[-1]] * 2:
            offsets = RELATIVE_GAIN * (positions[1] - positions[0])
            features.append(offsets.clamp(-INPUT_CLIP, INPUT_CLIP))
        if self.diagonals:
            positions += [diagonal for x in positions for diagonal in _compute_diagonals(x)]
        features += compute_fourier_features(torch.cat(positions, 1), self.frequencies)
        return torch.cat(features, 1)


def _compute_diagonals(x: Tensor) -> list[Tensor]:
    pairs = combinations(range(x.shape[1]), 2)
    return [sqrt(0.5) * (x[:, i] + sign * x[:, j])[:, None] for i, j in pairs for sign in (1, -1)]
