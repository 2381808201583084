"""From a grid of settings, by key path, to a job per point."""

from collections.abc import Iterable, Mapping
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import Any

from thesis_lib.config import Values
from thesis_lib.engine.components import Factory
from thesis_lib.experiments.jobs import Job, resolve_job
from thesis_lib.experiments.limits import MAX_SEEDS, check_limit
from thesis_lib.experiments.user_code import is_user_code, to_plain_data


def list_values(name: str, values: Any) -> list[Any]:
    is_iterable = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    if not (listed := list(islice(values, MAX_SEEDS + 1)) if is_iterable else []):
        raise ValueError(f"give {name} as a list, such as {name}=[0, 1]")
    if len(listed) > MAX_SEEDS:
        raise ValueError(f"`{name}` has more than {MAX_SEEDS:,} values, which is the limit")
    return listed


def replace_setting(values: Any, key_path: str, value: Any) -> dict[str, Any]:
    """Return a copy of nested `values`, in which a path such as `learner.batch_size` is set."""
    if is_user_code(values):
        values = {"class": values}
    key, _, rest = key_path.partition(".")
    values = dict(values) if isinstance(values, Mapping) else {}
    return values | {key: replace_setting(values.get(key), rest, value) if rest else value}


def _list_points(sweep: Values, seed_count: int) -> list[dict[str, Any]]:
    if not isinstance(sweep, Mapping):
        raise ValueError('give `sweep` as a dictionary, such as {"learner.discount": [0.9, 0.99]}')
    axes = []
    for key, values in sweep.items():
        if not isinstance(key, str) or key in ("env", "method", "seed", "seeds"):
            raise ValueError(f"sweep: {key!r} is not the path of a setting that can be swept")
        distinct: dict[str, Any] = {}
        for value in list_values(key, values):
            other = distinct.setdefault(text := str(to_plain_data(value)), value)
            if callable(value) and other is not value:
                raise ValueError(f"sweep: two values of {key} are both named {text}")
        axes.append(list(distinct.values()))
    run_count = seed_count * prod(map(len, axes))
    check_limit("the number of runs", run_count, MAX_SEEDS, "shrink `sweep` or `seeds`")
    return [dict(zip(sweep, point, strict=True)) for point in product(*axes)]


def resolve_jobs(
    env: str | Path | Factory,
    method: str | Factory,
    overrides: Values,
    seeds: Iterable[int],
    sweep: Values | None = None,
    **options: Any,
) -> list[Job]:
    """Return a job per point of the grid and seed. `options` are those of `resolve_job`."""
    jobs: list[Job] = []
    seeds = list(dict.fromkeys(list_values("seeds", seeds)))
    for point in _list_points({} if sweep is None else sweep, len(seeds)):
        values = overrides
        for key_path, value in point.items():
            values = replace_setting(values, key_path.replace("env_settings.", "env.", 1), value)
        jobs += map(resolve_job(env, method, values, point=point, **options).with_seed, seeds)
    return jobs
