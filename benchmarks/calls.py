"""Seconds for the calls that develop a method, at a usual size and at ten times it.

`make bench-interfaces` runs it. The calls share one process, as in a notebook, so a shape is
compiled only once; each command has a process of its own.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from time import perf_counter
from typing import Any

import gymnasium
import numpy as np
import pandas as pd
import torch

import thesis_lib as tl
from thesis_lib import callbacks
from thesis_lib.analysis.table_formats import format_markdown
from thesis_lib.experiments.provenance import ROOT, describe_hardware

STEPS = 24_000
SCALES = (1, 10)


class TimedCallback:
    def __init__(self, callback: Any) -> None:
        self.callback, self.seconds = callback, 0.0

    def __call__(self, rows: pd.DataFrame) -> None:
        self.seconds += measure_seconds(self.callback, rows)

    def close(self) -> None:
        self.seconds += measure_seconds(self.callback.close)


def measure_seconds(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    start_time = perf_counter()
    function(*arguments, **keywords)
    return perf_counter() - start_time


def step_wrapper(step_count: int) -> None:
    env = tl.GoalSelectionWrapper(gymnasium.make("thesis_lib/PointMaze-v0"), "svgg", seed=0)
    for step, action in enumerate(np.random.default_rng(0).uniform(-1, 1, (step_count, 2))):
        if step % 30 == 0:
            env.reset()
        env.step(action)


def run_command(*arguments: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "thesis_lib", *arguments], check=True, stdout=subprocess.DEVNULL
    )


def measure_calls(scale: int, short: tl.Runs, robot: tl.Runs) -> dict[str, str]:
    timed = {"`TensorBoard`": callbacks.TensorBoard(), "`LivePlot`": callbacks.LivePlot()}
    timers = {name: TimedCallback(callback) for name, callback in timed.items()}
    options: dict[str, Any] = {"progress": False, "out": f"sweep{scale}"}
    sweep = {"learner.learning_rate": np.linspace(1e-3, 3e-3, 2 * scale).round(5)}
    wide = tl.train(method="mega", steps=1, learner={"hidden": [64 * scale] * 3}, progress=False)
    total = measure_seconds(
        short.continue_training,
        (1 + 2 * scale) * STEPS,
        callback=[*timers.values()],
        progress=False,
    )
    seconds = {
        f"`continue_training` by {2 * STEPS:,} steps": total,
        f"`sweep` of 2 points, {STEPS // 4:,} steps each": measure_seconds(
            tl.train, method="mega", steps=STEPS // 4, evaluations=4, sweep=sweep, **options
        ),
        "`export_policy`, layers 64 wide": measure_seconds(wide.export_policy, "policy.pt2"),
        "`record_video`, 4 maze episodes": measure_seconds(
            short.record_video, "maze.mp4", episodes=4 * scale
        ),
        "`record_video`, 4 Fetch episodes": measure_seconds(
            robot.record_video, "robot.gif", episodes=4 * scale
        ),
        "`GoalSelectionWrapper`, 3,000 steps": measure_seconds(step_wrapper, 3000 * scale),
    }
    for command in ("list", "compare", "plot"):
        name = f"`thesis-lib {command}` on that sweep"
        seconds[name] = measure_seconds(run_command, command, options["out"])
    results = {name: f"{value:.1f}" for name, value in seconds.items()}
    shares = {name: timer.seconds / total for name, timer in timers.items()}
    return results | {f"{k}'s share of continuing": f"{v:.1%}" for k, v in shares.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path("compiled").resolve())
        short = tl.train(method="mega", steps=STEPS, evaluations=2, progress=False)
        robot = tl.load(ROOT / "data/runs/stock_robots").where(0, "FetchPush-v4", "mega")
        table = pd.DataFrame({f"{k}×": measure_calls(k, short, robot) for k in SCALES})
    rows = format_markdown(table.reset_index(names="Seconds, single readings"))
    print(report := f"{describe_hardware(torch.device('cpu'))}.\n\n{rows}")
    Path(__file__).with_suffix(".md").write_text(report, encoding="utf-8")
