"""What the DVC stages and the Makefile do."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from thesis_lib.experiments.figures import NOTEBOOKS
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.limits import check_settings
from thesis_lib.experiments.params import Entry, read_params
from thesis_lib.experiments.planning import choose_device, list_missing_jobs
from thesis_lib.experiments.provenance import ROOT, has_uncommitted_changes
from thesis_lib.experiments.records import encode_record
from thesis_lib.experiments.runner import run_jobs
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.tracking import read_entry, track_runs, write_fixture_file
from thesis_lib.runs import Runs

BUILD = ROOT / "build"
# A worker takes up to a gigabyte, and laptops have more cores than that allows.
MAX_WORKERS = 8
SUMMARY_POINT_COUNT = 10


def list_owned_entries() -> Iterator[Entry]:
    """Yield each run once, under the first experiment that names it."""
    for name, entries in read_params().all_entries():
        yield from (entry for entry in entries if entry.owner == name)


def train_jobs(jobs: list[Job], store: Store, workers: int | None, device: str) -> int:
    """Train on this machine's cores or GPU, or on Slurm if `params.yaml` says so."""
    if (slurm := read_params().slurm) is not None:
        return run_jobs(jobs, store, device=device, slurm=slurm)
    if workers is None:
        is_on_cpu = choose_device(device).type == "cpu"
        workers = min(MAX_WORKERS, joblib.cpu_count(only_physical_cores=True)) if is_on_cpu else 1
    return run_jobs(jobs, store, workers, device)


def write_summary(experiment: str, runs: Runs) -> None:
    """Write each method's mean coverage for DVC: at the last evaluation, and along the run."""
    table = pd.DataFrame(columns=["method", "percent_of_run", "coverage"])
    if len(runs):
        curves = runs.curves.fillna({"coverage": 0})
        # An experiment's runs can differ in length.
        shares = curves.step / curves.groupby(["env", "method", "seed"]).step.transform("max")
        curves["percent_of_run"] = np.ceil(SUMMARY_POINT_COUNT * shares) * 100 / SUMMARY_POINT_COUNT
        points = curves.groupby(["method", "percent_of_run", "env", "seed"], sort=False).coverage
        table = points.last().groupby(level=[0, 1]).mean().round(3).reset_index()
    (directory := ROOT / "data" / "summaries").mkdir(parents=True, exist_ok=True)
    table.to_csv(directory / f"{experiment}.csv", index=False)
    finals = table.groupby("method").coverage.last().to_dict()
    (directory / f"{experiment}.json").write_bytes(encode_record(finals))


def train_experiment(experiment: str, workers: int | None = None, device: str = "auto") -> int:
    """Train the runs that an experiment lacks, and return their number."""
    entries = [entry for entry in read_params().entries(experiment) if entry.owner == experiment]
    (ROOT / "data" / "runs" / experiment).mkdir(parents=True, exist_ok=True)
    write_fixture_file(experiment, runs := track_runs(entries))
    jobs = list_missing_jobs([run.job for run in runs], entries[0].store) if runs else []
    if jobs and has_uncommitted_changes():
        message = (
            "The training code has uncommitted changes, so `make verify` will refuse these runs"
        )
        warnings.warn(message, stacklevel=2)
    count = train_jobs(jobs, entries[0].store, workers, device) if jobs else 0
    write_summary(experiment, Runs(map(read_entry, entries)))
    return count


def prepend_python_path(directory: Path) -> str:
    """Return the value of `PYTHONPATH` with `directory` as its first entry."""
    return os.pathsep.join(filter(None, [str(directory), os.environ.get("PYTHONPATH")]))


def _execute_notebook(notebook: Path, output: Path | None, **options: Any) -> Any:
    import papermill  # with nbformat, two seconds that other commands need not wait

    # The kernel must import this copy of the library, whichever one is installed.
    os.environ["PYTHONPATH"] = prepend_python_path(ROOT)
    return papermill.execute_notebook(
        notebook,
        output,
        kernel_name="python3",
        cwd=NOTEBOOKS,
        progress_bar=False,
        coalesce_streams=True,  # or timing decides how printed text is split, and so the file
        stderr_file=sys.stderr,
        extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
        **options,
    )


def run_training_notebook(experiment: str, workers: int | None, device: str) -> None:
    read_params().jobs(experiment)
    # An error in a later experiment should not wait for hours of training to be found.
    # The robots come last, and a machine without their libraries can train all that is before them.
    with suppress(ModuleNotFoundError):
        for entry in list_owned_entries():
            check_settings(entry.job.settings)
    (logs := BUILD / "logs").mkdir(parents=True, exist_ok=True)
    parameters = {"experiment": experiment, "workers": workers, "device": device}
    _execute_notebook(
        NOTEBOOKS / "train.ipynb", logs / f"train_{experiment}.ipynb", parameters=parameters
    )


def draw_notebook(name: str) -> None:
    """Run a figure's notebook in place, and let it write to `data/figures`."""
    import nbformat

    path = NOTEBOOKS / f"{name}.ipynb"
    os.environ["THESIS_LIB_SAVE"] = "1"
    notebook = _execute_notebook(path, None)
    # Timings and versions would change the file on every run.
    notebook.metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
    }
    for cell in notebook.cells:
        cell.metadata = {}
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")
