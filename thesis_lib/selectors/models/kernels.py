"""The Gaussian kernel, and the estimates that selectors make with it."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from torch import Tensor

from thesis_lib.protocols import Outcomes

# A result that underflows takes the processor three times as long.
MIN_EXPONENT = -60


def compute_squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    """[run, n, axis] and [run, m, axis] → [run, n, m]."""
    pairs = zip(points.unbind(-1), centres.mT.contiguous().unbind(1), strict=True)
    terms = [(x[:, :, None] - y[:, None]).square() for x, y in pairs]
    # Added one by one, the terms fuse with what follows into a single loop.
    return sum(terms[1:], terms[0])


def compute_gaussian_kernel(points: Tensor, centres: Tensor, bandwidth: Tensor) -> Tensor:
    """Return exp(-d² / 2σ²), as [run, n, m]. `bandwidth` is [run, 1]."""
    exponents = compute_squared_distances(points, centres) * (-0.5 / bandwidth[..., None].square())
    return exponents.clamp(min=MIN_EXPONENT).exp()


def estimate_competence(points: Tensor, outcomes: Outcomes, bandwidth: Tensor) -> Tensor:
    """Return the success rate near each point. One failure is added, so an untried point has 0."""
    weights = compute_gaussian_kernel(points, outcomes.goals, bandwidth) * outcomes.is_valid
    return (weights * outcomes.successes[:, None]).sum(-1) / (weights.sum(-1) + 1)
