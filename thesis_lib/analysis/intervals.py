"""Confidence intervals over seeds. The environments are fixed, and each is a stratum.

A sample is an array [seeds, environments], in which NaN marks a missing run.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from thesis_lib.core.types import Array

CONFIDENCE = 0.95
RESAMPLE_COUNT = 1000
# Of the finite differences that give a statistic's slopes, relative to a mean's size.
RELATIVE_STEP = 1e-6


class Estimate(NamedTuple):
    """A value with its interval, which is NaN if there is only one seed."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        interval = "one seed" if np.isnan(self.low) else f"{self.low:.3f}, {self.high:.3f}"
        return f"{self.value:.3f} [{interval}]"


class Contrasts(NamedTuple):
    """Smooth functions of some means, all of which a claim needs to be positive."""

    values: Array
    standard_errors: Array
    degrees_of_freedom: Array

    def estimate_minimum(self, confidence: float = CONFIDENCE) -> Estimate:
        """Any of the values may be the lowest by chance, so the upper bound is Bonferroni's."""
        tail = (1 - confidence) / 2
        below, above = (
            self.standard_errors * stats.t.isf(share, self.degrees_of_freedom)
            for share in (tail, tail / len(self.values))
        )
        bounds = self.values, self.values - below, self.values + above
        return Estimate(*(float(bound.min()) for bound in bounds))


def _summarize_sample(sample: Array) -> tuple[float, Array, Array]:
    """Return the mean, and each stratum's part of its variance, with its degrees of freedom."""
    sample = sample[:, ~np.isnan(sample).all(0)]
    counts, means = (~np.isnan(sample)).sum(0), np.nanmean(sample, 0)
    freedoms = np.where(counts > 1, counts - 1, np.nan)
    variances = np.nansum((sample - means) ** 2, 0) / freedoms
    return float(means.mean()), variances / counts / len(means) ** 2, freedoms


def compute_contrasts(function: Callable[..., Any], *samples: Array) -> Contrasts:
    """`function` maps each sample's mean to one or more values. Their errors are Welch's."""
    means, variances, freedoms = zip(*map(_summarize_sample, samples), strict=True)
    values, terms = np.ravel(function(*means)), []
    for index, step in enumerate(RELATIVE_STEP * np.maximum(1, np.abs(means))):
        shifted = np.add(means, step * np.eye(len(means))[index])
        slopes = (np.ravel(function(*shifted)) - values) / step
        terms.append(np.outer(slopes**2, variances[index]))
    parts = np.hstack(terms)
    total, spread = parts.sum(1), (parts**2 / np.concatenate(freedoms)).sum(1)
    # Satterthwaite's degrees of freedom. Where no run differs, the interval is a point anyway.
    degrees = np.divide(total**2, spread, out=np.ones_like(total), where=spread > 0)
    return Contrasts(values, np.sqrt(total), degrees)


def estimate_mean(sample: Array) -> Estimate:
    return compute_contrasts(lambda mean: mean, sample).estimate_minimum()


def estimate_by_resampling(statistic: Callable[..., Array], *samples: Array) -> list[Estimate]:
    """For each output of a function of whole samples, such as the IQM, whose range is 0 to 1.

    Percentiles of the bootstrap are too narrow for a few seeds. So this is a t interval around
    the bootstrap's standard error, corrected for its bias.
    """
    rng, seed_count = np.random.default_rng(0), min(map(len, samples))
    indices = [rng.integers(len(x), size=(RESAMPLE_COUNT, *x.shape)) for x in samples]
    resamples = [np.take_along_axis(x[None], k, 1) for x, k in zip(samples, indices, strict=True)]
    errors = np.std([statistic(*resample) for resample in zip(*resamples, strict=True)], 0)
    factor = stats.t.isf((1 - CONFIDENCE) / 2, seed_count - 1)
    margins = factor * errors * np.sqrt(seed_count / max(1, seed_count - 1))
    values = statistic(*samples)
    return list(map(Estimate, values, *np.clip([values - margins, values + margins], 0, 1)))
