"""The learner of `best+progress`, which is rewarded for nearing its waypoint."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence

import torch
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Replay
from thesis_lib.core.types import Array
from thesis_lib.learners.actor_critic import Batch, Minibatch
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.learners.contact import MIN_STEP_LENGTH, fit_contact_model
from thesis_lib.learners.landmarks import LandmarkLearner
from thesis_lib.learners.relabelling import RowSample
from thesis_lib.nn.train_state import Weights
from thesis_lib.protocols import BatchSpec, GoalSpace, RewardFunction

# The reward for a unit of progress. A step of one success radius then earns 4.5.
PROGRESS_SCALE = 30
# In units. An object that falls would otherwise earn more than one that is moved.
MAX_STEP_PROGRESS = 0.15
# How far a TD target can lie below its reward's own loss. It bounds the critic's underestimates.
MAX_FURTHER_LOSS = 6
# An actor's output is penalised beyond this. A saturated tanh passes no gradient back.
MAX_ACTOR_OUTPUT = 2.5


class ProgressLearner(LandmarkLearner):
    """Any step that moves the achieved goal is informative for goals in every direction."""

    state_names = (*LandmarkLearner.state_names, "contact_model")

    def __init__(
        self,
        configs: Sequence[LearnerConfig],
        spec: BatchSpec,
        goal_space: GoalSpace,
        reward_function: RewardFunction,
    ) -> None:
        super().__init__(configs, spec, goal_space, reward_function)
        self.contact_model = spec.runtime.create_zeros(len(configs), 2, spec.shape.observation)
        self.random_share = spec.runtime.stack_field(configs, "progress.random_share")
        self.approach = spec.runtime.stack_field(configs, "progress.approach")
        self.stops_if_reached, self.stop_at_goal = self.stop_at_goal, True

    def fit_to_replay(self, run: int, observations: Array, achieved: Array) -> None:
        super().fit_to_replay(run, observations, achieved)
        model = fit_contact_model(observations[::-1], achieved[::-1] / self.unit)
        self.contact_model[run] = self.runtime.to_tensor(model)

    def _measure_contact_distances(self, observations: Tensor) -> Tensor:
        centre, weights = self.contact_model.split(1, 1)
        return ((observations - centre) * weights).norm(dim=-1)

    def _sample_near_goals(self, achieved: Tensor, goals: Tensor, rng: RandomStream) -> Tensor:
        """Replace a share of `goals` by goals in random directions, and bring all within range."""
        table, (count, size) = self.landmarks, goals.shape[1:]
        directions = torch.nn.functional.normalize(rng.sample_normal(count, size), dim=-1)
        offsets = table.radius * rng.sample_uniform(count, 1).sqrt() * directions
        is_random = rng.sample_uniform(count) < self.random_share
        goals = torch.where(is_random[..., None], achieved + table.unit * offsets, goals)
        return table.limit_distances(achieved, goals)

    def create_batch(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Batch:
        achieved, goals = (replay.get_rows(rows).goals for rows in (sample.rows, sample.goal_rows))
        goals = self._sample_near_goals(achieved, goals, rng)
        transitions = self.gather_batch(replay, sample, goals).transitions
        distances, next_distances = (
            ((points - goals) / self.landmarks.unit).norm(dim=-1)
            for points in (achieved, transitions.next_achieved_goals)
        )
        gaps, next_gaps = (
            self.approach * self._measure_contact_distances(observations)
            for observations in (transitions.observations, transitions.next_observations)
        )
        progress = (distances - next_distances).clamp(-MAX_STEP_PROGRESS, MAX_STEP_PROGRESS)
        # A step that makes progress is in contact, even if it leaves where the model puts that.
        rewards = PROGRESS_SCALE * progress + (progress <= MIN_STEP_LENGTH) * (gaps - next_gaps)
        # No progress follows a terminal state, so it ends the return as a reached goal can.
        is_stopped = transitions.terminated | (transitions.is_reached & self.stops_if_reached)
        bounds = {
            "lower_bounds": rewards.clamp(max=0) - MAX_FURTHER_LOSS,
            "upper_bounds": PROGRESS_SCALE * distances + gaps,
        }
        return Batch(transitions._replace(is_reached=is_stopped), rewards, bounds)

    def compute_actor_loss(self, minibatch: Minibatch, weights: Weights) -> tuple[Tensor, Tensor]:
        losses, outputs = super().compute_actor_loss(minibatch, weights)
        excesses = (outputs[:, : self.shape.action].abs() - MAX_ACTOR_OUTPUT).relu()
        return losses + excesses.square().mean(1), outputs
