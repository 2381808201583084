"""Error messages for a user's settings: the key path, the fault and the remedy."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from thesis_lib.core.config import list_config_classes


def suggest_name(name: Any, known_names: Iterable[str]) -> str:
    """Return a clause to end a sentence with, or an empty string."""
    by_lower_case = {known.lower(): known for known in known_names}
    matches = get_close_matches(str(name).lower(), by_lower_case, 1)
    return f" (did you mean {by_lower_case[matches[0]]!r}?)" if matches else ""


def _format_error(error: Any, prefix: tuple[str, ...]) -> str:
    class_fields = [cls.model_fields for cls in list_config_classes()]
    # Pydantic also names the member of a union, which is not a key that the user wrote.
    kinds = {"state", *(fields["kind"].default for fields in class_fields if "kind" in fields)}
    is_unknown = error["type"] == "extra_forbidden"
    keys = [str(key) for key in error["loc"]]
    key_path = [key for key in keys[:-1] if key not in kinds]
    key_path += [key for key in keys[-1:] if is_unknown or key not in kinds]
    message = error["msg"].removeprefix("Value error, ")
    if is_unknown:
        other_names = {name for fields in class_fields for name in fields} - {key_path[-1]}
        message = f"there is no such setting here{suggest_name(key_path[-1], other_names)}"
    elif error["type"] != "value_error" and not isinstance(error["input"], dict):
        message += f", not {error['input']!r}"
    return ": ".join(filter(None, [".".join([*prefix, *key_path]), message]))


@contextmanager
def format_validation_errors(*prefix: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        # A list with one bad item is also reported as too short.
        errors = [e for e in error.errors() if e["type"] != "too_short"] or error.errors()
        raise ValueError("; ".join(_format_error(item, prefix) for item in errors)) from None
