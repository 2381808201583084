"""Measure a Gymnasium environment's goal space, from its reward and from random steps."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from thesis_lib.core.types import Array
from thesis_lib.envs.config import MazeConfig
from thesis_lib.envs.gym_batch import GymBatch
from thesis_lib.envs.gym_reward import OFFSET_RANGE, GoalPredicate, offset_goal

# A unit is to the environment's success radius as a maze's cell is to its own.
MAZE_THRESHOLD = MazeConfig.model_fields["threshold"].default
SCAN_POINT_COUNT = 2001
# A smaller radius means that goals must match exactly.
MIN_RADIUS = 1e-10
TOLERANCE = 1e-3  # of a unit
SUCCESS_SEARCH_STEPS = 20_000
SUCCESS_SAMPLE_COUNT = 50
CONFIRMATION_STEPS = 1000


def _measure_radius(predicate: GoalPredicate, goal: Array, axis: int, sign: int) -> float:
    """Return how far along an axis the goal still counts as reached; infinity if always."""
    low, high = OFFSET_RANGE
    goals = np.tile(goal, (SCAN_POINT_COUNT, 1))
    for _ in range(2):
        offsets = np.geomspace(low, high, SCAN_POINT_COUNT)
        is_reached = predicate.is_reached(offset_goal(goal, sign * offsets)[axis], goals)
        if is_reached.all():
            return np.inf
        first_miss = int(is_reached.argmin())
        low, high = offsets[max(first_miss - 1, 0)], offsets[first_miss]
    return float(f"{high:.3g}")


def _take_random_steps(batch: GymBatch, step_count: int, episode_length: int) -> Iterator[None]:
    rng = np.random.default_rng(0)
    for step in range(step_count):
        if step % episode_length == 0 or batch.terminated[0] or batch.truncated[0]:
            batch.reset(1, rng)
        batch.step(rng.uniform(-1, 1, (1, batch.shape.action)))
        yield


def _measure_success_reward(batch: GymBatch) -> float:
    """Return the lowest value of a dense reward at which the environment is known to succeed."""
    predicate, env, rewards = batch.predicate, batch.envs[0], []
    if env.has_wrapper_attr("_is_success"):
        # By the convention of gymnasium-robotics, which highway-env follows, it takes any goals.
        offsets = np.geomspace(*OFFSET_RANGE, SCAN_POINT_COUNT)
        probes = offset_goal(predicate.goal, offsets).reshape(-1, batch.shape.goal)
        successes = [env.get_wrapper_attr("_is_success")(p, predicate.goal) for p in probes]
        goals = np.tile(predicate.goal, (len(probes), 1))
        rewards = list(predicate.compute_rewards(probes, goals)[np.array(successes, bool)])
    elif batch.reports_success:
        for _ in _take_random_steps(batch, SUCCESS_SEARCH_STEPS, batch.shape.horizon):
            if batch.successes[0]:
                pair = (batch.stack_observations(key) for key in ("achieved_goal", "desired_goal"))
                rewards.append(predicate.compute_rewards(next(pair), next(pair), batch.infos)[0])
                batch.truncated[0] = True
            if len(rewards) == SUCCESS_SAMPLE_COUNT:
                break
    if not rewards:
        raise ValueError(
            f"{batch.config.id} has a dense reward, and random actions led to no `is_success` in "
            "its `info`. Give `success_reward` in `env_settings`: the lowest value of "
            "compute_reward that counts as reaching a goal"
        )
    return float(f"{min(rewards):.6g}")


def _is_linear(observations: Array, achieved: Array, unit: Array) -> bool:
    inputs, outputs = observations - observations.mean(0), achieved - achieved.mean(0)
    fitted = inputs @ np.linalg.lstsq(inputs, outputs)[0]
    return bool((np.abs(fitted - outputs) < TOLERANCE * unit).all())


def _measure_units(batch: GymBatch, start: Array, achieved: Array) -> tuple[Array, Array]:
    """Return the origin and the unit. `achieved` holds the goals of consecutive random steps."""
    radii = np.array(
        [
            min(_measure_radius(batch.predicate, start, axis, sign) for sign in (1, -1))
            for axis in range(len(start))
        ]
    )
    if np.isinf(radii).all():
        raise ValueError(f"{batch.config.id}'s compute_reward counts every goal as reached")
    radii[np.isinf(radii)] = radii[np.isfinite(radii)].max()
    if (radii < MIN_RADIUS).any():
        # Without a radius, the unit is a typical step. As a power of 2 it converts exactly.
        moves = np.abs(np.diff(achieved, axis=0))
        step_length = np.median(moves[moves > 0]) if moves.any() else 1
        return np.zeros_like(start), np.full_like(start, 2 ** np.round(np.log2(step_length)))
    if (np.spacing(np.abs(start).astype(np.float32)) > radii / 2).any():
        raise ValueError(
            f"{batch.config.id}'s goals lie near {start}, where float32 cannot resolve the success "
            f"radius {radii.min():g}; shift them towards 0"
        )
    origin = [float(f"{x:.9g}") for x in np.round(start / radii) * radii + 0.0]
    return np.array(origin), np.array([float(f"{x:.3g}") for x in radii / MAZE_THRESHOLD])


def measure_env(batch: GymBatch) -> dict[str, Any]:
    """Return the values of a `RunConfig` that describe this environment. They are rounded, so
    that they are the same on any machine."""
    env_values: dict[str, Any] = {}
    if batch.predicate.is_dense and batch.config.success_reward is None:
        env_values["success_reward"] = _measure_success_reward(batch)
        batch.predicate.success_reward = env_values["success_reward"]
    batch.reset(1, np.random.default_rng(0))
    start = batch.stack_observations("achieved_goal")[0].astype(float)
    if not np.isfinite(start).all():
        raise ValueError(
            f"{batch.config.id} starts at an achieved goal that is not finite: {start}"
        )
    # More than enough states to fit the achieved goal to the observation.
    steps = _take_random_steps(
        batch, 4 * batch.shape.observation + 40, min(batch.shape.horizon, 10)
    )
    states = [
        (batch.get_agent_observations(), batch.stack_observations("achieved_goal")) for _ in steps
    ]
    observations, achieved = (
        np.nan_to_num(np.vstack(values, dtype=float), posinf=0, neginf=0)
        for values in zip(*states, strict=True)
    )
    if batch.mismatch_count:
        # More steps tell rounding from a contradiction.
        list(_take_random_steps(batch, CONFIRMATION_STEPS, batch.shape.horizon))
        batch.check_success()
    origin, unit = _measure_units(batch, start, achieved)
    errors = np.abs(observations[:, None] - achieved[..., None]).max(0)  # [goal, observation]
    columns = errors.argmin(1).tolist() if (errors.min(1) < TOLERANCE * unit).all() else []
    env_values["append_achieved"] = not (columns or _is_linear(observations, achieved, unit))
    if env_values["append_achieved"]:
        columns = [batch.shape.observation + axis for axis in range(len(start))]
    space = {"origin": origin.tolist(), "unit": unit.tolist(), "columns": columns}
    return {"env": env_values, "learner": {"kind": "gymnasium", "space": space}}
