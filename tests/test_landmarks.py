"""The planner that needs no displacements: its graph, its waypoints, and the stored policy."""

import numpy as np
import pytest
from helpers import to_batch

from thesis_lib.core.runtime import Runtime
from thesis_lib.experiments.jobs import resolve_job
from thesis_lib.experiments.playback import play_stored_policy
from thesis_lib.learners.config import LandmarksConfig, LearnerConfig
from thesis_lib.learners.landmark_graph import (
    LandmarkGraph,
    build_graph,
    plan_waypoints,
    select_landmarks,
)
from thesis_lib.learners.landmarks import LandmarkTable

CONFIG = LandmarksConfig()
# A corridor in the shape of a U, whose ends are 1 apart.
CORNERS = np.array([[0, 0], [3, 0], [3, 1], [0, 1]])
CORRIDOR = np.concatenate(np.linspace(CORNERS[:-1], CORNERS[1:], 60, axis=1))
UNIT = np.array([0.01, 20])


def observe(positions):
    """The achieved goal is an affine function of this, and none of its columns."""
    return np.concatenate([positions @ [[1, 1], [1, -1]] + 5, positions[..., :1] ** 2], -1)


def create_table(episodes):
    graph = build_graph(observe(episodes), episodes * UNIT, UNIT, CONFIG)
    return LandmarkTable([graph], LearnerConfig(landmarks=CONFIG), Runtime())


def find_waypoint(table, position, goal):
    inputs = observe(np.array([position], float)), [goal * UNIT]
    return table.find_waypoints(*map(to_batch, inputs))[0, 0].numpy() / UNIT


def test_waypoints_lead_along_the_corridor_in_both_directions():
    table = create_table(CORRIDOR[None])
    for start, goal in (CORNERS[[0, 3]], CORNERS[[3, 0]]):
        route = [start]
        for _ in range(15):
            route.append(find_waypoint(table, route[-1], goal))
        np.testing.assert_allclose(route[-1], goal, atol=1e-5)
        assert np.max(route, 0)[0] > 2.5
        assert np.linalg.norm(np.diff(route, axis=0), axis=1).max() < 2 * CONFIG.lookahead


def test_a_near_goal_and_one_without_a_route_are_their_own_waypoints():
    table = create_table(np.array([CORRIDOR[:60], CORRIDOR[-60:]]))
    for goal in np.array([[0.4, 0.02], [2, 1]]):
        np.testing.assert_allclose(find_waypoint(table, (0, 0), goal), goal, rtol=1e-6)


def test_long_steps_lengthen_the_lookahead():
    rng = np.random.default_rng(0)
    episodes = np.array([CORRIDOR[start::12][:5] for start in rng.integers(12, size=50)])
    assert create_table(episodes).graphs[0].lookahead == pytest.approx(4 * 12 * 3 / 59)
    assert create_table(CORRIDOR[None]).graphs[0].lookahead == CONFIG.lookahead


def test_a_short_cut_that_was_taken_once_loses_to_a_common_route():
    detour = np.concatenate(np.linspace([[0, 0], [1, 1]], [[1, 1], [2, 0]], 30, axis=1))
    direct = np.linspace([0, 0], [2, 0], 60)
    for direct_count, is_direct in ((1, False), (20, True)):
        table = create_table(np.array([detour] * 20 + [direct] * direct_count))
        assert (find_waypoint(table, (0, 0), np.array([2, 0]))[1] < 0.1) == is_direct


def test_a_route_along_the_boundary_moves_inside():
    points = 0.3 * np.indices((20, 5)).reshape(2, -1).T
    is_adjacent = np.isclose(np.linalg.norm(points[:, None] - points, axis=2), 0.3)
    first, second = np.nonzero(np.triu(is_adjacent))
    links = np.array([first, second, np.full(len(first), 10)])
    graph = LandmarkGraph.create_empty(2, np.ones(2))._replace(points=points, links=links)
    # From (0.6, 0) to (5.4, 0), whose shortest route has y = 0 throughout.
    assert points[plan_waypoints(graph)[90, 10], 1] > 0


@pytest.mark.parametrize("axis_count", [1, 2, 15])
def test_the_landmarks_stay_within_their_count(axis_count):
    points = np.random.default_rng(0).uniform(0, 100, (2000, axis_count))
    assert select_landmarks(points, CONFIG).shape == (CONFIG.count, axis_count)
    assert len(select_landmarks(points * 0, CONFIG)) == 1


def test_best_plans_on_landmarks_in_a_gymnasium_environment():
    best, standard = (resolve_job("thesis_lib/PointMaze-v0", name, {}) for name in ("best", "mega"))
    expected = standard.settings.learner.model_copy(update={"landmarks": CONFIG})
    assert best.settings.learner == expected


def test_the_stored_policy_plans_as_the_learner_did(train_smoke_run):
    options = {"env_settings": {"test_episodes": 200, "horizon": 10}, "evaluations": 1}
    run = train_smoke_run("thesis_lib/PointMaze-v0", "best", **options).one()
    assert run.load_arrays()["policy/landmarks/links"].size
    outcomes = play_stored_policy(run).successes
    assert outcomes.any()
    np.testing.assert_array_equal(np.ravel(outcomes), run.get_last_snapshot()["outcomes"])


@pytest.mark.parametrize(
    ("method", "message"), [("best", "not both"), ("rig", "coordinates"), ("hac", "hierarchy")]
)
def test_parts_that_cannot_use_landmarks_are_named(method, message):
    with pytest.raises(ValueError, match=message):
        resolve_job("maze0", method, {"learner": {"landmarks": {}}})
