"""Our additions to the VAE's loss, on pairs of consecutive frames. They prevent folds."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.types import Array, Indices
from thesis_lib.representation.config import VaeConfig

# An error much larger than this, in action units, is taken for a step that a wall stopped.
TOLERANCE = 0.2


class FrameTransitions(NamedTuple):
    """For each slot of the frame store, one step that was taken from its frame."""

    next_slots: Indices
    actions: Array


def sample_frame_transitions(
    slots: Indices, actions: Array, slot_count: int, rng: np.random.Generator
) -> FrameTransitions:
    """`slots` is [episode, horizon + 1]. A frame that was never left leads to itself."""
    result = FrameTransitions(np.arange(slot_count), np.zeros((slot_count, actions.shape[-1])))
    episodes, times = np.nonzero(slots[:, 1:] != slots[:, :-1])
    order = rng.permutation(len(times))
    sources, first_indices = np.unique(slots[episodes, times][order], return_index=True)
    episodes, times = episodes[order[first_indices]], times[order[first_indices]]
    result.next_slots[sources] = slots[episodes, times + 1]
    result.actions[sources] = actions[episodes, times]
    return result


def compute_odometry_loss(latents: Tensor, next_latents: Tensor, actions: Tensor) -> Tensor:
    """A step should move the latent by its action, which suits actions that are displacements.

    Return the Cauchy loss, as [n]. Latent axes beyond the action's are unconstrained.
    """
    moves = (next_latents - latents)[:, : actions.shape[1]]
    return ((moves - actions) / TOLERANCE).square().log1p().sum(1)


def compute_contrastive_loss(latents: Tensor, next_latents: Tensor) -> Tensor:
    """Among the minibatch's next frames, a frame's own should be the nearest.

    Return the InfoNCE loss, as [n]. It uses no action, and makes a step about one unit long.
    """
    logits = -(latents[:, None] - next_latents).square().sum(2)
    return logits.logsumexp(1) + (latents - next_latents).square().sum(1)


def compute_transition_loss(
    config: VaeConfig, latents: Tensor, next_latents: Tensor, actions: Tensor
) -> Tensor:
    losses = torch.zeros_like(latents[:, 0])
    if config.odometry:
        losses = losses + config.odometry * compute_odometry_loss(latents, next_latents, actions)
    if config.temporal_contrast:
        losses = losses + config.temporal_contrast * compute_contrastive_loss(latents, next_latents)
    return losses
