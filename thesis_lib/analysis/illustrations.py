"""Figures that need no agent: 2.5, 4.1 and 4.3."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from thesis_lib.analysis.line_styles import DASHES, PALETTE, get_line_options
from thesis_lib.analysis.plots import add_legend
from thesis_lib.analysis.style import WIDTH, attach_data, title
from thesis_lib.core.types import Array

POINTS = 500


def normal_distances(dimension: int, seed: int = 0) -> Array:
    """Pairwise distances of 500 standard normal points."""
    return pdist(np.random.default_rng(seed).standard_normal((POINTS, dimension)))


def distance_contrast(dimension: int, seed: int = 0) -> float:
    distances = normal_distances(dimension, seed)
    return float((distances.max() - distances.mean()) / distances.mean())


def curse_of_dimensionality(contrasts: pd.Series, dimensions: Sequence[int]) -> Figure:
    figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.3))
    left.semilogx(contrasts, "o-", ms=3)
    left.set(xlabel="Dimension", ylabel="(largest − mean) / mean", ylim=(0, None))
    tables = [contrasts.rename_axis("dimension").reset_index(name="contrast")]
    for dimension, colour, dashes in zip(dimensions, PALETTE, DASHES, strict=False):
        distances = normal_distances(dimension)
        densities, edges = np.histogram(distances / distances.max(), 100, (0, 1), density=True)
        centres, label = (edges[1:] + edges[:-1]) / 2, f"{dimension}-D"
        right.plot(centres, densities, color=colour, dashes=dashes, label=label)
        tables.append(
            pd.DataFrame({"dimension": dimension, "distance": centres, "density": densities})
        )
    right.set(xlabel="Distance / largest distance", ylabel="Density")
    right.legend()
    return attach_data(figure, pd.concat(tables))


def beta_targets(densities: pd.DataFrame, betas: Mapping[str, tuple[float, float]]) -> Figure:
    """`densities` has a column per difficulty, indexed by predicted success."""
    figure, ax = plt.subplots(figsize=(WIDTH, 2.6))
    for name, (alpha, beta) in betas.items():
        label = f"{title(name)}: α = {alpha:g}, β = {beta:g}"
        ax.plot(densities[name], label=label, **get_line_options(name))
    ax.set(xlabel="Predicted success D(g)", ylabel="f(D)", xlim=(0, 1), ylim=(0, None))
    add_legend(figure, ax)
    return attach_data(figure, densities.rename_axis("predicted_success").reset_index())
