"""A stored run's two files: its JSON record and its arrays. docs/results.md gives the format."""

import json
from copy import deepcopy
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from pydantic import ValidationError

from thesis_lib.config import RunConfig, merge_values
from thesis_lib.core.types import Array

FORMAT = 2
# A record lacks the settings that came after it. These values give its behaviour.
IMPLIED_SETTINGS = {
    "GymLearner": {"moved_share": 0, "exploration_hold": 1},
    "ImageNetwork": {"stride": 2, "keypoints": 0},
    "Vae": {"output_gain": 1, "initial_log_std": 0, "free_nats": 0},
    "VaeSchedule": {"max_frames": None},
    **{key: {"normalize": False, "cap_quantile": 1} for key in ("Uniform", "ClosedForm", "Learnt")},
}
# Of `learner.waypoints`, in records whose actor imitated its routes and stored no roadmap.
IMITATION_SETTINGS = ("ahead", "imitation", "spread_share")

type Record = dict[str, Any]


class NewerFormatError(ValueError):
    """The file is sound, so it is never archived as damaged."""


def check_format(record: Record, path: Path) -> Record:
    if record["format"] > FORMAT:
        raise NewerFormatError(f"{path} has format {record['format']}: it needs a newer thesis_lib")
    return record


def encode_record(record: Record) -> bytes:
    """A line per key. Spaces within the values would be an eighth of a record."""
    encode = json.JSONEncoder(separators=(",", ":")).encode
    lines = [f" {encode(key)}: {encode(value)}" for key, value in record.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def read_record(path: Path) -> Record:
    try:
        return check_format(json.loads(path.read_bytes()), path)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a stored run; move it away: {error!r}") from None


def read_arrays(record_path: Path) -> dict[str, Array]:
    path = record_path.with_suffix(".npz")
    try:
        with np.load(path) as arrays:
            return dict(arrays)
    except FileNotFoundError:
        raise FileNotFoundError(
            f"{path} does not exist. An installed package holds only the tracked runs' curves; "
            "their policies and snapshots come with a checkout"
        ) from None
    except (BadZipFile, EOFError, ValueError) as error:
        raise ValueError(f"{path} is damaged; train its run again: {error!r}") from None


def parse_settings(record: Record) -> RunConfig:
    settings = deepcopy(record["settings"])
    for name in IMITATION_SETTINGS:
        (settings["learner"].get("waypoints") or {}).pop(name, None)
    has_validity_model = settings["goals"].get("target", {}).get("support", "none") != "none"
    if record["format"] == 1 and has_validity_model:
        settings = merge_values(settings, {"goals": {"target": {"validity": {"tail": "flat"}}}})
    return RunConfig.model_validate(settings, context=IMPLIED_SETTINGS)


def has_settings(record: Record, settings: RunConfig) -> bool:
    try:
        return parse_settings(record) == settings
    except ValidationError:
        return False
