"""Run the trials of `trials.yaml` that `trials.csv` lacks, and add their rows.

python tuning/tune.py [workers]
"""

import json
import sys
from pathlib import Path

import pandas as pd

from thesis_lib.config import merge_values
from thesis_lib.experiments.jobs import Job, resolve_job
from thesis_lib.experiments.provenance import ROOT
from thesis_lib.experiments.runner import run_jobs
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.yaml_reader import read_yaml

TABLE = Path(__file__).with_name("trials.csv")
STORE = Store(ROOT / "build" / "tuning")


def trial_jobs() -> dict[tuple[str, str, str], list[Job]]:
    """(stage, method, changes) → one run per maze and seed."""
    plan, trials = read_yaml(TABLE.with_suffix(".yaml")), {}
    for name, stage in plan["stages"].items():
        defaults = stage.get("starting_point", plan["starting_point"])
        for method, changes in ((m, c) for m, listed in stage["trials"].items() for c in listed):
            weighting = stage.get("weightings", {}).get(method)
            own = {"representation": {"weighting": weighting}} if weighting else {}
            values = merge_values(stage["settings"], own, changes)
            trials[name, method, json.dumps(changes)] = [
                resolve_job(env, method, values | {"seed": seed}, defaults)
                for env, seed in stage["runs"]
            ]
    return trials


def main(workers: int = 1) -> None:
    rows = pd.read_csv(TABLE).to_dict("records") if TABLE.exists() else []
    done = {(row["stage"], row["method"], row["changes"]) for row in rows}
    trials = {key: jobs for key, jobs in trial_jobs().items() if key not in done}
    run_jobs([job for jobs in trials.values() for job in jobs], STORE, workers)
    for (stage, method, changes), jobs in trials.items():
        records = [record for _, record in filter(None, map(STORE.find_run, jobs))]
        coverage = pd.DataFrame([record["curve"]["coverage"] for record in records]).fillna(0)
        areas = coverage.mean(axis=1)
        seconds = sum(record["curve"]["seconds"][-1] for record in records) / len(jobs)
        rows.append(
            {"stage": stage, "method": method, "changes": changes, "runs": len(jobs)}
            | {"area": areas.mean(), "area_std": areas.std(), "final": coverage.iloc[:, -1].mean()}
            | {"seconds_per_run": round(seconds), "commit": (records[0]["commit"] or "")[:8]}
        )
    table = pd.DataFrame(rows).round(3)
    table.to_csv(TABLE, index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
