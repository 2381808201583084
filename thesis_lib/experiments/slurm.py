"""Send batches of runs to Slurm, a job each. The store must lie where the nodes can reach it."""

import re
import subprocess
import time
from collections.abc import Sequence
from math import ceil
from typing import Any

import submitit
import torch
from submitit.helpers import DelayedSubmission
from tqdm import tqdm

from thesis_lib.config import Values
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.planning import choose_device, list_missing_jobs, plan_batches
from thesis_lib.experiments.provenance import compute_digest
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.transaction import recover_transactions
from thesis_lib.experiments.worker import train_batch

DEFAULTS = {"time": 240, "cpus_per_task": 2, "mem": "8G", "gpus_per_node": 1}
MAX_TIMEOUTS = 100
POLL_SECONDS = 10
# A busy controller fails some queries. The wait ends only after this many failures in a row.
MAX_QUERY_ATTEMPTS = 30


def parse_minutes(time_limit: Any) -> int:
    """Read a time limit in any of sbatch's forms. submitit takes whole minutes only."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+(?::\d+){0,2})", str(time_limit).strip())):
        raise ValueError(f"slurm.time must be minutes or [d-]hh:mm:ss, not {time_limit!r}")
    fields = [int(field) for field in match[2].split(":")]
    starts_with_hours = match[1] is not None or len(fields) == 3
    unit_seconds = (3600, 60, 1) if starts_with_hours else (60, 1)
    seconds = sum(field * unit for field, unit in zip(fields, unit_seconds, strict=False))
    return int(match[1] or 0) * 24 * 60 + ceil(seconds / 60)


class _Task:
    def __call__(self, jobs: list[Job], store: Store, device: str) -> None:
        train_batch(jobs, store, choose_device(device))

    def checkpoint(self, *arguments: Any) -> DelayedSubmission:
        """Pre-empted or out of time, the job is queued again, and resumes from the store."""
        return DelayedSubmission(self, *arguments)


class Cluster:
    def __init__(self, options: Values, store: Store, device: str) -> None:
        """`options` are those of submitit's `SlurmExecutor`."""
        self._store, self._device = store, device
        self._name = f"thesis_lib-{compute_digest(str(store.root))[:8]}"
        options = DEFAULTS | ({"gpus_per_node": 0} if device == "cpu" else {}) | dict(options)
        options["gpus_per_node"] = options["gpus_per_node"] or None
        options["time"] = parse_minutes(options["time"])
        self._node_device = torch.device("cuda" if options["gpus_per_node"] else "cpu")
        self._executor = submitit.SlurmExecutor(store.root / ".work" / "slurm", MAX_TIMEOUTS)
        self._executor.update_parameters(**options | {"job_name": self._name})

    def _query_queue(self, *options: str) -> list[str]:
        command = ["squeue", "--me", "--noheader", "--array", f"--name={self._name}", *options]
        for _ in range(MAX_QUERY_ATTEMPTS):
            process = subprocess.run(command, capture_output=True, text=True)
            if process.returncode == 0:
                return process.stdout.split()
            time.sleep(POLL_SECONDS)
        raise RuntimeError(
            f"squeue failed {MAX_QUERY_ATTEMPTS} times: {process.stderr.strip()}. The jobs "
            "go on, and the same command waits for them"
        )

    def wait_for_jobs(self, progress: bool) -> None:
        """Wait until the store has no job left, also of an earlier command.

        submitit's own wait hangs on a killed job where Slurm keeps no accounts.
        """
        total = remaining = len(self._query_queue("--format=%i"))
        with tqdm(desc="Slurm", total=total, unit="job", disable=not (progress and total)) as bar:
            try:
                while remaining:
                    time.sleep(POLL_SECONDS)
                    remaining = len(self._query_queue("--format=%i"))
                    bar.update(total - remaining - bar.n)
            except KeyboardInterrupt:
                subprocess.run(["scancel", "--me", f"--name={self._name}"], check=False)
                raise

    def train_jobs(self, jobs: Sequence[Job], progress: bool) -> int:
        self.wait_for_jobs(progress)
        if not (missing := list_missing_jobs(jobs, self._store)):
            return 0
        batches = plan_batches(missing, self._store, self._node_device)
        with self._executor.batch():
            submitted = [
                self._executor.submit(_Task(), b, self._store, self._device) for b in batches
            ]
        self.wait_for_jobs(progress)
        recover_transactions(self._store.root)
        entries = self._query_queue("--states=all", "--format=%i=%T")
        states = dict(entry.split("=") for entry in entries)
        errors = [
            f"job {job.job_id} ({states.get(job.job_id, 'gone')}) did not finish "
            f"{'; '.join(map(str, batch))}. Its log is {job.paths.stderr}"
            for job, batch in zip(submitted, batches, strict=True)
            if not all(map(self._store.is_current, batch))
        ]
        if errors:
            raise RuntimeError("\n".join([*errors, "The same command resumes them."]))
        return len(missing)
