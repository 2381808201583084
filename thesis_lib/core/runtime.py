"""Device, precision, compilation and CUDA graphs."""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import gc
import os
import shutil
import sys
import sysconfig
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

RECOMPILE_LIMIT = 1024
COMPILER_GC_THRESHOLD = 300_000  # allocations between collections
# On a CPU a function runs uncompiled until its batch has made this many updates, summed over its
# runs. By then it has lost about as much time as compiling takes, so short runs do not wait for it.
HOT_DELAY, WARM_DELAY = 250, 20_000
# Inductor would otherwise test each instruction set in a new process, for seconds each.
COMPILER_OPTIONS: dict[str, Any] = {"cpp.vec_isa_ok": True, "size_asserts": False}


def choose_precision(name: str, device: torch.device) -> torch.dtype:
    """`auto` takes bfloat16 only where the hardware has it: emulation is slower than float32."""
    if name == "auto" and device.type == "cuda":
        is_native = torch.cuda.get_device_capability(device)[0] >= 8
    elif name == "auto":
        is_native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    else:
        is_native = name == "bfloat16"
    return torch.bfloat16 if is_native else torch.get_default_dtype()


def is_compiler_available() -> bool:
    if os.environ.get("THESIS_LIB_EAGER") == "1":
        return False
    compiler = os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")
    if shutil.which(compiler) and Path(sysconfig.get_path("include"), "Python.h").exists():
        return True
    warnings.warn(
        f"Training without compilation, which is slower. It needs the C++ compiler {compiler!r} "
        "and Python's headers.",
        stacklevel=2,
    )
    return False


@contextmanager
def use_one_thread() -> Iterator[None]:
    """Results then do not depend on the number of cores, and workers do not compete for them."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    # glibc returns freed memory to the system, and each update then pays page faults for it
    # again, up to a third of its time. After it has freed one large block, it keeps smaller ones.
    np.empty(31 << 20, np.uint8)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


@contextmanager
def flush_subnormals() -> Iterator[None]:
    """Adam's moments for a dead unit decay to subnormals, on which Intel processors are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def map_tensors(function: Callable[[Tensor], Any], value: Any) -> Any:
    """Apply `function` to each tensor in nested tuples, lists and dicts."""
    if isinstance(value, Tensor):
        return function(value)
    if isinstance(value, dict):
        return {key: map_tensors(function, item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        items = [map_tensors(function, item) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value


def list_tensors(value: Any) -> list[Tensor]:
    tensors: list[Tensor] = []
    map_tensors(tensors.append, value)
    return tensors


def _resolve_lazy_imports() -> None:
    """`torch.compile` cannot trace a global that is still a lazy import."""
    for name, module in list(sys.modules.items()):
        if name.startswith("thesis_lib.") and "__lazy_modules__" in vars(module):
            for attribute in {"torch", "Tensor"} & set(vars(module)):
                getattr(module, attribute)


@contextmanager
def _defer_garbage_collection() -> Iterator[None]:
    """Tracing creates millions of long-lived objects, which each collection would scan again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(COMPILER_GC_THRESHOLD)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@cache
def _get_thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count())


class Runtime:
    """Where and how a batch computes. Components wrap their hot functions with it."""

    def __init__(
        self,
        device: torch.device | str = "cpu",
        precision: str = "float32",
        compiles: bool = False,
        delays_compiling: bool = True,
    ) -> None:
        self.device = torch.device(device)
        self.precision = choose_precision(precision, self.device)
        self.compiles = compiles
        self.delays_compiling = delays_compiling and self.device.type == "cpu"
        self.has_compiled = False
        self.update_total = 0
        # Called with True before a function is compiled, and with False afterwards.
        self.report_compiling: Callable[[bool], object] = bool
        self._is_in_graph = False
        self._graphs: dict[Hashable, _CudaGraph] = {}

    def to_tensor(self, values: ArrayLike) -> Tensor:
        """Copy host values to the device. Floats get the default dtype."""
        array = np.asarray(values)
        dtype = torch.get_default_dtype() if array.dtype.kind == "f" else None
        return torch.tensor(array, dtype=dtype, device=self.device)

    def create_zeros(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def stack_field(self, configs: Sequence[Any], name: str) -> Tensor:
        """Return a per-run field as [run, 1], or as [run, size] if it is a tuple."""
        values = np.array([attrgetter(name)(config) for config in configs], float)
        return self.to_tensor(values.reshape(len(configs), -1))

    def stack_metrics(self, rows: Sequence[Mapping[str, float]]) -> dict[str, Tensor]:
        """Return each run's metrics as tensors [run]. Those that some run lacks are left out."""
        names = [name for name in rows[0] if all(name in row for row in rows)]
        return {name: self.to_tensor([float(row[name]) for row in rows]) for name in names}

    def map_on_host[T](self, function: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        """Like `map`. Beside a GPU the calls start at once, in threads."""
        mapper = _get_thread_pool().map if self.device.type == "cuda" else map
        return mapper(function, *arguments)

    @contextmanager
    def run_eagerly(self, condition: bool = True) -> Iterator[None]:
        compiles = self.compiles
        self.compiles = compiles and not condition
        try:
            yield
        finally:
            self.compiles = compiles

    def compile[F: Callable[..., Any]](self, function: F, cpu_delay: int = HOT_DELAY) -> F:
        """Compile `function` when it is first due. Compiler errors propagate."""
        delay = cpu_delay if self.delays_compiling else 0
        compiled: Callable[..., Any] | None = None

        @_defer_garbage_collection()
        def compile_and_call(arguments: tuple[Any, ...]) -> Any:
            nonlocal compiled
            self.report_compiling(True)
            _resolve_lazy_imports()
            # Each configuration that a process trains is a recompilation of the same code object.
            torch.compiler.config.recompile_limit = RECOMPILE_LIMIT
            torch.compiler.config.accumulated_recompile_limit = RECOMPILE_LIMIT
            self.has_compiled = True
            compiled = torch.compile(
                function, fullgraph=True, dynamic=False, options=COMPILER_OPTIONS
            )
            result = compiled(*arguments)
            self.report_compiling(False)
            return result

        def call(*arguments: Any) -> Any:
            if not self.compiles or self.update_total < delay:
                return function(*arguments)
            return compiled(*arguments) if compiled else compile_and_call(arguments)

        return cast(F, call)

    def capture_cuda_graph[F: Callable[..., Any]](self, function: F) -> F:
        """On a GPU, record the kernels of the second call with given shapes, and replay them.

        `function` takes tensors only. It must not synchronise with the host or change Python
        state, and the tensors that it reads from attributes must keep their addresses.
        """
        if self.device.type != "cuda":
            return function

        def call(*arguments: Any) -> Any:
            if self._is_in_graph or not self.compiles:
                return function(*arguments)
            key = function, *(tensor.shape for tensor in list_tensors(arguments))
            if key not in self._graphs:
                self._graphs[key] = _CudaGraph(function, arguments)
            self._is_in_graph = True
            try:
                return self._graphs[key].run(arguments)
            finally:
                self._is_in_graph = False

        return cast(F, call)

    def discard_cuda_graphs(self) -> None:
        """Call this after replacing a tensor that a captured function reads."""
        self._graphs.clear()

    def compile_step[F: Callable[..., Any]](self, function: F, cpu_delay: int = HOT_DELAY) -> F:
        """`compile` and `capture_cuda_graph` together."""
        return self.capture_cuda_graph(self.compile(function, cpu_delay))


class _CudaGraph:
    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        # Aliased arguments stay aliased: the guards of compiled code check for that.
        copies = {id(tensor): tensor.clone() for tensor in list_tensors(arguments)}
        self._inputs = map_tensors(lambda tensor: copies[id(tensor)], arguments)
        self._function, self._graph, self._call_count = function, torch.cuda.CUDAGraph(), 0

    def run(self, arguments: tuple[Any, ...]) -> Any:
        for static, tensor in zip(*map(list_tensors, (self._inputs, arguments)), strict=True):
            static.copy_(tensor)
        self._call_count += 1
        if self._call_count == 1:
            return map_tensors(Tensor.clone, self._function(*self._inputs))
        if self._call_count == 2:
            with torch.cuda.graph(self._graph):
                self._outputs = self._function(*self._inputs)
        self._graph.replay()
        return map_tensors(Tensor.clone, self._outputs)
