"""Labels that tell apart runs which share their names but not their settings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from thesis_lib.experiments.provenance import compute_digest


def format_label(name: str, notes: Mapping[str, Any]) -> str:
    """Return a label such as `svgg (learner.discount=0.9)`."""
    text = ", ".join(f"{key_path}={value}" for key_path, value in notes.items())
    return f"{name} ({text})" if text else name


def describe_differences(values: Sequence[Any], key_path: str = "") -> list[list[str]]:
    """Return, for each of some nested settings, notes that set it apart from the unequal ones."""
    notes: list[list[str]] = [[] for _ in values]
    if all(value == values[0] for value in values):
        return notes
    indices_by_kind: dict[str, list[int]] = defaultdict(list)
    for index, value in enumerate(values):
        if isinstance(value, dict):
            kind = str(value.get("kind", "standard" if key_path == "learner" else "on"))
            indices_by_kind[kind].append(index)
        else:
            text = compute_digest(value)[:8] if key_path.endswith("drawing") else value
            notes[index].append(f"{key_path}={text}")
    for kind, indices in indices_by_kind.items():
        if len(indices) < len(values):
            for index in indices:
                notes[index].append(f"{key_path}={kind}")
        for name in dict.fromkeys(name for index in indices for name in values[index]):
            nested_path = f"{key_path}.{name}".lstrip(".")
            nested = describe_differences([values[k].get(name) for k in indices], nested_path)
            for index, nested_notes in zip(indices, nested, strict=True):
                notes[index] += nested_notes
    return notes
