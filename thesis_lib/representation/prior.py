"""The latent prior: N(0, I), which has no weights, or a learnt mixture of Gaussians (eq. 5.17)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import numpy as np
from torch import Tensor

from thesis_lib.core.types import Array
from thesis_lib.nn.train_state import Weights

INITIAL_LOG_STD = -0.5


def initialize_mixture(component_count: int, size: int, rng: np.random.Generator) -> list[Array]:
    """Return means and log standard deviations [1, component, latent], and logits."""
    if not component_count:
        return []
    means = rng.standard_normal((1, component_count, size))
    return [means, np.full_like(means, INITIAL_LOG_STD), np.zeros((1, component_count, 1))]


def compute_log_ratio(prior: Weights, latents: Tensor, noise: Tensor, log_std: Tensor) -> Tensor:
    """Return log p(z) - log q(z | x), for the latents [n, latent] that `noise` drew from q."""
    if not prior:
        return ((noise.square() - latents.square()) / 2 + log_std).sum(1)
    means, log_stds, logits = prior
    exponents = ((latents[:, None] - means) / log_stds.exp()).square() / 2 + log_stds
    log_prior = (logits[..., 0].log_softmax(1) - exponents.sum(2)).logsumexp(1)
    return log_prior + (noise.square() / 2 + log_std).sum(1)


def compute_divergence(
    prior: Weights, mean: Tensor, log_std: Tensor, noise: Tensor, free_nats: float = 0
) -> Tensor:
    """Return KL(q ‖ p), as [n]. For a mixture it is estimated from one sample.

    Under N(0, I), an axis whose mean divergence is below `free_nats` adds that constant instead
    (the free bits of Kingma et al., 2016).
    """
    if not prior:
        terms = (mean.square() + (2 * log_std).exp() - 1) / 2 - log_std
        return terms.where(terms.mean(0) >= free_nats, free_nats).sum(1)
    return -compute_log_ratio(prior, mean + log_std.exp() * noise, noise, log_std)


def sample_prior(prior: Weights, count: int, size: int, rng: np.random.Generator) -> Array:
    noise = rng.standard_normal((count, size))
    if not prior:
        return noise
    means, log_stds, logits = (weight[0].cpu().numpy() for weight in prior)
    components = (logits[:, 0] + rng.gumbel(size=(count, len(logits)))).argmax(1)
    return means[components] + np.exp(log_stds[components]) * noise
