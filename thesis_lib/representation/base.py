"""What every learnt representation of one run has: its frames, their latents, and its phases."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
import torch

from thesis_lib.core.state import State, Stateful
from thesis_lib.core.types import Array, Frames, Indices, Pixels
from thesis_lib.representation.frame_store import FrameStore
from thesis_lib.representation.networks import resize_frames

# The store must hold this many iterations of frames, so that eviction never empties replay.
MIN_STORED_ITERATIONS = 3
TEST_CACHE_BYTES = 100_000_000


class OnlineRepresentation(Stateful, ABC):
    state_names: ClassVar[tuple[str, ...]] = ("store", "episode_count", "next_phase_step", "drift")
    is_learnt = True  # otherwise evaluation records neither its latents nor their drift

    def __init__(self, store: FrameStore, latent_size: int, frames_per_iteration: int) -> None:
        self.store, self.frames_per_iteration = store, frames_per_iteration
        if store.capacity < (needed := MIN_STORED_ITERATIONS * frames_per_iteration):
            raise ValueError(
                f"`memory_megabytes` holds {store.capacity:,} frames, fewer than the "
                f"{needed:,} of {MIN_STORED_ITERATIONS} iterations; raise it, or lower "
                "`parallel_episodes`"
            )
        self.latents: Array = np.zeros((0, latent_size))  # by slot in the store
        self.episode_count = self.next_phase_step = 0
        # Of the last phase: eq. 5.13 over the stored frames.
        self.drift = np.inf
        self._resized_test_frames: dict[bytes, Pixels] = {}
        self.test_latents: dict[bytes, list[float]] = {}

    @abstractmethod
    def encode_frames(self, resized: Pixels) -> Array:
        """[n, 3, resolution, resolution] → [n, latent]."""

    @abstractmethod
    def train_encoder(
        self, slots: Indices, actions: Array, step: int, rng: np.random.Generator
    ) -> None:
        """Run the phases that are due, and move `next_phase_step` past `step`."""

    @abstractmethod
    def sample_prior_goals(self, count: int, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def get_metrics(self) -> dict[str, float]: ...

    def is_phase_due(self, step: int) -> bool:
        return step >= self.next_phase_step

    def export_encoder(self) -> dict[str, Array]:
        return {}

    def store_frames(self, frames: Frames) -> Indices:
        """Store the frames of running episodes, encode the new ones, and return their slots."""
        last_episode = self.episode_count + len(frames.digests) - 1
        slots, new_slots = self.store.add_frames(frames, last_episode)
        if new_slots:
            if self.store.slot_count > len(self.latents):
                self.latents = np.pad(self.latents, ((0, self.store.slot_count), (0, 0)))
            self.latents[new_slots] = self.encode_frames(self.store.pixels[new_slots])
        return slots

    def resize_test_frames(self, frames: Frames, indices: list[int]) -> Pixels:
        """Test frames have a cache of their own, and never enter the store."""
        cache, digests = self._resized_test_frames, frames.digests
        if len(cache) * self.store.pixels[0].nbytes > TEST_CACHE_BYTES:
            cache.clear()
        if new_indices := [index for index in indices if digests[index] not in cache]:
            resized = resize_frames(frames.draw(new_indices), self.store.resolution)
            cache.update(zip([digests[index] for index in new_indices], resized, strict=True))
        return np.stack([cache[digests[index]] for index in indices])

    def encode_test_frames(self, frames: Frames) -> Array:
        cache = self.test_latents
        if indices := {key: k for k, key in enumerate(frames.digests) if key not in cache}:
            means = self.encode_frames(self.resize_test_frames(frames, [*indices.values()]))
            cache.update(zip(indices, means.tolist(), strict=True))
        return np.array([cache[key] for key in frames.digests])

    def train_due_phases(
        self, slots: Indices, actions: Array, step: int, rng: np.random.Generator
    ) -> None:
        """Train on replay's frames `slots` [episode, horizon + 1], then encode the store again."""
        self.train_encoder(slots, actions, step, rng)
        latents = self.encode_frames(self.store.pixels[: self.store.slot_count])
        self.drift = float(np.linalg.norm(latents - self.latents[: len(latents)], axis=1).mean())
        self.latents[: len(latents)] = latents

    def state_dict(self, run: int) -> State:
        return super().state_dict(run) | {"latents": torch.tensor(self.latents)}

    def load_state_dict(self, run: int, state: State) -> None:
        super().load_state_dict(run, state)
        self.latents = state["latents"].numpy().copy()
