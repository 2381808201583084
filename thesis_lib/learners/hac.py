"""HAC (Levy et al., 2019): hindsight at both levels, and a penalty for subgoals that are missed."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor

from thesis_lib.core.config import Positive, Share
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Replay
from thesis_lib.learners.hierarchy import HierarchicalLearner, HierarchyConfig, Segments
from thesis_lib.learners.relabelling import RowSample
from thesis_lib.protocols import BatchSpec

# Of the worker's minibatch: its goal is a state within the next `subgoal_steps` steps.
WORKER_HINDSIGHT_SHARE = 0.7


class HacConfig(HierarchyConfig):
    """The manager learns as if it had asked for the state that the worker reached."""

    per_run_fields = (*HierarchyConfig.per_run_fields, "test_share", "tolerance")
    kind: Literal["hac"] = "hac"  # type: ignore[assignment]
    test_share: Share = Field(default=0.05, description="of replayed subgoals, which are tested")
    tolerance: Positive = Field(default=0.8, description="a larger miss fails the test")


class HacLearner(HierarchicalLearner):
    def __init__(self, configs: Sequence[HacConfig], spec: BatchSpec, *parts: Any) -> None:
        super().__init__(configs, spec, *parts)
        self.test_share = spec.runtime.stack_field(configs, "test_share")
        self.tolerance = spec.runtime.stack_field(configs, "tolerance")

    def sample_step_counts(self, sample: RowSample, rng: RandomStream) -> Tensor:
        limits = sample.remaining_steps.clamp(max=self.config.subgoal_steps)
        return 1 + rng.sample_integers(limits, limits.shape[1])

    def create_worker_goals(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Tensor:
        hindsight_goals = replay.get_rows(sample.rows + self.sample_step_counts(sample, rng)).goals
        is_hindsight = rng.sample_uniform(sample.rows.shape[1], 1) < WORKER_HINDSIGHT_SHARE
        return torch.where(is_hindsight, hindsight_goals, self.get_subgoals(replay, sample.rows))

    def create_segments(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Segments:
        first_rows, lengths = self.align_segments(sample)
        subgoals = self.get_subgoals(replay, first_rows)
        errors = (replay.get_rows(first_rows + lengths).goals - subgoals).norm(dim=-1)
        is_tested = rng.sample_uniform(lengths.shape[1]) < self.test_share
        is_missed = is_tested & (errors > self.tolerance) & (lengths == self.config.subgoal_steps)
        # A hindsight action needs no subgoal, so its segment can start at any step.
        step_counts = self.stop_at_goals(sample, sample.rows, self.sample_step_counts(sample, rng))
        rows = torch.where(is_missed, first_rows, sample.rows)
        reached = replay.get_rows(sample.rows + step_counts).goals
        targets = torch.where(is_missed[..., None], subgoals, reached)
        step_counts = torch.where(is_missed, lengths, step_counts)
        return Segments(rows, step_counts, self.compute_offsets(replay, rows, targets), is_missed)
