"""The validity model V: a one-class SVM on achieved goals (section 4.2.2).

The SVM's output is signed, so V is a sigmoid of it. scikit-learn fits it on the host. It is
evaluated here from the support vectors, which gives SVGD its gradient.
"""

from __future__ import annotations

__lazy_modules__ = ["sklearn", "sklearn.linear_model", "sklearn.svm", "torch"]

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.svm import OneClassSVM
from torch import Tensor

from thesis_lib.core.config import Config, OpenShare, Positive, SampleCount
from thesis_lib.core.replay import extend_axis
from thesis_lib.core.state import State, Stateful
from thesis_lib.core.types import Array
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.models.kernels import (
    MIN_EXPONENT,
    compute_gaussian_kernel,
    compute_squared_distances,
)

# Zeros pad the support vectors to these counts, times a power of 2: each size is compiled anew.
CPU_CAPACITY, GPU_CAPACITY = 256, 512
MIN_BOUNDARY_SUM = 0.01


class ValidityConfig(Config):
    """The one-class SVM behind V."""

    per_run_fields = ("bandwidth", "nu", "sharpness")
    bandwidth: Positive = Field(default=0.4, description="σ of its kernel")
    nu: OpenShare = Field(default=0.003, description="the share of goals that it may leave outside")
    samples: SampleCount = Field(default=3000, description="achieved goals per fit")
    sharpness: Positive | None = Field(
        default=20, description="None fits it by logistic regression"
    )
    tail: Literal["gaussian", "flat"] = Field(
        default="gaussian", description="far from all goals, V keeps falling or levels off"
    )


class Support(NamedTuple):
    """The logit of V is the kernel sum over `vectors` with these `coefficients`, plus `bias`."""

    vectors: Array
    coefficients: Array
    bias: float


def fit_support(achieved: Array, config: ValidityConfig, rng: np.random.Generator) -> Support:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svm = OneClassSVM(gamma=0.5 / config.bandwidth**2, nu=config.nu).fit(achieved)
    if config.sharpness is None:
        slope, intercept = _fit_sigmoid(svm, achieved, config.bandwidth, rng)
    else:
        # Far from every goal the decision is minus the offset, and the logit minus the sharpness.
        slope, intercept = config.sharpness / svm.offset_[0], 0
    return Support(
        svm.support_vectors_, slope * svm.dual_coef_[0], intercept - slope * svm.offset_[0]
    )


def _fit_sigmoid(
    svm: OneClassSVM, achieved: Array, margin: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Regress the SVM's own in/out labels, on the goals and on a box around them."""
    box = rng.uniform(achieved.min(0) - margin, achieved.max(0) + margin, achieved.shape)
    decisions = svm.decision_function(np.concatenate([achieved, box]))
    is_inside = decisions >= min(0, decisions.max())
    regression = LogisticRegression(solver="newton-cholesky").fit(decisions[:, None], is_inside)
    return regression.coef_[0, 0], regression.intercept_[0]


class ValidityModel(Stateful):
    state_names = ("vectors", "coefficients", "bias")

    def __init__(self, configs: Sequence[ValidityConfig], spec: BatchSpec) -> None:
        self.configs, self.runtime = configs, spec.runtime
        self.bandwidth = spec.runtime.stack_field(configs, "bandwidth")
        self.has_flat_tail = configs[0].tail == "flat"
        capacity = CPU_CAPACITY if spec.runtime.device.type == "cpu" else GPU_CAPACITY
        self.vectors = spec.runtime.create_zeros(len(configs), capacity, spec.shape.goal)
        self.coefficients = spec.runtime.create_zeros(len(configs), capacity)
        self.bias = spec.runtime.create_zeros(len(configs), 1)
        self._pending_fits: Iterator[Support] | None = None

    def compute_logits(self, goals: Tensor) -> Tensor:
        """[run, n, goal] → [run, n]."""
        if self.has_flat_tail:
            kernel = compute_gaussian_kernel(goals, self.vectors, self.bandwidth)
            return (kernel * self.coefficients[:, None]).sum(-1) + self.bias
        # The kernel sum has no gradient far from the goals, so a particle there would be lost.
        # Its logarithm has one everywhere, and gives the same boundary with the same slope.
        exponents = compute_squared_distances(goals, self.vectors) / self.bandwidth[..., None] ** 2
        exponents = self.coefficients.log()[:, None] - exponents / 2
        peaks = exponents.detach().amax(-1)
        ratios = (exponents - peaks[..., None]).clamp(min=MIN_EXPONENT).exp()
        log_sums = peaks + ratios.sum(-1).log()
        boundary = (-self.bias).clamp(min=MIN_BOUNDARY_SUM)
        return boundary * (log_sums - boundary.log())

    def start_fit(self, context: SelectorContext) -> None:
        """Beside a GPU, the fits overlap with the learner's updates until `finish_fit`."""
        samples = context.sample_goals("achieved", self.configs[0].samples).nan_to_num(0, 0, 0)
        arguments = samples.cpu().numpy(), self.configs, context.rng.create_numpy_generators()
        self._pending_fits = self.runtime.map_on_host(fit_support, *arguments)

    def finish_fit(self) -> None:
        if self._pending_fits is None:
            return
        supports, self._pending_fits = list(self._pending_fits), None
        self._reserve_vectors(max(len(support.vectors) for support in supports))
        vectors, coefficients = np.zeros(self.vectors.shape), np.zeros(self.coefficients.shape)
        for run, support in enumerate(supports):
            vectors[run, : len(support.vectors)] = support.vectors
            coefficients[run, : len(support.vectors)] = support.coefficients
        self.vectors.copy_(self.runtime.to_tensor(vectors))
        self.coefficients.copy_(self.runtime.to_tensor(coefficients))
        self.bias.copy_(self.runtime.to_tensor([[support.bias] for support in supports]))

    def _reserve_vectors(self, count: int) -> None:
        if count > self.vectors.shape[1]:
            capacity = 1 << (count - 1).bit_length()
            self.vectors = extend_axis(self.vectors, capacity)
            self.coefficients = extend_axis(self.coefficients, capacity)
            self.runtime.discard_cuda_graphs()

    def state_dict(self, run: int) -> State:
        self.finish_fit()
        return super().state_dict(run)

    def load_state_dict(self, run: int, state: State) -> None:
        self._reserve_vectors(len(state["vectors"]))
        padded = {
            name: extend_axis(state[name][None], self.vectors.shape[1])[0]
            for name in ("vectors", "coefficients")
        }
        super().load_state_dict(run, state | padded)
