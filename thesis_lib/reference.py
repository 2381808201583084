"""docs/parameters.md, generated from the configuration classes: `thesis-lib parameters`."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from thesis_lib.config import RunConfig
from thesis_lib.core.config import Config

INTRODUCTION = """# Parameters

`make docs` generates this page from the configuration classes. A key path is a keyword of
`tl.train` followed by keys of nested dictionaries; `sweep` and `--set` take it with dots. Under a
profile's `defaults` in `params.yaml`, a class goes by its name here. The defaults are the `laptop`
profile.
"""
BOUND_SYMBOLS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def _flatten_annotation(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _flatten_annotation(argument)


def _list_nested_classes(annotation: Any) -> list[type[Config]]:
    items = _flatten_annotation(annotation)
    return [item for item in items if isinstance(item, type) and issubclass(item, Config)]


def _list_classes(cls: type[Config], key_path: str) -> Iterator[tuple[type[Config], str]]:
    yield cls, key_path
    for name, field in cls.model_fields.items():
        path = "env_settings" if name == "env" else f"{key_path}.{name}".lstrip(".")
        for nested in _list_nested_classes(field.annotation):
            yield from _list_classes(nested, path)


def get_description(cls: type[Config], name: str) -> str:
    """A subclass that changes a default inherits the description."""
    fields = (getattr(base, "model_fields", {}).get(name) for base in cls.__mro__)
    return next((field.description for field in fields if field and field.description), "")


def _describe_values(cls: type[Config], name: str) -> str:
    field = cls.model_fields[name]
    items = [*_flatten_annotation(field.annotation), *field.metadata]
    items += [limit for item in items for limit in getattr(item, "metadata", ())]
    values = [f"`{x}`" for item in items if get_origin(item) is Literal for x in get_args(item)]
    for key, symbol in BOUND_SYMBOLS.items():
        values += [f"{symbol} {getattr(item, key):,}" for item in items if hasattr(item, key)]
    values += [nested.get_profile_key() for nested in _list_nested_classes(field.annotation)]
    return ", ".join(dict.fromkeys(values))


def _describe_default(cls: type[Config], name: str) -> str:
    field = cls.model_fields[name]
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value == {} else f"`{json.dumps(value)}`"


def _list_rows(cls: type[Config]) -> list[str]:
    return [
        f"| `{name}` | {_describe_default(cls, name)} | {_describe_values(cls, name)} "
        f"| {get_description(cls, name)} |"
        for name in cls.model_fields
        if name != "kind"
    ]


def list_key_paths() -> dict[type[Config], str]:
    """Return each configuration class with its first key path."""
    paths: dict[type[Config], str] = {}
    for cls, path in _list_classes(RunConfig, ""):
        paths.setdefault(cls, path)
    return paths


def format_reference() -> str:
    lines, paths = [INTRODUCTION], list_key_paths()
    for cls, path in paths.items():
        kind = cls.model_fields.get("kind")
        location = [f"`{path}`"] * bool(path) + ([f"`kind: {kind.default}`"] if kind else [])
        lines += [f"## {cls.get_profile_key()}\n", " with ".join(location) + ". " * bool(location)]
        lines[-1] += (vars(cls)["__doc__"] or "").partition("\n")[0]
        rows = _list_rows(cls)
        if parent := next((base for base in cls.__mro__[1:] if base in paths), None):
            rows = [row for row in rows if row not in _list_rows(parent)]
            lines[-1] += f" It also takes the settings of {parent.get_profile_key()}."
        lines[-1] = " ".join(lines[-1].split()) + "\n"
        if rows:
            lines += ["| Setting | Default | Values | Meaning |", "|---|---|---|---|", *rows, ""]
    return "\n".join(lines).rstrip() + "\n"
