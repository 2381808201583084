"""Actions in the environment's units."""

from typing import Any


def scale_actions(actions: Any, bounds: Any) -> Any:
    """Map actions in [-1, 1], arrays or tensors, into `bounds` [2, action], rounding included."""
    low, high = bounds
    return ((high + low) / 2 + actions * ((high - low) / 2)).clip(low, high)
