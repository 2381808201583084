"""Train batches in worker processes, none of which outlives its parent."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import json
import os
import signal
import tempfile
import warnings
from concurrent.futures import FIRST_EXCEPTION, wait
from pathlib import Path

import torch
from joblib.externals.loky import ProcessPoolExecutor

from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.progress import Progress, ProgressReporter
from thesis_lib.experiments.signals import exit_with_parent
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.worker import train_batch

POLL_SECONDS = 0.25
# In the directory that workers share with their parent, beside a file of progress per batch.
STOP_FILE = "stop"


def train_in_processes(
    batches: list[list[Job]],
    store: Store,
    device: torch.device,
    workers: int,
    reporter: ProgressReporter,
) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        directory, offsets = Path(name), [0] * len(batches)
        pool = ProcessPoolExecutor(
            min(workers, len(batches)),
            initializer=_initialize_worker,
            initargs=(os.getpid(),),
            env=dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        )
        try:
            pending = {
                pool.submit(_train_in_worker, batch, store, str(device), directory, index)
                for index, batch in enumerate(batches)
            }
            while pending:
                done, pending = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
                for message in (message for future in done for message in future.result()):
                    warnings.warn(message, stacklevel=2)
                _forward_progress(directory, offsets, reporter)
                if reporter.should_stop:
                    (directory / STOP_FILE).touch()
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise
        pool.shutdown()


def _forward_progress(directory: Path, offsets: list[int], reporter: ProgressReporter) -> None:
    """Report the complete lines past `offsets`, and advance those."""
    for path in directory.glob("*.jsonl"):
        with path.open("rb") as file:
            file.seek(offsets[index := int(path.stem)])
            while (line := file.readline()).endswith(b"\n"):
                offsets[index] += len(line)
                reporter.report(index, Progress(*json.loads(line)))


def _initialize_worker(parent_id: int) -> None:
    # A terminal interrupts the whole process group, and the parent decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_parent(parent_id)


def _train_in_worker(
    jobs: list[Job], store: Store, device: str, directory: Path, index: int
) -> list[str]:
    """Return the warnings raised, since a notebook does not show a worker's own output."""
    stop_file = directory / STOP_FILE

    def observe(progress: Progress) -> bool:
        with (directory / f"{index}.jsonl").open("a") as file:
            print(json.dumps(progress), file=file)
        return stop_file.exists()

    with warnings.catch_warnings(record=True) as caught:
        if not stop_file.exists():
            train_batch(jobs, store, torch.device(device), observe)
    return [str(warning.message) for warning in caught]
