"""One run's β-VAE: its weighted objective (eq. 5.11) and its likelihood (section 5.3)."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable
from itertools import accumulate
from math import log

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.runtime import Runtime
from thesis_lib.core.state import Stateful
from thesis_lib.core.types import Array, Pixels
from thesis_lib.nn.train_state import Parameters, TrainState, Weights
from thesis_lib.representation.config import VaeConfig
from thesis_lib.representation.networks import ImageNetwork
from thesis_lib.representation.prior import (
    compute_divergence,
    compute_log_ratio,
    initialize_mixture,
)
from thesis_lib.representation.transition_losses import compute_transition_loss

# Likelihoods are summed as over a frame of the thesis, so β keeps its meaning at any resolution.
FULL_RESOLUTION = 82
LOG_STD_RANGE = (-7, 1)
BACKGROUND_LIMIT = 1e-3
CHUNK_SIZE = 64  # frames scored or encoded at a time


def compute_log_bernoulli(logits: Tensor, frames: Tensor) -> Tensor:
    """Return log p(x | z), as [n]."""
    return (frames * logits - torch.nn.functional.softplus(logits)).sum((1, 2, 3))


def compute_max_log_bernoulli(frames: Tensor) -> Tensor:
    """Return what a perfect decoder would score: 0, unless some pixels are grey."""
    lit, unlit = (x * x.clamp(min=1e-9).log() for x in (frames, 1 - frames))
    return (lit + unlit).sum((1, 2, 3))


def estimate_log_marginal(
    mean: Tensor,
    log_std: Tensor,
    noise: Tensor,
    compute_log_conditional: Callable[[Tensor], Tensor],
    prior: Weights,
) -> Tensor:
    """Estimate log p(x) by importance sampling from the posterior; `noise` is [n, M, latent]."""
    terms = []
    for sample in noise.unbind(1):
        latents = mean + log_std.exp() * sample
        log_ratio = compute_log_ratio(prior, latents, sample, log_std)
        terms.append(compute_log_conditional(latents) + log_ratio)
    return torch.stack(terms).logsumexp(0) - log(len(terms))


class Vae(Stateful):
    """Its `frames` are blocks with values from 0 to 1, as `prepare_frames` gives them."""

    state_names = ("parameters", "acting_encoder", "background")

    def __init__(self, config: VaeConfig, runtime: Runtime, rng: np.random.Generator) -> None:
        self.network, self.runtime = ImageNetwork(config.network), runtime
        self.config, self.pixel_weight = config, (FULL_RESOLUTION / config.network.resolution) ** 2
        self.precision, size = runtime.precision, config.latent_size
        arrays = self.network.initialize_encoder(2 * size, rng)
        arrays[-1][..., size:] += config.initial_log_std
        arrays += self.network.initialize_decoder(size, rng)
        arrays += initialize_mixture(config.prior_components, size, rng)
        weights = [runtime.to_tensor(array) for array in arrays]
        self.parameters = TrainState(weights)
        # A moving average of the encoder, through which the agent sees.
        self.acting_encoder = Parameters(self.split_weights(weights)[0])
        # The mean of the first frames.
        self.background = self.network.split_images(
            runtime.create_zeros(1, *self.network.map_shapes[0])
        ).contiguous()

    def set_background(self, image: Array) -> None:
        """`image` has the layout of a resized frame, and values from 0 to 1."""
        self.background.copy_(self.network.split_images(self.runtime.to_tensor(image[None])))

    def prepare_frames(self, resized: Pixels | Tensor) -> Tensor:
        return self.network.split_images(torch.as_tensor(resized, device=self.runtime.device)) / 255

    def split_weights(self, weights: Weights | None = None) -> tuple[Weights, Weights, Weights]:
        """Return the encoder's, the decoder's and the prior's weights."""
        weights = self.parameters.get_weights() if weights is None else weights
        first, second = accumulate((self.network.encoder_size, self.network.decoder_size))
        return weights[:first], weights[first:second], weights[second:]

    def apply_encoder(self, weights: Weights, frames: Tensor, precision: torch.dtype) -> Tensor:
        centred = (frames - self.background) * self.config.input_gain
        return self.network.encode(weights, centred, precision)

    def compute_posterior(
        self, encoder: Weights, frames: Tensor, precision: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        """Return the mean and the log standard deviation of q(z | x), each [n, latent]."""
        mean, log_std = self.apply_encoder(encoder, frames, precision).chunk(2, 1)
        return mean, log_std.clamp(*LOG_STD_RANGE)

    def compute_pixel_logits(
        self, decoder: Weights, latents: Tensor, precision: torch.dtype
    ) -> Tensor:
        offsets = self.background.logit(BACKGROUND_LIMIT)
        return self.config.output_gain * self.network.decode(decoder, latents, precision) + offsets

    def encode_frames(self, resized: Pixels) -> tuple[Array, Array]:
        """Return the acting posterior's means, which are the latents, and standard deviations."""
        encoder, dtype = self.acting_encoder.get_weights(), self.background.dtype
        chunks = map(self.prepare_frames, np.split(resized, range(0, len(resized), CHUNK_SIZE)[1:]))
        posteriors = [torch.stack(self.compute_posterior(encoder, x, dtype)) for x in chunks]
        means, log_stds = torch.cat(posteriors, 1).cpu()
        return means.numpy(), log_stds.exp().numpy()

    def decode_tensor(self, latents: Tensor) -> Tensor:
        """Return images in the layout of resized frames, with values from 0 to 1."""
        logits = self.compute_pixel_logits(self.split_weights()[1], latents, latents.dtype)
        return self.network.join_images(logits.sigmoid())

    def decode_latents(self, latents: Array) -> Array:
        return self.decode_tensor(self.runtime.to_tensor(latents)).cpu().numpy()

    def reconstruct_frames(self, resized: Pixels) -> Array:
        frames = self.prepare_frames(resized)
        means, _ = self.compute_posterior(self.split_weights()[0], frames, frames.dtype)
        return self.decode_tensor(means).cpu().numpy()

    def estimate_log_likelihood(self, frames: Tensor, noise: Tensor) -> Tensor:
        """Return the L̃ of eq. 5.10. Grey edges from resizing do not make a frame less likely."""
        encoder, decoder, prior = self.split_weights()

        def compute_log_conditional(latents: Tensor) -> Tensor:
            logits = self.compute_pixel_logits(decoder, latents, self.precision)
            return self.pixel_weight * compute_log_bernoulli(logits, frames)

        mean, log_std = self.compute_posterior(encoder, frames, self.precision)
        estimate = estimate_log_marginal(mean, log_std, noise, compute_log_conditional, prior)
        return estimate - self.pixel_weight * compute_max_log_bernoulli(frames)

    def apply_gradient_step(
        self, frames: Tensor, ratios: Tensor, noise: Tensor, *transitions: Tensor
    ) -> Tensor:
        """Take a step on eq. 5.11 with m = 1, and with the β that it omits. Return the losses.

        With a loss on transitions, `transitions` holds the next frames and the actions.
        """

        def compute_losses(weights: Weights) -> tuple[Tensor, tuple[()]]:
            encoder, decoder, prior = self.split_weights(weights)
            mean, log_std = self.compute_posterior(encoder, frames, self.precision)
            logits = self.compute_pixel_logits(
                decoder, mean + log_std.exp() * noise, self.precision
            )
            divergences = compute_divergence(prior, mean, log_std, noise, self.config.free_nats)
            losses = self.config.beta * divergences
            losses = losses - self.pixel_weight * compute_log_bernoulli(logits, frames)
            if transitions:
                next_mean, _ = self.compute_posterior(encoder, transitions[0], self.precision)
                losses = losses + compute_transition_loss(
                    self.config, mean, next_mean, transitions[1]
                )
            return (ratios * losses)[None], ()

        losses, _ = self.parameters.apply_gradient_step(compute_losses, self.config.learning_rate)
        encoder = self.acting_encoder.flatten(self.split_weights()[0])
        self.acting_encoder.move_towards(encoder, self.config.acting_rate)
        return losses
