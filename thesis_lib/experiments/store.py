"""A directory of runs and of their checkpoints."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import hashlib
import pickle
import re
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple
from zipfile import is_zipfile

import numpy as np
import torch
from filelock import FileLock, Timeout

from thesis_lib.core.state import State
from thesis_lib.experiments import transaction
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.provenance import compute_digest
from thesis_lib.experiments.records import (
    FORMAT,
    Record,
    check_format,
    encode_record,
    has_settings,
    read_record,
)

DAMAGE_ERRORS = (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, TypeError)


class Checkpoint(NamedTuple):
    record: Record
    state: State
    # Of a finished run whose policy is a user's code, if `state` precedes the last iteration.
    final_state: State | None = None


def sanitize_name(label: str) -> str:
    return re.sub(r"[^\w+=-]+", "_", label)[:60]


def read_checkpoint(path: Path) -> Checkpoint:
    """`weights_only` admits tensors and plain data alone, so no stored code can run."""
    content = torch.load(path, weights_only=True, mmap=True)
    record = check_format(content["record"], path)
    return Checkpoint(record, content["state"], content.get("final_state"))


def read_final_checkpoint(path: Path) -> Checkpoint:
    try:
        return read_checkpoint(path)
    except DAMAGE_ERRORS:
        raise ValueError(f"{path} is damaged; delete its run and train it again") from None


def _write_checkpoint(file: IO[bytes], checkpoint: Checkpoint) -> None:
    torch.save(checkpoint._asdict() | {"record": checkpoint.record | {"format": FORMAT}}, file)


def is_record_current(record: Record, job: Job) -> bool:
    """The pipeline decides by behaviour, and `tl.train` by the bytes of the training files."""
    if job.fixture and record["format"] == 1:
        return job.fixture.accepts_format_1
    if job.fixture:
        return record["fixture"] == job.fixture.id
    return record["source"] == job.source and record.get("invocation") == job.invocation


@dataclass(frozen=True)
class Store:
    root: Path
    is_compact: bool = False  # for tracked results: half precision, and less for seeds after 0

    def get_path(self, job: Job) -> Path:
        """Return where the run's record is written. Its arrays lie beside it."""
        identity = compute_digest(job.settings.model_dump(mode="json", exclude={"seed"}))[:8]
        directory = self.root / sanitize_name(job.env) / f"{sanitize_name(job.method)}-{identity}"
        return directory / f"seed{job.settings.seed}.json"

    def get_work_path(self, job: Job, suffix: str = ".pt") -> Path:
        return self.root / ".work" / self.get_path(job).relative_to(self.root).with_suffix(suffix)

    def list_records(self) -> list[Path]:
        paths = self.root.glob("[!.]*/*/seed*.json")
        return sorted(path for path in paths if re.fullmatch(r"seed\d+", path.stem))

    def list_variants(self, path: Path) -> list[Path]:
        """Return the existing files with the labels and seed of `path`, whatever their digest."""
        pattern = f"{path.parent.name[:-8]}{'?' * 8}/{path.name}"
        return sorted(path.parents[1].glob(pattern), key=lambda other: other != path)

    def find_run(self, job: Job) -> tuple[Path, Record] | None:
        """Return the stored run with these settings, whichever code trained it.

        Its directory has another digest if settings have been added to the library since.
        """
        for path in self.list_variants(self.get_path(job)):
            if has_settings(record := read_record(path), job.settings):
                return path, record
        return None

    def is_current(self, job: Job) -> bool:
        if (run := self.find_run(job)) is None:
            return False
        return is_record_current(run[1], job) and is_zipfile(run[0].with_suffix(".npz"))

    def _write_atomically(self, jobs: Sequence[Job]) -> AbstractContextManager[transaction.Opener]:
        """A batch's files change at once: resumed apart, its runs could round differently."""
        name = compute_digest(self.get_path(jobs[0]).relative_to(self.root).parts)
        return transaction.write_atomically(self.root, name)

    def save_runs(
        self,
        jobs: Sequence[Job],
        records: Sequence[Record],
        arrays: Sequence[dict[str, Any]],
        final_checkpoints: Sequence[Checkpoint] = (),
    ) -> None:
        with self._write_atomically(jobs) as open_file:
            for job, checkpoint in zip(jobs, final_checkpoints, strict=False):
                with open_file(self.get_path(job).with_suffix(".pt")) as file:
                    _write_checkpoint(file, checkpoint)
            for job, record, run_arrays in zip(jobs, records, arrays, strict=True):
                with open_file(self.get_path(job).with_suffix(".npz")) as file:
                    np.savez_compressed(file, **run_arrays)
                with open_file(self.get_path(job)) as file:
                    file.write(encode_record({"format": FORMAT, **record}))
            for path, _ in filter(None, map(self.find_run, jobs)):
                self.archive_file(path, path.with_suffix(".npz"), path.with_suffix(".pt"))
        for job in jobs:
            self.get_work_path(job).unlink(missing_ok=True)

    def archive_file(self, path: Path, *companions: Path) -> Path:
        """Move a file that is being replaced into a store of its own under `.work/replaced`."""
        with path.open("rb") as file:
            archive = (
                self.root / ".work/replaced" / hashlib.file_digest(file, "sha256").hexdigest()[:16]
            )
        (directory := archive.joinpath(*path.parts[-3:-1])).mkdir(parents=True, exist_ok=True)
        # Copied first, so that a kill never parts a record from its arrays.
        for companion in filter(Path.exists, companions):
            shutil.copyfile(companion, directory / companion.name)
        path.replace(directory / path.name)
        for companion in companions:
            companion.unlink(missing_ok=True)
        return directory / path.name

    def save_checkpoints(self, jobs: Sequence[Job], checkpoints: Sequence[Checkpoint]) -> None:
        with self._write_atomically(jobs) as open_file:
            for job, checkpoint in zip(jobs, checkpoints, strict=True):
                with open_file(self.get_work_path(job)) as file:
                    _write_checkpoint(file, checkpoint)

    def load_checkpoint(self, job: Job) -> Checkpoint | None:
        """Return this run's checkpoint, unless it is damaged or other code wrote it."""
        if not (path := self.get_work_path(job)).exists():
            return None
        try:
            checkpoint = read_checkpoint(path)
        except DAMAGE_ERRORS:
            message = f"{path} is damaged or is not a checkpoint, so {job} starts again"
            warnings.warn(message, stacklevel=2)
            return None
        is_valid = checkpoint.record["source"] == job.source
        if job.parent_directory:
            is_valid &= checkpoint.record["invocation"] == job.invocation
        return checkpoint if is_valid and has_settings(checkpoint.record, job.settings) else None

    def load_parent_checkpoint(self, job: Job) -> Checkpoint | None:
        """Return the final checkpoint of the run that this one continues, if any."""
        if job.parent_directory is None:
            return None
        return read_final_checkpoint(job.parent_directory / f"seed{job.settings.seed}.pt")

    def archive_checkpoints(self, jobs: Sequence[Job]) -> None:
        for path in filter(Path.exists, map(self.get_work_path, jobs)):
            self.archive_file(path)

    @contextmanager
    def lock_runs(self, jobs: Sequence[Job]) -> Iterator[None]:
        with ExitStack() as locks:
            for job in jobs:
                try:
                    locks.enter_context(FileLock(self.get_work_path(job, ".lock"), timeout=0))
                except Timeout:
                    message = f"another process is training {job} in {self.root}"
                    raise RuntimeError(message) from None
            transaction.recover_transactions(self.root)
            yield
