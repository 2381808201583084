"""What the built-in selectors share."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from torch import Tensor

from thesis_lib.core.config import Config
from thesis_lib.core.state import Stateful
from thesis_lib.core.types import Episodes, Metrics
from thesis_lib.protocols import BatchSpec, SelectorContext

# Where candidate goals come from: replay, or the prior of a learnt representation.
Source = Literal["achieved", "prior"]


class SelectorConfig(Config):
    kind: str
    # Whether goals are converted to the units of `learner.space` for this selector.
    uses_goal_units: ClassVar[bool] = True

    def get_team_size(self) -> int:
        """Return how many consecutive seeds can only train together."""
        return 1


class BaseSelector[C: SelectorConfig](Stateful):
    """A `GoalSelector` that learns nothing and has no snapshots, unless a subclass adds them."""

    def __init__(self, configs: Sequence[C], spec: BatchSpec) -> None:
        self.config = configs[0]
        self.metrics: Metrics = {}  # of the last selection

    def update(self, episodes: Episodes, context: SelectorContext) -> Metrics:
        return self.metrics

    def get_snapshots(self, points: Tensor | None) -> dict[str, Any]:
        return {}
