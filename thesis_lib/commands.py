"""What `thesis-lib train`, `list`, `compare` and `plot` do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from thesis_lib import api
from thesis_lib.config import RunConfig
from thesis_lib.experiments.errors import suggest_name
from thesis_lib.experiments.sweeps import replace_setting
from thesis_lib.experiments.yaml_reader import parse_yaml
from thesis_lib.runs import Runs

SETTING_NAMES = (RunConfig.model_fields.keys() | {"env_settings"}) - {"env", "seed"}


def parse_assignment(option: str, text: str) -> tuple[str, Any]:
    """`key.path=value`, where the value is YAML."""
    key_path, separator, value = (part.strip() for part in text.partition("="))
    if not (separator and key_path and value):
        raise ValueError(f"{option} takes key=value, such as learner.batch_size=128, not {text!r}")
    if (name := key_path.partition(".")[0]) not in SETTING_NAMES:
        hint = suggest_name(name, SETTING_NAMES)
        raise ValueError(f"{option} {key_path}: there is no such setting{hint}")
    try:
        # A sweep's values need no brackets.
        return key_path, parse_yaml(f"[{value}]" if option == "--sweep" else value)
    except yaml.YAMLError:
        raise ValueError(f"{option} {key_path}: {value!r} is not a value in YAML") from None


def train_runs(
    assignments: Sequence[str], axes: Sequence[str], tensorboard: str | None, **options: Any
) -> None:
    for text in assignments:
        options = replace_setting(options, *parse_assignment("--set", text))
    options["sweep"] = dict(parse_assignment("--sweep", text) for text in axes)
    if tensorboard:
        from thesis_lib.callbacks import TensorBoard

        options["callback"] = TensorBoard(tensorboard)
    print_runs(api.train(**options))


def print_runs(runs: Runs) -> None:
    last = runs.curves.groupby(["env", "method", "seed"], sort=False).tail(1)
    columns = ["env", "method", "seed", "step", "coverage", "seconds"]
    print(last[columns].round({"coverage": 3, "seconds": 0}).to_string(index=False))


def load_runs(directories: Sequence[str], baselines: str | None = None) -> Runs:
    """`baselines` adds a tracked experiment's runs on the same environments."""
    runs = [run for directory in directories for run in api.load(directory).runs]
    if not baselines:
        return Runs(runs)
    envs, tracked = {run.env for run in runs}, api.results(baselines).runs
    if not (shared := [run for run in tracked if run.env in envs]):
        raise ValueError(f"--baselines {baselines} has no run on {', '.join(sorted(envs))}")
    return Runs([*runs, *shared])


def list_runs(directories: Sequence[str]) -> None:
    print_runs(load_runs(directories))


def compare_runs(directories: Sequence[str], baselines: str | None, score: str) -> None:
    from thesis_lib.analysis import statistics

    scores = statistics.scores(load_runs(directories, baselines).curves)
    print(statistics.by_environment(scores, score).to_string())


def plot_runs(directories: Sequence[str], baselines: str | None, column: str, output: Path) -> None:
    from thesis_lib.analysis import plots

    runs = load_runs(directories, baselines)
    table: pd.DataFrame = runs.curves if column in runs.curves else runs.metrics
    names = [*runs.curves.columns, *runs.metrics.columns]
    if column not in table or column in ("env", "method"):
        raise ValueError(f"--column {column!r} is not recorded{suggest_name(column, names)}")
    output.parent.mkdir(parents=True, exist_ok=True)
    plots.curves(table, column).savefig(output, format=output.suffix[1:] or "png")
    print(output)
