"""What a VAE made of a maze: figures 5.6 and 5.7."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from sklearn.neighbors import KernelDensity

from thesis_lib.analysis.maps import (
    cell_coverage,
    draw_coverage,
    draw_field,
    draw_walls,
    layout_of,
    tabulate_coverage,
    tabulate_points,
)
from thesis_lib.analysis.style import WIDTH, animation, attach_data, rounded, title
from thesis_lib.core.types import Array
from thesis_lib.envs.layout import Layout
from thesis_lib.experiments.results import StoredRun
from thesis_lib.runs import Runs

Snapshot = dict[str, Array]
ROWS = ("Latents", "Prior's goals", "Coverage")
KDE_BANDWIDTH = 0.35
LATENT_REACH = 3.2
# An axis in use has posteriors far narrower than this, and the prior has 1.
UNUSED_AXIS_STD = 0.5
# At the bottom left, bottom right, top left and top right of the maze.
CORNER_COLOURS = np.array([[0.1, 0.2, 0.8], [0.0, 0.75, 0.3], [0.9, 0.1, 0.2], [1.0, 0.8, 0.0]])


def _colours(points: Array, layout: Layout) -> Array:
    x, y = ((points.astype(float) + 0.5) / (layout.width, layout.height)).T
    return np.stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y], 1) @ CORNER_COLOURS


def _draw_posteriors(ax: Axes, layout: Layout, snapshot: Snapshot) -> None:
    """An ellipse of two standard deviations per probe, and the prior's as a circle."""
    means, colours = snapshot["latent_means"], _colours(snapshot["probes"], layout)
    widths, heights = 4 * snapshot["latent_stds"].astype(float).T
    ellipses = EllipseCollection(widths, heights, 0, units="xy", color=colours, alpha=0.6, lw=0)
    ellipses.set(offsets=means, offset_transform=ax.transData, rasterized=True)
    ax.add_collection(ellipses)
    ax.add_patch(plt.Circle((0, 0), 2, fill=False, ls=":", color="black"))
    limits = (-LATENT_REACH, LATENT_REACH)
    ax.set(xlim=limits, ylim=limits, aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="lightgrey")


def _draw_prior(ax: Axes, layout: Layout, snapshot: Snapshot) -> None:
    goals = snapshot["prior_goals"].astype(float)
    sides = (np.linspace(-1, size, 50) for size in (layout.width, layout.height))
    grid = np.stack(np.meshgrid(*sides), -1)
    logs = KernelDensity(bandwidth=KDE_BANDWIDTH).fit(goals).score_samples(grid.reshape(-1, 2))
    draw_field(ax, layout, np.exp(logs - logs.max()).reshape(grid.shape[:2]), "Blues")
    ax.scatter(goals[:, 0], goals[:, 1], s=3, color="red", lw=0, zorder=4)
    draw_walls(ax, layout)


def _draw_key(ax: Axes, layout: Layout, snapshot: Snapshot) -> None:
    x, y = snapshot["probes"].T
    ax.scatter(x, y, color=_colours(snapshot["probes"], layout), s=9, lw=0)
    draw_walls(ax, layout)


def _draw_state(axes: Sequence[Axes], layout: Layout, snapshot: Snapshot) -> None:
    _draw_posteriors(axes[0], layout, snapshot)
    _draw_prior(axes[1], layout, snapshot)
    draw_coverage(axes[2], layout, snapshot)
    draw_walls(axes[2], layout)


def _tabulate_state(snapshot: Snapshot, **labels: Any) -> pd.DataFrame:
    latents = tabulate_points(snapshot["probes"], **labels, panel="latents")
    latents[["mean_0", "mean_1"]] = snapshot["latent_means"].astype(float).round(3)
    latents[["std_0", "std_1"]] = snapshot["latent_stds"].astype(float).round(3)
    return pd.concat([latents, tabulate_points(snapshot["prior_goals"], **labels, panel="prior")])


def representation(run: StoredRun, step: int) -> Figure:
    layout, snapshot = layout_of(run), run.snapshots()[step]
    figure, axes = plt.subplots(1, 3, figsize=(WIDTH, 2.5))
    panels = {
        "Positions": _draw_key,
        "Posteriors\nof their frames": _draw_posteriors,
        "Decoded samples\nof the prior": _draw_prior,
    }
    for ax, (name, draw) in zip(axes, panels.items(), strict=True):
        draw(ax, layout, snapshot)
        ax.set_title(name)
    axes[1].set(xticks=[-2, 0, 2], yticks=[-2, 0, 2])
    figure.suptitle(f"{title(run.method)} on {title(run.env)}: {rounded(step)} steps")
    return attach_data(figure, _tabulate_state(snapshot))


def _get_image_pairs(run: StoredRun) -> Array:
    """Return [image, frame or reconstruction, row, column, colour]."""
    if "frames" not in (snapshot := run.get_last_snapshot()):
        raise ValueError(f"{run} stores no reconstructions: they need a VAE with convolutions")
    return np.moveaxis(np.stack([snapshot["frames"], snapshot["reconstructions"]], 1), 2, -1)


def plot_reconstructions(*runs: StoredRun, count: int | None = None) -> Figure:
    """Frames as each VAE sees them, above what it decodes from their latents at its run's end.

    `count` limits the frames per run.
    """
    pairs = [(run, pair) for run in runs for pair in _get_image_pairs(run)[:count]]
    size, rows = (WIDTH, min(2, 0.1 + 2 * WIDTH / len(pairs))), []
    figure, axes = plt.subplots(2, len(pairs), figsize=size, squeeze=False)
    for column, (run, pair) in zip(axes.T, pairs, strict=True):
        for ax, image in zip(column, pair, strict=True):
            ax.imshow(image, interpolation="none")
            ax.set(xticks=[], yticks=[])
            ax.spines[:].set(visible=True, color="lightgrey")
        error = np.abs(pair[0] / 255 - pair[1] / 255).mean()
        rows.append({"env": run.env, "method": run.method, "mean_error": error})
    axes[0, 0].set_ylabel("Frame")
    axes[1, 0].set_ylabel("Decoded")
    return attach_data(figure, pd.DataFrame(rows))


def timelines(runs: Sequence[StoredRun], columns: int = 2) -> Figure:
    """Side by side for each run, snapshots spaced geometrically, since most happens early."""
    figure, tables = plt.figure(figsize=(WIDTH, 3.5)), []
    figure.get_layout_engine().set(w_pad=0.01, h_pad=0.02, wspace=0)  # type: ignore[union-attr, call-arg]
    grid = figure.subplots(3, columns * len(runs), squeeze=False)
    for run, axes in zip(runs, np.hsplit(grid, len(runs)), strict=True):
        layout, snapshots = layout_of(run), run.snapshots()
        indices = np.geomspace(1, len(snapshots), columns).round().astype(int) - 1
        for column, step in zip(axes.T, np.take(list(snapshots), indices), strict=True):
            _draw_state(column, layout, snapshot := snapshots[step])
            column[0].set_title(f"{title(run.method)}\n{rounded(step)}")
            labels = {"method": run.method, "step": step}
            tables += [
                _tabulate_state(snapshot, **labels),
                tabulate_coverage(snapshot, layout, **labels),
            ]
    for ax, name in zip(grid[:, 0], ROWS, strict=True):
        ax.set_ylabel(name.replace(" ", "\n"))
    options: dict[str, Any] = {"location": "bottom", "shrink": 0.4, "pad": 0.02}
    figure.colorbar(grid[2, 0].images[0], ax=grid, label="Goals reached", **options)
    return attach_data(figure, pd.concat(tables))


def timeline_animation(runs: Sequence[StoredRun]) -> bytes:
    """A GIF with a frame per snapshot and a row per run."""
    snapshots = [run.snapshots() for run in runs]

    def frame(step: int) -> Figure:
        figure, axes = plt.subplots(len(runs), 3, figsize=(5, 1.7 * len(runs)), squeeze=False)
        for row, run, own in zip(axes, runs, snapshots, strict=True):
            _draw_state(row, layout_of(run), own[step])
            row[0].set_ylabel(title(run.method))
        for ax, name in zip(axes[0], ROWS, strict=True):
            ax.set_title(name)
        figure.suptitle(f"{title(runs[0].env)}, seed {runs[0].seed}: {rounded(step)} steps")
        return figure

    return animation(map(frame, snapshots[0]))


def prior_reach(runs: Runs) -> pd.DataFrame:
    """Per run, `prior_cells`: the share of cells that hold a decoded prior sample at the end."""
    rows = []
    for run in runs.runs:
        cells = set(layout_of(run).depths())
        # A run that failed reaches nothing.
        last = {} if run.record["failure"] else run.get_last_snapshot()
        goals = np.round(last.get("prior_goals", [])).tolist()
        share = len(cells & set(map(tuple, goals))) / len(cells)
        rows.append({"env": run.env, "method": run.method, "seed": run.seed, "prior_cells": share})
    return pd.DataFrame(rows)


def _read_shared_snapshots(runs: Runs) -> list[tuple[StoredRun, list[Snapshot]]]:
    """Return each run that did not fail, with its snapshots at the steps that all of them have."""
    pairs = [(run, run.snapshots()) for run in runs.runs if not run.record["failure"]]
    steps = sorted(set.intersection(*(set(snapshots) for _, snapshots in pairs)))
    return [(run, [snapshots[step] for step in steps]) for run, snapshots in pairs]


def detect_unused_axes(runs: Runs) -> pd.DataFrame:
    """Per run, `has_unused_axis`: whether an axis's median posterior is nearly as wide as the
    prior, in any snapshot that all runs have."""
    rows = []
    for run, snapshots in _read_shared_snapshots(runs):
        stds = np.median([snapshot["latent_stds"] for snapshot in snapshots], axis=1)
        rows.append((run.env, run.method, run.seed, stds.max() > UNUSED_AXIS_STD))
    return pd.DataFrame(rows, columns=["env", "method", "seed", "has_unused_axis"])


def drift_by_mastery(runs: Runs) -> pd.DataFrame:
    """How far latents moved between the last two snapshots that all runs have, by method and by
    whether a run then reached most goals of their cell."""
    rows = []
    for run, (*_, before, after) in _read_shared_snapshots(runs):
        moved = np.linalg.norm(after["latent_means"].astype(float) - before["latent_means"], axis=1)
        x, y = after["probes"].round().astype(int).T
        mastered = cell_coverage(after, layout_of(run))[y, x] > 0.5
        cells = np.where(mastered, "mastered cells", "other cells")
        rows.append(pd.DataFrame({"method": run.method, "cells": cells, "moved": moved}))
    return pd.concat(rows).pivot_table("moved", "method", "cells", sort=False)
