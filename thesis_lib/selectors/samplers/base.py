"""The interface of a sampler."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from abc import ABC, abstractmethod
from collections.abc import Callable

from torch import Tensor

from thesis_lib.core.replay import gather_per_run
from thesis_lib.core.state import Stateful
from thesis_lib.core.types import Metrics
from thesis_lib.protocols import SelectorContext

# Points [run, n, goal] → an unnormalised log density [run, n].
type LogDensity = Callable[[Tensor], Tensor]


class Sampler(Stateful, ABC):
    """Its constructor takes the runs' configurations, the `BatchSpec` and a `LogDensity`."""

    @abstractmethod
    def initialize(self, context: SelectorContext) -> None:
        """Start from the goals that the first, random episodes achieved."""

    @abstractmethod
    def update(self, context: SelectorContext) -> Metrics:
        """Catch up with the density. It is called once per iteration."""

    @abstractmethod
    def sample_goals(self, count: int, context: SelectorContext) -> Tensor: ...

    def get_snapshots(self) -> dict[str, Tensor]:
        return {}


def sample_uniformly(points: Tensor, count: int, context: SelectorContext) -> Tensor:
    return gather_per_run(points, context.rng.sample_integers(points.shape[1], count))
