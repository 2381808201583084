"""Scores of runs, and comparisons of them."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from rliable import metrics

from thesis_lib.analysis.intervals import (
    Contrasts,
    Estimate,
    compute_contrasts,
    estimate_by_resampling,
    estimate_mean,
)
from thesis_lib.core.types import Array

KEYS = ["env", "method", "seed"]
FINAL_SHARE = 0.1
PEAK_TOLERANCE = 0.05


def select_shared_envs(curves: pd.DataFrame) -> pd.DataFrame:
    """Keep the environments that every method ran on, and warn if that drops any."""
    is_shared = curves.groupby("env").method.transform("nunique") == curves.method.nunique()
    if is_shared.all():
        return curves
    if not is_shared.any():
        raise ValueError("these methods share no environment, so they cannot be compared")
    dropped = ", ".join(curves.env[~is_shared].unique())
    warnings.warn(f"Not every method ran on {dropped}, so those are left out", stacklevel=3)
    return curves[is_shared]


def _interpolate_runs(curves: pd.DataFrame) -> pd.DataFrame:
    """Put one environment's runs on the steps of the coarsest one, up to the shortest's end."""
    runs = curves.fillna({"coverage": 0}).groupby(KEYS, sort=False)
    limit, grid = runs.step.max().min(), runs.get_group(runs.step.min().idxmax()).step
    if limit < runs.step.max().max():
        message = f"The runs differ in length, from {limit:,} to {curves.step.max():,} steps"
        if limit < grid.min():
            raise ValueError(f"{message}, and some have no evaluation within the shortest")
        warnings.warn(f"{message}, so they are compared up to the shortest", stacklevel=2)
    steps = np.union1d(grid[grid < limit], [limit])
    return pd.concat(
        pd.DataFrame({"step": steps, "coverage": np.interp(steps, run.step, run.coverage)}).assign(
            **dict(zip(KEYS, labels, strict=True))
        )
        for labels, run in runs
    )


def select_shared_steps(curves: pd.DataFrame) -> pd.DataFrame:
    """Return coverages at equal steps within each environment. Warn if that drops a run's end."""
    table = pd.concat(_interpolate_runs(rows) for _, rows in curves.groupby("env", sort=False))
    # Merging restores the order of the runs.
    return curves[KEYS].drop_duplicates().merge(table)


def scores(curves: pd.DataFrame) -> pd.DataFrame:
    """`score_each_run`, on the environments and the steps that all methods share."""
    return score_each_run(select_shared_steps(select_shared_envs(curves)))


def score_each_run(curves: pd.DataFrame) -> pd.DataFrame:
    """A row per run. `area` is its mean coverage, `final` the mean over the last tenth of it.

    A run that failed scores 0 from there on, so that a failure cannot raise an average.
    """
    coverage = curves.coverage.fillna(0)
    runs = [curves[key] for key in KEYS]
    late = curves.step > (1 - FINAL_SHARE) * curves.step.groupby(runs).transform("max")
    table = pd.DataFrame({"final": coverage.where(late), "area": coverage})
    return table.groupby(runs, sort=False).mean().reset_index()


def compute_stability(curves: pd.DataFrame) -> pd.DataFrame:
    """A row per run from pixels, over the second half of it.

    `rise` is its last quarter's coverage less the quarter's before, and `swing` the mean change of
    coverage between evaluations. `drift` is eq. 5.13, and `drift_spread` its distance from the mean
    over the seeds of that maze and method.
    """
    late = curves.fillna({"coverage": 0})[curves.step > curves.step.max() / 2]
    is_last = late.step > 0.75 * curves.step.max()
    typical = late.groupby(["env", "method", "step"]).drift.transform("mean")
    table = late[[*KEYS, "drift"]].assign(
        drift_spread=(late.drift - typical).abs(),
        swing=late.groupby(KEYS).coverage.diff().abs(),
        rise=late.coverage.where(is_last),
        before=late.coverage.where(~is_last),
    )
    means = table.groupby(KEYS, sort=False).mean()
    means["rise"] -= means.pop("before")
    return means.reset_index()


def matrix(table: pd.DataFrame, method: str, score: str) -> Array:
    """[seeds, environments], as rliable wants it."""
    rows = table[table.method == method]
    if rows.empty:
        raise LookupError(f"no run of {method!r} among {list(table.method.unique())}")
    return rows.pivot(index="seed", columns="env", values=score).to_numpy(float)


def compute_leads(
    table: pd.DataFrame, score: str, these: Sequence[str], those: Sequence[str]
) -> Contrasts:
    """Return how far each of `these` methods is ahead of each of `those`."""

    def subtract_means(*means: float) -> Array:
        return np.subtract.outer(means[: len(these)], means[len(these) :])

    return compute_contrasts(subtract_means, *(matrix(table, x, score) for x in (*these, *those)))


def estimate_band(curves: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return the `Estimate` of one method's mean at each step."""
    values = curves.pivot(index=["step", "seed"], columns="env", values=measure).dropna(how="all")
    rows = {step: estimate_mean(x.to_numpy(float)) for step, x in values.groupby("step")}
    return pd.DataFrame(rows.values(), index=list(rows), columns=Estimate._fields)


def over_seeds(table: pd.DataFrame, score: str) -> pd.DataFrame:
    """Methods by environments: the mean ± standard deviation."""
    groups = table.groupby(["method", "env"], sort=False)[score]
    cells = groups.agg(lambda values: f"{values.mean():.2f} ± {values.std():.2f}")
    cells = cells.str.removesuffix(" ± nan")
    return cells.unstack(sort=False).rename_axis(columns=None, index=score)


def by_environment(table: pd.DataFrame, score: str) -> pd.DataFrame:
    """`over_seeds`, and the interval of the mean over all environments."""
    summary = over_seeds(table, score)
    return summary.assign(
        all=[str(estimate_mean(matrix(table, name, score))) for name in summary.index]
    )


def aggregates(table: pd.DataFrame, score: str) -> pd.DataFrame:
    """rliable's aggregates (Agarwal et al., 2021) as `Estimate`s, a row per method.

    `rliable.library` does not import with pandas 3, so the intervals are our own.
    """
    functions = {
        "median": metrics.aggregate_median,
        "IQM": metrics.aggregate_iqm,
        "mean": metrics.aggregate_mean,
        "optimality gap": metrics.aggregate_optimality_gap,
    }
    rows = {
        method: estimate_by_resampling(
            lambda x: np.array([f(x) for f in functions.values()]), matrix(table, method, score)
        )
        for method in table.method.unique()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(functions))


def improvement(table: pd.DataFrame, score: str, method: str) -> pd.Series:
    """The probability that a run of `method` beats a run of each other method on the same maze."""
    sample = matrix(table, method, score)
    others = [name for name in table.method.unique() if name != method]
    return pd.Series(
        {
            name: estimate_by_resampling(_wins, sample, matrix(table, name, score))[0]
            for name in others
        }
    )


def _wins(own: Array, other: Array) -> Array:
    """rliable's `probability_of_improvement`, without a Mann-Whitney test per resample."""
    return np.array([(np.sign(own[:, None] - other).mean() + 1) / 2])


def change_step(curves: pd.DataFrame) -> int:
    """The last step before the walls change: the only one evaluated again a step later."""
    steps = np.unique(curves.step)
    return int(steps[:-1][np.diff(steps) == 1].item())


def recovery(curves: pd.DataFrame, ordinary: pd.DataFrame) -> pd.DataFrame:
    """Per run of a changed maze: coverage around the change, and the way back.

    `ordinary` holds the scores of runs on the final maze from the start. `steps` counts from the
    change until coverage is within 0.05 of the method's ordinary final coverage; NaN if never.
    """
    change, peaks = change_step(curves), ordinary.groupby("method").final.mean()
    rows = []
    for (env, method, seed), run in curves.fillna({"coverage": 0}).groupby(KEYS, sort=False):
        before, after = run[run.step <= change], run[run.step > change]
        level = score_each_run(before).final.item()
        rows.append(
            {"env": env, "method": method, "seed": seed, "before": level}
            | {"drop": before.coverage.iloc[-1] - after.coverage.iloc[0]}
            | {"final": score_each_run(after.assign(step=after.step - change)).final.item()}
            | {"area": after.coverage.iloc[1:].mean(), "peak": peaks[method]}
            | {"steps": after.step[after.coverage >= peaks[method] - PEAK_TOLERANCE].min() - change}
        )
    return pd.DataFrame(rows)


def steps_to_recover(table: pd.DataFrame) -> pd.DataFrame:
    """A seed that a method lacks is blank."""
    labels = table.steps.map(lambda count: "never" if np.isnan(count) else f"{count:,.0f}")
    cells = table.assign(steps=labels).pivot(
        index=["env", "method"], columns="seed", values="steps"
    )
    return cells.fillna("")
