import warnings
from functools import partial
from itertools import product, repeat
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pytest
import scripted
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TimeLimit

import thesis_lib as tl
from thesis_lib.analysis import controllers, robots
from thesis_lib.analysis.controllers import play_episode
from thesis_lib.core.types import Shape
from thesis_lib.envs import gym_batch
from thesis_lib.envs.config import GymEnvConfig
from thesis_lib.envs.gym_batch import GymBatch
from thesis_lib.envs.robot_batch import RobotBatch

ANT, PICK, PUSH = "AntMaze", "FetchPickAndPlaceHard", "FetchPushMaze"
STUCK, TWO_WALLS = "FetchReachStuck", "FetchReachTwoWalls"
SHAPES = {
    ANT: Shape(30, 2, 8, 500),
    PICK: Shape(25, 3, 4, 50),
    STUCK: Shape(10, 3, 4, 50),
    TWO_WALLS: Shape(10, 3, 4, 50),
    PUSH: Shape(25, 3, 4, 100),
}
# A pushed block now and then rocks or tumbles off the table, so other strides try the same goal.
STRIDES = (0.04, 0.05, 0.03, 0.0275, 0.0475)
SOLVERS = {
    ANT: [scripted.walk_round_the_bend],
    PICK: [controllers.pick_and_place],
    STUCK: [scripted.reach_over_walls],
    TWO_WALLS: [scripted.reach_over_walls],
    PUSH: [partial(scripted.push_round_walls, stride=stride) for stride in STRIDES],
}
GRIP_START = np.array([1.3418, 0.7491, 0.5347])
every_task = pytest.mark.parametrize("task", SHAPES)
both_physics = pytest.mark.parametrize("coarse", [False, True], ids=["fine", "coarse"])


def make(task, **options):
    return gymnasium.make(f"thesis_lib/{task}-v0", **options)


def altered(task, **attributes):
    env = make(task)
    variant = type("Altered", (type(env.unwrapped),), attributes)
    return TimeLimit(variant(), env.spec.max_episode_steps)


def without_walls(task):
    return altered(task, walls=np.empty((0, 2, 3)), has_table=True)


def random_actions(task, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (50, SHAPES[task].action))


def replay(env, actions, seed=0):
    return play_episode(env, lambda sensor, goal: actions, seed, until_success=False)[0]


def solved(env, task, seed):
    return any(play_episode(env, solver, seed)[1] for solver in SOLVERS[task])


def drawn(task, key):
    env = make(task)
    return np.array([env.reset(seed=seed)[0][key] for seed in range(1000)])


def assert_fills(points, low, high):
    slack = 0.03 * np.subtract(high, low) + 1e-3
    assert (points > np.subtract(low, 1e-3)).all() and (points < np.add(high, 1e-3)).all()
    assert (points.min(0) < low + slack).all() and (points.max(0) > high - slack).all()


@every_task
def test_a_robot_passes_the_checker(task):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*observation space m.* value is -?infinity")
        check_env(make(task).unwrapped)


@every_task
def test_the_adapter_drives_a_robot(task):
    batch = GymBatch(GymEnvConfig(id=f"thesis_lib/{task}-v0"))
    assert batch.shape == SHAPES[task]
    batch.reset(3, np.random.default_rng(0))
    start, goals = batch.get_agent_observations(), batch.stack_observations("desired_goal")
    batch.step(random_actions(task)[:3])
    assert (batch.get_agent_observations() != start).any(axis=1).all()
    assert batch.predicate.is_reached(goals, goals).all()
    assert not batch.predicate.is_reached(goals + 1, goals).any()


@every_task
def test_a_batch_gives_what_each_gymnasium_instance_does(task):
    options = {"max_episode_steps": 20, "distance_threshold": 0.15 if task != ANT else 12}
    config = GymEnvConfig(id=f"thesis_lib/{task}-v0", options=options)
    batches = GymBatch(config), RobotBatch(config)
    for batch in batches:
        batch.reset(5, np.random.default_rng(0))
    for actions in np.random.default_rng(0).uniform(-1, 1, (22, 5, SHAPES[task].action)):
        for batch in batches:
            batch.step(actions)
        for key in gym_batch.KEYS:
            np.testing.assert_array_equal(*(batch.stack_observations(key) for batch in batches))
        for name in ("rewards", "successes", "truncated", "terminated"):
            np.testing.assert_array_equal(*(getattr(batch, name) for batch in batches))
    assert batches[1].truncated.all()


@every_task
@both_physics
def test_a_used_robot_repeats_a_trajectory_while_another_moves(task, coarse):
    env, other = make(task, coarse=coarse), make(task, coarse=coarse)
    first, goal = replay(env, random_actions(task)), env.unwrapped.goal
    assert not np.array_equal(replay(env, random_actions(task, 1), seed=1), first)

    def interleaved():
        other.reset(seed=2)
        for action in random_actions(task):
            other.step(-action)
            yield action

    np.testing.assert_array_equal(replay(env, interleaved()), first)
    np.testing.assert_array_equal(env.unwrapped.goal, goal)


@every_task
def test_observations_hold_the_achieved_goal_and_nothing_of_the_test_goal(task):
    env = make(task)
    elsewhere = altered(task, _draw_goal=lambda self: np.zeros(SHAPES[task].goal))
    actions = random_actions(task)[:10]
    np.testing.assert_array_equal(replay(env, actions), replay(elsewhere, actions))
    seen = env.step(actions[0])[0]
    place = {ANT: slice(0, 2), PICK: slice(3, 6), PUSH: slice(3, 6)}.get(task, slice(0, 3))
    np.testing.assert_array_equal(seen["achieved_goal"], seen["observation"][place])


@pytest.mark.parametrize("task", [PICK, STUCK, PUSH])
def test_without_walls_fetch_moves_and_senses_as_the_stock_task_does(task):
    env = without_walls(task)
    stock = env.unwrapped.stock_task()
    first = stock.reset(seed=0)[0]
    env.unwrapped._draw_block = lambda: first["achieved_goal"][:2]
    expected, actions = [first["observation"]], []
    for noise in random_actions(task):
        # Chasing the block brings contacts and rotations into the comparison.
        target = first["desired_goal"] if task == STUCK else expected[-1][3:6]
        actions.append(
            noise + controllers.compute_grip_action(lambda: expected[-1], target, fingers=0)
        )
        expected.append(stock.step(actions[-1])[0]["observation"])
    assert task == STUCK or np.ptp(expected, axis=0)[11:14].min() > 0.01
    np.testing.assert_allclose(replay(env, actions), expected, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(env.unwrapped.data.qpos, stock.data.qpos)


@every_task
def test_the_threshold_sets_the_reward(task):
    default = 1.0 if task == ANT else 0.05
    for env, threshold in ((make(task), default), (make(task, distance_threshold=0.15), 0.15)):
        goal = env.reset(seed=0)[0]["desired_goal"]
        near = goal + threshold * np.array([[0.99], [1.01]]) / np.sqrt(goal.size)
        assert env.unwrapped.compute_reward(near, goal, {}).tolist() == [0, -1]
    generous = make(task, distance_threshold=100)
    generous.reset(seed=0)
    assert generous.step(random_actions(task)[0])[1:] == (0, False, False, {"is_success": True})


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf])
def test_a_bad_threshold_is_refused(bad):
    with pytest.raises(ValueError, match="distance_threshold"):
        make(STUCK, distance_threshold=bad)


@pytest.mark.parametrize("bad", [np.zeros(3), np.zeros((1, 4)), [0, 0, np.nan, 0]])
def test_a_bad_action_is_refused(bad):
    with pytest.raises(ValueError, match="an action is finite"):
        make(STUCK).unwrapped.step(bad)


def test_pick_and_place_goals_are_all_in_the_air():
    assert_fills(drawn(PICK, "desired_goal"), (1.192, 0.599, 0.625), (1.492, 0.899, 0.875))
    offsets = drawn(PICK, "achieved_goal")[:, :2] - GRIP_START[:2]
    assert_fills(offsets, (-0.15, -0.15), (0.15, 0.15))
    assert np.linalg.norm(offsets, axis=1).min() > 0.099


def test_both_reach_tasks_start_alike_with_goals_uniform_in_a_ball():
    for key in ("observation", "desired_goal"):
        np.testing.assert_array_equal(drawn(STUCK, key), drawn(TWO_WALLS, key))
    offsets = drawn(STUCK, "desired_goal") - GRIP_START
    volumes = (np.linalg.norm(offsets, axis=1) / 0.2) ** 3
    np.testing.assert_allclose(np.quantile(volumes, [0, 0.5, 1]), [0, 0.5, 1], atol=0.05)
    np.testing.assert_allclose(offsets.mean(0), 0, atol=0.01)


def test_push_goals_cover_the_table_wherever_the_block_fits():
    goals = drawn(PUSH, "desired_goal")
    assert_fills(goals, (1.075, 0.425, 0.425), (1.525, 1.075, 0.425))
    x, y, _ = goals.T
    assert not ((abs(x - 1.22) < 0.035) & (y < 0.825) | (abs(x - 1.4) < 0.035) & (y > 0.675)).any()
    assert_fills(drawn(PUSH, "achieved_goal"), (1.11, 0.55, 0.425), (1.15, 0.7, 0.425))


def test_ant_goals_cover_the_seven_cells_clear_of_the_walls():
    goals = drawn(ANT, "desired_goal")
    assert_fills(goals, (-3, -3), (19, 19))
    assert not ((goals[:, 0] < 13) & (abs(goals[:, 1] - 8) < 5)).any()
    assert len(np.unique(np.round(goals / 8).astype(int), axis=0)) == 7


@pytest.mark.parametrize("task", [STUCK, PUSH])
def test_walls_leave_the_start_untouched(task):
    def contacts(env):
        env.reset(seed=0)
        mujoco.mj_forward(env.unwrapped.model, env.unwrapped.data)
        return env.unwrapped.data.ncon

    assert contacts(make(task)) == contacts(without_walls(task))


@pytest.mark.parametrize("task", [STUCK, TWO_WALLS])
@pytest.mark.parametrize(("axis", "wall"), [(0, 1.30), (0, 1.45), (1, 0.65), (1, 0.85)])
@both_physics
def test_walls_stop_the_gripper(task, axis, wall, coarse):
    outwards = np.sign(wall - GRIP_START[axis])
    path = replay(make(task, coarse=coarse), repeat(outwards * np.eye(4)[axis], 15))
    beyond = (outwards * (path[:, axis] - wall)).max()
    is_there = task == STUCK or axis == 1
    assert -0.04 < beyond < 0 if is_there else beyond > 0.05


@pytest.mark.parametrize(("wall", "y"), [(1.22, 0.6), (1.40, 0.9)])
@both_physics
def test_walls_stop_the_block_and_the_fingers(wall, y, coarse):
    def ram(sensor, goal):
        yield from controllers.move_behind_block(sensor, np.eye(3)[0])
        for _ in range(20):
            yield controllers.compute_grip_action(
                sensor, np.array([sensor()[0] + 0.05, y, controllers.PUSH_HEIGHT])
            )

    def farthest(env):
        env.unwrapped._draw_block = lambda: (wall - 0.06, y)
        path = play_episode(env, ram, seed=0, until_success=False)[0]
        return path[-20:, [0, 3]].max(0) - wall

    grip, block = farthest(make(PUSH, coarse=coarse))
    assert grip < 0 and -0.04 < block < -0.025
    assert farthest(without_walls(PUSH)).min() > 0.05


@pytest.mark.parametrize(
    ("route", "axis", "wall"),
    [
        ([(0, 30)], 1, 4),
        ([(-30, 0)], 0, -4),
        ([(0, -30)], 1, -4),
        ([(50, 0)], 0, 20),
        ([(16, 0), (16, 50)], 1, 20),
    ],
)
@both_physics
def test_walls_stop_the_ant(route, axis, wall, coarse):
    path = play_episode(
        make(ANT, coarse=coarse),
        lambda sensor, goal: controllers.walk_route(sensor, np.array(route)),
        0,
        False,
    )[0]
    assert -1 < (np.sign(wall) * (path[:, axis] - wall)).max() < 0


def seeds(task):
    return range(30 if task == ANT else 50)


@every_task
@both_physics
def test_a_scripted_controller_reaches_every_test_goal(task, coarse):
    env = make(task, coarse=coarse)
    missed = [seed for seed in seeds(task) if not solved(env, task, seed)]
    print(f"\n{task}, scripted: {1 - len(missed) / len(seeds(task)):.2f}")
    assert not missed


@pytest.mark.parametrize(
    ("task", "goals"),
    [
        (ANT, [(-3, -3), (19, -3), (19, 19), (-3, 19), (-3, 13)]),
        (PICK, [*product((1.192, 1.492), (0.599, 0.899), (0.625, 0.875))]),
        (STUCK, [*(GRIP_START + 0.2 * np.eye(3)), *(GRIP_START - 0.2 * np.eye(3))]),
        (PUSH, [*product((1.075, 1.31, 1.525), (0.425, 1.075), [0.425])]),
    ],
)
@both_physics
def test_the_outermost_goals_are_reachable(task, goals, coarse):
    env = make(task, coarse=coarse)
    for goal in goals:
        env.unwrapped._draw_goal = partial(np.array, goal, float)
        assert solved(env, task, seed=0), goal


@every_task
@both_physics
def test_an_idle_controller_fails(task, coarse):
    env, rest = make(task, coarse=coarse), np.zeros(SHAPES[task].action)
    success = np.mean(
        [play_episode(env, lambda sensor, goal: repeat(rest), seed)[1] for seed in seeds(task)]
    )
    print(f"\n{task}, idle: {success:.2f}")
    assert success <= 0.1


@pytest.mark.parametrize(
    ("task", "straight", "is_behind_a_wall"),
    [
        (ANT, controllers.walk_straight, lambda x, y: (x < 10) & (y > 12)),
        (STUCK, controllers.reach_straight, lambda x, y, z: (x < 1.24) | (abs(y - 0.75) > 0.14)),
        (TWO_WALLS, controllers.reach_straight, lambda x, y, z: abs(y - 0.75) > 0.14),
        (PUSH, controllers.push_straight, lambda x, y, z: (x > 1.25) & (y < 0.7) | (x > 1.43)),
    ],
)
@both_physics
def test_going_straight_misses_the_goals_behind_walls(task, straight, is_behind_a_wall, coarse):
    env = make(task, coarse=coarse)
    reached = np.array([play_episode(env, straight, seed)[1] for seed in seeds(task)])
    behind = is_behind_a_wall(*drawn(task, "desired_goal")[: len(reached)].T)
    print(f"\n{task}, straight: {reached.mean():.2f}")
    print(f"behind walls: {reached[behind].sum()} of {behind.sum()}")
    assert behind.sum() >= 4 and reached[behind].mean() <= 0.1
    assert reached[~behind].mean() > 0.6


@pytest.mark.parametrize(
    ("env_id", "tolerance"),
    [("FetchReach-v4", 1e-4), ("FetchPickAndPlace-v4", 1e-3), ("FetchPush-v4", 0.015)],
)
def test_stock_trajectory_matches_the_recording_under_mujoco_3_11(env_id, tolerance):
    """The recording is of gymnasium-robotics 1.4.2, unpatched. The grip moves the block by 0.2 m
    in FetchPush, where contacts differ between the MuJoCo versions."""
    with np.load(Path(__file__).with_name("fetch_mujoco_3_11.npz")) as arrays:
        actions, expected, goal = (
            arrays[f"{env_id}/{name}"] for name in ("actions", "observations", "goal")
        )
    env = gym_batch.make_env(env_id)
    states = [env.reset(seed=0)[0], *(env.step(action)[0] for action in actions)]
    actual = np.array([state["observation"] for state in states])
    np.testing.assert_allclose(states[0]["desired_goal"], goal, atol=1e-3)
    np.testing.assert_allclose(actual[:5], expected[:5], atol=1e-3)
    np.testing.assert_allclose(actual[:, :6], expected[:, :6], atol=tolerance)


def test_the_straight_controller_plays_a_runs_own_test_episodes(monkeypatch):
    run, goals = tl.results("robotics").one(1, f"thesis_lib/{STUCK}-v0", "mega"), []

    def record_goal(sensor, goal):
        goals.append(goal)
        return controllers.reach_straight(sensor, goal)

    monkeypatch.setitem(controllers.STRAIGHT_CONTROLLERS, run.env, record_goal)
    measure = partial(controllers.measure_straight_coverage.__wrapped__, run.settings.env, 1)
    coverage = measure()
    np.testing.assert_allclose(goals, run.get_last_snapshot()["test_goals"], atol=1e-3)
    assert 0.4 < coverage < 0.8 < measure(is_loose=True)


@pytest.mark.parametrize(
    ("task", "goals"),
    [
        (ANT, [(4, 8), (-6, 0), (200, 0)]),
        (PUSH, [(1.3, 0.75, 0.55), (1.7, 0.75, 0.425), (1.3, 0.75, 0.02)]),
        (PICK, [(1.3, 0.75, 0.3), (2.2, 0.75, 0.6)]),
        (STUCK, [(2.2, 0.75, 0.6), (1.3, 0.75, -0.1)]),
    ],
)
def test_test_goals_are_within_the_reachable_space_and_stray_goals_are_not(task, goals):
    env_id = f"thesis_lib/{task}-v0"
    assert not robots.detect_unreachable_goals(env_id, drawn(task, "desired_goal")).any()
    assert robots.detect_unreachable_goals(env_id, np.array(goals, float)).all()
