"""The figures' notebooks, and the tracked runs that each reads."""

import json
import re

import pandas as pd

from thesis_lib.experiments.errors import suggest_name
from thesis_lib.experiments.params import Entry, read_params
from thesis_lib.experiments.provenance import ROOT
from thesis_lib.experiments.tracking import read_entry

NOTEBOOKS = ROOT / "notebooks"
# For an experiment whose walls change: where its final environment is trained from the start.
ORDINARY = {
    "recovery": ("coverage", "maze0"),
    "recovery_capped": ("coverage", "maze0"),
    "recovery_uncapped": ("coverage", "maze0"),
    "robot_recovery": ("robotics", "thesis_lib/FetchReachStuck-v0"),
}
# For an experiment with a verdict that reads a method of another one: that one, and the method.
REFERENCE_METHODS = {"samplers": ("coverage", "goalgan")}


def list_figure_notebooks() -> list[str]:
    """Return the names of the notebooks of the thesis's figures, in its order."""
    names = sorted(path.stem for path in NOTEBOOKS.glob("figure_*.ipynb"))
    return sorted(names, key=lambda name: [*map(int, name.split("_")[1:3])])


def _read_cells(notebook: str) -> list[str]:
    cells = json.loads((NOTEBOOKS / f"{notebook}.ipynb").read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in cells]


def read_title(notebook: str) -> str:
    return _read_cells(notebook)[0].splitlines()[0].removeprefix("# ")


def _find_in_cells(pattern: str, notebook: str) -> list[str]:
    return list(dict.fromkeys(re.findall(pattern, "\n".join(_read_cells(notebook)))))


def list_figures(notebook: str) -> list[str]:
    return _find_in_cells(r'\bshow\(.*, "(\w+)"\)', notebook)


def list_loaded_experiments(notebook: str) -> list[str]:
    return _find_in_cells(r'\b(?:results|scores)\("(\w+)"\)', notebook)


def list_experiments(name: str) -> list[str]:
    """Return an experiment itself, or those that a notebook reads."""
    experiments = list(read_params().experiments)
    notebooks = [path.stem for path in NOTEBOOKS.glob("*.ipynb")]
    if name in experiments:
        return [name]
    if name not in notebooks:
        hint = suggest_name(name, [*experiments, *notebooks])
        raise ValueError(f"{name!r} is neither an experiment nor a notebook{hint}")
    return list_loaded_experiments(name)


def list_entries(name: str) -> list[Entry]:
    """Return the runs of those experiments, and those that they are compared with."""
    params, entries = read_params(), []
    for experiment in list_experiments(name):
        entries += (own := params.entries(experiment))
        if experiment in ORDINARY:
            (source, env), methods = ORDINARY[experiment], {entry.job.method for entry in own}
            peaks = (entry for entry in params.entries(source) if entry.job.env == env)
            entries += [entry for entry in peaks if entry.job.method in methods]
        if experiment in REFERENCE_METHODS:
            source, method = REFERENCE_METHODS[experiment]
            entries += [entry for entry in params.entries(source) if entry.job.method == method]
    return entries


def select_entries(
    name: str, env: str | None, method: str | None, seed: int | None = None
) -> list[Entry]:
    """Return those of `list_entries` that match. There must be some."""
    candidates = list_entries(name)
    entries = [
        entry
        for entry in candidates
        if env in (None, entry.job.env)
        and method in (None, entry.job.method)
        and seed in (None, entry.job.settings.seed)
    ]
    if not entries:
        raise ValueError(
            f"{name} has no such run; it has the environments "
            f"{sorted({entry.job.env for entry in candidates})} and the methods "
            f"{sorted({entry.job.method for entry in candidates})}"
        )
    return entries


def trace(
    figure: str, env: str | None = None, method: str | None = None, step: int | None = None
) -> pd.DataFrame:
    """Return a row per tracked run behind a plotted number: its seed, commit, file and settings.

    `figure` is a number such as "4.4", a notebook or an experiment. `env`, `method` and `step` are
    those of a row of the figure's CSV file. Without `step`, each run gives its last evaluation.
    """
    if not isinstance(figure, str):
        raise ValueError(f"give the figure as text, since 4.1 and 4.10 are one number: {figure!r}")
    name = re.sub(r"^(?=\d)", "figure_", figure).replace(".", "_")
    rows, steps = {}, set()
    for entry in select_entries(name, env, method):
        record = (run := read_entry(entry)).record
        steps.update((curve := record["curve"])["step"])
        if step is None or step in curve["step"]:
            index = -1 if step is None else curve["step"].index(step)
            rows[run.path] = {
                **{"experiment": entry.owner, "env": run.env, "method": run.method},
                **{"seed": run.seed} | {column: values[index] for column, values in curve.items()},
                **{"commit": record["commit"], "hardware": record["hardware"]},
                **{"path": run.path, "settings": record["settings"]},
            }
    if step is not None and not rows:
        nearest = min(steps, key=lambda other: abs(other - step))
        raise ValueError(f"no run was evaluated at step {step}; the nearest step is {nearest}")
    return pd.DataFrame(rows.values())
