"""Per-run export and import of a component's state, as tensors and plain data."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from typing import Any, ClassVar

from torch import Tensor

type State = dict[str, Any]


class Stateful:
    """A component whose checkpoint consists of the attributes in `state_names`.

    An attribute is a tensor with a leading run axis, a component with `state_dict`, a list of
    those, or plain data that all runs share.
    """

    state_names: ClassVar[tuple[str, ...]] = ()

    def state_dict(self, run: int) -> State:
        return {name: _export_value(getattr(self, name), run) for name in self.state_names}

    def load_state_dict(self, run: int, state: State) -> None:
        for name in self.state_names:
            setattr(self, name, _import_value(getattr(self, name), run, state[name]))


def copy_to_cpu(tensor: Tensor) -> Tensor:
    return tensor.to("cpu", copy=True)


def _export_value(value: Any, run: int) -> Any:
    if isinstance(value, Tensor):
        return copy_to_cpu(value[run])
    if hasattr(value, "state_dict"):
        return value.state_dict(run)
    return [_export_value(item, run) for item in value] if isinstance(value, list) else value


def _import_value(value: Any, run: int, stored: Any) -> Any:
    """Tensors are written in place: a CUDA graph holds their addresses."""
    if isinstance(value, Tensor):
        value[run] = stored
    elif hasattr(value, "state_dict"):
        value.load_state_dict(run, stored)
    elif isinstance(value, list):
        for item, stored_item in zip(value, stored, strict=True):
            _import_value(item, run, stored_item)
    else:
        return stored
    return value
