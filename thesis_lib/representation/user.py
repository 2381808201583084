"""The NumPy interface for a user's own representation, and its adapter."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field

from thesis_lib.core.config import Count, Positive, UserCodeConfig
from thesis_lib.core.object_state import export_object, import_object
from thesis_lib.core.state import State
from thesis_lib.core.types import Array, Indices, Pixels, Shape
from thesis_lib.representation.base import OnlineRepresentation
from thesis_lib.representation.frame_store import FrameStore

CHUNK_SIZE = 1024  # frames encoded at a time


@dataclass(frozen=True)
class FrameExperience:
    """One run's own frames. They are bytes, [n, resolution, resolution, 3]."""

    rng: np.random.Generator  # draw only from this, and the run is reproducible
    step: int  # environment steps so far
    # count → frames, the actions taken there, and the next frames; uniform over replay
    sample_transitions: Callable[[int], tuple[Pixels, Array, Pixels]]


class Representation(ABC):
    """Encodes the frames of one run. Its attributes go into checkpoints, as a selector's do."""

    @abstractmethod
    def encode(self, frames: Pixels) -> Array:
        """Bytes [n, resolution, resolution, 3] → latents [n, latent_size]. It changes no state."""

    def update(self, experience: FrameExperience) -> Mapping[str, float] | None:
        """Learn from replay, which is then encoded again. It may return metrics by name."""
        return None

    def sample_prior(self, count: int, latent_size: int, rng: np.random.Generator) -> Array:
        """Return latents [count, latent_size], for the selectors that draw from a prior."""
        return rng.standard_normal((count, latent_size))


class OwnRepresentationConfig(UserCodeConfig):
    """The record of your own representation, and how it is used."""

    kind: Literal["own"] = "own"
    latent_size: Annotated[Count, Field(le=64)] = Field(default=2, description="of an encoding")
    resolution: Annotated[int, Field(ge=2, le=256)] = Field(
        default=41, description="frames are resized to this many pixels a side"
    )
    threshold: Positive = Field(default=0.08, description="latent distance that counts as success")
    interval: Count = Field(default=10_000, description="steps between calls of `update`")
    memory_megabytes: Positive = Field(
        default=500, description="for frames; past it, the oldest episodes are evicted"
    )


class UserRepresentationAdapter(OnlineRepresentation):
    state_names = (*OnlineRepresentation.state_names, "metrics")

    def __init__(
        self,
        factory: Callable[[], Representation],
        config: OwnRepresentationConfig,
        shape: Shape,
        parallel_episodes: int,
        rng: np.random.Generator,
    ) -> None:
        store = FrameStore(config.resolution, config.memory_megabytes)
        super().__init__(store, config.latent_size, parallel_episodes * (shape.horizon + 1))
        self.config = config
        self.metrics: dict[str, float] = {}
        # The initial weights of a `torch.nn.Module` then follow the run's seed.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(rng.integers(2**63)))
            self.representation = factory()

    def encode_frames(self, resized: Pixels) -> Array:
        chunks = []
        for start in range(0, len(resized), CHUNK_SIZE):
            frames = np.moveaxis(resized[start : start + CHUNK_SIZE], 1, -1).copy()
            with torch.no_grad():
                chunks.append(np.asarray(self.representation.encode(frames), np.float32))
            if (shape := chunks[-1].shape) != (expected := (len(frames), self.config.latent_size)):
                raise ValueError(f"`encode` returned {shape}, not {expected}; set `latent_size`")
        return np.concatenate(chunks)

    def train_encoder(
        self, slots: Indices, actions: Array, step: int, rng: np.random.Generator
    ) -> None:
        def sample_transitions(count: int) -> tuple[Pixels, Array, Pixels]:
            episodes, times = rng.integers(actions.shape[:2], size=(count, 2)).T
            frames, next_frames = (
                np.moveaxis(self.store.pixels[slots[episodes, t]], 1, -1).copy()
                for t in (times, times + 1)
            )
            return frames, actions[episodes, times], next_frames

        metrics = self.representation.update(FrameExperience(rng, step, sample_transitions))
        self.metrics = {name: float(value) for name, value in (metrics or {}).items()}
        self.next_phase_step = (step // self.config.interval + 1) * self.config.interval

    def sample_prior_goals(self, count: int, rng: np.random.Generator) -> Array:
        return self.representation.sample_prior(count, self.config.latent_size, rng)

    def get_metrics(self) -> dict[str, float]:
        return self.metrics

    def state_dict(self, run: int) -> State:
        return super().state_dict(run) | {"representation": export_object(self.representation)}

    def load_state_dict(self, run: int, state: State) -> None:
        super().load_state_dict(run, state)
        import_object(self.representation, state["representation"])
