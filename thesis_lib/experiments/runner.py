"""Train the runs that a store lacks: in this process, in workers, or on Slurm."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from thesis_lib.config import Values
from thesis_lib.experiments import planning
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.processes import train_in_processes
from thesis_lib.experiments.progress import Callback, ProgressReporter
from thesis_lib.experiments.signals import defer_interrupt
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.worker import train_batch


def run_jobs(
    jobs: Sequence[Job],
    store: Store,
    workers: int = 1,
    device: str = "auto",
    progress: bool = True,
    slurm: Values | None = None,
    callback: Callback | Sequence[Callback] | None = None,
) -> int:
    """Return how many runs had to be trained."""
    if not isinstance(workers, int) or workers < 1:
        raise ValueError(f"workers must be a whole number of at least 1, not {workers!r}")
    planning.check_device_name(device)
    callbacks = list(callback) if isinstance(callback, list | tuple) else [callback]
    if any(isinstance(item, type) or not (item is None or callable(item)) for item in callbacks):
        raise ValueError(f"callback must be a function or a callback's instance, not {callback!r}")
    if slurm is not None:
        if callback:
            raise ValueError("callback: runs on Slurm cannot call it; read `runs.metrics` instead")
        from thesis_lib.experiments.slurm import Cluster

        return Cluster(slurm, store, device).train_jobs(jobs, progress)
    if missing := planning.list_missing_jobs(jobs, store):
        with defer_interrupt() as interrupt:
            torch_device = planning.choose_device(device)
            batches = planning.plan_batches(missing, store, torch_device)
            steps = [planning.get_resumed_step(batch[0], store) for batch in batches]
            receivers: list[Any] = [item for item in callbacks if item is not None]
            with ProgressReporter(batches, steps, progress, receivers, interrupt) as reporter:
                _train_locally(batches, store, torch_device, workers, reporter)
    return len(missing)


def _train_locally(
    batches: list[list[Job]],
    store: Store,
    device: torch.device,
    workers: int,
    reporter: ProgressReporter,
) -> None:
    if min(workers, len(batches)) > 1:
        train_in_processes(batches, store, device, workers, reporter)
        return
    for index, batch in enumerate(batches):
        if not reporter.should_stop:
            train_batch(batch, store, device, partial(reporter.report, index))
