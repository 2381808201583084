"""Algorithm 4's representation of one run: a VAE trained on its own frames as they come."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Array, Indices, Pixels, Shape
from thesis_lib.representation.base import OnlineRepresentation
from thesis_lib.representation.config import VaeConfig
from thesis_lib.representation.frame_store import FrameStore
from thesis_lib.representation.prior import sample_prior
from thesis_lib.representation.transition_losses import FrameTransitions, sample_frame_transitions
from thesis_lib.representation.vae import Vae
from thesis_lib.representation.weighting import (
    WEIGHTINGS,
    TrainSet,
    apply_in_chunks,
    compute_log_ratios,
    compute_normal_scores,
)


class OnlineVae(OnlineRepresentation):
    state_names = (*OnlineRepresentation.state_names, "vae", "weighting", "metrics")

    def __init__(
        self,
        config: VaeConfig,
        shape: Shape,
        parallel_episodes: int,
        total_steps: int,
        runtime: Runtime,
        rng: np.random.Generator,
    ) -> None:
        if config.odometry and config.latent_size < shape.action:
            raise ValueError(f"`odometry` needs a `latent_size` of at least {shape.action}")
        self.config, self.runtime, self.vae = config, runtime, Vae(config, runtime, rng)
        self.weighting = WEIGHTINGS[config.weighting.kind](config.weighting, self.vae, rng)
        store = FrameStore(config.network.resolution, config.memory_megabytes)
        super().__init__(store, config.latent_size, parallel_episodes * (shape.horizon + 1))
        self.metrics: dict[str, float] = {}  # of the last epoch
        self.last_phase_step = (1 - config.schedule.frozen_share) * total_steps
        self._step = runtime.compile_step(self.vae.apply_gradient_step)
        self._estimate_log_likelihood = runtime.compile_step(self.vae.estimate_log_likelihood)

    def is_phase_due(self, step: int) -> bool:
        return self.next_phase_step <= min(step, self.last_phase_step)

    def sample_prior_goals(self, count: int, rng: np.random.Generator) -> Array:
        return sample_prior(self.vae.split_weights()[2], count, self.config.latent_size, rng)

    def encode_frames(self, resized: Pixels) -> Array:
        return self.vae.encode_frames(resized)[0]

    def get_metrics(self) -> dict[str, float]:
        return self.metrics

    def export_encoder(self) -> dict[str, Array]:
        tensors = {f"encoder{k}": w for k, w in enumerate(self.vae.acting_encoder.get_weights())}
        tensors["background"] = self.vae.network.join_images(self.vae.background)[0]
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def train_encoder(
        self, slots: Indices, actions: Array, step: int, rng: np.random.Generator
    ) -> None:
        schedule, store = self.config.schedule, self.store
        if self.next_phase_step == 0:
            self.vae.set_background(store.pixels[slots].mean((0, 1)) / 255)
        probabilities, transitions = np.bincount(slots.ravel()) / slots.size, None
        if self.config.odometry or self.config.temporal_contrast:
            transitions = sample_frame_transitions(slots, actions, store.slot_count, rng)
        while self.is_phase_due(step):
            is_early = self.next_phase_step < schedule.early_steps
            self.next_phase_step += schedule.early_interval if is_early else schedule.interval
            for _ in range(schedule.epochs):
                counts = rng.multinomial(schedule.train_size, probabilities)
                self.train_epoch(counts, rng, transitions)

    def train_epoch(
        self, counts: Indices, rng: np.random.Generator, transitions: FrameTransitions | None = None
    ) -> None:
        """Lines 9 to 16 of algorithm 4, on a train set that holds each slot `counts` times."""
        config, to_tensor, slots = self.config, self.runtime.to_tensor, np.flatnonzero(counts)
        if (limit := config.schedule.max_frames) and len(slots) > limit:
            slots = rng.choice(slots, limit, replace=False)
        frames = self.vae.prepare_frames(self.store.pixels[slots])

        def sample_noise(*shape: int) -> Tensor:
            return to_tensor(rng.standard_normal((*shape, config.latent_size)))

        def estimate_log_likelihoods() -> Tensor:
            noise = sample_noise(len(frames), config.likelihood_samples)
            estimates = apply_in_chunks(self._estimate_log_likelihood, frames, noise)
            return compute_normal_scores(estimates) if config.weighting.normalize else estimates

        train_set = TrainSet(frames, counts[slots].astype(float), estimate_log_likelihoods)
        scores = self.weighting.score_frames(train_set, rng)
        scores = scores.minimum(scores.quantile(config.weighting.cap_quantile))
        shape = (config.schedule.updates, config.batch_size)
        weights = scores.nan_to_num().double().softmax(0).cpu().numpy()
        if config.weighting.resample:
            minibatches = train_set.sample_minibatches(shape, rng, weights)
            # A score that is not finite reaches the loss, which fails the run.
            ratios = torch.ones(shape, device=frames.device) + (0 * scores).sum()
        else:
            minibatches = train_set.sample_minibatches(shape, rng)
            ratios = compute_log_ratios(scores[minibatches]).exp()
        transition_inputs = []
        if transitions:
            next_frames = self.vae.prepare_frames(self.store.pixels[transitions.next_slots[slots]])
            transition_inputs = [next_frames, to_tensor(transitions.actions[slots])]
        for indices, *inputs in zip(minibatches, ratios, sample_noise(*shape), strict=True):
            inputs += [tensor[indices] for tensor in transition_inputs]
            losses = self._step(frames.index_select(0, indices), *inputs)
        masses = weights * train_set.counts
        self.metrics = {
            "vae_loss": float(losses.mean()),
            "effective_sample_size": float(masses.sum() ** 2 / np.square(masses).sum()),
        }
