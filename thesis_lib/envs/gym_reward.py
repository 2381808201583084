"""From a Gymnasium environment's `compute_reward` to a test of whether any goal is reached."""

from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np

from thesis_lib.core.types import Array, Mask
from thesis_lib.envs.config import GymEnvConfig

OFFSET_RANGE = (1e-12, 1e12)


class _RecordingInfo(dict[str, Any]):
    """An `info` that notes the keys that are read from it."""

    def __init__(self, info: dict[str, Any]) -> None:
        super().__init__(info)
        self.read_keys: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.read_keys.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


def get_reported_success(info: dict[str, Any]) -> bool | None:
    success = info.get("is_success", info.get("success"))
    return None if success is None else bool(np.all(success))


def offset_goal(goal: Array, offsets: Array) -> Array:
    """Return `goal` moved by each offset along each axis, as [axis, offset, goal]."""
    return goal + offsets[:, None] * np.eye(len(goal))[:, None]


class GoalPredicate:
    """The values that `compute_reward` reads from `info` travel with each state, as a vector."""

    def __init__(
        self, env: gymnasium.Env, config: GymEnvConfig, goal: Array, info: dict[str, Any]
    ) -> None:
        """`goal` is the achieved goal of a step, and `info` is what that step returned."""
        self.name, self._compute_reward = config.id, env.get_wrapper_attr("compute_reward")
        self.goal = goal
        offsets = np.append(0, np.geomspace(*OFFSET_RANGE, 25))
        probes = offset_goal(goal, np.concatenate([offsets, -offsets])).reshape(-1, len(goal))
        recorder = _RecordingInfo(info)
        with np.errstate(all="ignore"):
            rewards = self._probe_reward(probes, recorder)
        self._info_shapes = {key: np.shape(info[key]) for key in sorted(recorder.read_keys)}
        self.info = self.encode_info(info)
        self.is_dense = len(np.unique(rewards)) > 2
        # Some environments reward -1/0, and others 0/1.
        configured = config.success_reward
        self.success_reward = float(rewards.max()) if configured is None else configured

    def _probe_reward(self, probes: Array, info: _RecordingInfo) -> Array:
        """Batches are used only where they give what single goals do, and need no `info`."""
        goals, rewards, errors = np.broadcast_to(self.goal, probes.shape).copy(), {}, []
        for is_batched in (False, True):
            try:
                if is_batched:
                    # Code that was written for one goal can work by accident on many rows.
                    np.reshape(self._compute_reward(probes[:2], goals[:2], {}), 2)
                    values = self._compute_reward(probes, goals, {})
                else:
                    values = [self._compute_reward(probe, self.goal, info) for probe in probes]
                rewards[is_batched] = np.reshape(values, len(probes))
            # A user's function may fail in any way on the form that it does not support.
            except Exception as error:
                errors.append(error)
        if not rewards:
            raise ValueError(
                f"{self.name}'s compute_reward(achieved_goal, desired_goal, info) fails on the "
                f"values that its step returned: {errors[0]!r}"
            )
        self.is_batched = True in rewards and not info.read_keys
        with suppress(KeyError):
            self.is_batched &= bool(np.allclose(rewards[True], rewards[False], equal_nan=True))
        return rewards[self.is_batched]

    def encode_info(self, info: dict[str, Any]) -> Array:
        if not self._info_shapes:
            return np.empty(0)
        try:
            return np.concatenate([np.ravel(info[key]).astype(float) for key in self._info_shapes])
        except (KeyError, TypeError, ValueError):
            raise ValueError(
                f"{self.name}'s compute_reward reads {list(self._info_shapes)} from `info`, so "
                "every step must return those as numbers"
            ) from None

    def _decode_info(self, values: Array) -> dict[str, Any]:
        info, start = {}, 0
        for key, shape in self._info_shapes.items():
            stop = start + int(np.prod(shape))
            info[key], start = values[start:stop].reshape(shape)[()], stop
        return info

    def compute_rewards(self, achieved: Array, goals: Array, infos: Array | None = None) -> Array:
        """[n, goal] twice → [n]. Without `infos`, those of the probed step are used."""
        if self.is_batched and len(goals) > 1:
            return np.reshape(self._compute_reward(achieved, goals, {}), len(goals))
        if self.is_batched:
            # One row alone could be mistaken for a single goal.
            return self.compute_rewards(achieved.repeat(2, 0), goals.repeat(2, 0))[:1]
        infos = np.tile(self.info, (len(goals), 1)) if infos is None else infos
        rewards = map(self._compute_reward, achieved, goals, map(self._decode_info, infos))
        return np.reshape(list(rewards), len(goals))

    def is_reached(self, achieved: Array, goals: Array, infos: Array | None = None) -> Mask:
        return self.compute_rewards(achieved, goals, infos) >= self.success_reward
