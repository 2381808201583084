"""Parameters in one flat tensor per run, with Adam."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, ClassVar

import torch
from torch import Tensor

from thesis_lib.core.runtime import map_tensors
from thesis_lib.core.state import State, Stateful

type Weights = list[Tensor]
type Loss = Callable[[Weights], tuple[Tensor, Any]]
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8
# GPU matrix kernels are fastest on rows whose length and offset are multiples of this.
ALIGNMENT = 8


def compute_gradients(loss: Loss, weights: Weights) -> tuple[Sequence[Tensor], Any]:
    """Differentiate the first output of `loss`, a scalar. Its second output passes through."""
    if torch.compiler.is_compiling():
        return torch.func.grad(loss, has_aux=True)(weights)
    # `torch.func.grad` gives the same values, with more overhead per operation.
    leaves = [weight.detach().requires_grad_() for weight in weights]
    with torch.enable_grad():
        total, output = loss(leaves)
    gradients = torch.autograd.grad(total, leaves, materialize_grads=True)
    return gradients, map_tensors(Tensor.detach, output)


class Parameters(Stateful):
    """Tensors [run, ...] as views of one tensor [run, size], so an update is one kernel."""

    state_names: ClassVar[tuple[str, ...]] = ("values",)

    def __init__(
        self,
        weights: Weights,
        precision: torch.dtype | None = None,
        reduced_indices: Sequence[int] = (),
    ) -> None:
        """The weights at `reduced_indices` are read from a copy in `precision`."""
        self.shapes = [tuple(weight.shape[1:]) for weight in weights]
        self.sizes = [prod(shape) for shape in self.shapes]
        self.sizes.append(-sum(self.sizes) % ALIGNMENT)
        self.values = self.flatten(weights)
        is_reduced = precision not in (None, self.values.dtype)
        self.reduced = self.values.to(precision) if is_reduced else None
        self.reduced_indices = tuple(reduced_indices)

    def flatten(self, weights: Sequence[Tensor]) -> Tensor:
        dtype = torch.get_default_dtype()
        padding = weights[0].new_zeros(len(weights[0]), self.sizes[-1], dtype=dtype)
        return torch.cat([*(weight.flatten(1).to(dtype) for weight in weights), padding], 1)

    def unflatten(self, values: Tensor) -> Weights:
        parts = values.split(self.sizes, 1)
        return [part.unflatten(1, shape) for part, shape in zip(parts, self.shapes, strict=False)]

    def get_weights(self) -> Weights:
        """Return the weights in the precision of training."""
        weights = self.unflatten(self.values)
        if self.reduced is None:
            return weights
        reduced = self.unflatten(self.reduced)
        return [reduced[k] if k in self.reduced_indices else w for k, w in enumerate(weights)]

    def add_(self, change: Tensor) -> None:
        self.values.add_(change)
        self._refresh_reduced()

    def move_towards(self, values: Tensor, rate: Tensor | float) -> None:
        # Unlike `lerp_`, this rounds the same way at every index of the run axis.
        self.add_((values - self.values) * rate)

    def _refresh_reduced(self) -> None:
        if self.reduced is not None:
            self.reduced.copy_(self.values)

    def load_state_dict(self, run: int, state: State) -> None:
        super().load_state_dict(run, state)
        self._refresh_reduced()


class TrainState(Parameters):
    """Parameters with the state of Adam."""

    state_names = ("values", "momentum", "variance", "beta_powers")

    def __init__(
        self,
        weights: Weights,
        precision: torch.dtype | None = None,
        reduced_indices: Sequence[int] = (),
    ) -> None:
        super().__init__(weights, precision, reduced_indices)
        self.momentum, self.variance = torch.zeros_like(self.values), torch.zeros_like(self.values)
        self.beta_powers = [torch.ones_like(self.values[:, :1]) for _ in ADAM_BETAS]

    def apply_gradients(
        self,
        gradients: Sequence[Tensor],
        learning_rate: Tensor | float,
        gradient_clip: Tensor | None = None,
    ) -> None:
        """Do what `torch.optim.Adam` does, after clipping each element of the gradient."""
        gradient = self.flatten(gradients)
        if gradient_clip is not None:
            gradient = gradient.clamp(-gradient_clip, gradient_clip)
        first, second = ADAM_BETAS
        step_size = learning_rate / (self.beta_powers[0].mul_(first) - 1)
        correction = (1 - self.beta_powers[1].mul_(second)).rsqrt()
        self.momentum.mul_(first).add_((1 - first) * gradient)
        self.variance.mul_(second).add_((1 - second) * gradient * gradient)
        self.add_(step_size * self.momentum / (self.variance.sqrt() * correction + ADAM_EPSILON))

    def apply_gradient_step(
        self,
        compute_losses: Loss,
        learning_rate: Tensor | float,
        gradient_clip: Tensor | None = None,
    ) -> tuple[Tensor, Any]:
        """Take an Adam step on each run's mean loss, and return what `compute_losses` returned:
        losses [run, batch], and a tuple or tensor of further outputs."""

        def compute_total(weights: Weights) -> tuple[Tensor, Any]:
            losses, output = compute_losses(weights)
            return losses.sum() / losses.shape[1], (losses, output)

        gradients, output = compute_gradients(compute_total, self.get_weights())
        self.apply_gradients(gradients, learning_rate, gradient_clip)
        return output
