"""One run's instances of one of our robot tasks, stepped together and past Gymnasium's wrappers."""

from typing import Any

import numpy as np

from thesis_lib.core.types import Array
from thesis_lib.envs.gym_batch import GymBatch, find_time_limit


class RobotBatch(GymBatch):
    """Its episodes end at the time limit only, and so all at once."""

    def stack_observations(self, key: str) -> Any:
        return self._arrays[key]

    def reset(self, env_count: int, rng: np.random.Generator) -> None:
        super().reset(env_count, rng)
        self._tasks: list[Any] = [env.unwrapped for env in self.envs[:env_count]]
        self._arrays = {key: GymBatch.stack_observations(self, key) for key in self.observations[0]}
        self._remaining_steps = find_time_limit(self.envs[0]) or np.inf

    def step(self, actions: Array) -> None:
        if not self._remaining_steps:
            return
        # `env.step` gets its actions in this dtype too.
        actions = actions.astype(self.action_bounds.dtype).astype(float)
        self._arrays, self.rewards = self._tasks[0].step_batch(self._tasks, actions)
        self.successes = self.rewards == 0
        self._remaining_steps -= 1
        self.truncated[:] = not self._remaining_steps
