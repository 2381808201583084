"""Measure a learnt representation on fixed frames, which never enter its store."""

import numpy as np

from thesis_lib.core.types import Array, Pixels
from thesis_lib.protocols import FrameTask
from thesis_lib.representation.base import OnlineRepresentation
from thesis_lib.representation.online import OnlineVae

PRIOR_GOAL_COUNT, RECONSTRUCTION_COUNT = 200, 4
# Probes per unit of length: those whose latents are recorded, and those that locate an image.
COARSE_PROBES, FINE_PROBES = 3, 7


def _get_probes(
    online: OnlineRepresentation, task: FrameTask, run: int, per_unit: int
) -> tuple[Array, Pixels]:
    points, frames = task.get_probes(run, per_unit)
    return points, online.resize_test_frames(frames, list(range(len(points))))


def embed_probes(online: OnlineRepresentation, task: FrameTask, run: int) -> dict[str, Array]:
    """Return the posteriors of the x of eq. 5.13."""
    points, frames = _get_probes(online, task, run, COARSE_PROBES)
    if not isinstance(online, OnlineVae):
        return {"probes": points, "latent_means": online.encode_frames(frames)}
    means, stds = online.vae.encode_frames(frames)
    return {"probes": points, "latent_means": means, "latent_stds": stds}


def locate_prior_goals(online: OnlineVae, task: FrameTask, run: int, seed: int) -> Array:
    """Return, for samples of the prior, the probe whose frame is nearest to their decoding."""
    latents = online.sample_prior_goals(PRIOR_GOAL_COUNT, np.random.default_rng(seed))
    images = online.vae.decode_latents(latents).reshape(len(latents), -1)
    points, frames = _get_probes(online, task, run, FINE_PROBES)
    references = frames.reshape(len(points), -1) / 255
    return points[(2 * images @ references.T - np.square(references).sum(1)).argmax(1)]


def reconstruct_probes(online: OnlineVae, task: FrameTask, run: int) -> dict[str, Array]:
    """Return evenly spaced probes' frames, and the decodings of their posterior means, as bytes."""
    frames = _get_probes(online, task, run, 1)[1]
    frames = frames[np.linspace(0, len(frames) - 1, RECONSTRUCTION_COUNT).astype(int)]
    images = online.vae.reconstruct_frames(frames)
    return {"frames": frames, "reconstructions": (255 * images).round().astype(np.uint8)}


def compute_drift(before: Array | None, after: Array) -> float:
    """Eq. 5.13. It is NaN where there are no earlier latents of the same probes."""
    if before is None or before.shape != after.shape:
        return np.nan
    return float(np.linalg.norm(after - before, axis=1).mean())
