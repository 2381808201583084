"""Build one run's roadmap from its stored episodes. This runs on the host; see docs/beyond.md."""

from __future__ import annotations

__lazy_modules__ = ["scipy.sparse", "scipy.sparse.csgraph", "scipy.spatial", "torch"]

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial import KDTree
from torch import Tensor

from thesis_lib.core.types import Array, Indices, Mask

# A landmark's index is an int16. A route is an entry of the table of next landmarks.
MAX_SQUARES, MAX_ROUTES = 2**15, 2**24
# Each costs one run of Dijkstra's algorithm.
MAX_DESTINATIONS = 1024
NO_LANDMARK = -1
# A step was blocked if it fell this far short of its action along an axis.
BLOCKED_TOLERANCE = 0.1
# In squares: from a blocked step's end to its cut, and a cut that divides nothing.
CUT_OFFSET, NO_CUT = 0.01, 2
# A link's cost per step, and per square of its length by the worst square that its line crosses. A
# wall is `WALL_COST` if the link has been taken since the last contact there, else `BLOCKED_COST`.
STEP_COST, OPEN_COST, UNVISITED_COST, WALL_COST, BLOCKED_COST = 100, 10, 100, 10**5, 10**7
MAX_CLEAR_COST, MAX_COST = 1000, 10**9
# The half-width of that line, in squares.
LINE_RADIUS = 0.25
MAX_LINK_STEPS = 3

type GridShape = tuple[int, ...]


class Roadmap(NamedTuple):
    """A grid of squares, which cuts divide into regions, and a graph of landmarks."""

    origin: Array  # [axis]
    side: Array  # []
    cuts: Array  # [*grid, axis]: where in a square a wall stands, as a share of its side
    labels: Indices  # [*grid, region]: the landmark from which a region is reached
    landmarks: Indices  # [landmark, axis]: their squares
    links: Indices  # [3, link]: two landmarks and a cost


class Routes(NamedTuple):
    destinations: Indices  # [landmark]: the row of `next_landmarks` that leads nearest to it
    next_landmarks: Indices  # [destination, start]: on the cheapest route, or `NO_LANDMARK`


class Walls(NamedTuple):
    cuts: Array
    last_contacts: Indices  # [*grid]: the latest episode that was blocked there, or -1


def detect_blocked_axes(moves: Any, actions: Any) -> Any:
    """It takes arrays or tensors."""
    return abs(moves - actions) > BLOCKED_TOLERANCE


def find_regions(fractions: Tensor, cuts: Tensor) -> Tensor:
    """Number a square's regions: bit `k` is set beyond the cut along axis `k`."""
    axes = range(fractions.shape[-1])
    return sum((fractions[..., k] > cuts[..., k]).long() << k for k in axes)  # type: ignore[return-value]


def _fit_grid(positions: Array, side: float, shift: Array) -> tuple[Array, float, GridShape]:
    """Return the origin, the side and the shape of a grid that has a margin of one square."""
    low, high = (
        np.array([extreme(values) for values in np.moveaxis(positions, -1, 0)])
        for extreme in (np.min, np.max)
    )
    while np.prod((high - low) / side + 4) > MAX_SQUARES:
        side *= 1.25
    origin = side * (np.floor(low / side - shift) + shift - 1)
    return origin, side, tuple(((high - origin) / side).astype(int) + 2)


def _locate_walls(points: Array, actions: Array, is_blocked: Mask, shape: GridShape) -> Walls:
    """`points` and `actions` are in squares."""
    walls = Walls(np.full((*shape, len(shape)), NO_CUT, np.float16), np.full(shape, -1))
    for axis in range(len(shape)):
        episodes, times = np.nonzero(is_blocked[..., axis])
        starts, ends = points[episodes, times], points[episodes, times + 1]
        intended = actions[episodes, times]
        # The point slides along a wall, even past its end, so the contact precedes the step's end.
        contacts = starts + intended * (ends - starts)[:, [axis]] / intended[:, [axis]]
        contacts = contacts.clip(np.minimum(starts, ends), np.maximum(starts, ends))
        contacts[:, axis] = ends[:, axis] + CUT_OFFSET * np.sign(intended[:, axis])
        squares = tuple(contacts.astype(int).T)
        walls.cuts[*squares, axis] = contacts[:, axis] % 1
        np.maximum.at(walls.last_contacts, squares, episodes)
    return walls


def _list_crossed_squares(starts: Indices, ends: Indices) -> tuple[Indices, ...]:
    """Return indices [line, sample] into the grid, along lines between the centres of squares."""
    shares = np.linspace(0, 1, 2 * np.abs(ends - starts).max(initial=0) + 1)[:, None, None]
    points = starts + 0.5 + shares * (ends - starts)
    offsets = product((-LINE_RADIUS, LINE_RADIUS), repeat=starts.shape[1])
    return tuple(np.concatenate([points + offset for offset in offsets]).astype(int).T)


def _link_landmarks(visits: Indices, landmarks: Indices, is_visited: Mask, walls: Walls) -> Indices:
    """Link the landmarks that an episode visits in succession. `visits` is [episode, time]."""
    episodes, times = np.nonzero(visits != NO_LANDMARK)
    sequence, count = visits[episodes, times], len(landmarks)
    durations = np.diff(times)
    is_link = (np.diff(episodes) == 0) & (np.diff(sequence) != 0) & (durations <= MAX_LINK_STEPS)
    ends = sequence[:-1][is_link], sequence[1:][is_link]
    keys, indices = np.unique(np.minimum(*ends) * count + np.maximum(*ends), return_inverse=True)
    step_counts, last_episodes = np.full(len(keys), MAX_LINK_STEPS), np.zeros(len(keys), int)
    np.minimum.at(step_counts, indices, durations := durations[is_link])
    is_shortest = durations == step_counts[indices]
    np.maximum.at(last_episodes, indices, episodes[1:][is_link] * is_shortest)

    first, second = np.divmod(keys, count)
    squares = _list_crossed_squares(landmarks[first], landmarks[second])
    contacts = walls.last_contacts[squares]
    conditions = [contacts >= last_episodes[:, None], contacts >= 0, is_visited[squares]]
    square_costs = np.select(conditions, [BLOCKED_COST, WALL_COST, OPEN_COST], UNVISITED_COST)
    lengths = np.linalg.norm(landmarks[first] - landmarks[second], axis=1)
    # Squared, since the actor is accurate only towards a waypoint that is one step away.
    costs = step_counts**2 * (STEP_COST + lengths * square_costs.max(1))
    costs = costs.clip(max=MAX_COST).round()
    # A link that touches a wall is kept only where no cheaper ones connect its ends.
    tree = minimum_spanning_tree(coo_array((costs, (first, second)), shape=(count, count)))
    is_kept = (costs < MAX_CLEAR_COST) | np.isin(
        keys, np.ravel_multi_index(tree.nonzero(), tree.shape)
    )
    return np.array([first, second, costs], np.int32)[:, is_kept]  # type: ignore[return-value]


def find_nearest_in_time(visits: Indices) -> Indices:
    """[episode, time]: the landmark that the episode passes closest to each time, if any."""
    length = visits.shape[1]
    times, is_landmark = np.arange(length), visits != NO_LANDMARK
    before = np.maximum.accumulate(np.where(is_landmark, times, -length), 1)
    after = np.minimum.accumulate(np.where(is_landmark, times, 2 * length)[:, ::-1], 1)[:, ::-1]
    nearest = np.where(times - before <= after - times, before, after)
    return np.take_along_axis(visits, nearest.clip(0, length - 1), 1)


def _label_regions(regions: Indices, visits: Indices, cuts: Array, landmarks: Indices) -> Indices:
    """Give each region the landmark nearest to the square that lies away from its walls.

    A visited region chooses among the landmarks that its episodes passed next to it in time.
    """
    *shape, axis_count = cuts.shape
    bits = np.arange(2**axis_count)[:, None] >> np.arange(axis_count) & 1
    squares = np.moveaxis(np.indices(shape), 0, -1)[..., None, :]
    directions = (2 * bits - 1) * (cuts != NO_CUT)[..., None, :]
    anchors = (squares + 0.9 * directions).reshape(-1, axis_count)
    labels = KDTree(landmarks).query(anchors)[1]
    neighbours = find_nearest_in_time(visits)
    is_candidate = (visits == NO_LANDMARK) & (neighbours != NO_LANDMARK)
    regions, neighbours = regions[is_candidate], neighbours[is_candidate]
    distances = np.square(anchors[regions] - landmarks[neighbours]).sum(1)
    shortest = np.full(len(anchors), np.inf)
    np.minimum.at(shortest, regions, distances)
    is_shortest = distances == shortest[regions]
    labels[regions[is_shortest]] = neighbours[is_shortest]
    return labels.reshape(*shape, -1).astype(np.int16)


def build_roadmap(positions: Array, actions: Array, side: float, shift: Array) -> Roadmap:
    """`positions` is [episode, horizon + 1, axis]. `shift` offsets the grid, in squares."""
    origin, side, shape = _fit_grid(positions, side, shift)
    points = ((positions - origin) / side).astype(np.float32)
    is_blocked = detect_blocked_axes(np.diff(positions, axis=1), actions)
    cuts, last_contacts = walls = _locate_walls(points, actions / side, is_blocked, shape)
    squares = np.ravel_multi_index(np.moveaxis(points.astype(int), -1, 0), shape)
    is_visited = np.bincount(squares.ravel(), minlength=np.prod(shape)).reshape(shape) > 0
    is_open = is_visited & (last_contacts < 0)
    selected = np.flatnonzero(is_open if is_open.any() else is_visited)
    landmarks = np.transpose(np.unravel_index(selected, shape))
    indices = np.full(is_open.size, NO_LANDMARK)
    indices[selected] = np.arange(len(selected))
    visits = indices[squares]
    arguments = points - np.floor(points), cuts.reshape(-1, len(shape)).take(squares, 0)
    regions = (squares << len(shape)) + find_regions(*map(torch.from_numpy, arguments)).numpy()
    return Roadmap(
        origin,
        np.array(side),
        cuts,
        _label_regions(regions, visits, cuts, landmarks),
        landmarks.astype(np.int16),
        _link_landmarks(visits, landmarks, is_visited, walls),
    )


def plan_routes(roadmap: Roadmap) -> Routes:
    """Every landmark is a destination, or every n-th if the limits require that."""
    (first, second, costs), count = roadmap.links, len(roadmap.landmarks)
    graph = coo_array((costs, (first, second)), shape=(count, count))
    stride = -(-count // min(MAX_DESTINATIONS, MAX_ROUTES // count))
    options = {
        "directed": False,
        "indices": np.arange(0, count, stride),
        "return_predecessors": True,
    }
    nearest = dijkstra(graph, min_only=True, **options)[2]
    return Routes(
        nearest.clip(min=0) // stride, dijkstra(graph, **options)[1].clip(min=NO_LANDMARK)
    )
