"""Check a GPU against the CPU, time it beside rejax, and train a stage on it: `make gpu-check`.

python benchmarks/gpu.py [PEERS_PYTHON]

It needs neither DVC nor Gymnasium. All cases compile at once, and are then timed one at a time.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import measure

HERE = Path(__file__).resolve().parent
TOLERANCE = 0.01
SMALL = {"hidden": [64] * 3, "batch_size": 256, "steps_per_update": 8}
LARGE = {"hidden": [512] * 3, "batch_size": 2000, "steps_per_update": 1}
MAZES = ["maze0", "maze1", "maze2", "maze3"]
# Size → the learner, the number of runs, our methods, and the timed iterations.
SIZES: dict[str, tuple[dict[str, Any], int, list[str], int]] = {
    "128 runs; 3×64, batch 256, an update per 8 steps": (SMALL, 128, ["svgg", "mega"], 120),
    "1 run; 3×512, batch 2,000, an update per step": (LARGE, 1, ["svgg"], 12),
    "4 such runs": (LARGE, 4, ["svgg"], 12),
}


def measure_update_error() -> float:
    """Compare a short run, compiled and captured on the GPU, with a plain one on the CPU.

    Return the distance between their actors, relative to how far the weights moved.
    """
    import torch

    from thesis_lib.core.runtime import Runtime
    from thesis_lib.engine.trainer import Trainer
    from thesis_lib.experiments.jobs import resolve_job

    learner = {"warm_up": 1, "random_steps": 960, "steps_per_update": 120, "learning_rate": 3e-4}
    job = resolve_job("maze0", "random", {"steps": 3840, "learner": learner})
    specs, changes = [job.with_seed(seed).spec for seed in range(5)], []
    for runtime in (Runtime("cpu"), Runtime("cuda", compiles=True)):
        trainer = Trainer(specs, runtime)
        actor = trainer.learner.actor.values  # type: ignore[attr-defined]
        initial = actor.clone()
        while not trainer.is_finished:
            trainer.run_iteration()
        changes.append((actor - initial).cpu())
    errors = torch.norm(changes[1] - changes[0], dim=1) / torch.norm(changes[0], dim=1)
    # Now and then, rounding moves one run's ReLU across its kink.
    return errors.median().item()


def train_stage() -> list[str]:
    """Train the smoke profile's `coverage` through papermill. Return the recorded devices."""
    from thesis_lib.experiments.records import read_record
    from thesis_lib.experiments.store import Store
    from thesis_lib.pipeline import prepend_python_path
    from thesis_lib.profiles import copy_pipeline

    with tempfile.TemporaryDirectory() as name:
        copy_pipeline("smoke", directory := Path(name))
        command = [sys.executable, "-m", "thesis_lib", "stage", "coverage", "--device", "cuda"]
        changes = {"PYTHONPATH": prepend_python_path(directory), "THESIS_LIB_EAGER": "1"}
        subprocess.run(command, cwd=directory, env=os.environ | changes, check=True, stdout=2)
        records = map(read_record, Store(directory / "data/runs/coverage").list_records())
        return sorted({record["failure"] or record["device"] for record in records})


def serve_case(name: str, arguments: str) -> None:
    """Run in a child process: print a check's result, or wait for a line and then print a rate."""
    if name in ("measure_update_error", "train_stage"):
        print(json.dumps(globals()[name]()))
        return
    train = getattr(measure, name)(**json.loads(arguments))
    print("ready", flush=True)
    input()
    print(json.dumps(measure.measure_rate(train)))


def start_case(python: str, name: str, **arguments: Any) -> "subprocess.Popen[str]":
    from thesis_lib.pipeline import prepend_python_path

    changes = {
        "PYTHONPATH": prepend_python_path(HERE.parent),
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }
    command = [python, __file__, "--case", name, json.dumps(arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | changes, text=True, **pipes)  # type: ignore[call-overload]


def read_result(process: "subprocess.Popen[str]") -> Any:
    output, _ = process.communicate("\n")
    return None if process.returncode else json.loads(output.splitlines()[-1])


def main(peers_python: str = sys.executable) -> None:
    import torch

    from thesis_lib.experiments.planning import choose_device
    from thesis_lib.experiments.provenance import describe_hardware

    title = f"{describe_hardware(choose_device('cuda'))}, torch {torch.__version__}."
    checks = [start_case(sys.executable, name) for name in ("measure_update_error", "train_stage")]
    cases = {}
    for size, (learner, runs, methods, iterations) in SIZES.items():
        common = {"learner": learner, "runs": runs}
        ours = {"methods": methods, "iterations": iterations, "envs": MAZES, "device": "cuda"}
        cases[size] = (
            start_case(sys.executable, "prepare_ours", **common, **ours),
            start_case(peers_python, "prepare_rejax", **common, steps=iterations * 960),
        )
    error, devices = map(read_result, checks)
    for process in (process for pair in cases.values() for process in pair):
        assert process.stdout
        process.stdout.readline()
    lines = [title, "", "| steps/s | thesis_lib | rejax | ratio |", "|---" * 4 + "|"]
    for size, processes in cases.items():
        rate, peer_rate = (read_result(process) or float("nan") for process in processes)
        lines.append(f"| {size} | {rate:,.0f} | {peer_rate:,.0f} | {rate / peer_rate:.2f} |")
    print(report := "\n".join(lines))
    print(f"Relative error of a short run against the CPU: {error}. A stage trained on: {devices}.")
    if error is None or not error < TOLERANCE or devices != ["cuda"] or "nan" in report:
        sys.exit(f"error: a case failed, or the error is above {TOLERANCE}")
    (HERE / "gpu.md").write_text(report + "\n", encoding="utf-8")


if __name__ == "__main__":
    serve_case(*sys.argv[2:]) if sys.argv[1:2] == ["--case"] else main(*sys.argv[1:])
