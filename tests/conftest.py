import os

import pytest
from hypothesis import settings

import thesis_lib as tl
from thesis_lib.core.runtime import use_one_thread
from thesis_lib.engine.trainer import Trainer
from thesis_lib.experiments import worker

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Compiling takes seconds per shape, so only the tests that ask for it do.
os.environ["THESIS_LIB_EAGER"] = "1"


@pytest.fixture(autouse=True)
def one_thread():
    with use_one_thread():
        yield


@pytest.fixture
def train_smoke_run(tmp_path):
    """`tl.train` at the smoke profile, long enough for every scheduled event."""

    def train(env="maze0", method="svgg", out="runs", steps=4800, **options):
        options = {"profile": "smoke", "progress": False, "device": "cpu"} | options
        return tl.train(env, method, out=tmp_path / out, steps=steps, **options)

    return train


@pytest.fixture
def checkpoint_every_iteration(monkeypatch):
    monkeypatch.setattr(worker, "CHECKPOINT_SECONDS", 0)


@pytest.fixture
def iterations(monkeypatch):
    """Counts iterations, interrupts the one numbered `stop_at`, and calls `callback` after each."""
    run_iteration = Trainer.run_iteration

    def count_iteration(trainer):
        count_iteration.count += 1
        if count_iteration.count == count_iteration.stop_at:
            raise KeyboardInterrupt
        run_iteration(trainer)
        count_iteration.callback(trainer)

    count_iteration.count, count_iteration.stop_at = 0, None
    count_iteration.callback = lambda trainer: None
    monkeypatch.setattr(Trainer, "run_iteration", count_iteration)
    return count_iteration
