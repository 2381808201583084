"""From a Gymnasium id or factory to the values that describe its environment."""

from contextlib import closing
from functools import partial
from importlib import import_module

import gymnasium
from gymnasium.envs.registration import EnvSpec

from thesis_lib.config import Values, merge_values
from thesis_lib.engine.components import Factory
from thesis_lib.envs.config import GymEnvConfig
from thesis_lib.envs.gym_batch import GymBatch, make_env, register_stock_robots
from thesis_lib.envs.gym_units import measure_env
from thesis_lib.envs.layout import list_built_in_mazes
from thesis_lib.experiments.errors import format_validation_errors, suggest_name

# Any other entry point counts as a user's code, which may be edited between two calls.
LIBRARY_PREFIXES = ("thesis_lib.", "gymnasium_robotics.")
MEASURED_FIELDS = ("horizon", "options", "success_reward")
_measurements: dict[str, Values] = {}


def configure_measurement(name: str, overrides: Values) -> GymEnvConfig:
    with format_validation_errors("env"):
        return GymEnvConfig(id=name, **{k: overrides[k] for k in MEASURED_FIELDS if k in overrides})


def measure_factory(name: str, factory: Factory, overrides: Values) -> Values:
    with closing(GymBatch(configure_measurement(name, overrides), factory)) as batch:
        return merge_values({"env": {"kind": "gymnasium", "id": name}}, measure_env(batch))


def _find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    register_stock_robots(env_id)
    try:
        if module:
            import_module(module)
        # An id without a version stands for the latest one.
        versions = [s for key, s in gymnasium.registry.items() if key.rpartition("-v")[0] == name]
        return max(versions, key=lambda s: s.version or 0) if versions else gymnasium.spec(name)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        mazes = list_built_in_mazes()
        raise ValueError(
            f"env {env_id!r} is not a built-in maze ({', '.join(mazes)}), a file or a Gymnasium "
            f"id{suggest_name(env_id, [*mazes, *gymnasium.registry])}. Gymnasium said: {error}"
        ) from None


def measure_id(env_id: str, overrides: Values) -> tuple[Values, Factory, bool, str]:
    """Return the values, the factory, whether that is a user's code, and the registration."""
    spec = _find_spec(env_id)
    # Workers lack the registrations that a user made.
    factory = partial(make_env, spec)
    entry_points = [spec.entry_point, *(w.entry_point for w in spec.additional_wrappers)]
    if not all(str(entry_point).startswith(LIBRARY_PREFIXES) for entry_point in entry_points):
        return measure_factory(env_id, factory, overrides), factory, True, ""
    registration = repr((entry_points, spec.kwargs, spec.max_episode_steps))
    key = repr((env_id, registration, [overrides.get(name) for name in MEASURED_FIELDS]))
    if key not in _measurements:
        _measurements[key] = measure_factory(env_id, factory, overrides)
    return _measurements[key], factory, False, registration
