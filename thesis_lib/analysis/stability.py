"""Whether a run keeps the coverage that it has reached, and how soon it regains it."""

import pandas as pd

from thesis_lib.analysis.statistics import KEYS, change_step


def compute_largest_drops(curves: pd.DataFrame, level: float = 0.9) -> pd.DataFrame:
    """Per run, `drop`: its largest fall below an earlier peak of at least `level`, or else 0."""
    coverage, runs = curves.coverage.fillna(0), [curves[key] for key in KEYS]
    peaks = coverage.groupby(runs).cummax()
    drops = (peaks - coverage).where(peaks >= level, 0)
    return drops.groupby(runs, sort=False).max().reset_index(name="drop")


def compute_recovery_steps(curves: pd.DataFrame, level: float) -> pd.DataFrame:
    """Per run, `steps` from the change of walls until its coverage is at `level` again.

    A run that never gets there counts all of its remaining steps.
    """
    after = curves[curves.step > (change := change_step(curves))]
    steps = after.step.where(after.coverage >= level, after.step.max()) - change
    return steps.groupby([after[key] for key in KEYS], sort=False).min().reset_index(name="steps")
