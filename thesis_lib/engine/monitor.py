"""Each run's latest metrics, and the first value that was not finite."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import torch
from torch import Tensor

from thesis_lib.core.replay import ALL_RUNS
from thesis_lib.core.state import State
from thesis_lib.core.types import Metrics


def summarize_finiteness(values: Tensor) -> Tensor:
    """[run, ...] → [run]: 0 if all values are finite, and NaN otherwise."""
    return (0 * values).flatten(1).sum(1)


class Monitor:
    """Values wait on the device until `synchronize`, so recording them never stalls it.

    A failed run keeps its index in the batch, so the other runs compute exactly as before.
    """

    def __init__(self, run_count: int) -> None:
        self.failures: list[str | None] = [None] * run_count
        self.metrics: list[dict[str, float]] = [{} for _ in range(run_count)]
        self._pending: list[tuple[int, slice, str, bool, Tensor]] = []

    def record_metrics(self, metrics: Metrics, step: int, runs: slice = ALL_RUNS) -> None:
        self._pending += [(step, runs, name, True, values) for name, values in metrics.items()]

    def check_finite(self, description: str, values: Tensor, step: int) -> Tensor:
        """Fail the runs whose `values` are not all finite. Return the values with 0 for those."""
        self._pending.append((step, ALL_RUNS, description, False, summarize_finiteness(values)))
        return values.nan_to_num(0, 0, 0)

    def synchronize(self) -> None:
        if not self._pending:
            return
        values = torch.cat([entry[-1] for entry in self._pending]).cpu()
        results = zip(values.tolist(), values.isfinite().tolist(), strict=True)
        for step, runs, name, is_metric, _ in self._pending:
            for run, (value, is_finite) in zip(
                range(len(self.failures))[runs], results, strict=False
            ):
                if is_metric:
                    self.metrics[run][name] = value
                if not (is_finite or self.failures[run]):
                    self.failures[run] = f"{name} was not finite at step {step}"
        self._pending.clear()

    def state_dict(self, run: int) -> State:
        self.synchronize()
        return {"failure": self.failures[run], "metrics": dict(self.metrics[run])}

    def load_state_dict(self, run: int, state: State) -> None:
        self.failures[run], self.metrics[run] = state["failure"], dict(state["metrics"])
