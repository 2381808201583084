"""`params.yaml`: the experiments, and the profiles that size them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import yaml
from pydantic import Field, model_validator

from thesis_lib.config import RunConfig, Values, merge_values
from thesis_lib.core.config import Config, list_config_classes
from thesis_lib.experiments.errors import format_validation_errors, suggest_name
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.limits import MAX_SEEDS
from thesis_lib.experiments.provenance import DATA_ROOT, ROOT
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.sweeps import resolve_jobs
from thesis_lib.experiments.yaml_reader import read_yaml

Overrides = dict[str, Any]
# The name of an experiment or a profile is also that of a directory.
Name = Annotated[str, Field(pattern=r"^\w[\w.+-]*$")]


class Experiment(Config):
    """Every method on every environment, for every seed."""

    envs: Annotated[list[str], Field(min_length=1)]
    seeds: Annotated[list[int], Field(min_length=1, max_length=MAX_SEEDS)]
    # Label → its settings; `method` names the method, if the label does not. Its own `envs` and
    # `seeds` replace the experiment's.
    methods: Annotated[dict[str, Overrides | None], Field(min_length=1)]
    settings: Overrides = Field(default_factory=dict)
    # Settings for all methods alike, and under `methods` for some of them.
    per_env: dict[str, Overrides] = Field(default_factory=dict)
    # A profile whose `defaults` replace those of the active one.
    profile: str | None = None

    @model_validator(mode="after")
    def _validate_envs(self) -> Self:
        if unknown := self.per_env.keys() - self.envs:
            raise ValueError(f"`per_env` names {sorted(unknown)}, which `envs` does not")
        for env, values in self.per_env.items():
            if unknown := set(values.get("methods") or ()) - self.methods.keys():
                raise ValueError(f"{env} names {sorted(unknown)}, which `methods` does not")
        return self

    def _list_combinations(self) -> Iterator[tuple[str, Overrides, str, list[int]]]:
        for label, entry in self.methods.items():
            overrides = dict(entry or {})
            scope = {name: overrides.pop(name, getattr(self, name)) for name in ("envs", "seeds")}
            own = Experiment.model_validate(scope | {"methods": {label: None}})
            yield from ((label, overrides, env, own.seeds) for env in dict.fromkeys(own.envs))

    def jobs(self, defaults: Values | None = None) -> list[Job]:
        jobs: list[Job] = []
        for label, overrides, env, seeds in self._list_combinations():
            env_values = dict(self.per_env.get(env, {}))
            method_values = (env_values.pop("methods", None) or {}).get(label)
            values = merge_values(self.settings, env_values, overrides, method_values or {})
            # A path is relative to params.yaml, wherever the notebook runs.
            source = ROOT / env if (ROOT / env).is_file() else env
            method, sweep = values.pop("method", label), values.pop("sweep", None)
            options = {"profile": defaults, "name": label, "directory": ROOT}
            try:
                jobs += resolve_jobs(source, method, values, seeds, sweep, **options)
            except ValueError as error:
                raise ValueError(f"{label} on {env}: {error}") from None
        return jobs


class Profile(Config):
    defaults: dict[str, Overrides] = Field(default_factory=dict)  # by profile key
    experiments: dict[str, Overrides] = Field(default_factory=dict)  # by name, or `all`

    @model_validator(mode="after")
    def _validate_defaults(self) -> Self:
        classes = {cls.get_profile_key(): cls for cls in list_config_classes()}
        for name, values in self.defaults.items():
            if name not in classes:
                raise ValueError(f"{name} is not a class of settings{suggest_name(name, classes)}")
            fields = classes[name].model_fields
            for key in values.keys() - fields.keys():
                raise ValueError(f"{name} has no setting {key!r}{suggest_name(key, fields)}")
        return self


class Entry(NamedTuple):
    """A run of an experiment. The first experiment to name its settings trains and stores it."""

    job: Job
    owner: str
    stored_as: Job

    @property
    def store(self) -> Store:
        return Store(DATA_ROOT / "data" / "runs" / self.owner, is_compact=True)


class Params(Config):
    profile: str
    experiments: dict[Name, Experiment]
    profiles: dict[Name, Profile]
    slurm: Overrides | None = None  # submitit's options; without them, runs train here

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        self.defaults(self.profile)
        for name, profile in self.profiles.items():
            if unknown := profile.experiments.keys() - {"all", *self.experiments}:
                raise ValueError(f"profile {name} names unknown experiments {sorted(unknown)}")
        return self

    def defaults(self, profile: str) -> Values:
        if profile not in self.profiles:
            raise ValueError(f"profile must be one of {list(self.profiles)}, not {profile!r}")
        return self.profiles[profile].defaults

    def _check_name(self, experiment: str) -> None:
        if experiment not in self.experiments:
            raise ValueError(f"experiment must be one of {list(self.experiments)}: {experiment!r}")

    def jobs(self, experiment: str, profile: str | None = None) -> list[Job]:
        self._check_name(experiment)
        self.defaults(profile := profile or self.profile)
        changes = self.profiles[profile].experiments
        values = self.experiments[experiment].model_dump()
        values = merge_values(values, changes.get("all", {}), changes.get(experiment, {}))
        try:
            with format_validation_errors():
                return Experiment.model_validate(values).jobs(
                    self.defaults(values["profile"] or profile)
                )
        except ValueError as error:
            raise ValueError(f"params.yaml, experiment {experiment}: {error}") from None

    def all_entries(self) -> Iterator[tuple[str, list[Entry]]]:
        owners: dict[RunConfig, tuple[str, Job]] = {}
        for name in self.experiments:
            jobs = self.jobs(name)
            yield name, [Entry(job, *owners.setdefault(job.settings, (name, job))) for job in jobs]

    def entries(self, experiment: str) -> list[Entry]:
        self._check_name(experiment)
        return next(entries for name, entries in self.all_entries() if name == experiment)


def read_params(path: Path = DATA_ROOT / "params.yaml") -> Params:
    try:
        with format_validation_errors():
            return Params.model_validate(read_yaml(path))
    except (yaml.YAMLError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None
