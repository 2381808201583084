"""How much each frame counts: all that RIG, Skew-Fit and DROIDE differ in (table 5.1)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable
from math import log
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.state import Stateful
from thesis_lib.core.types import Array
from thesis_lib.nn.train_state import TrainState, Weights
from thesis_lib.representation.config import ClosedFormConfig, LearntConfig, UniformConfig
from thesis_lib.representation.vae import CHUNK_SIZE, Vae


class TrainSet(NamedTuple):
    """The Γ of algorithm 4: visited states, with each distinct frame held once."""

    frames: Tensor  # as `Vae.prepare_frames` gives them
    counts: Array  # [distinct]: how many of the states show it
    estimate_log_likelihoods: Callable[[], Tensor]  # → [distinct]

    def sample_minibatches(
        self, size: tuple[int, int], rng: np.random.Generator, weights: Any = 1
    ) -> Tensor:
        """Return minibatches of states, as indices into `frames`."""
        weights = self.counts * weights
        indices = rng.choice(len(weights), size, p=weights / weights.sum())
        return torch.from_numpy(indices).to(self.frames.device)


def apply_in_chunks(function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """Call a compiled function on any number of rows. Repeats pad the last chunk."""
    count = len(inputs[0])
    rows = torch.arange(count + -count % CHUNK_SIZE, device=inputs[0].device).clamp(max=count - 1)
    outputs = [function(*(x[chunk] for x in inputs)) for chunk in rows.split(CHUNK_SIZE)]
    return torch.cat(outputs)[:count]


def compute_normal_scores(values: Tensor) -> Tensor:
    """Return the standard normal's quantiles at the ranks of `values` [n]. NaN stays NaN."""
    ranks = values.argsort(stable=True).argsort()
    return torch.special.ndtri((ranks + 0.5) / len(values)) + 0 * values


def compute_log_ratios(scores: Tensor) -> Tensor:
    """Return the log r of eq. 5.12: weights that average 1 over the last axis."""
    return scores.log_softmax(-1) + log(scores.shape[-1])


class UniformWeighting(Stateful):
    """RIG. A weighting scores each distinct frame with the logarithm of an unnormalised weight."""

    def __init__(self, config: UniformConfig, vae: Vae, rng: np.random.Generator) -> None:
        pass

    def score_frames(self, train_set: TrainSet, rng: np.random.Generator) -> Tensor:
        return torch.zeros(len(train_set.frames), device=train_set.frames.device)


class ClosedFormWeighting(Stateful):
    """Skew-Fit: p(x)^α, which solves the inner problem exactly for λ = -1/α (B.1)."""

    def __init__(self, config: ClosedFormConfig, vae: Vae, rng: np.random.Generator) -> None:
        self.alpha = config.alpha

    def score_frames(self, train_set: TrainSet, rng: np.random.Generator) -> Tensor:
        return self.alpha * train_set.estimate_log_likelihoods()


class LearntWeighting(Stateful):
    """DROIDE: a network that ascends the inner problem, and so lags behind its solution."""

    state_names = ("parameters",)

    def __init__(self, config: LearntConfig, vae: Vae, rng: np.random.Generator) -> None:
        self.vae, self.minibatch_shape = vae, (config.updates, config.batch_size)
        self.temperature, self.learning_rate = config.temperature, config.learning_rate
        arrays = vae.network.initialize_encoder(1, rng)
        self.parameters = TrainState([vae.runtime.to_tensor(array) for array in arrays])
        self._step = vae.runtime.compile_step(self._apply_gradient_step)
        self._score = vae.runtime.compile_step(self._compute_scores)

    def _compute_scores(self, frames: Tensor, weights: Weights | None = None) -> Tensor:
        """Return f_ψ, as [n]."""
        weights = self.parameters.get_weights() if weights is None else weights
        return self.vae.apply_encoder(weights, frames, self.vae.precision)[:, 0]

    def _apply_gradient_step(self, frames: Tensor, log_likelihoods: Tensor) -> None:
        def compute_losses(weights: Weights) -> tuple[Tensor, tuple[()]]:
            """Minus the inner objective of eq. 5.10."""
            log_ratios = compute_log_ratios(self._compute_scores(frames, weights))
            return (log_ratios.exp() * (log_likelihoods + self.temperature * log_ratios))[None], ()

        self.parameters.apply_gradient_step(compute_losses, self.learning_rate)

    def score_frames(self, train_set: TrainSet, rng: np.random.Generator) -> Tensor:
        log_likelihoods = train_set.estimate_log_likelihoods()
        for indices in train_set.sample_minibatches(self.minibatch_shape, rng):
            self._step(train_set.frames.index_select(0, indices), log_likelihoods[indices])
        return apply_in_chunks(self._score, train_set.frames)


WEIGHTINGS: dict[str, Any] = {
    "uniform": UniformWeighting,
    "closed_form": ClosedFormWeighting,
    "learnt": LearntWeighting,
}
