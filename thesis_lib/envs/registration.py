"""Our environments' Gymnasium ids."""

from importlib.util import find_spec

# Name → entry point within `thesis_lib.envs`, and time limit.
ENV_SPECS = {
    "PointMaze": ("gym_maze:PointMazeEnv", None),
    "AntMaze": ("robots.ant_maze:AntMaze", 500),
    "FetchPickAndPlaceHard": ("robots.fetch_tasks:PickAndPlaceHard", 50),
    "FetchReachCamera": ("robots.fetch_camera:ReachCamera", 25),
    "FetchReachStuck": ("robots.fetch_tasks:ReachStuck", 50),
    "FetchReachTwoWalls": ("robots.fetch_tasks:ReachTwoWalls", 50),
    "FetchPushMaze": ("robots.fetch_tasks:PushMaze", 100),
}
ROBOT_IDS = {f"thesis_lib/{k}-v0" for k, spec in ENV_SPECS.items() if spec[0].startswith("robots.")}


def register_envs() -> None:
    # Training on mazes does not need Gymnasium, which GPU machines often lack.
    if not find_spec("gymnasium"):
        return
    from gymnasium import register

    for name, (entry_point, horizon) in ENV_SPECS.items():
        register(
            f"thesis_lib/{name}-v0", f"thesis_lib.envs.{entry_point}", max_episode_steps=horizon
        )
