import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import AchievedGoals
from test_user_parts import Offset

import thesis_lib as tl
from thesis_lib.envs.gym_batch import make_env
from thesis_lib.envs.gym_maze import PointMazeEnv


def play_episodes(env, count, seed=0):
    """Return each random episode's goal, and all achieved goals."""
    env.action_space.seed(seed)
    goals, achieved = [], []
    for index in range(count):
        observation, _ = env.reset(seed=None if index else seed)
        goals.append(observation["desired_goal"])
        is_over = False
        while not is_over:
            observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
            np.testing.assert_array_equal(observation["desired_goal"], goals[-1])
            expected = env.unwrapped.compute_reward(observation["achieved_goal"], goals[-1], info)
            assert reward == expected and env.observation_space.contains(observation)
            achieved.append(observation["achieved_goal"])
            is_over = terminated or truncated
    return np.array(goals), np.array(achieved)


@pytest.mark.parametrize(
    "method", ["svgg", "mega", "goalgan", "best", "learning-progress", AchievedGoals]
)
def test_goals_come_from_the_selector_and_repeat(method):
    env = tl.GoalSelectionWrapper(PointMazeEnv(), method, warm_up=90)
    goals, achieved = play_episodes(env, 8)
    other = tl.GoalSelectionWrapper(PointMazeEnv(), method, warm_up=90)
    np.testing.assert_array_equal(play_episodes(other, 8)[0], goals)
    assert len(np.unique(goals, axis=0)) > 4
    # The maze's own goals are uniform over it, and random actions stay near the start.
    if method != "goalgan":
        assert np.linalg.norm(goals[:, None] - achieved, axis=-1).min(1).max() < 1


def test_the_environments_own_goals_have_no_effect():
    class OtherGoals(PointMazeEnv):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed, options={"goal": [0.1, 0.1]})

    envs = [
        tl.GoalSelectionWrapper(cls(), "mega", warm_up=30) for cls in (PointMazeEnv, OtherGoals)
    ]
    np.testing.assert_array_equal(*(play_episodes(env, 5)[0] for env in envs))


def test_a_selector_learns_the_outcomes_of_its_own_goals():
    class Recorder(Offset):
        def observe(self, episodes, experience):
            outcomes.append(bool(episodes.successes[0]))

    outcomes = []
    env = tl.GoalSelectionWrapper(PointMazeEnv(), Recorder, goals={"offset": 0.2}, warm_up=1)
    for moves in (True, True, False, True, True):
        observation, _ = env.reset()
        action = observation["desired_goal"] - observation["observation"] if moves else [0.9, 0]
        assert env.step(np.array(action))[-1]["is_success"] == moves
    assert outcomes == [True, False, True]


def test_seeding_every_episode_keeps_the_selectors_experience():
    env = tl.GoalSelectionWrapper(PointMazeEnv(), Offset, goals={"offset": 3.0}, warm_up=60)
    goals = [play_episodes(env, 1, seed=7)[0][0] for _ in range(3)]
    assert goals[1].max() < 3 and goals[2].tolist() == [3, 3]


def test_mega_reads_the_given_critic():
    def compute_values(observations, goals):
        return np.where(goals[:, 0] < 0, 0, -100)

    env = tl.GoalSelectionWrapper(PointMazeEnv(), "mega", q_function=compute_values, warm_up=300)
    assert (play_episodes(env, 15)[0][10:, 0] < 0).all()


def test_a_robots_goals_keep_its_units():
    env = tl.GoalSelectionWrapper(make_env("FetchReach-v4"), "svgg", warm_up=100)
    goals, achieved = play_episodes(env, 5)
    assert np.linalg.norm(goals[:, None] - achieved, axis=-1).min(1).max() < 0.3


def test_ending_at_the_hidden_goal_is_a_truncation():
    maze = make_env("PointMaze_UMaze-v3", continuing_task=False)
    env = tl.GoalSelectionWrapper(maze, "random")
    observation, _ = env.reset(seed=0)
    maze.unwrapped.goal = observation["achieved_goal"].copy()
    assert env.step(np.zeros(2))[2:4] == (False, True)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_keeps_gymnasiums_contract():
    check_env(
        tl.GoalSelectionWrapper(gymnasium.make("thesis_lib/PointMaze-v0")), skip_render_check=True
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "droide"}, "method 'droide' is unknown"),
        ({"method": "team-disagreement"}, "needs a team"),
        ({"method": "value-disagreement"}, "needs a `q_function`"),
        ({"goals": {"sampler": {"particle": 3}}}, "goals.sampler.particle: .*'particles'"),
    ],
)
def test_a_method_that_cannot_work_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        tl.GoalSelectionWrapper(PointMazeEnv(), **options)
