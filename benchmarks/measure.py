"""Time one implementation at one size, alone in this process. `compare.py` and `gpu.py` call it.

A `prepare_*` function does all start-up work, and returns a function that trains on and returns
its number of steps.
"""

import json
import os
import resource
import sys
import tempfile
from collections.abc import Callable
from itertools import cycle, islice, product
from time import perf_counter
from typing import Any

PARALLEL_EPISODES = 32
REPEAT_COUNT = 3
ITERATIONS_PER_EVALUATION = 12

type Learner = dict[str, Any]
type Training = Callable[[], int]


def prepare_ours(
    learner: Learner,
    iterations: int,
    methods: list[str],
    runs: int,
    envs: tuple[str, ...] = ("maze0",),
    device: str = "cpu",
    options: dict[str, Any] | None = None,
) -> Training:
    """The whole loop, with evaluations as frequent as in the tracked runs."""
    import torch

    from thesis_lib.core.runtime import (
        Runtime,
        flush_subnormals,
        is_compiler_available,
        use_one_thread,
    )
    from thesis_lib.engine.trainer import Trainer
    from thesis_lib.experiments.jobs import resolve_job
    from thesis_lib.experiments.limits import get_env_shape
    from thesis_lib.experiments.methods import PIXEL_METHODS

    episode_count = learner.get("parallel_episodes", PARALLEL_EPISODES)
    size = episode_count * get_env_shape(resolve_job(envs[0], methods[0], {})).horizon
    # The warm-up meets every kind of step. A GPU captures each at its second call.
    warm_up_count = 3 if device == "cpu" else 2 * ITERATIONS_PER_EVALUATION
    total = warm_up_count + REPEAT_COUNT * iterations
    overrides: dict[str, Any] = {
        "steps": total * size,
        "learner": {"frequencies": [], "warm_up": size, "random_steps": size} | learner,
        "evaluations": max(1, total // ITERATIONS_PER_EVALUATION),
        "snapshots": max(1, total // (2 * ITERATIONS_PER_EVALUATION)),
    }
    if not envs[0].startswith("maze"):
        overrides["env"] = {"test_episodes": episode_count, "options": options or {}}
    if methods[0] in PIXEL_METHODS:
        # The schedule that holds for most of a run, with a VAE phase every 21 iterations.
        overrides["representation"] = {"schedule": {"early_steps": 1}}
    kinds = [resolve_job(env, method, overrides) for method, env in product(methods, envs)]
    jobs = [job.with_seed(seed) for seed, job in enumerate(islice(cycle(kinds), runs))]
    specs = [job.spec for job in sorted(jobs, key=lambda job: job.method)]
    # The rate is that of a long run, so nothing waits before it is compiled.
    trainer = Trainer(
        specs, Runtime(device, "auto", is_compiler_available(), delays_compiling=False)
    )

    def train(count: int = iterations) -> int:
        start = trainer.step
        with use_one_thread(), flush_subnormals():
            for _ in range(count):
                trainer.run_iteration()
        if device != "cpu":
            torch.cuda.synchronize()
        assert not any(trainer.monitor.failures), trainer.monitor.failures
        return runs * (trainer.step - start)

    train(warm_up_count)
    with use_one_thread():
        trainer.evaluator.rollouts[0].play_test_episodes([job.settings.seed for job in jobs])
    return train


def prepare_sb3(
    learner: Learner, steps: int, name: str, env: str, options: dict[str, Any]
) -> Training:
    """Stable-Baselines3, or SBX."""
    import torch
    from sb3_peers import create_peer

    torch.set_num_threads(1)
    episode_count = learner.get("parallel_episodes", PARALLEL_EPISODES)
    model, cycle_steps = create_peer(name, learner, env, options, episode_count)
    model.learn(model.learning_starts + cycle_steps)

    def train() -> int:
        start = model.num_timesteps
        model.learn(steps, reset_num_timesteps=False)
        return model.num_timesteps - start

    return train


def prepare_rejax(learner: Learner, steps: int, runs: int) -> Training:
    from rejax_peer import create_rejax_training

    episode_count = learner.get("parallel_episodes", PARALLEL_EPISODES)
    train_runs = create_rejax_training(learner, runs, episode_count, steps)
    train_runs()

    def train() -> int:
        train_runs()
        return runs * steps

    return train


def prepare_products(learner: Learner, runs: int, updates: int) -> Training:
    """Only the hidden-to-hidden matrix products of an update: a ceiling for any whole loop."""
    import torch

    from thesis_lib.core.runtime import choose_precision

    torch.set_num_threads(1)
    dtype = choose_precision("auto", torch.device("cpu"))
    width, layer_count = learner["hidden"][0], len(learner["hidden"]) - 1
    weights = torch.randn(runs, width, width, dtype=dtype)
    values = torch.randn(runs, width, learner["batch_size"], dtype=dtype)
    output = torch.bmm(weights, values)

    def train() -> int:
        # Five forward passes, three backward ones, and two sets of weight gradients.
        for _ in range(10 * layer_count * updates):
            torch.bmm(weights, values, out=output)
        return runs * updates * learner["steps_per_update"]

    return train


def prepare_long_run(steps: int, method: str) -> Training:
    import thesis_lib as tl

    def train() -> int:
        with tempfile.TemporaryDirectory() as directory:
            tl.train("maze0", method, steps=steps, out=directory, device="cpu")
        return steps

    return train


def measure_rate(train: Training) -> float:
    start = perf_counter()
    return train() / (perf_counter() - start)


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    training = globals()[f"prepare_{sys.argv[1]}"](**json.loads(sys.argv[2]))
    rates = [
        measure_rate(training) for _ in range(1 if sys.argv[1] == "long_run" else REPEAT_COUNT)
    ]
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(json.dumps({"rates": rates, "memory": peak_megabytes}))
