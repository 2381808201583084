"""An example for `params.yaml`: `method: methods.least_visited:LeastVisited`.

The training stages depend on this directory, so `make repro` notices an edit to a file in it.
"""

from collections import Counter

import numpy as np

import thesis_lib as tl
from thesis_lib.core.types import Array, Episodes


class LeastVisited(tl.Selector):
    """Of some achieved goals, aim at the one whose square of a grid was visited least."""

    def __init__(self, side: float = 0.3, candidate_count: int = 100) -> None:
        self.side, self.candidate_count = side, candidate_count
        self.visits: Counter[tuple[float, ...]] = Counter()

    def list_squares(self, points: Array) -> list[tuple[float, ...]]:
        squares = np.floor(points.reshape(-1, points.shape[-1]) / self.side)
        return list(map(tuple, squares.tolist()))

    def choose(self, starts: Array, experience: tl.Experience) -> Array:
        candidates = experience.achieved_goals(self.candidate_count * len(starts))
        counts = np.array([self.visits[square] for square in self.list_squares(candidates)])
        indices = counts.reshape(len(starts), -1).argmin(1)
        return candidates[np.arange(len(starts)) * self.candidate_count + indices]

    def observe(self, episodes: Episodes, experience: tl.Experience) -> dict[str, float]:
        self.visits.update(self.list_squares(episodes.achieved))
        return {"visited_squares": len(self.visits)}
