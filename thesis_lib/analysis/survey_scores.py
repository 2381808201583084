"""The scores of the survey's families, beside those of every run."""

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from thesis_lib.analysis import statistics
from thesis_lib.analysis.leaderboard import GOOD, first_reaching
from thesis_lib.analysis.maps import cells_of, layout_of
from thesis_lib.analysis.statistics import KEYS
from thesis_lib.envs.point_maze import create_map_points
from thesis_lib.experiments.results import StoredRun
from thesis_lib.runs import Runs


def tabulate_distances(run: StoredRun) -> pd.DataFrame:
    """Return a row per map point in the maze, with three distances to it from the start.

    `path` counts the cells of the shortest path, which no run is told.
    """
    points, depths = create_map_points(layout := layout_of(run)).reshape(-1, 2), layout.depths()
    table = {
        "path": [depths.get(cell, np.nan) for cell in cells_of(points)],
        "learned": run.get_last_snapshot()["distance"].ravel().astype(float),
        "euclidean": np.linalg.norm(points - layout.start, axis=1),
    }
    return pd.DataFrame(table).dropna()


def _correlate_distances(run: StoredRun) -> dict[str, float]:
    if not any(name.endswith("/distance") for name in run.load_arrays()):
        return {}
    table = tabulate_distances(run)
    ranks = {name: spearmanr(table[name], table.path)[0] for name in ("learned", "euclidean")}
    return ranks | {"correlation_gain": ranks["learned"] - ranks["euclidean"]}


def _count_steps(curves: pd.DataFrame, column: str) -> pd.Series:
    """In thousands. A run that never gets to `GOOD` counts its whole length."""
    steps = first_reaching(curves.assign(coverage=curves[column]), GOOD).set_index(KEYS).step
    return steps.clip(upper=curves.step.max()) / 1000


def compute_survey_scores(runs: Runs) -> pd.DataFrame:
    """Return a row per run. A metric's column holds its mean until the coverage is `GOOD`."""
    curves, metrics = runs.curves, runs.metrics
    table = statistics.scores(curves).set_index(KEYS).assign(steps=_count_steps(curves, "coverage"))
    if "visited" in curves:
        table["visited"] = curves.groupby(KEYS).visited.last()
        table["visit_steps"] = _count_steps(curves, "visited")
    is_learning = metrics.step / 1000 <= metrics.join(table.steps, on=KEYS).steps
    means = metrics[is_learning].drop(columns="step").groupby(KEYS).mean()
    correlations = {(run.env, run.method, run.seed): _correlate_distances(run) for run in runs.runs}
    index = pd.MultiIndex.from_tuples(correlations, names=KEYS)
    return table.join([means, pd.DataFrame(list(correlations.values()), index)]).reset_index()
