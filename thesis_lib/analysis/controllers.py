"""Scripted controllers that head straight for the goal, and know no walls.

A policy that covers less than they do has not been shown to go round a wall.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from itertools import count

import gymnasium
import numpy as np

from thesis_lib.core.types import Array
from thesis_lib.engine.rollout import TEST_STREAM
from thesis_lib.envs.config import GymEnvConfig
from thesis_lib.envs.gym_batch import make_env
from thesis_lib.envs.robots.fetch import MAX_MOVE

OPEN, CLOSE = 1, -1
PUSH_HEIGHT = 0.42
CONTACT_DISTANCE = 0.04  # from the grip to the centre of a block that it pushes

# Returns the latest observation.
type Sensor = Callable[[], Array]
type Actions = Iterator[Array]
# The second argument is the goal.
type Controller = Callable[[Sensor, Array], Iterable[Array]]


def play_episode(
    env: gymnasium.Env, controller: Controller, seed: int, until_success: bool = True
) -> tuple[Array, bool]:
    """Return the observations [step, observation], and whether the goal was reached."""
    observation, _ = env.reset(seed=seed)
    path, is_reached = [observation["observation"]], False
    for action in controller(lambda: path[-1], observation["desired_goal"]):
        observation, _, _, truncated, info = env.step(action)
        path.append(observation["observation"])
        is_reached |= info["is_success"]
        if truncated or (is_reached and until_success):
            break
    return np.array(path), is_reached


def compute_grip_action(sensor: Sensor, target: Array, fingers: float = CLOSE) -> Array:
    move = (target - sensor()[:3]) / MAX_MOVE
    return np.append(move / np.abs(move).max(initial=1), fingers)


def move_grip(
    sensor: Sensor,
    target: Array,
    fingers: float = CLOSE,
    tolerance: float = 0.01,
    max_steps: int = 20,
) -> Actions:
    for _ in range(max_steps):
        if np.linalg.norm(target - sensor()[:3]) < tolerance:
            return
        yield compute_grip_action(sensor, target, fingers)


def move_grip_at_height(sensor: Sensor, target: Array, height: float) -> Actions:
    yield from move_grip(sensor, np.append(sensor()[:2], height), tolerance=0.02)
    yield from move_grip(sensor, np.append(target[:2], height), tolerance=0.015)
    yield from move_grip(sensor, target)


def reach_straight(sensor: Sensor, goal: Array) -> Actions:
    while True:
        yield compute_grip_action(sensor, goal)


def pick_and_place(sensor: Sensor, goal: Array) -> Actions:
    block = sensor()[3:6]
    yield from move_grip(sensor, block + np.array([0, 0, 0.06]), OPEN)
    yield from move_grip(sensor, block, OPEN)
    for _ in range(3):
        yield compute_grip_action(sensor, block)
    yield from reach_straight(sensor, goal)


def move_behind_block(sensor: Sensor, direction: Array) -> Actions:
    """Go round the block's corner if the grip is beside it, and otherwise over it."""
    block = np.append(sensor()[3:5], PUSH_HEIGHT)
    offset, target = sensor()[:3] - block, block - 0.055 * direction
    lateral_offset = offset - (offset @ direction) * direction
    if np.linalg.norm(offset) > 0.1 or offset @ direction > 0.03:
        yield from move_grip_at_height(sensor, target, height=0.5)
    elif np.linalg.norm(lateral_offset) > 0.012:
        yield from move_grip(sensor, target + 1.2 * lateral_offset, tolerance=0.015, max_steps=5)
        yield from move_grip(sensor, target, tolerance=0.006, max_steps=5)


def push_block(sensor: Sensor, target: Array, stride: float) -> Actions:
    """Push it to an (x, y), but stop once it has strayed from the straight line."""
    direction = np.append(target - sensor()[3:5], 0)
    direction /= np.linalg.norm(direction)
    yield from move_behind_block(sensor, direction)
    while True:
        block = np.append(sensor()[3:5], PUSH_HEIGHT)
        offset = np.append(target, PUSH_HEIGHT) - block
        remaining = offset @ direction
        if remaining < 0.008 or np.linalg.norm(offset - remaining * direction) > 0.03:
            return
        advance = min(stride, 0.01 + 0.4 * remaining) - CONTACT_DISTANCE
        yield compute_grip_action(sensor, block + advance * direction)


def push_straight(sensor: Sensor, goal: Array) -> Actions:
    while True:
        yield from push_block(sensor, goal[:2], stride=0.04)
        yield np.zeros(4)


def compute_trot_action(observation: Array, heading: Array, phase: float) -> Array:
    """Diagonal pairs of legs take turns to sweep along the heading. A search set the numbers."""
    w, x, y, z = observation[3:7]
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    bearings = np.arctan2(heading[1], heading[0]) - yaw - np.radians([45, 135, 225, 315])
    pairs = np.array([1, -1, 1, -1])
    sweep, lift = pairs * np.cos(phase), pairs * np.sin(phase - 0.74)
    hips = 0.56 * sweep * np.sin(bearings)
    ankles = np.array([1, -1, -1, 1]) * (0.82 + 0.26 * lift - 0.46 * sweep * np.cos(bearings))
    errors = np.column_stack([hips, ankles]).ravel() - observation[7:15]
    # The last leg's motors come first.
    return np.roll(1.9 * errors - 0.1 * observation[21:29], 2)


def walk_route(sensor: Sensor, route: Iterable[Array]) -> Actions:
    """The ant trots through the points of `route`, and stays at the last one."""
    points = list(route)
    for time in count():
        if len(points) > 1 and np.linalg.norm(points[0] - sensor()[:2]) < 1.5:
            points.pop(0)
        yield compute_trot_action(sensor(), points[0] - sensor()[:2], 2 * np.pi * time / 7.85)


def walk_straight(sensor: Sensor, goal: Array) -> Actions:
    return walk_route(sensor, [goal])


STRAIGHT_CONTROLLERS: dict[str, Controller] = {
    "thesis_lib/AntMaze-v0": walk_straight,
    "thesis_lib/FetchPickAndPlaceHard-v0": pick_and_place,
    "thesis_lib/FetchReachStuck-v0": reach_straight,
    "thesis_lib/FetchReachTwoWalls-v0": reach_straight,
    "thesis_lib/FetchPushMaze-v0": push_straight,
}


@cache
def measure_straight_coverage(config: GymEnvConfig, seed: int, is_loose: bool = False) -> float:
    """Return the straight controller's coverage of the test episodes of a run with this seed."""
    options = config.get_keywords()
    options |= {"distance_threshold": config.loose_threshold} if is_loose else {}
    options |= {"max_episode_steps": config.horizon} if config.horizon else {}
    rng, controller = np.random.default_rng([seed, TEST_STREAM]), STRAIGHT_CONTROLLERS[config.id]
    seeds = [int(rng.integers(2**31)) for _ in range(config.test_episodes)]
    with closing(make_env(config.id, **options)) as env:
        return float(np.mean([play_episode(env, controller, seed)[1] for seed in seeds]))
