"""Goals as the latents of each run's own encoder. The environment's coordinates stop here."""

from __future__ import annotations

__lazy_modules__ = ["torch"]


from collections.abc import Sequence

import numpy as np
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Columns, Replay
from thesis_lib.core.state import State
from thesis_lib.core.types import Array, EnvState, Frames, Metrics
from thesis_lib.protocols import BatchSpec
from thesis_lib.representation.base import OnlineRepresentation


class LatentGoalSpace:
    """A state's info is its frame's slot in the store, from which replay is encoded again."""

    is_on_device = True

    def __init__(
        self, representations: Sequence[OnlineRepresentation], threshold: Tensor, spec: BatchSpec
    ) -> None:
        """`threshold` [run, 1] is the latent distance that counts as success."""
        self.representations, self.threshold = representations, threshold
        size, self.runtime = representations[0].latents.shape[1], spec.runtime
        self.shape = spec.shape._replace(observation=size, goal=size, info=1)

    def _pair_frames(self, state: EnvState) -> zip[tuple[OnlineRepresentation, Frames]]:
        return zip(self.representations, state.frames or (), strict=True)

    def encode_goals(self, state: EnvState) -> EnvState:
        slots = [online.store_frames(frames) for online, frames in self._pair_frames(state)]
        arrays = [online.latents[k] for online, k in zip(self.representations, slots, strict=True)]
        latents = self.runtime.to_tensor(arrays)
        infos = self.runtime.to_tensor(np.array(slots, float)[..., None])
        return EnvState(latents, latents, infos, state.terminated, state.truncated)

    def encode_test_state(self, state: EnvState) -> EnvState:
        arrays = [online.encode_test_frames(frames) for online, frames in self._pair_frames(state)]
        latents = self.runtime.to_tensor(arrays)
        return EnvState(latents, latents, state.infos[..., :0], state.terminated, state.truncated)

    def is_reached(self, achieved_goals: Tensor, goals: Tensor, infos: Tensor) -> Tensor:
        return (achieved_goals - goals).square().sum(-1) < self.threshold.square()

    def relabel_goals(self, rows: Columns, rng: RandomStream) -> Tensor:
        return rows.goals

    def update(self, replay: Replay, step: int, rng: RandomStream) -> Metrics:
        generators = rng.create_numpy_generators()
        for run, online in enumerate(self.representations):
            online.episode_count = replay.episode_count
            online.test_latents.clear()
            replay.start[run].clamp_(min=online.store.evict_frames(online.frames_per_iteration))
            if online.is_phase_due(step):
                columns, episodes = replay.split_columns(replay.table[run]), replay.list_slots(run)
                slots = columns.infos[episodes, :-1, 0].long().cpu().numpy()
                actions = columns.actions[episodes, :-2].cpu().numpy()
                online.train_due_phases(slots, actions, step, generators[run])
                replay.rewrite_states(run, self.runtime.to_tensor(online.latents))
        return self.runtime.stack_metrics([online.get_metrics() for online in self.representations])

    def sample_prior_goals(self, count: int, rng: RandomStream, runs: slice) -> Tensor:
        pairs = zip(self.representations[runs], rng.create_numpy_generators(), strict=True)
        return self.runtime.to_tensor([online.sample_prior_goals(count, g) for online, g in pairs])

    def get_drift(self) -> Tensor:
        return self.runtime.to_tensor([online.drift for online in self.representations])

    def export_encoder(self, run: int) -> dict[str, Array]:
        return self.representations[run].export_encoder()

    def state_dict(self, run: int) -> State:
        return self.representations[run].state_dict(0)

    def load_state_dict(self, run: int, state: State) -> None:
        self.representations[run].load_state_dict(0, state)
