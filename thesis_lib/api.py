"""The three calls that users make."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from thesis_lib.config import Values
from thesis_lib.engine.components import Factory
from thesis_lib.experiments.params import read_params
from thesis_lib.experiments.progress import Callback
from thesis_lib.experiments.results import StoredRun
from thesis_lib.experiments.signals import defer_interrupt
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.sweeps import resolve_jobs
from thesis_lib.experiments.tracking import read_tracked_runs
from thesis_lib.runs import Runs, train_runs


def train(
    env: str | Path | Factory = "maze0",
    method: str | Factory = "best",
    *,
    seeds: Iterable[int] = (0,),
    steps: int | None = None,
    out: str | Path = "scratch",
    name: str | None = None,
    workers: int = 1,
    device: str = "auto",
    env_settings: Values | None = None,
    profile: str | None = None,
    progress: bool = True,
    slurm: Values | None = None,
    sweep: Values | None = None,
    callback: Callback | Sequence[Callback] | None = None,
    **settings: Any,
) -> Runs:
    """Train one run per seed. The same call again resumes them, or reuses them if finished.

    `env` is a maze's name or path, a Gymnasium id, or a function that makes a Gymnasium
    environment. `method` is a name, or a `Selector` class whose arguments `goals` holds. `name`
    labels the runs; runs of your own code are reused only if they have one. Other keywords, such as
    `learner`, `goals` and `change`, are fields of `thesis_lib.config.RunConfig`; `profile` takes
    the defaults from a profile of `params.yaml`. `sweep` maps paths such as `learner.discount` to
    lists, and trains their grid. `callback` gets a DataFrame of each evaluation's scores and
    metrics. `slurm` sends the runs to a cluster, with submitit's options.
    """
    if "seed" in settings:
        raise ValueError("give seeds as a list, such as seeds=[0, 1]")
    defaults = read_params().defaults(profile) if profile else None
    overrides = {"steps": steps, "env": env_settings, **settings}
    with defer_interrupt():
        jobs = resolve_jobs(env, method, overrides, seeds, sweep, profile=defaults, name=name)
    store = Store(Path(out).expanduser().resolve())
    options = {"workers": workers, "device": device, "progress": progress, "slurm": slurm}
    return Runs(train_runs(jobs, store, callback=callback, **options))


def load(out: str | Path) -> Runs:
    """Return every finished run in a directory, whichever code trained it."""
    if not (paths := Store(Path(out).expanduser().resolve()).list_records()):
        raise FileNotFoundError(f"{out} holds no finished run")
    return Runs(map(StoredRun.read, paths))


def results(experiment: str) -> Runs:
    """Return the tracked runs that `params.yaml` names for an experiment. Stale ones warn."""
    return Runs(read_tracked_runs(read_params().entries(experiment)))
