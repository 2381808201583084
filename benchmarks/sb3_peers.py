"""Stable-Baselines3 and SBX, set up to run as fast as they can."""

from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from gymnasium.wrappers import FlattenObservation
from stable_baselines3 import DDPG, HerReplayBuffer
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.envs.gym_batch import make_env
from thesis_lib.envs.gym_maze import PointMazeEnv


class BatchedMaze(VecEnv):
    """Steps all episodes in one call, so that the peers pay no more for the maze than we do."""

    def __init__(self, count: int, flat: bool) -> None:
        self.single, self.flat, self.rng = PointMazeEnv(), flat, np.random.default_rng(0)
        self.maze, self.stream = self.single.maze, RandomStream([0], "peer")
        observations = Box(-0.5, 4.5, (4,)) if flat else self.single.observation_space
        super().__init__(count, observations, Box(-1, 1, (2,)))

    def _observe(self) -> Any:
        points = self.state.observations[0].numpy()
        if self.flat:
            return np.hstack([points, self.goals], dtype=np.float32)
        return {"observation": points, "achieved_goal": points, "desired_goal": self.goals}

    def reset(self) -> Any:
        self.state = self.maze.reset(self.num_envs, self.stream)
        self.goals, self.elapsed = self.rng.uniform(-0.5, 4.5, (self.num_envs, 2)), 0
        return self._observe()

    def step_async(self, actions: np.ndarray) -> None:
        self.state = self.maze.step(self.state, torch.tensor(actions, dtype=torch.float32)[None])
        self.elapsed += 1

    def step_wait(self) -> Any:
        rewards = self.single.compute_reward(self.state.observations[0].numpy(), self.goals, {})
        observations, over = self._observe(), self.elapsed == self.single.horizon
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if over:
            for k, info in enumerate(infos):
                last = (
                    observations[k]
                    if self.flat
                    else {key: rows[k] for key, rows in observations.items()}
                )
                info.update({"terminal_observation": last, "TimeLimit.truncated": True})
            observations = self.reset()
        return observations, rewards, np.full(self.num_envs, over), infos

    def env_method(self, method_name: str, *arguments: Any, **_: Any) -> list[Any]:
        return [getattr(self.single, method_name)(*arguments)]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.single, attr_name)] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.single, attr_name, value)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self.single.close()


def _create_envs(
    env_id: str, options: dict[str, Any], count: int, flat: bool
) -> tuple[VecEnv, int]:
    """Return the environments and their horizon."""
    if env_id == "maze0":
        return (maze := BatchedMaze(count, flat)), maze.single.horizon
    create_env = partial(make_env, env_id, **options)
    envs = DummyVecEnv([lambda: FlattenObservation(create_env()) if flat else create_env()] * count)
    return envs, envs.get_attr("spec")[0].max_episode_steps


def create_peer(
    name: str, learner: dict[str, Any], env_id: str, env_options: dict[str, Any], episodes: int
) -> tuple[Any, int]:
    """The model, and the steps between its bursts of updates."""
    env, horizon = _create_envs(env_id, env_options, episodes, flat=name == "sbx")
    warm_up, actions = episodes * horizon, env.action_space.shape or ()
    # SBX runs a burst in one compiled loop, so long bursts suit it.
    cycle = min(warm_up, episodes * learner["steps_per_update"] ** 2)
    options = {
        "batch_size": learner["batch_size"],
        "train_freq": cycle // episodes,
        "gradient_steps": cycle // learner["steps_per_update"],
        "learning_starts": warm_up,
        "action_noise": NormalActionNoise(np.zeros(actions), np.full(actions, 0.1)),
        "policy_kwargs": {"net_arch": learner["hidden"]},
        "device": "cpu",
    }
    if name == "sbx":
        import sbx

        model = sbx.DDPG("MlpPolicy", env, **options)
    else:
        model = DDPG("MultiInputPolicy", env, replay_buffer_class=HerReplayBuffer, **options)
    return model, cycle
