"""Whole-loop steps per second on one core, beside Stable-Baselines3, SBX and rejax: `make bench`.

python benchmarks/compare.py PEERS_PYTHON [SUITE ...]
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from thesis_lib.experiments.provenance import describe_hardware
from thesis_lib.pipeline import prepend_python_path

HERE = Path(__file__).parent
SMALL = {"hidden": [128] * 3, "batch_size": 256, "steps_per_update": 8}
LARGE = {"hidden": [512] * 3, "batch_size": 2000, "steps_per_update": 1, "parallel_episodes": 1}
PIXELS = {"hidden": [64] * 3, "batch_size": 256, "steps_per_update": 12, "parallel_episodes": 64}
ROBOTS = {"hidden": [128] * 3, "batch_size": 256, "steps_per_update": 4, "parallel_episodes": 8}
# Label → Gymnasium id and its options.
ROBOT_TASKS: dict[str, tuple[str, dict[str, Any]]] = {
    "Stock FetchPush": ("FetchPush-v4", {}),
    "FetchPush (Maze), stock physics": ("thesis_lib/FetchPushMaze-v0", {}),
    "FetchPush (Maze), coarse physics": ("thesis_lib/FetchPushMaze-v0", {"coarse": True}),
    "AntMaze, coarse physics": ("thesis_lib/AntMaze-v0", {"coarse": True}),
}
SB3, SBX = "Stable-Baselines3 DDPG + HER", "SBX DDPG"
# A function of `measure.py`, without its prefix, and its arguments.
type Case = tuple[str, dict[str, Any]]


def create_our_case(
    learner: Any, iterations: int, method: str, runs: int, env: str = "maze0", **options: Any
) -> Case:
    arguments = {"iterations": iterations, "methods": [method], "runs": runs, "envs": [env]}
    return "ours", {"learner": learner, "options": options, **arguments}


def create_sb3_cases(
    learner: Any, sb3_steps: int, sbx_steps: int, env: str = "maze0", **options: Any
) -> dict[str, Case]:
    arguments = {"learner": learner, "env": env, "options": options}
    return {
        SB3: ("sb3", {"steps": sb3_steps, "name": "sb3", **arguments}),
        SBX: ("sb3", {"steps": sbx_steps, "name": "sbx", **arguments}),
    }


# Suite → size → cases.
SUITES: dict[str, dict[str, dict[str, Case]]] = {
    "mazes": {
        "3×128, batch 256, an update per 8 steps": {
            **create_sb3_cases(SMALL, 1920, 5760),
            "rejax DDPG, 8 runs": ("rejax", {"learner": SMALL, "steps": 960, "runs": 8}),
            "rejax DDPG, one run": ("rejax", {"learner": SMALL, "steps": 5760, "runs": 1}),
            "SVGG, 8 runs": create_our_case(SMALL, 4, "svgg", 8),
            "SVGG, one run": create_our_case(SMALL, 12, "svgg", 1),
            "hidden matrix products alone": (
                "products",
                {"learner": SMALL, "runs": 8, "updates": 80},
            ),
        },
    },
    "large": {
        "3×512, batch 2,000, an update per step": {
            **create_sb3_cases(LARGE, 10, 10),
            "SVGG, one run": create_our_case(LARGE, 1, "svgg", 1),
            "hidden matrix products alone": (
                "products",
                {"learner": LARGE, "runs": 1, "updates": 5},
            ),
        },
    },
    "pixels": {
        "3×64, batch 256, an update per 12 steps; the peers see coordinates, and we see frames": {
            **create_sb3_cases(PIXELS, 3840, 19_200),
            "DROIDE, 8 runs": create_our_case(PIXELS, 21, "droide", 8),
            "DROIDE, one run": create_our_case(PIXELS, 21, "droide", 1),
        },
    },
    "robots": {
        f"{label}: 3×128, batch 256, an update per 4 steps": {
            **create_sb3_cases(ROBOTS, 1280, 1280, env, **options),
            "SVGG, one run": create_our_case(ROBOTS, 4, "svgg", 1, env, **options),
        }
        for label, (env, options) in ROBOT_TASKS.items()
    },
}


def measure_case(case: Case, peers_python: str) -> dict[str, Any]:
    python = peers_python if case[0] in ("sb3", "rejax") else sys.executable
    environment = os.environ | {"PYTHONPATH": prepend_python_path(HERE.parent)}
    command = [python, str(HERE / "measure.py"), case[0], json.dumps(case[1])]
    process = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE)
    return json.loads(process.stdout.splitlines()[-1])


def format_table(results: dict[str, dict[str, Any]]) -> list[str]:
    rates = pd.DataFrame({name: result["rates"] for name, result in results.items()})
    medians = rates.median()
    fastest_peer = medians[[name for name in medians.index if "DDPG" in name]].max()
    lines = ["| | steps/s (range) | × fastest peer | × SB3 | peak MB |", "|---" * 5 + "|"]
    for name, result in results.items():
        digits = 0 if medians[name] > 100 else 1
        low, median, high = (f"{rate:,.{digits}f}" for rate in rates[name].quantile([0, 0.5, 1]))
        ratios = [f"{medians[name] / base:.2f}" for base in (fastest_peer, medians[SB3])]
        cells = [name, f"{median} ({low} to {high})", *ratios, f"{result['memory']:.0f}"]
        lines.append("| " + " | ".join(cells) + " |")
    return lines


def run_suite(suite: str, peers_python: str) -> None:
    lines = [f"One core of {describe_hardware(torch.device('cpu'))}, torch {torch.__version__}."]
    for size, cases in SUITES[suite].items():
        results = {name: measure_case(case, peers_python) for name, case in cases.items()}
        lines += ["", f"**{size}**", "", *format_table(results)]
    print(report := "\n".join(lines))
    (HERE / f"{suite}.md").write_text(report + "\n", encoding="utf-8")


if __name__ == "__main__":
    for suite_name in sys.argv[2:] or SUITES:
        run_suite(suite_name, sys.argv[1])
