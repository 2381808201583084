import warnings
from fractions import Fraction

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from helpers import create_maze, to_batch
from hypothesis import given
from hypothesis import strategies as st

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.runtime import Runtime
from thesis_lib.engine.rollout import EvaluationRollout
from thesis_lib.envs import layout
from thesis_lib.envs.point_maze import MAX_MOVE

SMALL = "+--+--+\n|     |\n+--+  +\n|S    |\n+--+--+"


def move_points(plan, starts, moves):
    maze = create_maze(plan)
    tensors = (torch.tensor(np.array(values, float)) for values in (starts, moves))
    return maze.move_points(*tensors, maze.open_tables[0]).numpy()


def get_cell(point):
    return tuple(int(v) for v in np.floor(np.asarray(point) + 0.5))


# Eighths make moves that pass exactly through corners.
offsets = st.floats(-0.499, 0.499) | st.integers(-3, 3).map(lambda k: k / 8)
moves = st.floats(-MAX_MOVE, MAX_MOVE) | st.integers(-7, 7).map(lambda k: k / 8)
plans = st.builds(
    layout.generate_layout,
    st.integers(1, 5),
    st.integers(1, 5),
    st.integers(0, 99),
    st.integers(0, 6),
)


@given(plans, st.tuples(offsets, offsets), st.tuples(moves, moves))
def test_no_move_crosses_a_wall(plan, offset, move):
    starts = np.array(plan.cells()) + offset
    ends = move_points(plan, starts, np.tile(move, (len(starts), 1)))
    for start, end in zip(starts, ends, strict=True):
        a, b = get_cell(start), get_cell(end)
        if a[0] == b[0] or a[1] == b[1]:
            assert a == b or plan.is_open(a, b)
            continue
        # Round a corner, the way must be open through the cell that the straight line enters.
        times = [
            (Fraction(a[k] + b[k], 2) - Fraction(start[k])) / Fraction(move[k]) for k in (0, 1)
        ]
        ways = [((b[0], a[1]), times[0] - times[1]), ((a[0], b[1]), times[1] - times[0])]
        assert any(
            lead < 1e-9 and plan.is_open(a, via) and plan.is_open(via, b) for via, lead in ways
        )


@pytest.mark.parametrize(
    ("start", "move", "end"),
    [
        ((0, 0), (0.9, 0.2), (0.9, 0.2)),
        ((0, 0.3), (0.3, 0.9), (0.3, 0.49)),
        ((0, 0), (-0.9, -0.9), (-0.49, -0.49)),
        ((0.4, 0), (0.6, 0.9), (1.0, 0.9)),
        ((0, 0.4), (0.9, 0.6), (0.9, 0.49)),
    ],
)
def test_a_point_stops_at_a_wall_and_slides(start, move, end):
    np.testing.assert_allclose(move_points(layout.parse_drawing(SMALL), [start], [move]), [end])


@pytest.mark.parametrize("name", [*layout.list_built_in_mazes(), "generated-9x7-0"])
def test_a_planner_covers_each_maze_within_its_horizon(name):
    plan = layout.load_layout(name)
    maze = create_maze(plan)
    towards = {
        goal: layout.Layout(plan.width, plan.height, goal, plan.passages).depths()
        for goal in plan.cells()
    }

    def waypoint(point, goal):
        here, depths = get_cell(point), towards[get_cell(goal)]
        if depths[here] == 0:
            return goal
        near = [(here[0] + dx, here[1] + dy) for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))]
        return min((cell for cell in near if plan.is_open(here, cell)), key=depths.get)

    def select_actions(points, goals, *_):
        pairs = zip(points[0].numpy(), goals[0].numpy(), strict=True)
        targets = to_batch([np.array(waypoint(*pair), float) for pair in pairs])
        return ((targets - points) / MAX_MOVE).clamp(-1, 1), None

    rollout = EvaluationRollout(maze, lambda state: state, select_actions, Runtime())
    successes = rollout.play_test_episodes([0]).successes
    assert successes.shape == (1, 20 * plan.width * plan.height) and successes.all()
    assert maze.shape.horizon == 30 or name.startswith("generated")


@pytest.mark.parametrize("shut", [0, 0.5, 1])
def test_a_door_stays_open_or_shut_for_a_whole_episode(shut):
    maze = create_maze(
        layout.load_layout("maze0"), door={"between": [[0, 0], [1, 0]], "shut": shut}
    )
    state, has_passed = maze.reset(2000, RandomStream([0], "test")), []
    for _ in range(4):
        state = maze.step(state, torch.tensor([1.0, 0]).expand(1, 2000, 2))
        has_passed.append(state.achieved_goals[0, :, 0].numpy() > 0.5)
    assert has_passed[1].mean() == pytest.approx(1 - shut, abs=0.03)
    np.testing.assert_array_equal(has_passed[1], has_passed[3])


@given(plans)
def test_generated_mazes_are_connected_and_survive_drawing(plan):
    assert len(plan.depths()) == plan.width * plan.height
    assert layout.parse_drawing(plan.drawing()) == plan


def test_the_generator_follows_its_seed():
    assert (
        layout.generate_layout(6, 4, 1)
        == layout.generate_layout(6, 4, 1)
        != layout.generate_layout(6, 4, 2)
    )
    assert len(layout.generate_layout(6, 4, 1, loops=3).passages) == 23 + 3


def test_walled_off_cells_hold_no_test_goal():
    maze = create_maze(layout.parse_drawing("+--+--+\n|S |  |\n+--+--+"))
    assert maze.sample_test_goals([np.random.default_rng(0)])[1].achieved_goals[..., 0].max() < 0.5


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        "\n\n" + SMALL.replace("\n", "  \n\n"),
        "    " + SMALL.replace("\n", "\n    "),
        SMALL.replace("S ", " s"),
        SMALL.replace(" ", "\u00a0"),
        "+---+---+\n|       |\n+---+   +\n| S     |\n+---+---+",
    ],
)
def test_a_drawing_as_people_save_it(text, tmp_path):
    (tmp_path / "maze.txt").write_bytes(text.encode())
    assert layout.load_layout(tmp_path / "maze.txt") == layout.parse_drawing(SMALL)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "0 lines"),
        (SMALL.replace("S", " "), "one start S, but this one has 0"),
        (SMALL.replace("|     |", "|S    |"), "has 2"),
        (SMALL.replace("|     |", "|    |"), "line 2: its ends"),
        (SMALL.replace("|     |", "| |   |"), "line 2, column 2"),
        (SMALL.replace("|     |", "      |"), "line 2, column 1"),
        (SMALL.replace("|     |", "|\t|"), "tab"),
        (SMALL.replace("+--+  +", "+- +  +"), "only dashes or only spaces"),
        (SMALL[:-3] + "  +", "line 5, column 5: expected a wall"),
    ],
)
def test_a_faulty_drawing_names_its_fault(text, message):
    with pytest.raises(ValueError, match=message):
        layout.parse_drawing(text)


@pytest.mark.parametrize(
    "text",
    [
        "[[1, 1, 1, 1],\n [1, 0, 0, 1],\n [1, 1, 0, 1],\n [1, 'r', 'g', 1],\n [1, 1, 1, 1]]",
        "\ufeffBEND = [[1,1,1,1],[1,0,0,1],[1,1,0,1],[1,R,C,1],[1,1,1,1]]  # a comment\r\n",
        "1 1 1 1\r\n1 0 0 1\r\n\r\n1 1 0 1\r\n1 r 0 1\r\n1 1 1 1\r\n",
        "0;0\n1;0\nc;0",
        "0.0 0.00e+00\n1.00e+00 0.\nr 0.0",
    ],
)
def test_a_block_maze_as_people_save_it(text, tmp_path):
    (tmp_path / "maze.txt").write_bytes(text.encode())
    depths = layout.load_layout(tmp_path / "maze.txt").depths()
    assert depths == {(0, 0): 0, (1, 0): 1, (1, 1): 2, (1, 2): 3, (0, 2): 4}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 0\n1", "differ in length"),
        ("1 1", "a free cell"),
        ("1 2", "not '2'"),
        ("1 0.01", r"not '\.'"),
    ],
)
def test_a_faulty_block_maze_names_its_fault(text, message):
    with pytest.raises(ValueError, match=message):
        layout.parse_block_grid(text)


@pytest.mark.parametrize(("name", "goal"), [("PointMaze", [3, 2]), ("FetchReachStuck", [1, 2, 3])])
def test_reset_takes_a_goal(name, goal):
    env = gymnasium.make(f"thesis_lib/{name}-v0")
    assert env.reset(seed=0, options={"goal": goal})[0]["desired_goal"].tolist() == goal
    assert env.step(0 * env.action_space.low)[0]["desired_goal"].tolist() == goal
    with pytest.raises(ValueError, match="finite numbers"):
        env.reset(options={"goal": [1]})


def test_the_gymnasium_maze_passes_the_checker_and_times_out():
    env = gymnasium.make("thesis_lib/PointMaze-v0", layout="maze1")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*symmetric and normalized")
        check_env(env.unwrapped)
    env.reset(seed=0)
    ends = [env.step(np.zeros(2))[2:4] for _ in range(30)]
    assert ends == [(False, False)] * 29 + [(False, True)]
    rewards = env.unwrapped.compute_reward(np.zeros((2, 2)), np.array([[0.14, 0], [0.16, 0]]), {})
    assert rewards.tolist() == [0, -1]
