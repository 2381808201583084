"""Scripted controllers for the robots. Unlike a learner, they know where the walls are."""

import numpy as np

from thesis_lib.analysis.controllers import (
    move_grip,
    move_grip_at_height,
    push_block,
    reach_straight,
    walk_route,
)

X, Y = 0, 1


def reach_over_walls(sensor, goal):
    """Come down where the wrist fits between the walls, nearest the goal, and lean towards it."""
    gaps_x = [(0, 1.245), (1.355, 1.395), (1.505, 2)]
    gaps_y = [(0, 0.58), (0.72, 0.78), (0.92, 2)]
    x, y = (
        min((np.clip(coordinate, *gap) for gap in gaps), key=lambda fit: abs(fit - coordinate))
        for coordinate, gaps in zip(goal, (gaps_x, gaps_y), strict=False)
    )
    spot = np.array([x, y, goal[2]])
    if 1.3 < x < 1.45 and 0.65 < y < 0.85:
        yield from move_grip(sensor, spot, max_steps=10)
    else:
        yield from move_grip_at_height(sensor, spot, height=0.75)
    yield from reach_straight(sensor, goal)


def choose_next_push(block, goal):
    """The axis along which to push the block through the maze, and where to stop."""
    (x, y), (goal_x, goal_y) = block, goal
    if goal_x > 1.22 and x < 1.265 and (goal_y < 0.86 or goal_x > 1.4):
        return (Y, 0.86) if y < 0.835 and x < 1.22 else (X, 1.31)
    if goal_x > 1.4 and x < 1.435 and goal_y > 0.64:
        return (Y, 0.64) if y > 0.665 and x < 1.4 else (X, 1.475)
    if abs(goal_y - y) > 0.025 and (x < 1.22 < goal_x or abs(goal_y - y) > abs(goal_x - x)):
        return Y, goal_y
    return (Y, goal_y) if x < 1.4 < goal_x and y > 0.665 else (X, goal_x)


def push_round_walls(sensor, goal, stride=0.04):
    """Pushes along an axis are steady, since the fingers then meet a face of the block squarely."""
    # Stopping a little short of the table's edges keeps the block on it.
    aim = goal[:2].clip((1.09, 0.445), (1.505, 1.055))
    while True:
        target = sensor()[3:5].copy()
        axis, target[axis] = choose_next_push(target, aim)
        yield from push_block(sensor, target, stride)
        yield np.zeros(4)


def walk_round_the_bend(sensor, goal):
    corners = [(14, 2)] * int(goal[1] > 4) + [(14, 14)] * int(goal[1] > 12 and goal[0] < 13)
    return walk_route(sensor, np.array([*corners, goal]))
