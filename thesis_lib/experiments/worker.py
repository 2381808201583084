"""Take one batch of runs from its start, or from its checkpoints, to the store."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import repeat
from time import monotonic

import joblib
import torch
from torch import Tensor

from thesis_lib.core.object_state import UnsupportedStateError
from thesis_lib.core.runtime import (
    Runtime,
    flush_subnormals,
    is_compiler_available,
    map_tensors,
    use_one_thread,
)
from thesis_lib.core.state import State
from thesis_lib.engine.trainer import Trainer
from thesis_lib.experiments.export import export_arrays, export_outcome, export_rows
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.progress import Progress
from thesis_lib.experiments.provenance import describe_provenance
from thesis_lib.experiments.records import Record
from thesis_lib.experiments.store import Checkpoint, Store

# With the iteration under way and the writing itself, a kill then costs under a minute.
CHECKPOINT_SECONDS = 45
# A large batch that takes longer to write saves less often, in proportion.
MAX_WRITE_SECONDS = 2

# It returns whether to save a checkpoint and stop.
type Observer = Callable[[Progress], bool]


def describe_job(job: Job) -> Record:
    return {
        "env": job.env,
        "method": job.method,
        "settings": job.settings.model_dump(mode="json"),
        "source": job.source,
        "invocation": job.invocation,
        "fixture": job.fixture and job.fixture.id,
        "sweep": job.sweep,
    }


def _digest_progress(trainer: Trainer, run: int) -> str:
    states = [trainer.replay.state_dict(run), trainer.learner.state_dict(run)]
    return joblib.hash(map_tensors(Tensor.numpy, states))


class BatchWorker:
    """A user's code cannot be hashed reliably. So its checkpoint also holds a digest of the next
    iteration's result, and it resumes only if repeating that iteration gives the same."""

    def __init__(
        self,
        jobs: Sequence[Job],
        store: Store,
        device: torch.device,
        exit_stack: ExitStack,
        observe: Observer,
    ) -> None:
        self.observe, self._reported_count = observe, 0
        # The states before the first iteration that the run's end cut short. A longer run has them.
        self.last_whole_states: list[State] | None = None
        self.jobs, self.store, self.device, self.exit_stack = jobs, store, device, exit_stack
        self.has_user_code, self.can_checkpoint = jobs[0].has_user_code, True
        self.trainer = self._create_trainer()
        self.records = [describe_provenance(device)] * len(jobs)
        if not self._resume():
            store.archive_checkpoints(jobs)
            parents = filter(None, map(store.load_parent_checkpoint, jobs))
            if states := [checkpoint.state for checkpoint in parents]:
                self.trainer.load_states(states)

    def _create_trainer(self) -> Trainer:
        precision = self.jobs[0].settings.learner.precision
        runtime = Runtime(self.device, precision, is_compiler_available())
        trainer, self.last_whole_states = Trainer([job.spec for job in self.jobs], runtime), None
        runtime.report_compiling = lambda flag: self.observe(Progress(trainer.step, flag, []))
        return self.exit_stack.enter_context(closing(trainer))

    def run_iteration(self) -> None:
        is_cut = self.trainer.schedule.is_cut_by_end(self.trainer.step)
        if is_cut and self.last_whole_states is None and not self.store.is_compact:
            self.last_whole_states = self._export_states()
        self.trainer.run_iteration()

    def report_progress(self) -> bool:
        """Return whether to stop. The first report of a resumed batch has its earlier rows too."""
        rows = export_rows(self.trainer, self.jobs, self._reported_count)
        self._reported_count += len(rows) // len(self.jobs)
        return self.observe(Progress(self.trainer.step, False, rows))

    def _export_states(self) -> list[State]:
        """Return no state if a user's object cannot be stored."""
        try:
            return [self.trainer.state_dict(run) for run in range(len(self.jobs))]
        except UnsupportedStateError as error:
            if self.can_checkpoint:
                warnings.warn(f"{self.jobs[0]} trains without checkpoints: {error}", stacklevel=2)
            self.can_checkpoint = False
            return []

    def _resume(self) -> bool:
        checkpoints = list(filter(None, map(self.store.load_checkpoint, self.jobs)))
        steps = {checkpoint.state["step"] for checkpoint in checkpoints}
        if len(checkpoints) < len(self.jobs) or len(steps) > 1:
            return False
        records = [checkpoint.record for checkpoint in checkpoints]
        try:
            self.trainer.load_states([checkpoint.state for checkpoint in checkpoints])
            is_reproduced = self._verify_next_iteration() == [r["next_digest"] for r in records]
        # Edited code can fail in any way on the state that its earlier version stored.
        except Exception:
            if not self.has_user_code:
                raise
            is_reproduced = False
        if is_reproduced:
            self.records = records
        else:
            message = f"{self.jobs[0]} no longer reproduces its checkpoint, so it starts again"
            warnings.warn(message, stacklevel=2)
            self.trainer = self._create_trainer()
        return is_reproduced

    def _verify_next_iteration(self) -> list[str | None]:
        """With a user's code, run an iteration and return each run's digest."""
        if not self.has_user_code:
            return [None] * len(self.jobs)
        self.run_iteration()
        return [_digest_progress(self.trainer, run) for run in range(len(self.jobs))]

    def save_checkpoints(self) -> None:
        if not (self.can_checkpoint and (states := self._export_states())):
            return
        entries = zip(self.jobs, self.records, self._verify_next_iteration(), states, strict=True)
        checkpoints = [
            Checkpoint(record | describe_job(job) | {"next_digest": digest}, state)
            for job, record, digest, state in entries
        ]
        self.store.save_checkpoints(self.jobs, checkpoints)

    def save_runs(self) -> None:
        records, arrays = [], []
        for run, (job, record) in enumerate(zip(self.jobs, self.records, strict=True)):
            labels = describe_job(job)
            provenance = {k: v for k, v in record.items() if k not in (*labels, "next_digest")}
            records.append(labels | provenance | export_outcome(self.trainer, run))
            arrays.append(export_arrays(self.trainer, run, self.store.is_compact))
        self.store.save_runs(self.jobs, records, arrays, self._create_final_checkpoints(records))

    def _create_final_checkpoints(self, records: Sequence[Record]) -> list[Checkpoint]:
        if self.store.is_compact:
            return []
        if self.last_whole_states is None:
            return list(map(Checkpoint, records, self._export_states()))
        final_states = self._export_states() if self.trainer.has_own_policy else repeat(None)
        return list(map(Checkpoint, records, self.last_whole_states, final_states))


def train_batch(
    jobs: Sequence[Job], store: Store, device: torch.device, observe: Observer = lambda _: False
) -> None:
    with ExitStack() as exit_stack:
        exit_stack.enter_context(use_one_thread())
        exit_stack.enter_context(flush_subnormals())
        exit_stack.enter_context(store.lock_runs(jobs))
        if device.type == "cuda":
            exit_stack.enter_context(torch.cuda.device(device))
        # Another command may have trained them since the batch was planned.
        if all(map(store.is_current, jobs)):
            return
        worker = BatchWorker(jobs, store, device, exit_stack, observe)
        save_time = monotonic() + CHECKPOINT_SECONDS
        while not worker.trainer.is_finished:
            worker.run_iteration()
            should_stop = worker.report_progress()
            is_due = should_stop or monotonic() >= save_time
            # A checkpoint within the last, smaller iterations would lose `last_whole_states`.
            if is_due and not worker.trainer.is_finished and worker.last_whole_states is None:
                start_time = monotonic()
                worker.save_checkpoints()
                duration = monotonic() - start_time
                save_time = monotonic() + CHECKPOINT_SECONDS * max(1, duration / MAX_WRITE_SECONDS)
                if should_stop:
                    return
        worker.report_progress()
        worker.save_runs()
