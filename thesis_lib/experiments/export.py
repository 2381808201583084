"""From a trainer that has finished to each run's record and arrays."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np

from thesis_lib.core.schedule import space_evenly
from thesis_lib.engine.trainer import Trainer
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.records import Record

COMPACT_SNAPSHOT_COUNT = 4
LARGE_ARRAYS = ("target", "skills", "validity", "frames", "reconstructions")
# From pixels these are latents, which mean little once their encoder has changed.
GOAL_ARRAYS = ("achieved", "behavioural")
# Their exact values are checked against the stored test outcomes, or are integers.
UNROUNDED_COLUMNS = ("step", "coverage")
FULL_PRECISION_ARRAYS = (
    *("policy/mean", "policy/std", "policy/action_bounds"),
    *("policy/roadmap/origin", "policy/roadmap/side", "policy/manager/mean", "policy/manager/std"),
    *(f"policy/landmarks/{name}" for name in ("unit", "projection", "lookahead", "points")),
)


def _to_columns(rows: list[dict[str, float]], names: list[str]) -> dict[str, list[float | None]]:
    """A missing or NaN value becomes None."""

    def encode_value(name: str, value: float) -> float | None:
        if isnan(value):
            return None
        return value if name in UNROUNDED_COLUMNS else float(f"{value:.4g}")

    names = list(dict.fromkeys([*names, *(name for row in rows for name in row)]))
    return {name: [encode_value(name, row.get(name, np.nan)) for row in rows] for name in names}


def export_outcome(trainer: Trainer, run: int) -> Record:
    log, runtime = trainer.evaluator.logs[run], trainer.runtime
    # A batch whose runs have all failed stops before its last evaluations.
    skipped = [e.step for e in trainer.schedule.evaluations if e.step > trainer.evaluator.step]
    rows = log.curve + [{"step": step, "seconds": trainer.seconds} for step in skipped]
    return {
        "step": trainer.step,
        "engine": {
            "precision": str(runtime.precision).removeprefix("torch."),
            "compiled": runtime.has_compiled,
            "stack": trainer.run_count,
        },
        "failure": trainer.monitor.failures[run],
        "curve": _to_columns(rows, ["step", "coverage", "seconds", "final_step_success"]),
        "metrics": _to_columns(log.metrics + [{}] * len(skipped), []),
    }


def export_rows(trainer: Trainer, jobs: Sequence[Job], first: int) -> list[dict[str, Any]]:
    """Return each run's evaluations from index `first` on, with its labels and metrics."""
    rows = []
    for job, log in zip(jobs, trainer.evaluator.logs, strict=True):
        labels = {"env": job.env, "method": job.method, "seed": job.settings.seed, **job.sweep}
        for scores, metrics in zip(log.curve[first:], log.metrics[first:], strict=True):
            row = {**labels, "step": scores["step"], "coverage": np.nan, **scores}
            rows.append(row | {name: value for name, value in metrics.items() if name not in row})
    return rows


def export_arrays(trainer: Trainer, run: int, is_compact: bool) -> dict[str, Any]:
    snapshots = trainer.evaluator.logs[run].snapshots
    arrays: dict[str, Any] = {}
    config = trainer.evaluator.configs[run]
    is_complete, steps = not is_compact or config.seed == 0, list(snapshots)
    if not is_complete:
        steps = [steps[k - 1] for k in space_evenly(COMPACT_SNAPSHOT_COUNT, len(steps))]
        # From pixels, figure 5.8 reads the last two and no figure reads the others.
        steps = steps[-2:] if config.representation else steps
    previous: dict[str, Any] = {}
    for step in steps:
        for name, array in snapshots[step].items():
            is_old_latent = config.representation and name in GOAL_ARRAYS and step != steps[-1]
            if (is_compact and is_old_latent) or (not is_complete and name in LARGE_ARRAYS):
                continue
            # An array that has not changed since the last snapshot is stored once.
            if name not in previous or not np.array_equal(array, previous[name]):
                arrays[f"snapshot/{step}/{name}"] = previous[name] = array
    if is_complete and not trainer.has_own_policy:
        arrays |= {f"policy/{name}": array for name, array in trainer.export_policy(run).items()}
        arrays["policy/action_bounds"] = trainer.envs[0].action_bounds[run]
        arrays["policy/goal_size"] = np.array(trainer.goal_space.shape.goal)
    if is_compact:
        for name, array in arrays.items():
            if array.dtype.kind == "f" and name not in FULL_PRECISION_ARRAYS:
                arrays[name] = array.astype(np.float16)
    return arrays
