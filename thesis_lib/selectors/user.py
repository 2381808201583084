"""The NumPy interface for a user's own selector, and its adapter to a batch of runs."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.config import UserCodeConfig
from thesis_lib.core.object_state import export_object, import_object
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.state import State
from thesis_lib.core.types import Array, Episodes, Mask
from thesis_lib.protocols import BatchSpec, SelectorContext
from thesis_lib.selectors.base import SelectorConfig

type ValueFunction = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Experience:
    """One run's own past. It holds no walls and no test goals."""

    rng: np.random.Generator  # draw only from this, and the run is reproducible
    step: int  # environment steps so far
    goals: Array  # [episodes, goal]: every goal that the selector chose, oldest first
    successes: Mask  # [episodes]: whether it was reached
    achieved_goals: Callable[[int], Array]  # count → [count, goal], uniform over visited states
    q_values: ValueFunction  # observations, goals → the critic's values
    prior_goals: Callable[[int], Array] | None = None  # from pixels: count → latents of the prior
    drift: float | None = None  # from pixels: how far the last VAE phase moved its frames' latents
    all_q_values: ValueFunction | None = None  # [critics, n], with the spare ones


class Selector(ABC):
    """Chooses the goals of one run. Its attributes go into checkpoints; see docs/methods.md."""

    @abstractmethod
    def choose(self, starts: Array, experience: Experience) -> Array:
        """Return a goal for each first observation: [episodes, observation] → [episodes, goal]."""

    def observe(self, episodes: Episodes, experience: Experience) -> Mapping[str, float] | None:
        """Learn from the episodes that pursued the last goals. It may return metrics by name."""
        return None

    def snapshot(self, points: Array | None) -> dict[str, Array]:
        """Return arrays for figures, such as maps over points [rows, columns, goal]."""
        return {}


class OwnSelectorConfig(UserCodeConfig, SelectorConfig):
    """The record of your own selector."""

    uses_goal_units = False
    kind: Literal["own"] = "own"

    def get_batch_key(self) -> Hashable:
        """Each run has an instance of its own, so the arguments may differ."""
        return self.code


def _to_array(tensor: Tensor) -> Any:
    """Return a copy, so that a selector cannot change the trainer's tensors."""
    return tensor.cpu().numpy().copy()


class UserSelectorAdapter:
    def __init__(self, factories: Sequence[Callable[[], Selector]], spec: BatchSpec) -> None:
        self.selectors = [factory() for factory in factories]
        self.runtime, self.goal_size = spec.runtime, spec.shape.goal

    def _create_experiences(self, context: SelectorContext) -> list[Experience]:
        generators = enumerate(context.rng.create_numpy_generators())
        return [self._create_experience(context.select_run(run), rng) for run, rng in generators]

    def _create_experience(self, context: SelectorContext, rng: np.random.Generator) -> Experience:
        stream = RandomStream([int(rng.integers(2**63))], "goals", self.runtime.device)

        def sample_goals(source: str, count: int) -> Array:
            return _to_array(context.sample_goals(source, int(count), stream)[0])

        def estimate_values(observations: Array, goals: Array) -> Array:
            inputs = (
                self.runtime.to_tensor(np.asarray(x, float))[None] for x in (observations, goals)
            )
            return _to_array(context.estimate_values(*inputs)[:, 0])

        outcomes, drift = context.get_outcomes(context.outcome_count), context.get_drift()
        return Experience(
            rng=rng,
            step=context.step,
            goals=_to_array(outcomes.goals[0]),
            successes=_to_array(outcomes.successes[0]),
            achieved_goals=partial(sample_goals, "achieved"),
            q_values=lambda observations, goals: estimate_values(observations, goals)[0],
            prior_goals=None if drift is None else partial(sample_goals, "prior"),
            drift=None if drift is None else float(drift),
            all_q_values=estimate_values,
        )

    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor:
        expected_shape, goals = (initial_observations.shape[1], self.goal_size), []
        for run, experience in enumerate(self._create_experiences(context)):
            chosen = self.selectors[run].choose(_to_array(initial_observations[run]), experience)
            if (shape := np.shape(chosen)) != expected_shape:
                raise ValueError(f"the selector chose goals of shape {shape}, not {expected_shape}")
            goals.append(self.runtime.to_tensor(np.asarray(chosen, float)))
        return torch.stack(goals)

    def update(self, episodes: Episodes, context: SelectorContext) -> list[Mapping[str, float]]:
        rows = []
        for run, experience in enumerate(self._create_experiences(context)):
            arrays = Episodes(*(_to_array(tensor[run]) for tensor in episodes))
            metrics = self.selectors[run].observe(arrays, experience)
            rows.append(metrics if isinstance(metrics, Mapping) else {})
        return rows

    def get_snapshots(self, points: Tensor | None) -> dict[str, Any]:
        snapshots = [
            selector.snapshot(None if points is None else _to_array(points[run]))
            for run, selector in enumerate(self.selectors)
        ]
        names = dict.fromkeys(name for snapshot in snapshots for name in snapshot)
        return {name: [snapshot.get(name) for snapshot in snapshots] for name in names}

    def state_dict(self, run: int) -> State:
        return {"selector": export_object(self.selectors[run])}

    def load_state_dict(self, run: int, state: State) -> None:
        import_object(self.selectors[run], state["selector"])
