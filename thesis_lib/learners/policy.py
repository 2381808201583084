"""A stored policy, on NumPy arrays."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Array
from thesis_lib.envs.actions import scale_actions
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.learners.hierarchy import MANAGER_PREFIX, HierarchyConfig
from thesis_lib.learners.inputs import InputEncoder
from thesis_lib.learners.landmark_graph import LandmarkGraph
from thesis_lib.learners.landmarks import LandmarkTable
from thesis_lib.learners.roadmap import Roadmap
from thesis_lib.learners.route_table import RouteTable
from thesis_lib.nn.mlp import Mlp

# Observations and goals, each [1, batch, ·] → actions in [-1, 1].
type Actor = Callable[[Tensor, Tensor], Tensor]


def _select_arrays(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def restore_actor(arrays: dict[str, Array], config: LearnerConfig) -> Actor:
    runtime, mlp = Runtime(), Mlp(config)
    weight_count = sum(name.startswith("actor") for name in arrays)
    weights = [runtime.to_tensor(arrays[f"actor{index}"]) for index in range(weight_count)]
    encoder = InputEncoder(config, arrays["mean"].shape[1], 1, runtime)
    encoder.load_state_dict(0, {k: runtime.to_tensor(arrays[k][0]) for k in ("mean", "std")})

    routes: RouteTable | LandmarkTable | None = None
    manager = None
    if isinstance(config, HierarchyConfig) and (prefixed := _select_arrays(arrays, MANAGER_PREFIX)):
        manager, reach = restore_actor(prefixed, config), config.reach
    # Format 1 runs have none: their actors take the goal itself.
    if "roadmap/links" in arrays:
        routes = RouteTable.restore(Roadmap._make(arrays[f"roadmap/{k}"] for k in Roadmap._fields))
    if config.landmarks:
        graph = LandmarkGraph._make(arrays[f"landmarks/{k}"] for k in LandmarkGraph._fields)
        routes = LandmarkTable([graph], config, runtime)

    def compute_actions(observations: Tensor, goals: Tensor) -> Tensor:
        if routes is not None:
            goals = routes.find_waypoints(observations, goals)
        if manager is not None:
            goals = observations + reach * manager(observations, goals)
        return mlp.compute_outputs(weights, encoder.encode_inputs(observations, goals)).tanh().mT

    return compute_actions


class Policy:
    """Call it on observations and goals. Inputs and actions are in the environment's units.

    Observations may also be Gymnasium's dictionaries, and must be if `append_achieved` is set.
    """

    def __init__(
        self,
        compute_actions: Actor,
        input_sizes: tuple[int, int],
        action_bounds: Array,
        append_achieved: bool = False,
    ) -> None:
        self.compute_actions, self.input_sizes = compute_actions, input_sizes
        self.action_bounds = action_bounds
        self._keys = ["observation", "achieved_goal"][: 1 + append_achieved]

    def __call__(self, observations: ArrayLike | Mapping[str, Array], goals: ArrayLike) -> Array:
        if isinstance(observations, Mapping):
            observations = np.concatenate([observations[key] for key in self._keys], -1)
        arrays = [np.atleast_1d(observations).astype(float), np.atleast_1d(goals).astype(float)]
        if (sizes := tuple(array.shape[-1] for array in arrays)) != self.input_sizes:
            raise ValueError(
                f"observations and goals need sizes {self.input_sizes}, not {sizes}; or pass a "
                f"dictionary with {self._keys}"
            )
        batch_shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        inputs = [
            np.broadcast_to(array, (*batch_shape, size)).reshape(1, -1, size)
            for array, size in zip(arrays, sizes, strict=True)
        ]
        actions = self.compute_actions(*map(Runtime().to_tensor, inputs)).numpy()
        return scale_actions(actions.reshape(*batch_shape, actions.shape[-1]), self.action_bounds)
