"""Where the goals went: figures 4.5, 4.6 and 4.8."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from thesis_lib.analysis.maps import (
    SUCCESS_COLOURS,
    draw_coverage,
    draw_field,
    draw_walls,
    layout_of,
    tabulate_coverage,
    tabulate_points,
)
from thesis_lib.analysis.style import STEPS, WIDTH, animation, attach_data, title
from thesis_lib.core.types import Array
from thesis_lib.envs.layout import Layout
from thesis_lib.experiments.results import StoredRun
from thesis_lib.runs import Runs

SVGG_ROWS = ("Skill model D", "Target and particles", "Coverage")
GOALS_PER_SNAPSHOT = 20


def goal_maps(runs: Runs, env: str, seed: int = 0) -> Figure:
    """A row per method: its chosen goals, its achieved goals, and its final coverage."""
    selected, tables = [run for run in runs.runs if run.env == env and run.seed == seed], []
    figure, axes = plt.subplots(
        len(selected), 3, figsize=(WIDTH, 1.2 * len(selected) + 0.8), squeeze=False
    )
    for row, run in zip(axes, selected, strict=True):
        layout, snapshots = layout_of(run), run.snapshots()
        for ax, name in zip(row, ("behavioural", "achieved"), strict=False):
            samples = [snapshot[name][:GOALS_PER_SNAPSHOT] for snapshot in snapshots.values()]
            points, steps = (
                np.concatenate(samples),
                np.repeat(list(snapshots), list(map(len, samples))),
            )
            # Shuffled, so that late goals do not hide early ones.
            order = np.random.default_rng(0).permutation(len(points))
            dots = ax.scatter(*points[order].T, c=steps[order], s=5, lw=0, vmin=0)
            tables.append(tabulate_points(points, method=run.method, step=steps, panel=name))
        image = draw_coverage(row[2], layout, snapshots[step := max(snapshots)])
        tables.append(tabulate_coverage(snapshots[step], layout, method=run.method, step=step))
        row[0].set_ylabel(title(run.method))
        for ax in row:
            draw_walls(ax, layout)
    columns = ("(A) Behavioural goals", "(B) Achieved goals", "(C) Final coverage")
    for ax, name in zip(axes[0], columns, strict=True):
        ax.set_title(name)
    options: dict[str, Any] = {"location": "bottom", "pad": 0.01, "shrink": 0.8}
    figure.colorbar(
        dots, ax=axes[:, :2], label="Step of the snapshot", format=STEPS, aspect=24, **options
    )
    figure.colorbar(image, ax=axes[:, 2], label="Goals reached", aspect=12, **options)
    return attach_data(figure, pd.concat(tables))


def _draw_svgg(axes: Sequence[Axes], layout: Layout, snapshot: dict[str, Array]) -> list[AxesImage]:
    images = [
        draw_field(axes[0], layout, snapshot["skills"], SUCCESS_COLOURS),
        draw_field(axes[1], layout, snapshot["target"], "Purples"),
        draw_coverage(axes[2], layout, snapshot),
    ]
    x, y = snapshot["particles"].T
    axes[1].scatter(x, y, s=6, color="orange", edgecolor="black", lw=0.3, zorder=4)
    for ax in axes:
        draw_walls(ax, layout)
    return images


def _fitted_snapshots(run: StoredRun) -> dict[int, dict[str, Array]]:
    return {step: arrays for step, arrays in run.snapshots().items() if "skills" in arrays}


def svgg_timeline(run: StoredRun, columns: int = 4) -> Figure:
    """Snapshots spaced geometrically, since most happens early."""
    snapshots = _fitted_snapshots(run)
    picks = np.unique(np.geomspace(1, len(snapshots), columns).round().astype(int)) - 1
    figure, axes = plt.subplots(3, len(picks), figsize=(WIDTH, 3.9), squeeze=False)
    layout, tables = layout_of(run), []
    for column, step in zip(axes.T, np.take(list(snapshots), picks), strict=True):
        images = _draw_svgg(column, layout, snapshot := snapshots[step])
        tables.append(tabulate_points(snapshot["particles"], step=step, panel="particles"))
        tables.append(tabulate_coverage(snapshot, layout, step=step))
        column[0].set_title(f"{STEPS(step)} steps")
    scales = ("Success rate", "Density / peak", "Goals reached")
    for row, letter, name, image, scale in zip(axes, "ABC", SVGG_ROWS, images, scales, strict=True):
        row[0].set_ylabel(f"({letter}) {name}".replace(" and ", " and\n"))
        figure.colorbar(image, ax=row, label=scale, pad=0.01, shrink=0.85)
    return attach_data(figure, pd.concat(tables))


def svgg_animation(run: StoredRun) -> bytes:
    """A GIF with a frame per snapshot."""

    def frame(step: int, snapshot: dict[str, Array]) -> Figure:
        figure, axes = plt.subplots(1, 3, figsize=(7.2, 2.9))
        _draw_svgg(axes, layout_of(run), snapshot)
        for ax, name in zip(axes, SVGG_ROWS, strict=True):
            ax.set_title(name)
        figure.suptitle(f"SVGG on {title(run.env)}, seed {run.seed}: {STEPS(step)} steps")
        return figure

    return animation(frame(*item) for item in _fitted_snapshots(run).items())
