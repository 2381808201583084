"""The robot tasks as pictures and tables. Drawing reads MuJoCo's geometry, and needs no display."""

from contextlib import closing
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from thesis_lib.analysis import statistics
from thesis_lib.analysis.line_styles import BLUE, DASHED, SOLID
from thesis_lib.analysis.maps import tabulate_points
from thesis_lib.analysis.plots import add_legend, create_panels
from thesis_lib.analysis.robot_claims import PUSH
from thesis_lib.analysis.robot_scene import Body, draw_fixtures, get_body_positions
from thesis_lib.analysis.style import WIDTH, attach_data, save, title
from thesis_lib.core.types import Array, Mask
from thesis_lib.envs.gym_batch import make_env
from thesis_lib.envs.robots.ant_maze import FLOOR, AntMaze
from thesis_lib.envs.robots.fetch_tasks import RESTING_HEIGHT, TABLE_TOP, PushMaze
from thesis_lib.experiments.playback import play_stored_policy
from thesis_lib.experiments.results import StoredRun
from thesis_lib.runs import Runs
from thesis_lib.video import encode_gif, render_frames

REACHED, MISSED = BLUE, "crimson"
AXIS_NAMES = ("x", "y", "z (height)")


def create_task(env: str) -> Any:
    """Return a closed environment at a start, whose geometry can still be read."""
    with closing(make_env(env)) as instance:
        instance.reset(seed=0)
        return instance.unwrapped


def pictures(envs: list[str]) -> Figure:
    """Each task at a start, with some test goals."""
    figure, tables = plt.figure(figsize=(WIDTH, 4.8)), []
    options = {"projection": "3d", "computed_zorder": False}
    panels: list[Any] = create_panels(figure, len(envs), subplot_kw=options)
    for ax, env in zip(panels, envs, strict=True):
        draw_fixtures(ax, task := create_task(env))
        Body(ax, task).move_to(get_body_positions(task))
        goals = np.array([task.reset(seed=seed)[0]["desired_goal"] for seed in range(80)])
        ax.scatter(*goals.T, s=5, color=REACHED, depthshade=False, zorder=4)
        ax.set_title(title(env))
        tables.append(tabulate_points(goals, env=env))
    return attach_data(figure, pd.concat(tables))


def draw_projection(ax: Axes, task: Any, axes: list[int], points: Array) -> None:
    """Draw the task's walls along two of its axes, in a square view that holds `points`."""
    for centre, half in getattr(task, "walls", np.zeros((0, 2, 3)))[..., axes]:
        ax.add_patch(Rectangle(centre - half, *2 * half, color="grey", alpha=0.4, lw=1, zorder=1))
    points = points[:, axes].astype(float)
    middle, half = (points.min(0) + points.max(0)) / 2, 0.62 * np.ptp(points, axis=0).max()
    low, high = middle - half, middle + half
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set(xlabel=AXIS_NAMES[axes[0]], ylabel=AXIS_NAMES[axes[1]])


def draw_outcomes(ax: Axes, goals: Array, successes: Any) -> None:
    ax.plot(*goals[successes].T, "o", color=REACHED, ms=3, label="Reached")
    ax.plot(*goals[~successes].T, "x", color=MISSED, label="Missed")


def paths(runs: list[StoredRun], count: int = 6) -> Figure:
    """Every test goal, and the achieved goal's path to the `count` farthest."""
    figure, tables = plt.figure(figsize=(WIDTH, 5.4)), []
    for ax, run in zip(create_panels(figure, len(runs)), runs, strict=True):
        task, episodes = create_task(run.env), play_stored_policy(run)
        # Goals in the air with no walls about are best seen from the side.
        axes = [0, 1] if len(task.walls) else [1, 2]
        goals, achieved, successes = episodes.goals, episodes.achieved, episodes.successes
        draw_projection(ax, task, axes, np.vstack([goals, achieved[:, 0]]))
        draw_outcomes(ax, goals[:, axes], successes)
        tables.append(tabulate_points(goals, env=run.env, is_reached=successes.astype(int)))
        for index in np.linalg.norm((goals - achieved[:, 0])[:, axes], axis=1).argsort()[-count:]:
            colour, dashes = (REACHED, SOLID) if successes[index] else (MISSED, DASHED)
            ax.plot(*goals[index, axes], "*", color=colour, ms=9)
            ax.plot(*achieved[index][:, axes].T, color=colour, dashes=dashes, lw=0.9)
        ax.set_title(f"{title(run.env)}\n{title(run.method)}")
    add_legend(figure, ax)
    return attach_data(figure, pd.concat(tables))


def save_videos(runs: list[StoredRun]) -> None:
    """Write each run's first test episode to `robots_<task>.gif` among the figures."""
    for run in runs:
        name = run.env.removeprefix("thesis_lib/").removesuffix("-v0")
        save(f"robots_{name}.gif", encode_gif(render_frames(run, 1)))


def final_coverage(runs: Runs, measure: str = "coverage") -> pd.DataFrame:
    """Methods by tasks: the mean ± standard deviation over seeds."""
    curves = runs.curves.groupby("env").filter(lambda rows: rows[measure].notna().any())
    table = statistics.score_each_run(
        curves.assign(coverage=curves[measure], env=curves.env.map(title))
    )
    return statistics.over_seeds(table, "final")


def goal_heights(runs: Runs, threshold: float = 0.05) -> pd.DataFrame:
    """The shares of chosen goals off the table, up to a run's first and last snapshots."""
    rows = []
    for run in runs.runs:
        snapshots = list(run.snapshots().items())
        for step, snapshot in (snapshots[0], snapshots[-1]):
            heights = snapshot["behavioural"][:, 2].astype(float) - RESTING_HEIGHT
            shares = {"in the air": heights > threshold, "below the top": heights < -threshold}
            rows.append(
                {"method": run.method, "step": step} | {k: v.mean() for k, v in shares.items()}
            )
    return pd.DataFrame(rows).groupby(["method", "step"], sort=False).mean()


def _measure_arm(task: Any) -> tuple[Array, float]:
    """Return the shoulder's position, and the summed length of the links up to the grip."""
    model, grip = task.model, task.model.site("robot0:grip")
    body, length = grip.bodyid[0], np.linalg.norm(grip.pos)
    while body != model.body("robot0:shoulder_pan_link").id:
        body, length = model.body_parentid[body], length + np.linalg.norm(model.body_pos[body])
    return get_body_positions(task)[body], float(length)


def detect_unreachable_goals(env: str, goals: Array) -> Mask:
    """Return which goals lie farther than the success threshold from the reachable space.

    That is the corridor for the ant, and the table top for a pushed block. Otherwise it is what
    lies within the arm's length, and above the table top or, without a table, the floor.
    """
    task = create_task(env)

    def is_within(low: Any, high: Any, margin: float = task.distance_threshold) -> Any:
        return ((np.subtract(low, margin) < goals) & (goals < np.add(high, margin))).all(1)

    if isinstance(task, AntMaze):
        centre, half = task.walls[0, :, :2]
        is_in_wall = is_within(centre - half, centre + half, -task.distance_threshold)
        return ~is_within(*FLOOR) | is_in_wall
    if isinstance(task, PushMaze):
        return ~is_within(*np.insert(TABLE_TOP, 2, RESTING_HEIGHT, axis=1))
    shoulder, length = _measure_arm(task)
    excesses = np.linalg.norm(goals - shoulder, axis=1) - length
    depths = RESTING_HEIGHT * task.has_table - goals[:, 2]
    return np.maximum(excesses, depths) > task.distance_threshold


def tabulate_unreachable_goals(runs: Runs) -> pd.DataFrame:
    """Methods by tasks: the share of the last chosen goals outside the reachable space."""
    rows = [
        (run.method, title(run.env), detect_unreachable_goals(run.env, goals).mean())
        for run in runs.runs
        for goals in [run.get_last_snapshot()["behavioural"].astype(float)]
    ]
    table = pd.DataFrame(rows, columns=["method", "env", "share"])
    return table.pivot_table("share", "method", "env", sort=False)


def _stretches(run: StoredRun, goals: Array) -> np.ndarray:
    """0 to 2, from the start: the three straights of the ant's U, or of the block's S."""
    x, y = goals[:, :2].astype(float).T
    if run.env == PUSH:
        return np.digitize(x, PushMaze.walls[:, 0, 0])
    centre, half = AntMaze.walls[0]
    return np.select([y < centre[1] - half[1], x > centre[0] + half[0]], [0, 1], 2)


def along_the_maze(runs: Runs) -> pd.DataFrame:
    """By stretch of AntMaze or Push (Maze), at the end, with the seeds pooled.

    `reached` is the share of that stretch's test goals. `visited` and `chosen` are its shares of
    all achieved goals and of the last chosen ones; a goal in a wall or outside counts to a stretch.
    """
    rows = []
    for run in runs.runs:
        *_, last = run.snapshots().values()
        for stretch, name in enumerate(("first", "second", "third")):
            tests, visited, chosen = (
                _stretches(run, last[kind]) == stretch
                for kind in ("test_goals", "achieved", "behavioural")
            )
            values = {"reached": last["outcomes"][tests], "visited": visited, "chosen": chosen}
            rows += [(run.method, kind, name, x) for kind, own in values.items() for x in own]
    table = pd.DataFrame(rows, columns=["method", "share", "stretch", "value"])
    means = table.pivot_table("value", "method", ["share", "stretch"], sort=False)
    return means.sort_index(axis=1).astype(float)


def under_fine_physics(runs: Runs) -> pd.DataFrame:
    """Seed 0's policies, each on its own test goals, under both physics."""
    rows = [
        {"env": title(run.env), "as trained": run.record["curve"]["coverage"][-1]}
        | {"fine": play_stored_policy(run, options={}).successes.mean()}
        for run in runs.runs
        if run.seed == 0 and not run.record["failure"]
    ]
    return pd.DataFrame(rows).groupby("env", sort=False).mean()
