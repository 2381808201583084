"""Test each run's policy and record the results. Nothing here has an effect on training."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, cast

import torch

from thesis_lib.config import RunConfig
from thesis_lib.core.object_state import decode_value, encode_value
from thesis_lib.core.replay import gather_per_run
from thesis_lib.core.state import State
from thesis_lib.core.types import Array, Episodes
from thesis_lib.engine import latent_evaluation
from thesis_lib.engine.monitor import Monitor
from thesis_lib.engine.rollout import EvaluationRollout, SelectActions
from thesis_lib.engine.schedule import Evaluation
from thesis_lib.engine.selection import GoalSelection
from thesis_lib.envs.point_maze import PointMaze
from thesis_lib.goal_spaces.latents import LatentGoalSpace
from thesis_lib.protocols import BatchSpec, EvaluationTask, FrameTask, RewardFunction
from thesis_lib.representation.online import OnlineVae

SNAPSHOT_GOAL_COUNT = 200


@dataclass
class RunLog:
    """A run's results. A failed run's later rows hold only their step and seconds."""

    curve: list[dict[str, float]] = field(default_factory=list)
    metrics: list[dict[str, float]] = field(default_factory=list)  # of training, by row of `curve`
    snapshots: dict[int, dict[str, Array]] = field(default_factory=dict)  # by step
    probe_latents: Array | None = None  # at the last evaluation
    snapshot_outcome_count: int = 0  # goals selected before the last snapshot


class Evaluator:
    def __init__(
        self,
        configs: Sequence[RunConfig],
        spec: BatchSpec,
        tasks: Sequence[EvaluationTask],
        selection: GoalSelection,
        reward_function: RewardFunction,
        select_actions: SelectActions,
        monitor: Monitor,
    ) -> None:
        """`tasks` holds the environment, and then the one that it changes into, if any."""
        self.configs, self.spec, self.selection, self.monitor = configs, spec, selection, monitor
        self.reward_function = reward_function
        encode = selection.goal_space.encode_test_state
        self.rollouts = [
            EvaluationRollout(task, encode, select_actions, spec.runtime) for task in tasks
        ]
        self.logs = [RunLog() for _ in configs]

    @property
    def step(self) -> int:
        """Of the last evaluation, or 0."""
        return int(self.logs[0].curve[-1]["step"]) if self.logs[0].curve else 0

    def evaluate(self, evaluation: Evaluation, get_seconds: Callable[[], float]) -> None:
        rollout, step = self.rollouts[evaluation.is_after_change], evaluation.step
        episodes = rollout.play_test_episodes(self.spec.seeds)
        self.monitor.check_finite("a test goal", episodes.goals, step)
        states = torch.cat([episodes.observations, episodes.achieved], -1)
        self.monitor.check_finite("a test observation", states, step)
        self.monitor.check_finite("a test action", episodes.actions, step)
        self.monitor.synchronize()
        results = self._score_episodes(episodes)
        snapshots = self._take_snapshots(rollout.env) if evaluation.has_snapshot else None
        seconds = get_seconds()
        for run, log in enumerate(self.logs):
            row: dict[str, float] = {"step": step, "seconds": seconds}
            log.curve.append(row)
            log.metrics.append(
                {} if self.monitor.failures[run] else dict(self.monitor.metrics[run])
            )
            if self.monitor.failures[run]:
                continue
            count = rollout.env.test_goal_counts[run]
            arrays = {name: values[run, :count] for name, values in results.items()}
            row["coverage"] = float(arrays["outcomes"].mean())
            row["final_step_success"] = float(arrays["final_successes"].mean())
            if threshold := getattr(self.configs[run].env, "loose_threshold", None):
                row["loose_coverage"] = float((arrays["distances"] < threshold).mean())
            if self.configs[run].env.kind == "maze":
                row["visited"] = self._measure_exploration(run, cast(PointMaze, rollout.env))
            if snapshots:
                test_arrays = {name: arrays[name] for name in ("outcomes", "test_goals")}
                log.snapshots[step] = snapshots[run] | test_arrays
                log.snapshot_outcome_count = self.selection.history.count
            self._evaluate_representation(run, rollout.env, log.snapshots.get(step))

    def _measure_exploration(self, run: int, maze: PointMaze) -> float:
        replay = self.selection.replay
        return maze.compute_visited_share(run, replay.table[run, : replay.episode_count, :-1, :2])

    def _score_episodes(self, episodes: Episodes) -> dict[str, Any]:
        tensors = {
            "test_goals": episodes.goals,
            "outcomes": episodes.successes,
            "final_successes": episodes.final_successes,
        }
        if any(getattr(config.env, "loose_threshold", None) for config in self.configs):
            offsets = episodes.achieved[:, :, 1:] - episodes.goals[:, :, None]
            tensors["distances"] = offsets.norm(dim=-1).amin(2)
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    def _take_snapshots(self, task: EvaluationTask) -> list[dict[str, Array]]:
        """Return what figures 4.5, 4.6 and 4.8 show."""
        rng, history = self.spec.create_stream("snapshots"), self.selection.history
        goals = history.goals[
            :, max(log.snapshot_outcome_count for log in self.logs) : history.count
        ]
        indices = rng.sample_permutations(goals.shape[1])[:, :SNAPSHOT_GOAL_COUNT]
        behavioural = gather_per_run(goals, indices).cpu().numpy()
        states = self.selection.replay.sample_states(SNAPSHOT_GOAL_COUNT, rng)
        # A symbolic goal says little about the state that achieved it.
        achieved = (
            (states.observations if self.configs[0].goal_space else states.goals).cpu().numpy()
        )
        maps = self.reward_function.get_snapshots(points := task.get_map_points())
        return [
            {"behavioural": behavioural[run], "achieved": achieved[run].copy(), **arrays}
            | {name: values[run].cpu().numpy() for name, values in maps.items()}
            for run, arrays in enumerate(self.selection.get_snapshots(points))
        ]

    def _evaluate_representation(
        self, run: int, task: EvaluationTask, snapshot: dict[str, Array] | None
    ) -> None:
        if not isinstance(goal_space := self.selection.goal_space, LatentGoalSpace):
            return
        online, log, task = goal_space.representations[run], self.logs[run], cast(FrameTask, task)
        if not online.is_learnt:
            return
        embedding = latent_evaluation.embed_probes(online, task, run)
        latents = embedding["latent_means"]
        log.curve[-1]["drift"] = latent_evaluation.compute_drift(log.probe_latents, latents)
        log.probe_latents = latents
        if snapshot is None:
            return
        snapshot.update(embedding)
        if not isinstance(online, OnlineVae):
            return
        seed = self.spec.seeds[run]
        snapshot["prior_goals"] = latent_evaluation.locate_prior_goals(online, task, run, seed)
        if online.config.network.channels:
            # Images are large, so only the latest snapshot keeps them.
            images = latent_evaluation.reconstruct_probes(online, task, run)
            for earlier, name in product(log.snapshots.values(), images):
                earlier.pop(name, None)
            snapshot.update(images)

    def state_dict(self, run: int) -> State:
        return {"log": encode_value(dict(vars(self.logs[run])))}

    def load_state_dict(self, run: int, state: State) -> None:
        self.logs[run] = RunLog(**decode_value(state["log"]))
