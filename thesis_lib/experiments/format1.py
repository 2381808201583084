"""Migrate a format 1 checkpoint to format 2.

Replay, networks, optimisers, selectors, representations and results carry over. Random streams
start anew and routes are planned again, so the run continues as its old code would have only in
distribution.
"""

from __future__ import annotations

__lazy_modules__ = ["torch"]

import pickle
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from thesis_lib.core.replay import Replay
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.state import State
from thesis_lib.core.types import Episodes
from thesis_lib.engine.evaluation import RunLog
from thesis_lib.engine.trainer import Trainer
from thesis_lib.experiments.format1_reader import StoredObject, read_format_1_checkpoint
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.provenance import describe_provenance
from thesis_lib.experiments.records import Record, has_settings
from thesis_lib.experiments.store import Checkpoint, Store
from thesis_lib.experiments.worker import describe_job
from thesis_lib.nn.train_state import Parameters, TrainState, Weights


def _copy_weights(parameters: Parameters, values: torch.Tensor, weights: Weights) -> None:
    """Format 2 pads the first layer's inputs with zeros."""
    for view, weight in zip(parameters.unflatten(values), weights, strict=True):
        view[..., : weight.shape[-1]] = weight


def _copy_train_state(network: TrainState, trainable: StoredObject) -> None:
    weights, _, momentum, variance, beta_powers = trainable.fields
    _copy_weights(network, network.values, weights)
    _copy_weights(network, network.momentum, momentum)
    _copy_weights(network, network.variance, variance)
    network.beta_powers = list(beta_powers.split(1, 1))


def _copy_learner(learner: Any, networks: StoredObject, update_count: int) -> None:
    actor, critic, target_actor, target_critic, scale, *spares = networks.fields
    spare_critics, spare_targets = spares or ((), ())
    online = zip([learner.actor, *learner.critics], [actor, critic, *spare_critics], strict=True)
    for network, trainable in online:
        _copy_train_state(network, trainable)
    targets = [learner.target_actor, *learner.target_critics]
    for target, weights in zip(targets, [target_actor, target_critic, *spare_targets], strict=True):
        _copy_weights(target, target.values, weights)
    learner.encoder.mean, learner.encoder.std = scale.fields
    learner.block_count += update_count // learner.updates_per_batch


def _copy_replay(replay: Replay, state: StoredObject) -> None:
    stored, representation = state["replay"], state.get("representation")
    table = torch.tensor(stored["_table"])[None]
    observations, actions, goals = table.split(replay.column_sizes[:3], -1)
    infos = table[:, :, :-1, :0]
    if representation:
        infos = torch.tensor(representation["slots"][None, : stored["count"], :, None])
    successes = torch.tensor(stored["successes"][None, : stored["count"]])
    lengths = torch.full(successes.shape, replay.shape.horizon)
    states, terminated = (observations[:, :, :-1], goals[:, :, :-1]), torch.zeros_like(successes)
    outcomes = (goals[:, :, -1], successes, successes, lengths, terminated)
    replay.add(Episodes(*states, actions[:, :, :-2], *outcomes, infos))
    replay.hindsight_count = state["random_episodes"]
    replay.start.fill_(stored.get("oldest", 0))


def _copy_skill_model(owner: Any, stored: StoredObject) -> None:
    owner.schedule.next_step = stored["refit"]["_next"]
    if stored["skills"]:
        _copy_train_state(owner.skill_model.network, stored["skills"])
        owner.skill_model.is_fitted = True


def _copy_sampler(sampler: Any, stored: StoredObject) -> None:
    for schedule in filter(None, map(stored.get, ("moves", "restart", "phase"))):
        sampler.schedule.next_step = schedule["_next"]
    networks = {"swarm": "particles", "generator": "generator", "judge": "discriminator"}
    for old_name, name in networks.items():
        if stored.get(old_name):
            _copy_train_state(getattr(sampler, name), stored[old_name])
    if stored.get("samples") is not None:
        sampler.samples[0] = torch.tensor(stored["samples"][: sampler.samples.shape[1]])


def _copy_selector(selector: Any, stored: StoredObject) -> None:
    """Attributes tell the kinds apart. A selector that has none of these keeps no state."""
    stored = stored.get("selector", stored)
    if stored.get("difficulty"):
        selector.goal_count = stored["chosen"]
        selector.difficulty_goal_count += stored["by_difficulty"]
        _copy_selector(selector.difficulty, stored["difficulty"])
    elif stored.get("target"):
        _copy_skill_model(selector.target, stored)
        for vectors, coefficients, offset, (slope, bias) in (s.fields for s in stored["supports"]):
            support = {"coefficients": slope * coefficients, "bias": (bias - slope * offset)[None]}
            selector.target.validity_model.load_state_dict(0, support | {"vectors": vectors.T})
        if stored["sampler"]:
            _copy_sampler(selector.sampler, stored["sampler"])
    elif stored.get("refit"):
        _copy_skill_model(selector, stored)
    elif stored.get("recent") is not None and selector.config.cutoff is not None:
        selector.cutoff.fill_(stored["cutoff"])
        selector.lowest_value.fill_(stored["lowest_value"])
        selector.window_length += (length := len(stored["recent"]))
        selector.window[0, selector.window.shape[1] - length :] = torch.tensor([*stored["recent"]])


def _copy_representation(online: Any, stored: StoredObject) -> None:
    network, acting_encoder, background = stored["model"].fields
    _copy_train_state(online.vae.parameters, network)
    _copy_weights(online.vae.acting_encoder, online.vae.acting_encoder.values, acting_encoder)
    online.vae.set_background(background.squeeze(0).numpy())
    if weighter := stored["weighting"].get("net"):
        _copy_train_state(online.weighting.parameters, weighter)
    memory = stored["memory"]
    store_state = {name: torch.tensor(memory[name]) for name in ("pixels", "last_seen")}
    store_state["slots"] = torch.tensor(list(memory["_slots"].values()))
    digests = b"".join(memory["_slots"]).hex()
    online.store.load_state_dict(
        0, store_state | {"digests": digests, "free_slots": memory["_free"]}
    )
    online.latents, online.drift = (
        stored["latents"].astype(float),
        stored.get("drift", online.drift),
    )
    online.episode_count, online.next_phase_step = stored["episodes"], stored["next_phase"]


def _convert_log(state: StoredObject, step: int, horizon: int) -> RunLog:
    names = ("step", "coverage", "seconds")
    curve = [dict(zip(names, row, strict=True)) for row in state["curve"] if row[0] <= step + 1]
    for name in ("drift", "loose_coverage"):
        for row, value in zip(curve, state.get(name, ()), strict=False):
            row[name] = value
    outcome_count = max(0, max(state["snapshots"], default=0) // horizon - state["random_episodes"])
    metrics: list[dict[str, float]] = [{} for _ in curve]
    return RunLog(curve, metrics, state["snapshots"], state.get("embedding"), outcome_count)


def convert_state(job: Job, state: StoredObject) -> State:
    with closing(Trainer([job.spec], Runtime())) as trainer:
        replay, horizon = trainer.replay, trainer.replay.shape.horizon
        _copy_replay(replay, state)
        trainer.step, trainer.seconds = replay.episode_count * horizon, state["seconds"]
        trainer.update_count, trainer.monitor.failures = state["updates"], [state["failure"]]
        _copy_learner(trainer.learner, state["networks"], state["updates"])
        selected = slice(replay.hindsight_count, replay.episode_count)
        successes = torch.tensor(state["replay"]["successes"][None, selected])
        trainer.selection.history.add(
            replay.split_columns(replay.table[:, selected, -1]).goals, successes
        )
        _copy_selector(trainer.selection.groups[0].selector, state["selector"])
        for online in getattr(trainer.goal_space, "representations", ()):
            _copy_representation(online, state["representation"])
        trainer.evaluator.logs = [_convert_log(state, trainer.step, horizon)]
        return trainer.state_dict(0)


def _find_checkpoint(job: Job, store: Store) -> tuple[Path, Record, StoredObject] | None:
    for path in store.list_variants(store.get_work_path(job, ".checkpoint")):
        try:
            record, state = read_format_1_checkpoint(path)
            if has_settings(record, job.settings):
                return path, record, state
        except (pickle.UnpicklingError, EOFError, KeyError, TypeError) as error:
            warnings.warn(f"{path} cannot be migrated, and is left as it is: {error}", stacklevel=2)
    return None


def migrate_checkpoint(team: Sequence[Job], store: Store) -> None:
    """Replace the format 1 checkpoints of these runs, if all have one. They are archived."""
    if store.get_work_path(team[0]).exists():
        return
    if len(found := list(filter(None, (_find_checkpoint(job, store) for job in team)))) < len(team):
        return
    checkpoints = []
    for job, (_, record, state) in zip(team, found, strict=True):
        origin = {name: record[name] for name in ("step", "commit", "versions", "hardware")}
        record = describe_job(job) | describe_provenance(torch.device("cpu"))
        record |= {"migrated_from": origin, "next_digest": None}
        checkpoints.append(Checkpoint(record, convert_state(job, state)))
    with store.lock_runs(team):
        store.save_checkpoints(team, checkpoints)
        for path, _, _ in found:
            store.archive_file(path)
