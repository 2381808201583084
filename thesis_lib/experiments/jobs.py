"""From what a user writes, such as `env="maze0", method="svgg"`, to a run's whole configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from thesis_lib.config import RunConfig, Values, merge_values
from thesis_lib.engine.components import Factory, RunSpec, UserFactories
from thesis_lib.envs.layout import find_layout, load_layout
from thesis_lib.experiments import provenance
from thesis_lib.experiments.errors import format_validation_errors
from thesis_lib.experiments.labels import format_label
from thesis_lib.experiments.methods import (
    BEST_WITHOUT_DISPLACEMENTS,
    METHODS,
    PLAYGROUND_VALUES,
    add_default_sampler,
    get_method_values,
)
from thesis_lib.experiments.user_code import (
    describe_factory,
    extract_user_parts,
    get_factory_name,
    to_plain_data,
)

PIXEL_ENVS = {"maze": "pixel_maze", "gymnasium": "gymnasium_frames"}


class Fixture(NamedTuple):
    """The regression fixture that a tracked run must have been trained under."""

    id: str
    accepts_format_1: bool  # runs of format 1 name no fixture, and stay until this one changes


@dataclass(frozen=True)
class Job:
    """One run, its labels, and what decides whether a stored run can stand in for it."""

    env: str
    method: str
    settings: RunConfig
    env_factory: Factory | None = None
    factories: UserFactories = UserFactories()  # noqa: RUF009
    has_user_code: bool = False
    # What a Gymnasium id is registered as, since `settings` holds only the id.
    registration: str = ""
    # Set for a user's unnamed code, whose stored run is valid for one call only.
    invocation: str | None = None
    fixture: Fixture | None = None
    sweep: Values = field(default_factory=dict)  # key path → value, at this point of a grid
    parent_directory: Path | None = None  # of the finished runs that this one continues

    def __str__(self) -> str:
        return f"{self.method} on {self.env}, seed {self.settings.seed}"

    @property
    def source(self) -> str:
        return provenance.compute_digest([provenance.LIBRARY_DIGEST, self.registration])

    @property
    def spec(self) -> RunSpec:
        return RunSpec(self.settings, self.env_factory, self.factories)

    def with_seed(self, seed: int) -> "Job":
        with format_validation_errors():
            return replace(self, settings=RunConfig.model_validate(dict(self.settings, seed=seed)))

    def list_team(self) -> list["Job"]:
        """Return the runs that cannot train without each other. Most runs are alone."""
        if (size := self.settings.goals.get_team_size()) == 1:
            return [self]
        return [self.with_seed(self.settings.seed // size * size + k) for k in range(size)]


class ResolvedEnv(NamedTuple):
    name: str
    values: Values  # fields of `RunConfig`
    factory: Factory | None = None
    has_user_code: bool = False
    registration: str = ""


def _resolve_env(env: str | Path | Factory, overrides: Values) -> ResolvedEnv:
    if env == "playground":
        return ResolvedEnv("playground", PLAYGROUND_VALUES)
    if not callable(env) and (layout := find_layout(env)):
        return ResolvedEnv(Path(env).stem, {"env": {"kind": "maze", "drawing": layout.drawing()}})
    from thesis_lib.experiments import gym_jobs

    if callable(env):
        name = get_factory_name(env)
        values = gym_jobs.measure_factory(name, env, overrides)
        return ResolvedEnv(
            name, merge_values(values, {"env": {"code": describe_factory(env)}}), env, True
        )
    return ResolvedEnv(str(env), *gym_jobs.measure_id(str(env), overrides))


def _resolve_changed_env(to: str | Path, env_values: Values) -> ResolvedEnv:
    """The new environment has the old one's settings."""
    if env_values["kind"] in ("maze", "pixel_maze"):
        return ResolvedEnv(str(to), {**env_values, "drawing": load_layout(to).drawing()})
    changed = _resolve_env(to, env_values)
    if {env_values["kind"], changed.values["env"]["kind"]} != {"gymnasium"}:
        raise ValueError(
            "`change` turns a maze into a maze, or a Gymnasium environment into another id, seen "
            "without pixels"
        )
    return changed._replace(values={**env_values, "id": str(to), "code": None})


def _adapt_to_gymnasium(method_values: Values, measured: Values) -> Values:
    """The compact learner gives way to Gymnasium's. Any other kind takes the measured units."""
    learner = dict(method_values.get("learner", {}))
    if learner.get("kind") == "compact":
        del learner["kind"]
    return {**method_values, "learner": {**measured, **learner}}


def resolve_job(
    env: str | Path | Factory,
    method: str | Factory,
    overrides: Values,
    profile: Values | None = None,
    name: str | None = None,
    point: Values | None = None,
    directory: Path | None = None,
) -> Job:
    """`overrides` are fields of `RunConfig`, and `profile` replaces defaults by profile key.

    `point` holds a sweep's values, for the label. `directory` is searched for `module:Class`.
    """
    if overrides.get("continued_from"):
        raise ValueError("continued_from: only `continue_training` sets it")
    factories, overrides, notes = extract_user_parts(method, overrides, directory or Path.cwd())
    for key in ("env", "goals", "learner", "representation", "change"):
        if not isinstance(overrides.get(key) or {}, Mapping):
            raise ValueError(f"{key}: give its settings as a dictionary, not {overrides[key]!r}")
    method_values = {} if factories.selector else get_method_values(str(method))
    resolved = _resolve_env(env, overrides.get("env") or {})
    env_values, envs = resolved.values, [resolved]
    is_maze = env_values["env"]["kind"] == "maze"
    if method == "best" and (any(factories) or (not is_maze and overrides.get("representation"))):
        # Its planners are made for coordinates and the library's learner and sparse reward.
        method_values = METHODS["rare-failures"]
    elif method == "best" and not is_maze:
        method_values = BEST_WITHOUT_DISPLACEMENTS
    elif env_values["env"]["kind"] == "gymnasium" and "representation" not in method_values:
        method_values = _adapt_to_gymnasium(method_values, env_values["learner"])
    # None leaves a field at its default. An unknown key stays, and is refused below.
    fields = RunConfig.model_fields
    values = merge_values(
        method_values, {k: v for k, v in overrides.items() if v is not None or k not in fields}
    )
    if "representation" in values:
        if env_values["env"]["kind"] not in PIXEL_ENVS:
            raise ValueError(f"{resolved.name} has no frames, which a `representation` needs")
        env_values = {
            "env": env_values["env"] | {"kind": PIXEL_ENVS[env_values["env"]["kind"]]},
            "learner": {"kind": "latent"},
            "representation": {"weighting": {"kind": "learnt"}},
        }
    values = merge_values(env_values, values)
    values = add_default_sampler(values)
    if (change := values.get("change")) and isinstance(change.get("to"), str | Path):
        envs.append(_resolve_changed_env(change["to"], values["env"]))
        values["change"] = {**change, "to": envs[1].values}
    with format_validation_errors():
        settings = RunConfig.model_validate(values, context=profile)
    if settings.count_user_parts() != sum(map(bool, factories)):
        raise ValueError("these settings hold the record of a class of your own: pass the class")
    has_user_code = any(factories) or any(item.has_user_code for item in envs)
    point = to_plain_data(point or {})
    return Job(
        resolved.name,
        format_label(name or get_factory_name(method), point if name else notes | point),
        settings,
        resolved.factory,
        factories,
        has_user_code,
        "".join(item.registration for item in envs),
        uuid4().hex if has_user_code and not name else None,
        sweep=point,
    )
