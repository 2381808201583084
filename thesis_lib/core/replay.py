"""The replay buffer of a batch of runs: a ring of whole episodes."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.state import State, Stateful, copy_to_cpu
from thesis_lib.core.types import Episodes, Shape

ALL_RUNS = slice(None)
EPISODE_TENSORS = ("table", "lengths", "terminated")


class Columns(NamedTuple):
    observations: Tensor
    actions: Tensor
    goals: Tensor
    infos: Tensor


def gather_rows(table: Tensor, indices: Tensor) -> Tensor:
    """Index the first axis of `table`; on a CPU this is faster than `table[indices]`."""
    return table.index_select(0, indices.flatten()).unflatten(0, indices.shape)


def gather_per_run(values: Tensor, indices: Tensor) -> Tensor:
    """[run, n, size] and indices [run, count] → [run, count, size]."""
    return values.gather(1, indices[..., None].expand(-1, -1, values.shape[-1]))


def extend_axis(tensor: Tensor, size: int) -> Tensor:
    """Return a copy whose second axis is padded with zeros to `size`."""
    padding = tensor.new_zeros(len(tensor), size - tensor.shape[1], *tensor.shape[2:])
    return torch.cat([tensor, padding], 1)


class Replay(Stateful):
    """Episode number `n` of a run occupies slot `n % capacity`, which has `horizon + 2` rows.

    A row per state holds its observation, action, achieved goal and info. The last row holds the
    behavioural goal in the goal columns, so a relabelled goal of any kind is a row index. Slot and
    row indices count through all runs.
    """

    state_names = ("episode_count", "hindsight_count", "start", "stop", "moments", "state_count")

    def __init__(
        self, shape: Shape, run_count: int, capacity: int, runtime: Runtime, is_ring: bool = False
    ) -> None:
        """Past `capacity` episodes, a ring overwrites its oldest ones; other replays grow."""
        self.shape, self.is_ring, self.stride = shape, is_ring, shape.horizon + 2
        self.column_sizes = [shape.observation, shape.action, shape.goal, shape.info]
        zeros = runtime.create_zeros
        self.table = zeros(run_count, capacity, self.stride, sum(self.column_sizes))
        self.lengths = zeros(run_count, capacity, dtype=torch.long)
        self.terminated = zeros(run_count, capacity, dtype=torch.bool)
        self.run_indices = torch.arange(run_count, device=runtime.device)[:, None]
        # The first `hindsight_count` episodes had no goal, and carry their last achieved one.
        self.episode_count = self.hindsight_count = 0
        # The episode numbers in [start, stop) are sampled.
        self.start, self.stop = (zeros(run_count, 1, dtype=torch.long) for _ in range(2))
        # Sums of values and of squares: an observation, then an achieved goal.
        self.moments = zeros(run_count, 2, shape.observation + shape.goal, dtype=torch.float64)
        self.state_count = zeros(run_count, 1, dtype=torch.long)

    @property
    def capacity(self) -> int:
        return self.table.shape[1]

    def split_columns(self, rows: Tensor) -> Columns:
        return Columns(*rows.split(self.column_sizes, -1))

    def _reserve_slots(self, count: int) -> None:
        if count > self.capacity and not self.is_ring:
            capacity = max(count, 2 * self.capacity)
            for name in EPISODE_TENSORS:
                setattr(self, name, extend_axis(getattr(self, name), capacity))

    def add(self, episodes: Episodes, has_hindsight_goals: bool = False) -> None:
        first, count = self.episode_count, episodes.goals.shape[1]
        self._reserve_slots(first + count)
        rows = self.table.new_zeros(len(self.table), count, *self.table.shape[2:])
        columns = self.split_columns(rows)
        columns.observations[:, :, :-1] = episodes.observations
        columns.actions[:, :, :-2] = episodes.actions
        columns.goals[:, :, :-1] = episodes.achieved
        columns.goals[:, :, -1] = episodes.goals
        columns.infos[:, :, :-1] = episodes.infos
        slots = torch.arange(first, first + count, device=rows.device) % self.capacity
        self.table.index_copy_(1, slots, rows)
        self.lengths.index_copy_(1, slots, episodes.lengths)
        self.terminated.index_copy_(1, slots, episodes.terminated)
        self.episode_count += count
        self.hindsight_count += count * has_hindsight_goals
        self.stop.fill_(self.episode_count)
        self.start.clamp_(min=self.episode_count - self.capacity)
        self._accumulate_moments(rows, episodes.lengths, ALL_RUNS)

    def _accumulate_moments(self, rows: Tensor, lengths: Tensor, runs: slice) -> None:
        columns = self.split_columns(rows)
        is_state = torch.arange(self.stride, device=rows.device) <= lengths[..., None]
        values = torch.cat([columns.observations, columns.goals], -1).double() * is_state[..., None]
        self.moments[runs] += torch.stack([values.sum((1, 2)), values.square().sum((1, 2))], 1)
        self.state_count[runs] += (lengths + 1).sum(1, keepdim=True)

    def compute_statistics(self) -> tuple[Tensor, Tensor]:
        """Return the mean and standard deviation of an observation followed by an achieved goal."""
        mean, mean_square = (self.moments / self.state_count[..., None]).unbind(1)
        return mean, (mean_square - mean.square()).clamp(min=0).sqrt()

    def has_grown(self, earlier_count: int, share: float) -> bool:
        """Return whether it has gained `share` of the episodes that it held at `earlier_count`."""
        interval = min(ceil(min(earlier_count, self.capacity) * share), self.capacity)
        return self.episode_count - earlier_count >= interval

    def list_slots(self, run: int) -> Tensor:
        """Return the slots within `table[run]` that are sampled, oldest first."""
        return self.list_new_slots(int(self.start[run]))

    def list_new_slots(self, first_number: int) -> Tensor:
        """Return the slots within `table[run]` of the episodes from `first_number` on."""
        numbers = torch.arange(first_number, self.episode_count, device=self.start.device)
        return numbers % self.capacity

    def sample_recent_slots(self, window: int, count: int, rng: RandomStream) -> Tensor:
        """Return slots that are uniform over the latest `window` episodes."""
        return self.sample_slots(self.start.maximum(self.stop - window), self.stop, count, rng)

    def rewrite_states(self, run: int, encodings: Tensor) -> None:
        """Replace each observation and achieved goal by the row of `encodings` that its info names.

        A selected goal stays: it is a point of the goal space, not the encoding of a state.
        """
        runs, hindsight_count = slice(run, run + 1), self.hindsight_count - int(self.start[run])
        self.moments[run] = self.state_count[run] = 0
        # In chunks, which bounds the temporary memory.
        for slots in self.list_slots(run).split(4096):
            rows = self.table[run, slots]
            columns = self.split_columns(rows)
            states = gather_rows(encodings, columns.infos[:, :-1, 0].long())
            columns.observations[:, :-1] = columns.goals[:, :-1] = states
            hindsight = slice(max(0, hindsight_count))
            columns.goals[hindsight, -1] = states[hindsight, -1]
            hindsight_count -= len(slots)
            self.table[run, slots] = rows
            self._accumulate_moments(rows[None], self.lengths[runs, slots], runs)

    def to_slots(self, numbers: Tensor, runs: slice = ALL_RUNS) -> Tensor:
        """Episode numbers [run, n] → slot indices."""
        return self.run_indices[runs] * self.capacity + numbers % self.capacity

    def sample_slots(
        self, start: Tensor, stop: Tensor, count: int, rng: RandomStream, runs: slice = ALL_RUNS
    ) -> Tensor:
        """Return the slots of `count` episode numbers, uniform in [start, stop)."""
        return self.to_slots(start + rng.sample_integers(stop - start, count), runs)

    def get_lengths(self, slots: Tensor) -> Tensor:
        return gather_rows(self.lengths.flatten(), slots)

    def get_rows(self, indices: Tensor) -> Columns:
        return self.split_columns(gather_rows(self.table.flatten(0, 2), indices))

    def get_behavioural_goals(self, slots: Tensor) -> Tensor:
        return self.get_rows((slots + 1) * self.stride - 1).goals

    def sample_state_rows(self, slots: Tensor, rng: RandomStream) -> Tensor:
        """Return a row in each slot, uniform over the states that its actions led to."""
        times = rng.sample_integers(self.get_lengths(slots), slots.shape[1])
        return slots * self.stride + times + 1

    def sample_states(self, count: int, rng: RandomStream, runs: slice = ALL_RUNS) -> Columns:
        slots = self.sample_slots(self.start[runs], self.stop[runs], count, rng, runs)
        return self.get_rows(self.sample_state_rows(slots, rng))

    def sample_achieved_goals(
        self, count: int, rng: RandomStream, runs: slice = ALL_RUNS
    ) -> Tensor:
        return self.sample_states(count, rng, runs).goals

    def state_dict(self, run: int) -> State:
        return super().state_dict(run) | {
            name: copy_to_cpu(getattr(self, name)[run, : self.episode_count])
            for name in EPISODE_TENSORS
        }

    def load_state_dict(self, run: int, state: State) -> None:
        super().load_state_dict(run, state)
        self._reserve_slots(self.episode_count)
        for name in EPISODE_TENSORS:
            getattr(self, name)[run, : len(state[name])] = state[name]
