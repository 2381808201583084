"""A stored policy as a `torch.export` program, which runs without this library."""

from pathlib import Path

import torch
from torch import Tensor

from thesis_lib.envs.actions import scale_actions
from thesis_lib.envs.camera import SIDE
from thesis_lib.learners.policy import Policy
from thesis_lib.representation.frame_policy import FramePolicy


class PolicyModule(torch.nn.Module):
    def __init__(self, policy: Policy | FramePolicy) -> None:
        super().__init__()
        self.actor = policy.on_latents if isinstance(policy, FramePolicy) else policy
        self.encode = policy.encode_tensor if isinstance(policy, FramePolicy) else self.cast
        self.action_bounds = torch.tensor(self.actor.action_bounds, dtype=torch.float32)

    def cast(self, values: Tensor) -> Tensor:
        """Unlike `to`, `type_as` leaves the program open to Gymnasium's float64."""
        return values.type_as(self.action_bounds)

    def forward(self, observations: Tensor, goals: Tensor) -> Tensor:
        actions = self.actor.compute_actions(*(self.encode(x)[None] for x in (observations, goals)))
        return scale_actions(actions[0], self.action_bounds)


def export_policy(policy: Policy | FramePolicy, path: Path) -> None:
    """The batch size is free, and so are the height and the width of frames."""
    if path.suffix != ".pt2":
        raise ValueError(f"path must end in .pt2, which torch.export.load expects, not {path.name}")
    axes = {0: torch.export.Dim.DYNAMIC}
    if isinstance(policy, FramePolicy):
        inputs = tuple(torch.zeros(4, SIDE, SIDE + 1, 3, dtype=torch.uint8) for _ in range(2))
        axes |= dict.fromkeys((1, 2), torch.export.Dim.DYNAMIC)
    else:
        inputs = tuple(torch.zeros(4, size) for size in policy.input_sizes)
    program = torch.export.export(PolicyModule(policy), inputs, dynamic_shapes=(axes, axes))
    for node in program.graph.nodes:
        # A stack trace holds this machine's paths.
        node.meta.pop("stack_trace", None)
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, path)
