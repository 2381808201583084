"""A user's object as tensors and plain data, so that loading a checkpoint runs no stored code.

The state is loaded into a newly constructed object, which supplies all classes and functions.
"""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from thesis_lib.core.runtime import map_tensors
from thesis_lib.core.state import copy_to_cpu

PLAIN_TYPES = (type(None), bool, int, float, complex, str, bytes)
SEQUENCE_TYPES = {cls.__name__: cls for cls in (list, tuple, set, frozenset)}
MAPPING_TYPES = {cls.__name__: cls for cls in (dict, Counter, OrderedDict)}
DEFAULT_FACTORIES = {cls.__name__: cls for cls in (int, float, bool, list, set, dict)}


class UnsupportedStateError(TypeError):
    """An attribute cannot be stored as plain data."""


def encode_value(value: Any) -> Any:
    """Return `value` itself if it is plain, or else a tuple that starts with a tag."""
    cls = type(value)
    if cls in PLAIN_TYPES:
        return value
    if cls is Tensor:
        return "tensor", copy_to_cpu(value.detach())
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcSU":
        data = torch.tensor(np.frombuffer(value.tobytes(), np.uint8))
        return "array", data, value.dtype.str, value.shape, isinstance(value, np.generic)
    if cls is np.random.Generator and type(value.bit_generator) is np.random.PCG64:
        return "generator", value.bit_generator.state
    if cls in SEQUENCE_TYPES.values():
        return cls.__name__, [encode_value(item) for item in value]
    if cls is deque:
        return "deque", encode_value(list(value)), value.maxlen
    if cls in MAPPING_TYPES.values():
        return cls.__name__, encode_value(list(value.items()))
    if cls is defaultdict and value.default_factory in DEFAULT_FACTORIES.values():
        return "defaultdict", encode_value(dict(value)), value.default_factory.__name__
    raise UnsupportedStateError(f"a value of type {cls.__name__}")


def _decode_array(data: Tensor, dtype: str, shape: tuple[int, ...], is_scalar: bool) -> Any:
    array = np.frombuffer(data.numpy().tobytes(), dtype).reshape(shape).copy()
    return array[()] if is_scalar else array


def _decode_generator(state: dict[str, Any]) -> np.random.Generator:
    generator = np.random.default_rng()
    generator.bit_generator.state = state
    return generator


def decode_value(encoded: Any) -> Any:
    if not isinstance(encoded, tuple):
        return encoded
    tag, *fields = encoded
    if tag in SEQUENCE_TYPES:
        return SEQUENCE_TYPES[tag](map(decode_value, fields[0]))
    if tag in MAPPING_TYPES:
        return MAPPING_TYPES[tag](dict(decode_value(fields[0])))
    decoders: dict[str, Callable[..., Any]] = {
        "tensor": Tensor.clone,
        "array": _decode_array,
        "generator": _decode_generator,
        "deque": lambda items, maxlen: deque(decode_value(items), maxlen),
        "defaultdict": lambda items, name: defaultdict(
            DEFAULT_FACTORIES[name], decode_value(items)
        ),
    }
    return decoders[tag](*fields)


def export_object(instance: Any) -> Any:
    """Use the object's `state_dict` if it has one, and its attributes otherwise."""
    if hasattr(instance, "state_dict"):
        return encode_value(map_tensors(Tensor.detach, dict(instance.state_dict())))
    attributes = {}
    for name, value in vars(instance).items():
        try:
            if hasattr(value, "state_dict"):
                attributes[name] = ("object", export_object(value))
            else:
                attributes[name] = encode_value(value)
        except UnsupportedStateError as error:
            raise UnsupportedStateError(
                f"{type(instance).__name__}.{name} holds {error}, which is not plain data; define "
                "`state_dict` and `load_state_dict`"
            ) from None
    return attributes


def import_object(instance: Any, state: Any) -> None:
    if hasattr(instance, "load_state_dict"):
        instance.load_state_dict(decode_value(state))
        return
    for name, encoded in state.items():
        if not (isinstance(encoded, tuple) and encoded[0] == "object"):
            vars(instance)[name] = decode_value(encoded)
        elif hasattr(attribute := getattr(instance, name, None), "load_state_dict"):
            import_object(attribute, encoded[1])
        else:
            raise UnsupportedStateError(f"{type(instance).__name__}() does not construct {name}")
