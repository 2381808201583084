"""The roadmap of `best`: routes from the agent's episodes, and the learner that follows them."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    build_learner,
    create_episodes,
    create_maze,
    sample_batch,
    store_episodes,
    to_batch,
)

from thesis_lib.analysis.maps import cells_of
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.envs.layout import load_layout
from thesis_lib.envs.point_maze import MAX_MOVE
from thesis_lib.learners import roadmap
from thesis_lib.learners.config import BestLearnerConfig
from thesis_lib.learners.roadmap import NO_CUT, NO_LANDMARK
from thesis_lib.learners.route_table import RouteTable

LAYOUT = load_layout("maze0")
MAZE = create_maze(LAYOUT)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def place_points(maze, points):
    return maze.create_state(to_batch(points), maze.open_tables.expand(1, len(points)))


def play_actions(starts, actions, maze=MAZE):
    """Return episodes whose goal is their start."""
    states = [place_points(maze, starts)]
    for action in actions:
        states.append(maze.step(states[-1], to_batch(action)))
    positions = np.stack([state.achieved_goals[0] for state in states], 1)
    return create_episodes(positions, actions.swapaxes(0, 1), starts)


def play_random_walks(rng, count=2000, maze=MAZE):
    starts, actions = rng.uniform(-0.5, 4.5, (count, 2)), rng.uniform(-1, 1, (30, count, 2))
    return play_actions(starts, actions, maze)


def store_random_walks(rng, count=2000, **options):
    return store_episodes(play_random_walks(rng, count), MAZE.shape, **options)


def build_routes(rng, *mazes):
    """Return the routes after random walks in each maze in turn, on a randomly shifted grid."""
    walks = [play_random_walks(rng, maze=maze) for maze in mazes]
    positions = np.concatenate([episodes.achieved[0] for episodes in walks])
    actions = np.concatenate([episodes.actions[0] for episodes in walks])
    return RouteTable.restore(roadmap.build_roadmap(positions, actions, 0.3, rng.random(2)))


def measure_success(routes, rng, starts=None):
    """Return the share of goals in `MAZE` that heading straight for each waypoint reaches."""
    starts = rng.uniform(-0.49, 4.49, (1000, 2)) if starts is None else starts
    state, goals = place_points(MAZE, starts), to_batch(rng.uniform(-0.5, 4.5, starts.shape))
    is_success = False
    for _ in range(30):
        offsets = routes.find_waypoints(state.observations, goals) - state.observations
        state = MAZE.step(state, (offsets / MAX_MOVE).clamp(-1, 1))
        is_success |= MAZE.is_success(state, goals)
    return is_success.float().mean().item()


def sample_waypoints(replay, **settings):
    return sample_batch(BestLearnerConfig(batch_size=500, **settings), replay, MAZE)


def count_cells_between(points, others):
    depths = {cell: replace(LAYOUT, start=cell).depths() for cell in LAYOUT.cells()}
    pairs = zip(cells_of(points), cells_of(others), strict=True)
    return np.array([depths[cell][other] for cell, other in pairs])


def test_waypoints_lead_round_walls_towards_far_goals(rng):
    positions, goals = rng.uniform(-0.5, 4.5, (2, 2000, 2))
    routes, waypoints = build_routes(rng, MAZE), [positions]
    for _ in range(3):
        waypoints.append(routes.find_waypoints(to_batch(waypoints[-1]), to_batch(goals))[0].numpy())
    total, remaining = (count_cells_between(waypoints[k], goals) for k in (0, -1))
    is_far = total >= 8
    assert is_far.sum() > 300
    assert (count_cells_between(positions, waypoints[1]) <= 2).mean() > 0.99
    assert (remaining < total)[is_far].mean() > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_routes_reach_every_goal_wherever_the_grid_lies(seed):
    rng = np.random.default_rng(seed)
    assert measure_success(build_routes(rng, MAZE), rng) > 0.995


def test_a_point_that_rests_against_a_wall_is_on_its_own_side(rng):
    positions = play_random_walks(rng, 300).achieved[0].flatten(0, 1).numpy()
    resting = positions[np.isclose(np.abs(positions - positions.round()), 0.49).any(1)]
    assert len(resting) > 1000 and measure_success(build_routes(rng, MAZE), rng, resting) > 0.995


@pytest.mark.parametrize("earlier_maze", ["no_walls", "maze_b", "maze1"])
def test_routes_follow_walls_that_appear_and_disappear(rng, earlier_maze):
    earlier = create_maze(load_layout(earlier_maze))
    assert measure_success(build_routes(rng, earlier), rng) < 0.6
    assert measure_success(build_routes(rng, earlier, MAZE), rng) > 0.995


def test_a_full_table_keeps_fewer_destinations_and_still_leads_to_the_goals(rng, monkeypatch):
    monkeypatch.setattr(roadmap, "MAX_ROUTES", 12_000)
    routes = build_routes(rng, MAZE)
    assert routes.next_landmarks.numel() <= 12_000 < routes.landmark_count.item() ** 2 / 2
    assert measure_success(routes, rng) > 0.98


def test_sliding_past_the_end_of_a_wall_does_not_extend_it():
    # The wall at x = 0.5 stops the step almost at once, and it slides on to y = 0.9.
    positions, actions = np.array([[[0.48, 0], [0.49, 0.9]]]), np.array([[[0.9, 0.9]]])
    plan = roadmap.build_roadmap(positions, actions, 0.3, np.full(2, 0.5))
    (square,) = np.argwhere((plan.cuts != NO_CUT).any(-1))
    x, y = plan.origin + plan.side * np.add(square, [plan.cuts[*square, 0], 0.5])
    assert 0.49 < x < 0.5 and abs(y) < 0.15


def test_the_next_landmark_lies_on_the_cheapest_route():
    links = np.array([[0, 1, 2, 0], [1, 2, 3, 3], [1, 1, 1, 9]])
    routes = roadmap.plan_routes(roadmap.Roadmap(*[None] * 4, np.zeros((5, 2)), links))
    assert routes.next_landmarks[3].tolist() == [1, 2, 3, NO_LANDMARK, NO_LANDMARK]


def test_a_state_takes_the_landmark_that_its_episode_passes_nearest_in_time():
    landmarks = np.array([[NO_LANDMARK, 7, *[NO_LANDMARK] * 4, 3], [NO_LANDMARK] * 7])
    expected = [[7, 7, 7, 7, 3, 3, 3], [NO_LANDMARK] * 7]
    assert roadmap.find_nearest_in_time(landmarks).tolist() == expected


def test_episodes_that_only_rest_against_walls_give_finite_goals():
    into_a_corner = play_actions(np.full((3, 2), -0.49), np.full((30, 3, 2), -1.0))
    batch = sample_waypoints(store_episodes(into_a_corner, MAZE.shape))
    assert np.abs(batch["goals"] - batch["observations"]).max() < 0.3


def test_the_critic_trains_on_near_goals_only(rng):
    batch = sample_waypoints(store_random_walks(rng))
    assert (count_cells_between(batch["observations"], batch["goals"]) <= 4).mean() > 0.99


def test_a_wide_threshold_does_not_let_the_actor_stop_short_of_a_landmark(rng):
    wide = create_maze(LAYOUT, threshold=0.6)
    batch = sample_batch(BestLearnerConfig(), store_random_walks(rng, 200), wide)
    distances = np.linalg.norm(batch["next_observations"] - batch["goals"], axis=1)
    assert (batch["rewards"] == 0).any()
    np.testing.assert_array_equal(batch["rewards"] == 0, distances < 0.15)


@pytest.mark.parametrize("options", [{"capacity": 200}, {"capacity": 100, "is_ring": True}])
def test_the_roadmap_is_rebuilt_once_replay_has_grown_by_refresh(rng, options):
    replay, stream = store_random_walks(rng, 100, **options), RandomStream([0], "test")
    config = BestLearnerConfig(waypoints={"refresh": 0.5})
    learner = build_learner([config], MAZE.shape, None, MAZE, replay.capacity)
    learner.prepare_updates(replay, 0, stream)
    (initial,) = learner.routes.roadmaps
    for is_due in (False, True):
        replay.add(play_random_walks(rng, 25))
        learner.prepare_updates(replay, 0, stream)
        assert (learner.routes.roadmaps[0] is not initial) == is_due


def test_only_a_step_that_ends_at_a_wall_costs_more(rng):
    batch = sample_waypoints(store_random_walks(rng, 200), bump_cost=3)
    is_charged, ends = batch["rewards"] <= -3, batch["next_observations"]
    is_at_wall = np.isclose(np.abs(ends - ends.round()), 0.49).any(1)
    assert set(batch["rewards"]) == {0, -1, -3, -4}
    assert is_at_wall[is_charged].all() and is_charged[is_at_wall].mean() > 0.8
