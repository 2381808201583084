"""One run's graph of achieved goals, built from replay on the host; see docs/beyond.md."""

__lazy_modules__ = ["scipy.sparse", "scipy.sparse.csgraph", "scipy.spatial"]

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from thesis_lib.core.types import Array, Indices
from thesis_lib.learners.config import LandmarksConfig

# The states among which landmarks are chosen, and to which the projection is fitted.
SAMPLE_COUNT = 20_000
# A link that was taken n times costs its length × (1 + RARITY_COST / n).
RARITY_COST = 4
# And up to 1 + BOUNDARY_COST times more along the boundary of the visited area, where walls are.
BOUNDARY_COST = 6
LONG_STEP_QUANTILE = 0.9
# In a table of waypoints: the goal itself.
DIRECT = -1


class LandmarkGraph(NamedTuple):
    """Its points are achieved goals divided by `unit`."""

    unit: Array  # [axis]
    projection: Array  # [observation + 1, axis]: the affine map from an observation to its point
    lookahead: Array  # []: the length of a route up to its waypoint
    points: Array  # [landmark, axis]
    links: Indices  # [3, link]: two landmarks, and how many steps of replay joined them

    @classmethod
    def create_empty(cls, observation_size: int, unit: Array) -> "LandmarkGraph":
        projection = np.zeros((observation_size + 1, len(unit)))
        return cls(unit, projection, np.ones(()), np.zeros((1, len(unit))), np.zeros((3, 0), int))


def select_landmarks(points: Array, config: LandmarksConfig) -> Array:
    """Farthest-point sampling, which ends once every point has a landmark within `spacing`."""
    indices: list[np.intp] = []
    distances = np.full(len(points), np.inf)
    while len(indices) < config.count and distances.max() > config.spacing:
        indices.append(distances.argmax())
        distances = np.minimum(distances, np.linalg.norm(points - points[indices[-1]], axis=1))
    # The sampled points lie at the edges of the visited area. Their cells' means lie inside it.
    cells = KDTree(points[indices]).query(points)[1]
    return np.array([points[cells == cell].mean(0) for cell in range(len(indices))])


def build_graph(
    observations: Array, achieved: Array, unit: Array, config: LandmarksConfig
) -> LandmarkGraph:
    """`observations` and `achieved` are [episode, horizon + 1, ·]."""
    points = achieved / unit
    state_count = points.shape[0] * points.shape[1]
    indices = np.random.default_rng(0).integers(state_count, size=SAMPLE_COUNT)
    sample = np.unravel_index(indices, points.shape[:2])
    inputs = np.column_stack([observations[sample], np.ones(SAMPLE_COUNT)])
    # A higher `rcond` drops the directions that only float32's rounding spans.
    projection = np.linalg.lstsq(inputs, points[sample], rcond=1e-6)[0]
    landmarks = select_landmarks(points[sample], config)
    cells = KDTree(landmarks).query(points)[1]
    is_link = cells[:, 1:] != cells[:, :-1]
    ends = cells[:, :-1][is_link], cells[:, 1:][is_link]
    keys = np.minimum(*ends) * len(landmarks) + np.maximum(*ends)
    keys, counts = np.unique(keys, return_counts=True)
    links = np.array([*np.divmod(keys, len(landmarks)), counts], np.int32)
    step_length = np.quantile(np.linalg.norm(np.diff(points, axis=1), axis=2), LONG_STEP_QUANTILE)
    lookahead = np.array(max(config.lookahead, config.lookahead_steps * step_length))
    return LandmarkGraph(unit, projection, lookahead, landmarks, links)  # type: ignore[arg-type]


def _measure_boundary_scores(graph: LandmarkGraph) -> Array:
    """By landmark: 0 if its links surround it, and up to 1 if they all lie to one side."""
    first, second, _ = graph.links
    starts, ends = np.append(first, second), np.append(second, first)
    offsets = graph.points[ends].astype(float) - graph.points[starts]
    totals = np.zeros(graph.points.shape)
    np.add.at(totals, starts, offsets / np.linalg.norm(offsets, axis=1, keepdims=True))
    return np.linalg.norm(totals, axis=1) / np.bincount(starts, minlength=len(totals)).clip(min=1)


def plan_waypoints(graph: LandmarkGraph) -> Indices:
    """[destination, start]: the first landmark at least `lookahead` along the cheapest route.

    It is `DIRECT` where the destination comes first, or where there is no route.
    """
    (first, second, counts), points = graph.links, graph.points.astype(float)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    scores = _measure_boundary_scores(graph)[graph.links[:2]].mean(0)
    costs = distances[first, second] * (1 + RARITY_COST / counts) * (1 + BOUNDARY_COST * scores)
    adjacency = coo_array((costs, (first, second)), shape=distances.shape)
    successors = dijkstra(adjacency, directed=False, return_predecessors=True)[1]
    destinations, waypoints = np.indices(distances.shape)
    lengths, lookahead = np.zeros(distances.shape), graph.lookahead
    while (is_open := (lengths < lookahead) & (successors[destinations, waypoints] >= 0)).any():
        following = np.where(is_open, successors[destinations, waypoints], waypoints)
        lengths, waypoints = lengths + distances[waypoints, following], following
    return np.where(successors[destinations, waypoints] >= 0, waypoints, DIRECT)
