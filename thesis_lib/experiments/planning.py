"""Group the runs that a store lacks into batches. The worker count has no effect on them."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from math import ceil

import torch

from thesis_lib.config import RunConfig
from thesis_lib.core.types import Shape
from thesis_lib.envs.config import GymEnvConfig, PlaygroundConfig
from thesis_lib.experiments import limits
from thesis_lib.experiments.format1 import migrate_checkpoint
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.transaction import recover_transactions

# For a CPU, and for environments that step on the host, whatever the device.
MAX_HOST_RUNS = 8
# A pixel maze steps on the device, but each run keeps its frames in the host's memory.
MAX_GPU_PIXEL_RUNS = 24
# On a CPU, batching stops paying once a layer's activations outgrow the cache.
MAX_CPU_ACTIVATIONS = 2**18
# Each run holds an open lock file, and a process may usually have 1,024 open files.
MAX_GPU_RUNS = 512
GPU_MEMORY_SHARE = 0.5
# Assumed where the GPU belongs to another machine, as under Slurm.
REMOTE_GPU_BYTES = 16e9


def check_device_name(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(name)):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {name!r}")


def choose_device(name: str) -> torch.device:
    check_device_name(name)
    gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto":
        return torch.device("cuda" if gpu_count else "cpu")
    if name != "cpu" and int(name.partition(":")[2] or 0) >= gpu_count:
        raise ValueError(
            f"device {name!r} was asked for, but PyTorch finds {gpu_count} CUDA devices"
        )
    return torch.device(name)


def count_batch_runs(config: RunConfig, run_bytes: float, device: torch.device) -> int:
    """Return the most runs like this one that a batch can hold."""
    if device.type == "cuda" and config.env.kind in ("maze", "playground"):
        is_local = torch.cuda.is_available()
        memory = (
            torch.cuda.get_device_properties(device).total_memory if is_local else REMOTE_GPU_BYTES
        )
        return int(min(MAX_GPU_RUNS, GPU_MEMORY_SHARE * memory // run_bytes))
    is_gpu_maze = device.type == "cuda" and config.env.kind == "pixel_maze"
    counts = [MAX_GPU_PIXEL_RUNS if is_gpu_maze else MAX_HOST_RUNS, limits.MAX_BYTES // run_bytes]
    if device.type != "cuda":
        counts.append(
            MAX_CPU_ACTIVATIONS // (config.learner.batch_size * max(config.learner.hidden))
        )
    return int(min(counts))


def get_batch_key(job: Job, shape: Shape) -> Hashable:
    """Runs with equal keys can share a batch. Mazes, seeds and selectors are not part of it."""
    config = job.settings
    env_key: Hashable = config.env if isinstance(config.env, PlaygroundConfig) else None
    if isinstance(config.env, GymEnvConfig):
        # Our own episodes never end early. Those of other environments may, and then each run
        # counts steps at its own rate.
        is_ours = config.env.id.startswith("thesis_lib/") and not job.has_user_code
        env_key = config.env, None if is_ours else job.list_team()[0].settings
    return (
        (config.env.kind, env_key, shape, job.has_user_code, config.learner.get_batch_key()),
        config.representation and (config.representation.kind, config.representation.latent_size),
        config.goal_space,
        (config.steps, config.evaluations, config.snapshots, config.change and config.change.after),
    )


def list_missing_jobs(jobs: Sequence[Job], store: Store) -> list[Job]:
    recover_transactions(store.root)
    missing = [member for job in jobs if not store.is_current(job) for member in job.list_team()]
    return list({store.get_path(job): job for job in missing}.values())


def get_resumed_step(job: Job, store: Store) -> int:
    checkpoint = store.load_checkpoint(job) or store.load_parent_checkpoint(job)
    return checkpoint.state["step"] if checkpoint else 0


def plan_batches(jobs: Sequence[Job], store: Store, device: torch.device) -> list[list[Job]]:
    """`jobs` holds whole teams, whose members are adjacent."""
    shapes: dict[Hashable, Shape] = {}
    # Batch key → selector key → teams.
    groups: dict[Hashable, dict[Hashable, list[list[Job]]]] = defaultdict(lambda: defaultdict(list))
    sizes: dict[Hashable, float] = defaultdict(float)
    for job in jobs:
        limits.check_settings(config := job.settings)
        if config.seed % config.goals.get_team_size():
            continue
        if (env_key := (config.env, config.change)) not in shapes:
            shapes[env_key] = limits.get_env_shape(job)
        run_bytes = limits.estimate_run_bytes(config, shapes[env_key])
        migrate_checkpoint(team := job.list_team(), store)
        key = get_batch_key(job, shapes[env_key]), get_resumed_step(job, store)
        groups[key][config.goals.get_batch_key()].append(team)
        sizes[key] = max(sizes[key], run_bytes)
    batches: list[list[Job]] = []
    for group_key, selector_groups in groups.items():
        batches.append([])
        teams = [team for group in selector_groups.values() for team in group]
        limit = max(1, count_batch_runs(teams[0][0].settings, sizes[group_key], device))
        # Batches of equal size share their compiled code.
        run_count = sum(map(len, teams))
        limit = ceil(run_count / ceil(run_count / limit))
        for team in teams:
            if batches[-1] and len(batches[-1]) + len(team) > limit:
                batches.append([])
            batches[-1] += team
    return batches
