"""Figure 4.1: the sampler that SVGG uses, on a density whose moments are known."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import Tensor

from thesis_lib.analysis.line_styles import ORANGE
from thesis_lib.analysis.maps import tabulate_points
from thesis_lib.analysis.style import WIDTH, attach_data
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Array, Shape
from thesis_lib.protocols import BatchSpec
from thesis_lib.selectors.samplers.svgd import SvgdConfig, SvgdSampler, compute_stein_direction

MEANS = ((-1.2, -0.4), (1.2, 0.8))
STD = 0.7
SVGD = SvgdConfig(interval=1, bandwidth=1, optimiser="plain", learning_rate=0.3)


def compute_log_mixture(points: Tensor) -> Tensor:
    """Two Gaussians of equal weight."""
    squares = (points[..., None, :] - torch.tensor(MEANS)).square().sum(-1)
    return (squares / (-2 * STD**2)).logsumexp(-1)


def particles_after(moves: Sequence[int]) -> dict[int, Array]:
    sampler = SvgdSampler([SVGD], BatchSpec(Shape(2, 2, 2, 1), [0], Runtime()), compute_log_mixture)
    start = np.random.default_rng(0).normal((-1.5, 2.2), 0.35, (SVGD.particles, 2))
    sampler.get_positions().copy_(torch.tensor(start))
    particles = {}
    for count in range(max(moves) + 1):
        if count in moves:
            particles[count] = sampler.get_positions()[0].numpy().copy()
        sampler.move_particles()
    return particles


def moments(particles: dict[int, Array]) -> pd.DataFrame:
    rows = {f"{moves} moves": [*x.mean(0), *x.std(0)] for moves, x in particles.items()}
    rows["exact"] = [*np.mean(MEANS, 0), *np.sqrt(np.var(MEANS, 0) + STD**2)]
    names = ["mean x", "mean y", "std x", "std y"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=names).astype(float)


def draw(particles: dict[int, Array]) -> Figure:
    """Arrows are φ* of eq. 4.7."""
    figure, axes = plt.subplots(1, len(particles), figsize=(WIDTH, 0.3 + WIDTH / len(particles)))
    tables = []
    grid = np.stack(np.meshgrid(*[np.linspace(-3.4, 3.4, 50)] * 2), -1)
    density = compute_log_mixture(torch.tensor(grid)).exp().numpy()
    for ax, (moves, points) in zip(axes, particles.items(), strict=True):
        positions, bandwidth = torch.tensor(points)[None], torch.tensor([[SVGD.bandwidth]])
        scores = torch.func.grad(lambda x: compute_log_mixture(x).sum())(positions)
        arrows = compute_stein_direction(positions.mT, scores.mT, bandwidth)[0].numpy()
        ax.contourf(*np.moveaxis(grid, -1, 0), density, 7, cmap="Blues")
        ax.quiver(
            *points.T, *arrows, angles="xy", scale_units="xy", scale=3, color="grey", minlength=0
        )
        ax.scatter(*points.T, s=4, color=ORANGE, edgecolor="black", lw=0.2, zorder=3)
        tables.append(tabulate_points(points, moves=moves).assign(dx=arrows[0], dy=arrows[1]))
        ax.set(title=f"{moves} moves", aspect="equal", xticks=[], yticks=[])
    return attach_data(figure, pd.concat(tables))
