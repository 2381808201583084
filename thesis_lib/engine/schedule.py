"""When a batch collects episodes, changes its environment and is evaluated."""

from typing import NamedTuple

from thesis_lib.config import RunConfig
from thesis_lib.core.schedule import space_evenly


class Evaluation(NamedTuple):
    step: int
    is_after_change: bool
    has_snapshot: bool


class TrainingSchedule:
    """Evaluations never cut an iteration short, so they have no effect on training.

    The evaluation at a step tests the policy of the last iteration that ended by that step.
    """

    def __init__(self, config: RunConfig, horizon: int) -> None:
        self.horizon, self.parallel_episodes = horizon, config.learner.parallel_episodes
        self.episode_count = episode_count = -(-config.steps // horizon)
        self.final_step = episode_count * horizon
        count = min(config.evaluations, max(1, episode_count // self.parallel_episodes))
        self.evaluation_count = count
        steps = [episodes * horizon for episodes in space_evenly(count, episode_count)]
        snapshot_steps = {steps[k - 1] for k in space_evenly(config.snapshots, len(steps))}
        self.change_step = None
        if config.change:
            self.change_step = max(1, round(config.change.after * episode_count)) * horizon
            # The same policy is tested before the change and a step after it: the whole drop.
            steps = sorted({*steps, self.change_step, self.change_step + 1})
        self.evaluations = [
            Evaluation(step, self.has_changed(step - 1), step in snapshot_steps) for step in steps
        ]

    def has_changed(self, step: int) -> bool:
        return self.change_step is not None and step >= self.change_step

    def count_next_episodes(self, step: int) -> int:
        """Return the size of the iteration that starts at `step`; 0 once the run is over."""
        stop = self.final_step if self.has_changed(step) else self.change_step or self.final_step
        return min(self.parallel_episodes, max(0, -((step - stop) // self.horizon)))

    def is_cut_by_end(self, step: int) -> bool:
        """Return whether the iteration that starts at `step` would be larger in a longer run."""
        is_last_stretch = self.change_step is None or self.has_changed(step)
        return is_last_stretch and self.count_next_episodes(step) < self.parallel_episodes

    def list_due_evaluations(self, step: int, last_evaluated_step: int) -> list[Evaluation]:
        """Return the evaluations that the next iteration could pass."""
        next_step = step + self.count_next_episodes(step) * self.horizon
        pending = [item for item in self.evaluations if item.step > last_evaluated_step]
        return [item for item in pending if item.step < next_step or step >= self.final_step]
