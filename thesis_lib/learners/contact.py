"""Which observations tell that the agent is about to move its achieved goal; see docs/beyond.md."""

__lazy_modules__ = ["scipy.linalg"]

import numpy as np
from scipy.linalg import qr

from thesis_lib.core.types import Array

# In units. A shorter step of the achieved goal is no movement.
MIN_STEP_LENGTH = 0.01
MIN_EPISODE_COUNT = 3
# The earliest idle episodes are the reference, since the policy of later ones seeks contact.
IDLE_EPISODE_COUNT = 100
# How many times wider than in contact a column must vary in idle episodes.
MIN_SPREAD_RATIO = 2
# In units: how far the achieved goal is assumed to travel beyond where it has been moved so far.
TRAVEL_DISTANCE = 1


def _compute_median_deviations(values: Array) -> tuple[Array, Array]:
    medians = np.median(values, 0)
    return medians, np.median(np.abs(values - medians), 0)


def _measure_slopes(changes: Array, moves: Array) -> Array:
    """Return by how much each column follows the achieved goal, per unit that this moves."""
    axes = np.abs(moves).argmax(1)
    slopes = changes / np.take_along_axis(moves, axes[:, None], 1)
    by_axis = [slopes[axes == axis] for axis in np.unique(axes)]
    medians = [np.abs(np.median(rows, 0)) for rows in by_axis]
    return np.average(medians, 0, [len(rows) for rows in by_axis])


def fit_contact_model(observations: Array, points: Array) -> Array:
    """Return a centre and weights, as [2, observation]; the weights are 0 without enough data.

    The norm of (observation − centre) × weights is a distance from contact, 1 on average in idle
    episodes. `observations` and `points`, the achieved goals in units, are [episode, time, ·],
    with the oldest episode first.
    """
    model = np.zeros((2, observations.shape[-1]))
    is_moving = np.linalg.norm(moves := np.diff(points, axis=1), axis=2) > MIN_STEP_LENGTH
    has_moved = is_moving.any(1)
    episodes = observations[np.flatnonzero(~has_moved)[:IDLE_EPISODE_COUNT]].astype(float)
    if min(has_moved.sum(), len(episodes)) < MIN_EPISODE_COUNT:
        return model
    idle = episodes.reshape(-1, episodes.shape[-1])
    idle_spreads = _compute_median_deviations(idle)[1]
    centre, spreads = _compute_median_deviations(observations[:, 1:][is_moving])
    # Only a column that changes slowly, unlike a velocity, can be approached.
    is_slow = 2 * np.abs(np.diff(episodes, axis=1)).mean((0, 1)) < idle_spreads
    if not len(slow := np.flatnonzero(is_slow)):
        return model
    spreads = (spreads + idle_spreads / has_moved.sum())[slow]
    # Pivoting drops a column that earlier ones determine. An offset from the achieved goal comes
    # before a position, which follows the achieved goal and so tells contact in one region only.
    changes = (observations[:, 1:][is_moving] - observations[:, :-1][is_moving])[:, slow]
    scales = spreads + TRAVEL_DISTANCE * _measure_slopes(changes, moves[is_moving])
    triangle, order = qr((idle - idle.mean(0))[:, slow] / scales, mode="r", pivoting=True)
    order = order[: len(triangle)]
    ratios = np.abs(triangle.diagonal()) * (scales / spreads)[order] / len(idle) ** 0.5
    columns = slow[order[ratios > MIN_SPREAD_RATIO]]
    if len(columns):
        model[0], model[1, columns] = centre, 1 / idle_spreads[columns]
        model[1] /= np.linalg.norm((idle - centre) * model[1], axis=1).mean()
    return model
