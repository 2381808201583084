"""Regression fixtures: a short run of each kind, whose numbers show whether behaviour changed.

A fixture keeps its run's components and shrinks its sizes and intervals, so that it passes every
scheduled event. It computes in float64, where other processors agree far within the tolerance.
"""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from thesis_lib.config import RunConfig, merge_values
from thesis_lib.core.runtime import Runtime, list_tensors, use_one_thread
from thesis_lib.engine.trainer import Trainer
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.limits import get_env_shape

TOLERANCE = 1e-6
MAZE = "+--+--+\n|     |\n+--+  +\n|S    |\n+--+--+"
CHANGED_MAZE = "+--+--+\n|  |  |\n+--+  +\n|S    |\n+--+--+"
# Parallel episodes, and iterations. A step of a Gymnasium environment costs more than a maze's.
MAZE_SIZE, GYM_SIZE = (24, 8), (2, 4)
UPDATES_PER_ITERATION = 4
# The highest value of each setting, in whichever part has it.
CAPS: dict[str, Any] = {
    **dict.fromkeys(("hidden", "batch_size", "particles", "history", "window"), 16),
    **dict.fromkeys(("samples", "density_samples", "pool", "candidates", "train_size"), 64),
    **dict.fromkeys(("updates", "epochs", "test_episodes", "test_goals_per_cell"), 2),
    **dict.fromkeys(("channels", "chains", "length", "target_interval"), 4),
}
# Values at which the short run meets both successes and failures, and both sides of a cutoff.
SUBSTITUTES: dict[str, Any] = {
    "cutoff": -0.05,
    "between": [[0, 0], [1, 0]],
    "test_goal": [1, 1],
    "precision": "float32",
}
MAZE_THRESHOLD = 0.5

type Signature = dict[str, float]


def _shrink_values(values: dict[str, Any], iteration_steps: int) -> dict[str, Any]:
    result = {}
    for name, value in values.items():
        if name == "arguments":
            continue  # the record of a user's class, whose factory is already bound
        if isinstance(value, dict):
            value = _shrink_values(value, iteration_steps)
        elif name in CAPS and value is not None:
            is_list = isinstance(value, list)
            value = [min(x, CAPS[name]) for x in value] if is_list else min(value, CAPS[name])
        elif name in SUBSTITUTES and value is not None:
            value = SUBSTITUTES[name]
        elif name in ("warm_up", "random_steps", "early_interval"):
            value = iteration_steps
        elif name in ("interval", "early_steps", "replay_capacity") and value is not None:
            value = 2 * iteration_steps if value >= 1000 else iteration_steps // 2
        result[name] = value
    return result


def shrink_job(job: Job) -> Job:
    """Return the fixture of a run. The maze and the seed are part of its settings, not its kind."""
    horizon, is_maze = get_env_shape(job).horizon, "maze" in job.settings.env.kind
    episode_count, iteration_count = MAZE_SIZE if is_maze else GYM_SIZE
    iteration_steps = episode_count * horizon
    values = _shrink_values(job.settings.model_dump(mode="json"), iteration_steps)
    values |= {"seed": 0, "steps": iteration_count * iteration_steps}
    values |= {"evaluations": iteration_count if is_maze else 1, "snapshots": 1}
    steps_per_update = max(1, iteration_steps // UPDATES_PER_ITERATION)
    values["learner"] |= {"parallel_episodes": episode_count, "steps_per_update": steps_per_update}
    if is_maze:
        maze = {"drawing": MAZE, "horizon": horizon, "threshold": MAZE_THRESHOLD}
        values["env"] |= maze
        if values["change"]:
            values = merge_values(values, {"change": {"to": maze | {"drawing": CHANGED_MAZE}}})
    return replace(job, settings=RunConfig.model_validate(values))


def _compute_checksum(arrays: list[Any]) -> float:
    """A weighted mean magnitude. It depends on the order within an array, not among them."""
    flat = [np.nan_to_num(np.ravel(array).astype(float)) for array in arrays]
    total = sum(np.abs(values) @ (2 + np.sin(np.arange(len(values)))) for values in flat)
    return float(f"{total / max(1, sum(map(len, flat))):.9g}")


def _summarize_run(trainer: Trainer) -> Signature:
    log, columns = trainer.evaluator.logs[0], trainer.replay.split_columns(trainer.replay.table[0])
    groups: dict[str, list[Any]] = {
        "observations": [columns.observations],
        "actions": [columns.actions],
        "goals": [columns.goals[:, -1]],
        "policy": list(trainer.export_policy(0).values()),
        "coverage": [[row.get("coverage", 0) for row in log.curve]],
        "snapshots": [array for arrays in log.snapshots.values() for array in arrays.values()],
    }
    for name in log.metrics[-1]:
        groups[name] = [[row.get(name, 0) for row in log.metrics]]
    return {name: _compute_checksum(arrays) for name, arrays in groups.items()}


def run_fixture(fixture_job: Job) -> Signature:
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    try:
        specs = [job.spec for job in fixture_job.list_team()]
        with use_one_thread(), closing(Trainer(specs, Runtime())) as trainer:
            selector_states = []
            while not trainer.is_finished:
                trainer.run_iteration()
                # It shows a change before that change has had time to affect a goal.
                selector_states += list_tensors(trainer.selection.groups[0].selector.state_dict(0))
            return _summarize_run(trainer) | {"selector": _compute_checksum(selector_states)}
    finally:
        torch.set_default_dtype(dtype)


def list_changed_values(expected: Signature, actual: Signature) -> list[str]:
    """A metric that only one side has was added or renamed, which is no change of behaviour."""
    names = [name for name in expected if name in actual]
    return [n for n in names if not np.isclose(actual[n], expected[n], TOLERANCE, TOLERANCE**2)]
