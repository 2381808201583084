"""Pictures of a maze and of what a run did in it."""

from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, ListedColormap
from matplotlib.image import AxesImage

from thesis_lib.core.types import Array
from thesis_lib.envs.config import MazeConfig
from thesis_lib.envs.layout import Cell, Layout, parse_drawing
from thesis_lib.experiments.results import StoredRun

# Lighter is higher, in grey too. Without its darkest part, black walls show on all of it.
SUCCESS_COLOURS = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.3, 1, 180)))


def layout_of(run: StoredRun) -> Layout:
    if not isinstance(env := run.settings.env, MazeConfig):
        raise ValueError(f"{run.env} is not a point maze")
    return parse_drawing(env.drawing)


def cells_of(points: Array) -> list[Cell]:
    return [(x, y) for x, y in np.floor(points.astype(float) + 0.5).astype(int).tolist()]


def draw_walls(ax: Axes, layout: Layout, **options: Any) -> None:
    """The frame is half a cell wider than the maze, to show goals that miss it."""
    walls = [
        [(x + 0.5 - dy, y + 0.5 - dx), (x + 0.5, y + 0.5)]
        for dx, dy in ((1, 0), (0, 1))
        for x in range(-dx, layout.width)
        for y in range(-dy, layout.height)
        if not layout.is_open((x, y), (x + dx, y + dy))
    ]
    style: dict[str, Any] = {"color": "black", "lw": 1, "capstyle": "projecting", "zorder": 3}
    ax.add_collection(LineCollection(walls, **style | options))
    ax.set(xlim=(-1, layout.width), ylim=(-1, layout.height), xticks=[], yticks=[], aspect="equal")
    ax.spines[:].set_visible(False)
    ax.grid(False)


def draw_new_walls(ax: Axes, layout: Layout) -> None:
    """Draw dotted red walls under the black ones: those of a later maze, or a door."""
    draw_walls(ax, layout, color="crimson", ls=(0, (1, 1)), capstyle="butt", zorder=2.9)


def draw_field(ax: Axes, layout: Layout, values: Array, colours: str | Colormap) -> AxesImage:
    """A selector's map, with values from 0 to 1."""
    half_x, half_y = np.add([layout.width, layout.height], 1) / (2 * (len(values) - 1))
    extent = (-1 - half_x, layout.width + half_x, -1 - half_y, layout.height + half_y)
    return ax.imshow(
        values.astype(float),
        colours,
        origin="lower",
        extent=extent,
        vmin=0,
        vmax=1,
        interpolation="none",
    )


def cell_coverage(snapshot: dict[str, Array], layout: Layout) -> Array:
    """[y, x]: the share of each cell's test goals that were reached; NaN if it has none."""
    # Stored in half precision, a goal just inside the outer wall can round onto it.
    x, y = np.clip(cells_of(snapshot["test_goals"]), 0, (layout.width - 1, layout.height - 1)).T
    successes, counts = np.zeros((2, layout.height, layout.width))
    np.add.at(successes, (y, x), snapshot["outcomes"])
    np.add.at(counts, (y, x), 1)
    return successes / np.where(counts > 0, counts, np.nan)


def draw_coverage(ax: Axes, layout: Layout, snapshot: dict[str, Array]) -> AxesImage:
    extent = (-0.5, layout.width - 0.5, -0.5, layout.height - 0.5)
    options: dict[str, Any] = {"origin": "lower", "interpolation": "none", "vmin": 0, "vmax": 1}
    return ax.imshow(cell_coverage(snapshot, layout), SUCCESS_COLOURS, extent=extent, **options)


def tabulate_points(points: Array, **columns: Any) -> pd.DataFrame:
    """Return `columns`, and then a column per axis of `points`."""
    coordinates = points.astype(float).round(3).T
    return pd.DataFrame(columns | dict(zip("xyz", coordinates, strict=False)))


def tabulate_coverage(snapshot: dict[str, Array], layout: Layout, **labels: Any) -> pd.DataFrame:
    """Return a row per cell."""
    cells = np.array(sorted(layout.depths()))
    values = cell_coverage(snapshot, layout)[cells[:, 1], cells[:, 0]]
    return tabulate_points(cells, **labels, panel="coverage", value=values)
