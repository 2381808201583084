"""What a claim is, and the parts from which its rule is made.

A claim holds if all of its contrasts are positive. docs/claims.md gives the rules.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thesis_lib.analysis import door, statistics
from thesis_lib.analysis.goal_statistics import compute_goal_statistics
from thesis_lib.analysis.intervals import CONFIDENCE, Contrasts, Estimate, compute_contrasts
from thesis_lib.analysis.latents import prior_reach
from thesis_lib.analysis.leaderboard import first_reaching
from thesis_lib.analysis.stability import compute_recovery_steps
from thesis_lib.analysis.statistics import PEAK_TOLERANCE, compute_leads, matrix
from thesis_lib.analysis.style import format_name
from thesis_lib.analysis.survey_scores import compute_survey_scores
from thesis_lib.api import results
from thesis_lib.config import RunConfig
from thesis_lib.experiments.figures import ORDINARY
from thesis_lib.experiments.results import StoredRun

NEARLY_PERFECT = 0.95
SIMILAR = 0.1
BASELINES = {"beyond": "coverage", "beyond_pixels": "latent_goals"}


@dataclass(frozen=True)
class Statistic:
    """Contrasts from a table of scores. They compare `score` among `methods`."""

    compute: Callable[[pd.DataFrame], Contrasts]
    methods: str = ""
    score: str = "final"


def _score_ordinary_runs(experiment: str, measure: str) -> pd.DataFrame:
    source, env = ORDINARY[experiment]
    table = scores(source, measure)
    return table[table.env == env]


_results = cache(results)


def scores(experiment: str, measure: str = "coverage") -> pd.DataFrame:
    """`measure` names the column that is scored. An environment that lacks it keeps `coverage`."""
    return _compute_scores(experiment, measure)


@cache
def _compute_scores(experiment: str, measure: str) -> pd.DataFrame:
    runs = _results(experiment)
    if experiment in BASELINES:
        runs += _results(BASELINES[experiment])
    curves = runs.curves.assign(coverage=runs.curves[measure].fillna(runs.curves.coverage))
    if experiment in ORDINARY:
        return statistics.recovery(curves, _score_ordinary_runs(experiment, measure))
    if experiment.startswith("survey_"):
        return compute_survey_scores(runs)
    if experiment == "beyond_door":
        return door.second_half(runs)
    if experiment in ("beyond_large", "beyond_largest"):
        return statistics.score_each_run(curves)
    if experiment == "beyond_recovery":
        return compute_recovery_steps(curves, NEARLY_PERFECT)
    table = statistics.scores(curves)
    if experiment == "beyond":
        steps = first_reaching(curves, NEARLY_PERFECT)
        return table.merge(steps.assign(step=steps.step.clip(upper=curves.step.max())))
    if experiment == "coverage":
        return table.merge(compute_goal_statistics(runs))
    if experiment == "representation":
        return table.merge(statistics.compute_stability(curves)).merge(prior_reach(runs))
    return table


class Budget(NamedTuple):
    """The length of run that a claim is about."""

    steps: int
    early_verdict: str | None = None  # the one that a shorter run can give, if any


def reached_within(steps: int) -> Budget:
    return Budget(steps, "reproduced")


def unreached_within(steps: int) -> Budget:
    return Budget(steps, "reversed")


@dataclass(frozen=True)
class Claim:
    section: str
    text: str
    rule: str
    experiment: str | None  # None if it needs no training
    statistic: Statistic
    thesis_budget: str = "4 × 4M"
    env: str | None = None  # None for all of the experiment's
    required_budget: Budget | None = None
    is_main: bool = False
    measure: str = "coverage"

    def _get_scores(self) -> pd.DataFrame:
        table = scores(self.experiment, self.measure) if self.experiment else pd.DataFrame()
        return table[table.env == self.env] if self.env else table

    def estimate(self, confidence: float = CONFIDENCE) -> Estimate:
        return self.statistic.compute(self._get_scores()).estimate_minimum(confidence)

    def describe_result(self) -> str:
        """Return the mean scores that the statistic compares."""
        table, methods, score = self._get_scores(), self.statistic.methods, self.statistic.score
        means = [f"{format_name(x)} {matrix(table, x, score).mean():.2f}" for x in methods.split()]
        return "; ".join(means)

    def _list_runs(self) -> list[StoredRun]:
        runs = _results(self.experiment).runs if self.experiment else []
        return [run for run in runs if self.env in (None, run.env)]

    def list_settings(self) -> list[RunConfig]:
        return [run.settings for run in self._list_runs()]

    def count_seeds(self) -> int:
        """Return the fewest that a compared method has in an environment."""
        counts = Counter((run.method, run.env) for run in self._list_runs())
        compared = [
            n for (method, _), n in counts.items() if method in self.statistic.methods.split()
        ]
        return min(compared or counts.values(), default=0)

    def describe_budget(self) -> str:
        if not (lengths := sorted({config.steps / 1e6 for config in self.list_settings()})):
            return "none"
        steps = " to ".join(dict.fromkeys(f"{lengths[end]:.3g}M" for end in (0, -1)))
        return f"{self.count_seeds()} × {steps}"

    def decide_verdict(self, estimate: Estimate) -> str:
        outcome, budget = verdict(estimate), self.required_budget
        if budget and any(config.steps < budget.steps for config in self.list_settings()):
            return outcome if outcome == budget.early_verdict else "not tested"
        return outcome


def verdict(estimate: Estimate, above: str = "reproduced", below: str = "reversed") -> str:
    return above if estimate.low > 0 else below if estimate.high < 0 else "inconclusive"


def compute_closeness(first: float, second: float) -> tuple[float, float]:
    """Both contrasts are positive if the two differ by less than `SIMILAR`."""
    return SIMILAR - (first - second), SIMILAR - (second - first)


def ahead(score: str, these: str, those: str) -> Statistic:
    compute = partial(compute_leads, score=score, these=these.split(), those=those.split())
    return Statistic(compute, f"{these} {those}", score)


def level(methods: str, rule: Callable[..., Any], score: str = "final") -> Statistic:
    """`rule` maps each method's mean to one or more contrasts."""

    def compute(table: pd.DataFrame) -> Contrasts:
        return compute_contrasts(rule, *(matrix(table, name, score) for name in methods.split()))

    return Statistic(compute, methods, score)


def below_peak(experiment: str, methods: str, sign: int, measure: str = "coverage") -> Statistic:
    """The shortfalls of these methods from their own ordinary runs, less the tolerance."""

    def shortfall(*means: np.ndarray) -> np.ndarray:
        return sign * (np.subtract(means[::2], means[1::2]) - PEAK_TOLERANCE)

    def statistic(table: pd.DataFrame) -> Contrasts:
        parts = _score_ordinary_runs(experiment, measure), table
        samples = [matrix(part, name, "final") for name in methods.split() for part in parts]
        return compute_contrasts(shortfall, *samples)

    return Statistic(statistic, methods)
