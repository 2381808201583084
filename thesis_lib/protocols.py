"""The interfaces between the trainer and its components.

A component holds all runs of a batch, and its tensors are [run, batch, ...]. One whose
`is_on_device` is true never synchronises with the host, so it can be compiled and captured.
"""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import Columns, Replay
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.state import State
from thesis_lib.core.types import Array, EnvState, Episodes, Frames, Metrics, Shape, Transitions


class BatchSpec(NamedTuple):
    """What a component is built from, besides its runs' configurations."""

    shape: Shape
    seeds: Sequence[int]
    runtime: Runtime
    replay_capacity: int = 0  # in episodes, at the start

    def create_stream(self, name: str) -> RandomStream:
        return RandomStream(self.seeds, name, self.runtime.device)


class Checkpointable(Protocol):
    def state_dict(self, run: int) -> State:
        """Return one run's state, as CPU tensors and plain data."""

    def load_state_dict(self, run: int, state: State) -> None: ...


class VectorEnv(Protocol):
    """Episodes that start together. Nothing outlasts a reset, so no checkpoint holds one."""

    shape: Shape
    is_on_device: bool
    action_bounds: Array  # [run, 2, action]: the lowest and the highest action

    def reset(self, env_count: int, rng: RandomStream) -> EnvState: ...

    def step(self, state: EnvState, actions: Tensor) -> EnvState:
        """Apply actions in [-1, 1]."""

    def is_reached(self, achieved_goals: Tensor, goals: Tensor, infos: Tensor) -> Tensor:
        """Return whether the environment's reward would count any given goals as reached."""

    def close(self) -> None: ...


class EvaluationTask(VectorEnv, Protocol):
    """An environment with its test goals. It is never passed to a component that trains."""

    test_goal_counts: list[int]  # by run; further test episodes are padding

    def sample_test_goals(self, rngs: Sequence[np.random.Generator]) -> tuple[EnvState, EnvState]:
        """Start an episode per test goal. Return the initial states, and the goals as states."""

    def is_success(self, state: EnvState, goals: Tensor) -> Tensor: ...

    def get_map_points(self) -> Tensor | None:
        """Return a grid [run, row, column, goal] for pictures, if goals lie in a known plane."""


class FrameTask(EvaluationTask, Protocol):
    def get_probes(self, run: int, per_unit: int) -> tuple[Array, Frames]:
        """Return fixed goals and their frames: a grid of this fineness, or else test goals."""


class GoalSpace(Checkpointable, Protocol):
    shape: Shape  # as the agent sees it
    is_on_device: bool  # of `is_reached` and `relabel_goals`

    def encode_goals(self, state: EnvState) -> EnvState:
        """Return a training state as the agent sees it."""

    def encode_test_state(self, state: EnvState) -> EnvState:
        """Like `encode_goals`, but nothing is stored."""

    def is_reached(self, achieved_goals: Tensor, goals: Tensor, infos: Tensor) -> Tensor: ...

    def relabel_goals(self, rows: Columns, rng: RandomStream) -> Tensor:
        """Return the goals that rows of replay stand for in hindsight."""

    def update(self, replay: Replay, step: int, rng: RandomStream) -> Metrics: ...

    def sample_prior_goals(self, count: int, rng: RandomStream, runs: slice) -> Tensor: ...

    def get_drift(self) -> Tensor | None:
        """Return how far the last update moved the encodings, as [run], if they are learnt."""

    def export_encoder(self, run: int) -> dict[str, Array]:
        """Return the arrays with which a stored policy encodes its inputs."""


class RewardFunction(Checkpointable, Protocol):
    reward_range: tuple[float, float]
    is_on_device: bool

    def compute_reward(self, transitions: Transitions, goals: Tensor) -> Tensor: ...

    def update(self, replay: Replay, step: int, rng: RandomStream) -> Metrics: ...

    def get_snapshots(self, points: Tensor | None) -> dict[str, Tensor]:
        """Return values by run for figures, such as maps over `points`. It changes no state."""


class Critic(Protocol):
    def estimate_values(self, observations: Tensor, goals: Tensor, runs: slice) -> Tensor:
        """Return each critic's value of the policy, as [critic, run, batch]."""


class Learner(Critic, Checkpointable, Protocol):
    updates_per_batch: int  # gradient steps in one call of `update`

    def select_actions(
        self, observations: Tensor, goals: Tensor, policy_state: Any, rng: RandomStream | None
    ) -> tuple[Tensor, Any]:
        """Return actions in [-1, 1], and the next `policy_state`, which is None at a reset.

        Without `rng` the actions are deterministic.
        """

    def prepare_updates(self, replay: Replay, progress: float, rng: RandomStream) -> None:
        """Called after each iteration's episodes are stored. `progress` runs from 0 to 1."""

    def sample_batch(self, replay: Replay, rng: RandomStream) -> Any: ...

    def update(self, batch: Any, rng: RandomStream) -> Metrics: ...

    def export_policy(self, run: int) -> dict[str, Array]: ...


class Outcomes(NamedTuple):
    """The latest selected goals, oldest first. Entries before the first goal are padding."""

    goals: Tensor
    successes: Tensor
    is_valid: Tensor  # [count]


class SelectorContext(Protocol):
    """All that a selector may know: its runs' own past, without walls or test goals."""

    rng: RandomStream

    @property
    def step(self) -> int: ...

    @property
    def outcome_count(self) -> int: ...

    def get_outcomes(self, count: int) -> Outcomes: ...

    def sample_goals(self, source: str, count: int, rng: RandomStream | None = None) -> Tensor:
        """Sample visited states (`achieved`), or the prior of a learnt goal space (`prior`)."""

    def estimate_values(self, observations: Tensor, goals: Tensor) -> Tensor:
        """[critic, run, batch]."""

    def get_drift(self) -> Tensor | None: ...

    def group_goals(self, goals: Tensor) -> Tensor:
        """Return each goal's group as a one-hot vector. Only symbolic goal spaces have groups."""

    def select_run(self, run: int) -> SelectorContext:
        """Return the context of one run. Its `sample_goals` needs an `rng` for one run."""


class GoalSelector(Checkpointable, Protocol):
    def select_goals(self, initial_observations: Tensor, context: SelectorContext) -> Tensor: ...

    def update(
        self, episodes: Episodes, context: SelectorContext
    ) -> Metrics | list[Mapping[str, float]]:
        """Learn from the episodes that pursued the last goals. Return metrics, or each run's."""

    def get_snapshots(self, points: Tensor | None) -> dict[str, Any]:
        """Return values by run for figures, such as maps over `points`. It changes no state."""
