"""The `goal` option of `reset` in our Gymnasium environments."""

from typing import Any

import numpy as np

from thesis_lib.core.types import Array


def apply_goal_option(sampled_goal: Array, options: dict[str, Any] | None) -> Array:
    """Return `options["goal"]` if it is given, and `sampled_goal` otherwise."""
    if unknown := set(options or ()) - {"goal"}:
        raise ValueError(f"`reset` takes only the option 'goal', not {sorted(unknown)}")
    goal = np.array((options or {}).get("goal", sampled_goal), float)
    if goal.shape != sampled_goal.shape or not np.isfinite(goal).all():
        raise ValueError(f"options['goal'] must be {len(sampled_goal)} finite numbers, not {goal}")
    return goal
