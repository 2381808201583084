"""What a batch reports while it trains, and the progress bar and callbacks that receive it."""

from collections.abc import Callable, Sequence
from math import isnan
from statistics import fmean
from threading import Event
from typing import Any, NamedTuple, Self

import pandas as pd
from tqdm import tqdm

from thesis_lib.experiments.jobs import Job

MAX_NAMED_METHODS = 3

type Callback = Callable[[pd.DataFrame], object]


class Progress(NamedTuple):
    """It is plain data, since it may come from a worker process."""

    step: int
    is_compiling: bool
    rows: list[dict[str, Any]]  # one per run and evaluation since the last report


def _describe_jobs(jobs: Sequence[Job]) -> str:
    names = list(dict.fromkeys(job.method.partition(" (")[0] for job in jobs))
    if len(names) > MAX_NAMED_METHODS:
        names[MAX_NAMED_METHODS:] = ["…"]
    return f"{', '.join(names)}, {len(jobs)} {'run' if len(jobs) == 1 else 'runs'}"


class ProgressReporter:
    """A callback's error stops training as an interrupt does, and is raised on exit."""

    def __init__(
        self,
        batches: Sequence[Sequence[Job]],
        steps: Sequence[int],
        shows_bar: bool,
        callbacks: Sequence[Callback],
        interrupt: Event,
    ) -> None:
        self.batches, self.steps = batches, list(steps)
        self.callbacks, self.interrupt = callbacks, interrupt
        self._error: Exception | None = None
        self._compiling_batches: set[int] = set()
        self._coverages: dict[tuple[str, str, int], float] = {}
        self._bar = tqdm(
            desc=_describe_jobs([job for batch in batches for job in batch]),
            total=sum(len(batch) * batch[0].settings.steps for batch in batches),
            initial=sum(map(self._count_steps, range(len(batches)))),
            unit="step",
            unit_scale=True,
            smoothing=0.02,
            mininterval=1,
            disable=not shows_bar,
        )

    def _count_steps(self, index: int) -> int:
        batch = self.batches[index]
        return len(batch) * min(self.steps[index], batch[0].settings.steps)

    @property
    def should_stop(self) -> bool:
        return self.interrupt.is_set() or self._error is not None

    def report(self, index: int, progress: Progress) -> bool:
        """Take the progress of batch `index`. Return whether it should save and stop."""
        previous_count, self.steps[index] = self._count_steps(index), progress.step
        has_toggled = progress.is_compiling != (index in self._compiling_batches)
        self._compiling_batches ^= {index} if has_toggled else set()
        for row in progress.rows:
            coverage = 0 if isnan(row["coverage"]) else row["coverage"]
            self._coverages[row["env"], row["method"], row["seed"]] = coverage
        if has_toggled or progress.rows:
            notes = [f"coverage {fmean(self._coverages.values()):.2f}"] if self._coverages else []
            notes += ["compiling"] * bool(self._compiling_batches)
            self._bar.set_postfix_str(", ".join(notes), refresh=has_toggled)
        self._bar.update(self._count_steps(index) - previous_count)
        if progress.rows and not self._error:
            try:
                for callback in self.callbacks:
                    callback(pd.DataFrame(progress.rows))
            # A user's function can fail in any way, and must not cost the steps trained so far.
            except Exception as error:
                self._error = error
        return self.should_stop

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        for callback in self.callbacks:
            if hasattr(callback, "close"):
                callback.close()
        if self._error:
            raise self._error
