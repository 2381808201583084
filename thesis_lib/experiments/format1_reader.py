"""Read a format 1 checkpoint, which is a pickle, without running any code that it names."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import io
import pickle
from collections import OrderedDict, deque
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

# The classes that format 1 stored, by module within `thesis_lib`.
KNOWN_CLASSES = {
    "agent.ddpg": "Networks",
    "agent.policy": "Scale",
    "agent.replay": "Replay",
    "agent.routes": "Routes",
    "envs.base": "Shape",
    "experiments.state": "RunState",
    "goals.base": "Every",
    "goals.difficulty": "UniformDifficulty",
    "goals.disagreement": "ValueDisagreement",
    "goals.failures": "RareFailures",
    "goals.mega": "Mega",
    "goals.progress": "LearningProgress",
    "goals.sampled": "Sampled",
    "goals.samplers.buffer": "Buffer",
    "goals.samplers.gan": "Gan",
    "goals.samplers.metropolis": "Metropolis",
    "goals.samplers.svgd": "Svgd",
    "goals.simple": "RandomGoals FixedGoal",
    "goals.skewed": "Skewed",
    "goals.switch": "DriftSwitch",
    "goals.team": "TeamDisagreement LogDisagreement",
    "goals.units": "InUnits",
    "goals.validity": "Support",
    "networks": "Trainable",
    "representation.memory": "FrameMemory",
    "representation.online": "OnlineVae",
    "representation.vae": "Model",
    "representation.weighting": "Uniform ClosedForm Learnt",
}
# Their values are not needed: the record holds the settings, and random streams start anew.
IGNORED_MODULES = ("thesis_lib.settings", "numpy.random.")
IGNORED_NAMES = {("torch", "float32"), ("torch", "bfloat16")}
# Functions that only build arrays.
DATA_CONSTRUCTORS = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
}


class StoredObject:
    """The data of a stored instance: its attributes, and a named tuple's `fields`."""

    fields: tuple[Any, ...]
    attributes: Any

    def __new__(cls, *fields: Any) -> StoredObject:
        instance = super().__new__(cls)
        instance.fields, instance.attributes = fields, {}
        return instance

    def __setstate__(self, state: Any) -> None:
        self.attributes = state

    def __getitem__(self, key: int | str) -> Any:
        return self.fields[key] if isinstance(key, int) else self.attributes[key]

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)


def _load_storage(data: bytes) -> torch.Tensor:
    """Read PyTorch's legacy serialisation of a storage, which its own reader would unpickle freely.

    It holds five pickles, the fourth of which names the type, then a size and the raw values.
    """
    file = io.BytesIO(data)
    dtype = [_RestrictedUnpickler(file).load() for _ in range(5)][3][1]
    return torch.frombuffer(bytearray(data[file.tell() + 8 :]), dtype=dtype)


def _rebuild_tensor(storage: torch.Tensor, offset: int, size: Any, stride: Any, *_: Any) -> Any:
    return storage.as_strided(size, stride, offset)


class _RestrictedUnpickler(pickle.Unpickler):
    def persistent_load(self, identifier: Any) -> Any:
        return identifier

    def find_class(self, module: str, name: str) -> Any:
        known_names = KNOWN_CLASSES.get(module.removeprefix("thesis_lib."), "").split()
        if (
            name in known_names
            or module.startswith(IGNORED_MODULES)
            or (module, name) in IGNORED_NAMES
        ):
            return StoredObject
        if (module, name) in DATA_CONSTRUCTORS:
            return getattr(import_module(module), name)
        substitutes = {
            ("collections", "OrderedDict"): OrderedDict,
            ("collections", "deque"): deque,
            ("torch.storage", "_load_from_bytes"): _load_storage,
            ("torch._utils", "_rebuild_tensor_v2"): _rebuild_tensor,
            ("torch", "FloatStorage"): torch.float32,
            ("torch", "BFloat16Storage"): torch.bfloat16,
        }
        if (module, name) not in substitutes:
            raise pickle.UnpicklingError(f"{module}.{name} is not a class of format 1")
        return substitutes[module, name]


def read_format_1_checkpoint(path: Path) -> tuple[dict[str, Any], StoredObject]:
    """Return the record and the run's state."""
    with path.open("rb") as file:
        return _RestrictedUnpickler(file).load(), _RestrictedUnpickler(file).load()
