"""The GPU path, as far as a machine without one can follow it. `make gpu-check` does the rest."""

from contextlib import contextmanager
from unittest.mock import MagicMock

import pytest
import torch
from helpers import assert_same_run, resolve_smoke_job
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from thesis_lib.core.runtime import Runtime, choose_precision
from thesis_lib.engine.trainer import Trainer
from thesis_lib.experiments import planning

META = torch.device("meta")
aten = torch.ops.aten


@pytest.mark.parametrize("algorithm", ["ddpg", "td3", "sac"])
def test_iterations_never_synchronise_with_the_host(algorithm):
    """A meta tensor has no values, so reading one on the host raises."""
    settings = {"steps": 48_000, "evaluations": 1, "learner": {"algorithm": algorithm}}
    methods = ("svgg-no-validity", "mega", "goalgan", "uniform-difficulty", "learning-progress")
    jobs = [resolve_smoke_job("maze0", method, **settings) for method in methods]
    trainer = Trainer([job.spec for job in jobs], Runtime(META))
    for _ in range(3):
        trainer.run_iteration()
    assert trainer.update_count == 32
    with pytest.raises((RuntimeError, NotImplementedError), match="meta"):
        trainer.monitor.synchronize()


def test_a_block_of_bests_updates_never_synchronises_with_the_host():
    trainer = Trainer([resolve_smoke_job("maze0", "best").spec], Runtime(META))
    assert trainer.sample_and_update()["critic_loss"].is_meta


class FakeDeviceTensor(torch.Tensor):
    """Claims to be on another device, and computes on the CPU."""

    @staticmethod
    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=META, **layout
        )
        tensor.cpu_values = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        raise AssertionError("used outside `FakeDeviceMode`")

    def tolist(self):
        return self.cpu_values.tolist()


class FakeDeviceMode(TorchDispatchMode):
    """Refuses, as CUDA does, an operation whose tensors lie on both devices."""

    operation_count = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = dict(options or {})
        tensors = [x for x in tree_leaves((arguments, options)) if isinstance(x, torch.Tensor)]
        is_on_device = any(isinstance(x, FakeDeviceTensor) for x in tensors)
        if operation is aten.copy_.default:
            is_on_device = isinstance(tensors[0], FakeDeviceTensor)
        elif is_on_device and any(x.dim() and not isinstance(x, FakeDeviceTensor) for x in tensors):
            raise RuntimeError(f"{operation} got tensors on two devices")
        if device := options.get("device"):
            is_on_device, options["device"] = device == META, torch.device("cpu")
        self.operation_count += is_on_device
        values, options = tree_map_only(
            FakeDeviceTensor, lambda x: x.cpu_values, (arguments, options)
        )
        result = operation(*values, **options)
        if operation._schema.is_mutable:
            return arguments[0]
        return tree_map_only(torch.Tensor, FakeDeviceTensor, result) if is_on_device else result


def test_the_fake_device_refuses_what_a_gpu_would():
    with FakeDeviceMode():
        tensor = torch.ones(2).to(META)
        assert (tensor + tensor).cpu().tolist() == [2, 2]
        with pytest.raises(RuntimeError, match="two devices"):
            tensor + torch.ones(2)
        with pytest.raises(RuntimeError, match="numpy"):
            tensor.numpy()


@pytest.mark.parametrize(
    "options",
    [
        {"method": "svgg"},
        {"method": "best"},
        {"method": "best", "env": "playground"},
        *({"method": name, "env": "playground"} for name in ("curious", "decstr", "imagine")),
        *({"method": name} for name in ("agent57", "diayn", "discern", "learned-distance")),
        *({"method": name} for name in ("contrastive", "go-explore", "hac", "hiro", "amigo")),
        {"method": "droide+geodesic"},
        {"method": "mega", "env": "thesis_lib/PointMaze-v0", "env_settings": {"horizon": 10}},
        {"method": "droide-best", "representation": {"weighting": {"resample": False}}},
        {"method": "skewfit", "representation": {"network": {"resolution": 8, "channels": [2]}}},
    ],
)
def test_a_whole_run_keeps_its_tensors_on_its_device(train_smoke_run, monkeypatch, options):
    learner = {"precision": "float32", "parallel_episodes": 20, "random_steps": 1, "warm_up": 1}
    options |= {"steps": 1800, "evaluations": 1, "learner": learner}
    reference_run = train_smoke_run(out="reference", **options).one()
    monkeypatch.setattr(planning, "choose_device", lambda name: META)
    # The constructor would create a true meta tensor, which has no values.
    create_tensor = torch.tensor
    monkeypatch.setattr(
        torch, "tensor", lambda *a, device="cpu", **k: create_tensor(*a, **k).to(device)
    )
    with FakeDeviceMode() as mode:
        run = train_smoke_run(**options).one()
    assert mode.operation_count > 1000
    assert_same_run(run, reference_run)


def test_a_captured_function_runs_once_for_each_call(monkeypatch):
    total, recorded, active_graphs = torch.zeros(2), [], []

    def add_to_total(values):
        # While it records, CUDA notes a kernel and its memory, and runs nothing.
        (recorded.append if active_graphs else total.add_)(values)

    @contextmanager
    def record_graph(graph):
        active_graphs.append(graph)
        yield
        active_graphs.clear()

    cuda = MagicMock(graph=record_graph)
    cuda.CUDAGraph().replay = lambda: total.add_(*recorded)
    monkeypatch.setattr(torch, "cuda", cuda)
    call = Runtime("cuda", compiles=True).capture_cuda_graph(add_to_total)
    for value in (1, 10, 100):
        call(torch.full((2,), value))
    assert total.tolist() == [111, 111] and len(recorded) == 1


def test_each_gpus_own_precision_support_is_read(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7 + device.index, 0))
    precisions = [choose_precision("auto", torch.device("cuda", index)) for index in range(2)]
    assert precisions == [torch.float32, torch.bfloat16]
