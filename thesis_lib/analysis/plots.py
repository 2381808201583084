"""Learning curves and comparisons of scores."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from thesis_lib.analysis import statistics
from thesis_lib.analysis.line_styles import get_line_options, get_line_style
from thesis_lib.analysis.maps import draw_new_walls, draw_walls, layout_of
from thesis_lib.analysis.style import STEPS, WIDTH, attach_data, get_data, rounded, title
from thesis_lib.envs.config import MazeConfig
from thesis_lib.envs.layout import parse_drawing
from thesis_lib.experiments.playback import get_final_env
from thesis_lib.experiments.results import StoredRun
from thesis_lib.runs import Runs

# In inches.
PANEL_HEIGHT, DRAWING_HEIGHT, LEGEND_ROW_HEIGHT = 1.85, 1.2, 0.2
# In characters: the width of a legend across a figure, and of an entry without its label.
LEGEND_WIDTH, HANDLE_WIDTH = 86, 9


def add_legend(figure: Figure, ax: Axes) -> None:
    """Put it below the panels, in as many columns as fit. The figure grows by its height."""
    handles, labels = ax.get_legend_handles_labels()
    width = LEGEND_WIDTH * figure.get_figwidth() / WIDTH
    labels = [fill(label, int(width) - HANDLE_WIDTH) for label in labels]
    column_count = max(1, int(width // (HANDLE_WIDTH + max(map(len, labels)))))
    row_count = -(-sum(label.count("\n") + 1 for label in labels) // column_count)
    figure.legend(handles, labels, loc="outside lower center", ncols=column_count)
    figure.set_figheight(figure.get_figheight() + LEGEND_ROW_HEIGHT * row_count)


def _get_grid_shape(count: int) -> tuple[int, int]:
    column_count = count if count <= 3 else 2 if count == 4 else 3
    return -(-count // column_count), column_count


def create_panels(figure: Figure | SubFigure, count: int, **options: Any) -> list[Axes]:
    axes = list(figure.subplots(*_get_grid_shape(count), squeeze=False, **options).flat)
    for ax in axes[count:]:
        ax.remove()
    return axes[:count]


def _format_axes(ax: Axes, is_coverage: bool = True) -> None:
    ax.set(xlabel="Steps", ylim=(-0.02, 1.04) if is_coverage else None, xlim=(0, None))
    ax.xaxis.set(major_formatter=STEPS, major_locator=MaxNLocator(3, steps=[1, 2, 4, 5]))


def _label_panel(ax: Axes, name: str, label: str) -> None:
    """Only the outer panels of a grid label their axes."""
    cell: Any = ax.get_subplotspec()
    is_first, is_last = cell.is_first_col(), cell.is_last_row()
    ax.set(title=name, ylabel=label if is_first else None, xlabel="Steps" if is_last else None)
    ax.tick_params(labelleft=is_first)


def draw_curves(ax: Axes, curves: pd.DataFrame, measure: str = "coverage") -> pd.DataFrame:
    """Draw and return each method's mean: coverage with its 95% interval, others with their
    standard deviation."""
    is_coverage, bands = measure.endswith("coverage"), {}
    for method in curves.method.unique():
        rows = curves[curves.method == method].fillna({"coverage": 0, "loose_coverage": 0})
        bands[method] = band = statistics.estimate_band(rows, measure)
        if not is_coverage:
            deviations = rows.groupby("step")[measure].std().reindex(band.index)
            band["low"], band["high"] = band.value - deviations, band.value + deviations
        options = get_line_options(method)
        ax.fill_between(band.index, band.low, band.high, color=options["color"], alpha=0.18, lw=0)
        ax.plot(band.value, label=title(method), **options)
    _format_axes(ax, is_coverage)
    return (
        pd.concat(bands, names=["method", "step"]).reset_index().rename(columns={"value": measure})
    )


def _draw_curves_by_env(
    panels: Mapping[str, Axes], runs: Runs, measure: str, label: str
) -> pd.DataFrame:
    tables = {}
    for env, ax in panels.items():
        tables[env] = draw_curves(ax, runs.curves[runs.curves.env == env], measure)
        _label_panel(ax, title(env), label)
    return pd.concat(tables, names=["env", None]).reset_index("env")


def curves(table: pd.DataFrame, measure: str = "coverage") -> Figure:
    """One panel of a column of `curves` or `metrics`, with all environments pooled."""
    figure, ax = plt.subplots(figsize=(WIDTH, 3))
    data = draw_curves(ax, statistics.select_shared_envs(table), measure)
    ax.set_ylabel("Success coverage" if measure == "coverage" else title(measure))
    add_legend(figure, ax)
    return attach_data(figure, data)


def _draw_maze(ax: Axes, run: StoredRun) -> None:
    draw_walls(ax, layout := layout_of(run))
    if (change := run.settings.change) and isinstance(change.to, MazeConfig):
        draw_new_walls(ax, parse_drawing(change.to.drawing))
    ax.plot(*layout.start, "o", color="grey")
    if goal := getattr(run.settings.env, "test_goal", None):
        ax.plot(*goal, "*", color="crimson", ms=7)
    ax.set_title(title(run.env))


def curves_by_maze(
    runs: Runs, label: str = "Success coverage", measure: str = "coverage"
) -> Figure:
    """The mazes, and a panel for each. The dot is the start, a star the only goal."""
    by_env = {run.env: run for run in runs.runs}
    heights = [DRAWING_HEIGHT, 0.2 + PANEL_HEIGHT * _get_grid_shape(len(by_env))[0]]
    figure = plt.figure(figsize=(WIDTH, sum(heights)))
    top, bottom = figure.subfigures(2, height_ratios=heights, squeeze=False)[:, 0]
    for ax, run in zip(np.ravel(top.subplots(1, len(by_env))), by_env.values(), strict=True):
        _draw_maze(ax, run)
    panels = create_panels(bottom, len(by_env))
    data = _draw_curves_by_env(dict(zip(by_env, panels, strict=True)), runs, measure, label)
    if measure != "coverage":
        plt.setp(panels, ylim=(0, max(ax.get_ylim()[1] for ax in panels)))
    add_legend(figure, panels[0])
    return attach_data(figure, data)


def curves_by_robot(runs: Runs, untrained: Runs | None = None, loose: bool = False) -> Figure:
    """A panel per task, with its budget. Thin black lines mark the coverage of an untrained policy,
    and that of a straight controller on the same test goals at the end."""
    from thesis_lib.analysis import controllers  # it loads MuJoCo, which mazes need not wait for

    measure = "loose_coverage" if loose else "coverage"
    by_env = {run.env: run for run in runs.runs if measure in run.record["curve"]}
    figure = plt.figure(
        figsize=(WIDTH, 0.4 + (0.1 + PANEL_HEIGHT) * _get_grid_shape(len(by_env))[0])
    )
    panels = dict(zip(by_env, create_panels(figure, len(by_env)), strict=True))
    threshold = getattr(next(iter(by_env.values())).settings.env, "loose_threshold", None)
    label = f"Coverage within {threshold}" if loose else "Success coverage"
    data = _draw_curves_by_env(panels, runs, measure, label)
    for env, ax in panels.items():
        if untrained:
            level = untrained.where(env=env).curves[measure].mean()
            ax.axhline(level, color="black", lw=0.6, label="Untrained")
            data.loc[data.env == env, "untrained"] = level
        seeds = runs.where(env=env).curves.seed.unique().tolist()
        config: Any = get_final_env(by_env[env].settings)
        if config.id in controllers.STRAIGHT_CONTROLLERS:
            level = np.mean(
                [controllers.measure_straight_coverage(config, k, loose) for k in seeds]
            )
            ax.axhline(level, color="black", lw=0.6, dashes=(8, 4), label="Straight")
            data.loc[data.env == env, "straight"] = level
        name = fill(title(env), 54 // _get_grid_shape(len(by_env))[1])
        ax.set_title(f"{name}\n{len(seeds)} × {rounded(by_env[env].settings.steps)} steps")
    add_legend(figure, ax)
    return attach_data(figure, data)


def recovery_curves(runs: Runs, table: pd.DataFrame) -> Figure:
    """`table` is `statistics.recovery`'s. Hollow markers at the right are the ordinary peaks."""
    on_mazes = isinstance(runs.runs[0].settings.env, MazeConfig)
    figure = curves_by_maze(runs) if on_mazes else curves_by_robot(runs)
    end, peaks = runs.curves.step.max(), table.groupby("method").peak.first()
    for ax in figure.axes[-table.env.nunique() :]:
        ax.axvline(statistics.change_step(runs.curves), color="black", ls=":", lw=1)
        for index, (method, peak) in enumerate(peaks.items(), 1):
            colour, _, marker = get_line_style(str(method))
            ax.plot(end * (1 + 0.04 * index), peak, marker, color=colour, mfc="none", ms=5)
        ax.set_xlim(0, end * (1.04 + 0.04 * len(peaks)))
    data = get_data(figure)
    return attach_data(figure, data.assign(peak=data.method.map(peaks)))


def plot_each_run(panels: Mapping[str, Runs]) -> Figure:
    """A panel per set of runs, and a thin line per run, so that no mean can hide a collapse."""
    figure = plt.figure(figsize=(WIDTH, 0.3 + PANEL_HEIGHT * _get_grid_shape(len(panels))[0]))
    axes, tables = create_panels(figure, len(panels), sharey=True), []
    for ax, (name, runs) in zip(axes, panels.items(), strict=True):
        for method, rows in runs.curves.groupby("method", sort=False):
            options = get_line_options(str(method))
            options.update(lw=0.7, label=title(str(method)))
            for _, run in rows.groupby(["env", "seed"]):
                ax.plot(run.step, run.coverage.fillna(0), **options)
                options |= {"label": None, "marker": ""}
        _format_axes(ax)
        _label_panel(ax, name, "Success coverage")
        tables.append(runs.curves[[*statistics.KEYS, "step", "coverage"]])
    add_legend(figure, max(axes, key=lambda ax: len(ax.get_legend_handles_labels()[1])))
    return attach_data(figure, pd.concat(tables))


def _label_rows(ax: Axes, methods: Sequence[str]) -> None:
    ax.set_yticks(range(len(methods)), map(title, methods))
    ax.set_ylim(len(methods) - 0.5, -0.6)


def intervals(panels: Mapping[str, pd.Series]) -> Figure:
    """Series of `Estimate`s, indexed by method. Each marker stands above its interval."""
    methods = list(dict.fromkeys(method for series in panels.values() for method in series.index))
    height = (0.6 + 0.22 * len(methods)) * _get_grid_shape(len(panels))[0]
    figure, rows = plt.figure(figsize=(WIDTH, height)), []
    axes = create_panels(figure, len(panels), sharey=True)
    for ax, (name, series) in zip(axes, panels.items(), strict=True):
        for method, (value, low, high) in series.items():
            row, (colour, _, marker) = methods.index(method), get_line_style(str(method))
            ax.plot([low, high], [row + 0.17] * 2, "|-", color=colour, ms=5)
            ax.plot(value, row - 0.2, marker, color=colour)
            rows.append((name, method, value, low, high))
        ax.set_title(name)
    _label_rows(axes[0], methods)
    return attach_data(
        figure, pd.DataFrame(rows, columns=["panel", "method", "value", "low", "high"])
    )


def ablation(runs: Runs) -> Figure:
    """All mazes pooled: the curves, then each score's mean, standard deviation and runs."""
    table = statistics.scores(runs.curves)
    methods = list(table.method.unique())
    figure = plt.figure(figsize=(WIDTH, 4.2))
    top, bottom = figure.subfigures(2, height_ratios=[3, 2], squeeze=False)[:, 0]
    data = draw_curves(upper := top.subplots(), statistics.select_shared_envs(runs.curves))
    upper.set_ylabel("Success coverage")
    names = {"final": "Final coverage", "area": "Area under the curve"}
    for ax, (score, name) in zip(bottom.subplots(1, 2, sharey=True), names.items(), strict=True):
        for row, method in enumerate(methods):
            values, colour = table[score][table.method == method], get_line_style(method).color
            ax.barh(row + 0.1, values.mean(), 0.45, xerr=values.std(), color=colour, capsize=2)
            ax.plot(values, np.full(len(values), row - 0.3), "k|", alpha=0.6)
        ax.set(title=name, xlim=(0, 1.05))
    _label_rows(ax, methods)
    add_legend(figure, upper)
    return attach_data(figure, pd.concat([data, table]).convert_dtypes(convert_floating=False))
