"""Every frame that a run has seen, each distinct one stored once as bytes, within a cap."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import numpy as np
import torch

from thesis_lib.core.state import State, Stateful
from thesis_lib.core.types import Frames, Indices
from thesis_lib.envs.frames import DIGEST_SIZE
from thesis_lib.representation.networks import resize_frames

# What a frame costs besides its pixels: its digest, its entry in a dictionary, its latent.
OVERHEAD_BYTES = 200
# A full store evicts this share of its frames at once, so that it rarely has to.
EVICTED_SHARE = 0.1
# Replay holds a frame's slot in float32.
MAX_CAPACITY = 2**24


class FrameStore(Stateful):
    """A frame keeps its slot until it is evicted, the least recently seen first."""

    def __init__(self, resolution: int, megabytes: float) -> None:
        self.resolution = resolution
        self.capacity = min(
            int(megabytes * 1e6 / (3 * resolution**2 + OVERHEAD_BYTES)), MAX_CAPACITY
        )
        # The system backs these pages only once they are written to.
        self.pixels = np.zeros((self.capacity, 3, resolution, resolution), np.uint8)
        self.last_seen = np.zeros(self.capacity, np.int64)  # an episode's number
        self.slot_count = 0
        self._slots: dict[bytes, int] = {}
        self._free_slots: list[int] = []

    def add_frames(self, frames: Frames, episode: int) -> tuple[Indices, list[int]]:
        """Return the slots of all the frames, and those among them that are new."""
        known = self._slots
        indices = {digest: k for k, digest in enumerate(frames.digests) if digest not in known}
        new_slots = [self._allocate_slot() for _ in indices]
        if new_slots:
            self.pixels[new_slots] = resize_frames(
                frames.draw([*indices.values()]), self.resolution
            )
            known.update(zip(indices, new_slots, strict=True))
        slots = np.array([known[digest] for digest in frames.digests])
        self.last_seen[slots] = episode
        return slots, new_slots

    def _allocate_slot(self) -> int:
        if self._free_slots:
            return self._free_slots.pop()
        self.slot_count += 1
        return self.slot_count - 1

    def evict_frames(self, count: int) -> int:
        """Free slots for `count` frames. Return the first episode that this leaves complete."""
        if len(self._slots) + count <= self.capacity:
            return 0
        episodes = self.last_seen[list(self._slots.values())]
        excess = len(episodes) + count - self.capacity + int(EVICTED_SHARE * self.capacity)
        last_evicted = np.sort(episodes)[min(excess, len(episodes)) - 1]
        for digest, episode in zip(list(self._slots), episodes, strict=True):
            if episode <= last_evicted:
                self._free_slots.append(self._slots.pop(digest))
        return int(last_evicted) + 1

    def state_dict(self, run: int) -> State:
        return {
            "pixels": torch.tensor(self.pixels[: self.slot_count]),
            "last_seen": torch.tensor(self.last_seen[: self.slot_count]),
            "digests": b"".join(self._slots).hex(),
            "slots": torch.tensor(list(self._slots.values())),
            "free_slots": list(self._free_slots),
        }

    def load_state_dict(self, run: int, state: State) -> None:
        self.slot_count, self._free_slots = len(state["pixels"]), list(state["free_slots"])
        self.pixels[: self.slot_count] = state["pixels"].numpy()
        self.last_seen[: self.slot_count] = state["last_seen"].numpy()
        digests = np.frombuffer(bytes.fromhex(state["digests"]), np.uint8).reshape(-1, DIGEST_SIZE)
        self._slots = dict(zip(map(bytes, digests), state["slots"].tolist(), strict=True))
