"""From a user's class and its keywords to a factory, and to the values that record it."""

import re
import sys
from collections.abc import Collection, Mapping
from functools import partial
from inspect import Parameter, signature
from math import isfinite
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from thesis_lib.config import Values
from thesis_lib.engine.components import Factory, UserFactories
from thesis_lib.experiments.errors import suggest_name
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.representation.user import OwnRepresentationConfig, Representation
from thesis_lib.rewards.user import Reward

REFERENCE = re.compile(r"[\w.]+:[\w.]+")
# A learner's constructor first takes the configurations, the spec, the goal space and the reward.
LEARNER_POSITIONAL_COUNT = 4


def is_user_code(value: Any) -> bool:
    return callable(value) or (isinstance(value, str) and bool(REFERENCE.fullmatch(value)))


def get_factory_name(factory: Factory | str) -> str:
    if isinstance(factory, str):
        return factory.rpartition(":")[2]
    return getattr(getattr(factory, "func", factory), "__name__", type(factory).__name__)


def describe_factory(factory: Factory) -> str:
    """Return its name, with the arguments that a `partial` binds."""
    name = get_factory_name(factory)
    if not isinstance(factory, partial):
        return name
    keywords = [f"{key}={_describe_object(value)}" for key, value in factory.keywords.items()]
    return f"{name}({', '.join([*map(_describe_object, factory.args), *keywords])})"


def _describe_object(value: Any) -> str:
    if isinstance(value, partial):
        return describe_factory(value)
    # The default representation holds an address, which differs in each process.
    is_unnamed = isinstance(value, type) or " at 0x" in repr(value)
    return get_factory_name(value) if is_unnamed else repr(value)


def to_plain_data(value: Any) -> Any:
    """Return what JSON can hold of `value`. Any other object becomes its description."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): to_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain_data(item) for item in value]
    is_plain = isinstance(value, int | str | None) or (isinstance(value, float) and isfinite(value))
    return value if is_plain else _describe_object(value)


def _import_factory(reference: str, directory: Path) -> Factory:
    if str(directory) not in sys.path:
        sys.path.append(str(directory))
    return resolve_name(reference)


def _call_reference(reference: str, directory: Path, /, *arguments: Any, **keywords: Any) -> Any:
    """A worker imports the class itself, since it may have another `sys.path`."""
    return _import_factory(reference, directory)(*arguments, **keywords)


class BoundCode(NamedTuple):
    factory: Factory
    record: dict[str, Any]  # the fields of `UserCodeConfig`
    given_arguments: dict[str, Any]  # without the defaults
    settings: dict[str, Any]  # the values that are fields of the component's configuration


def bind_arguments(
    key_path: str,
    source: Any,
    values: Values,
    directory: Path,
    fields: Collection[str] = (),
    positional_count: int = 0,
    base_class: type = object,
) -> BoundCode:
    """The constructor gets the `values` that it takes, and `settings` those among `fields`."""
    if not is_user_code(source):
        raise ValueError(f"{key_path}: give a class or 'module:Class', not {source!r}")
    factory = target = source
    name_path = "method" if key_path == "goals" else key_path
    try:
        if isinstance(source, str):
            target = _import_factory(source, directory)
            factory = partial(_call_reference, source, directory)
        parameters = signature(partial(target, *[None] * positional_count)).parameters.values()
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"{name_path}: {source!r} cannot be used: {error}") from None
    if isinstance(target, type) and not issubclass(target, base_class):
        raise ValueError(
            f"{key_path}: {target.__name__} must be a subclass of tl.{base_class.__name__}"
        )
    keyword_kinds = Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY
    defaults = {item.name: item.default for item in parameters if item.kind in keyword_kinds}
    takes_any = any(item.kind is Parameter.VAR_KEYWORD for item in parameters)
    keywords = {k: v for k, v in values.items() if k in defaults or (takes_any and k not in fields)}
    name = get_factory_name(source)
    for key in values.keys() - keywords.keys() - set(fields):
        hint = suggest_name(key, [*defaults, *fields])
        raise ValueError(f"{key_path}.{key}: {name} takes no such argument{hint}")
    for key, value in (defaults | keywords).items():
        if value is Parameter.empty:
            raise ValueError(f"{key_path}.{key}: {name} requires this argument")
    code = source if isinstance(source, str) else describe_factory(source)
    return BoundCode(
        partial(factory, **keywords),
        {"code": code, "arguments": to_plain_data(defaults | keywords)},
        to_plain_data(getattr(source, "keywords", {}) | keywords),
        {key: value for key, value in (defaults | dict(values)).items() if key in fields},
    )


class UserParts(NamedTuple):
    factories: UserFactories
    overrides: dict[str, Any]  # with each class replaced by its record
    notes: dict[str, Any]  # key path → value, for the runs' label


def extract_user_parts(method: Any, overrides: Values, directory: Path) -> UserParts:
    """A part is a class, 'module:Class', or a dictionary with one under `class`."""
    overrides, factories, notes = dict(overrides), {}, {}

    def bind_part(role: str, key_path: str, part: Any, *options: Any) -> BoundCode | None:
        values = dict(part) if isinstance(part, Mapping) else {}
        if "class" not in values and not is_user_code(part):
            return None
        source = values.pop("class", part)
        bound = bind_arguments(key_path, source, values, directory, *options)
        factories[role] = bound.factory
        if role != "selector":
            class_path = f"{key_path}.class" if isinstance(part, Mapping) else key_path
            notes[class_path] = get_factory_name(source)
        notes.update({f"{key_path}.{key}": value for key, value in bound.given_arguments.items()})
        return bound

    goals = overrides.get("goals") or {}
    if not isinstance(method, type) and hasattr(method, "choose"):
        raise ValueError("method: give the selector's class, not an instance")
    selector = {**goals, "class": method} if isinstance(goals, Mapping) else None
    if is_user_code(method) and (bound := bind_part("selector", "goals", selector)):
        overrides["goals"] = {"kind": "own", **bound.record}
    options = LearnerConfig.model_fields.keys() | {"kind"}, LEARNER_POSITIONAL_COUNT
    if bound := bind_part("learner", "learner", overrides.get("learner"), *options):
        overrides["learner"] = bound.settings | {"own_learner": bound.record}
    learner = overrides.get("learner")
    reward = learner.get("reward") if isinstance(learner, Mapping) else None
    if bound := bind_part("reward", "learner.reward", reward, (), 0, Reward):
        overrides["learner"] = {**overrides["learner"], "own_reward": bound.record}
        del overrides["learner"]["reward"]
    part, fields = overrides.get("representation"), OwnRepresentationConfig.model_fields
    if bound := bind_part("representation", "representation", part, fields, 0, Representation):
        overrides["representation"] = bound.settings | {"kind": "own", **bound.record}
    return UserParts(UserFactories(**factories), overrides, notes)
