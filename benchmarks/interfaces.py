"""Seconds that a user waits, at a usual size and at ten times it: `make bench-interfaces`.

Each case has a new process, and its time includes starting Python and importing the library.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import pandas as pd
import torch
import yaml

from thesis_lib.analysis.table_formats import format_markdown
from thesis_lib.experiments.params import read_params
from thesis_lib.experiments.provenance import ROOT, describe_hardware
from thesis_lib.experiments.records import read_record
from thesis_lib.experiments.store import Store
from thesis_lib.profiles import copy_pipeline

TRAININGS = {
    "48,000 steps, nothing compiled yet": "steps=48_000",
    "the same call again": "steps=48_000",
    "another seed": "steps=48_000, seeds=[1]",
    "10× the steps": "steps=480_000",
    "10× the seeds": "steps=48_000, seeds=range(2, 12)",
    "10× the area (16×16)": "'generated-16x16-0', steps=48_000",
}
RESULTS = "import thesis_lib as tl; tl.results('coverage').curves"
ON_COVERAGE = ("figure_4_4", "figure_4_5", "figure_4_8")


def measure_seconds(directory: Path, *arguments: str) -> float:
    changes = {"TORCHINDUCTOR_CACHE_DIR": str(directory / "compiled"), "PYTHONPATH": str(directory)}
    began = perf_counter()
    subprocess.run(
        [sys.executable, *arguments], cwd=directory, env=os.environ | changes, check=True
    )
    return round(perf_counter() - began, 1)


def multiply_seeds(directory: Path, times: int) -> None:
    """Copies of the tracked `coverage` runs under new seeds. They serve for timing only."""
    params = read_params().model_dump()
    seeds = params["experiments"]["coverage"]["seeds"]
    for path in Store(directory / "data/runs/coverage").list_records():
        record = read_record(path)
        for seed in range(record["settings"]["seed"], times * len(seeds), len(seeds))[1:]:
            record["settings"]["seed"] = seed
            (copy := path.with_stem(f"seed{seed}")).write_text(json.dumps(record))
            shutil.copy(path.with_suffix(".npz"), copy.with_suffix(".npz"))
    params["experiments"]["coverage"]["seeds"] = list(range(times * len(seeds)))
    (directory / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))


def measure(directory: Path) -> dict[str, float]:
    def draw(name: str) -> float:
        return measure_seconds(directory, "-m", "thesis_lib", "draw", name)

    copy_pipeline("laptop", directory)
    for name in ("data/runs", "data/fixtures"):
        shutil.copytree(ROOT / name, directory / name)
    times = {"`import thesis_lib`": measure_seconds(directory, "-c", "import thesis_lib")}
    for name, arguments in TRAININGS.items():
        code = f"import thesis_lib as tl; tl.train({arguments}, progress=False)"
        times[f"`tl.train`: {name}"] = measure_seconds(directory, "-c", code)
    times["`tl.results`"] = measure_seconds(directory, "-c", RESULTS)
    for name in yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]:
        if name != "train":
            times[name] = draw(name)
    multiply_seeds(directory, 10)
    times["`tl.results`: 10× the seeds"] = measure_seconds(directory, "-c", RESULTS)
    return times | {f"{name}: 10× the seeds": draw(name) for name in ON_COVERAGE}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        table = pd.DataFrame(measure(Path(scratch)).items(), columns=["", "seconds"])
    print(report := f"{describe_hardware(torch.device('cpu'))}.\n\n{format_markdown(table)}")
    Path(__file__).with_suffix(".md").write_text(report, encoding="utf-8")
