"""The goal-conditioned actor-critic learner: networks, minibatches and the update loop.

One `update` takes a block of gradient steps, between which the target networks stand still. So the
inputs, and the TD targets of a deterministic policy, are computed for the whole block at once.
"""

from __future__ import annotations

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.replay import ALL_RUNS, Replay, gather_rows
from thesis_lib.core.runtime import WARM_DELAY, map_tensors
from thesis_lib.core.state import Stateful
from thesis_lib.core.types import Array, Metrics, Transitions
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.learners.ddpg import Ddpg
from thesis_lib.learners.episode_sampler import EpisodeSampler
from thesis_lib.learners.inputs import InputEncoder
from thesis_lib.learners.relabelling import Relabeller, RowSample
from thesis_lib.learners.sac import Sac
from thesis_lib.learners.td3 import Td3
from thesis_lib.nn.mlp import Mlp, match_inputs
from thesis_lib.nn.train_state import ALIGNMENT, Parameters, TrainState, Weights
from thesis_lib.protocols import BatchSpec, GoalSpace, RewardFunction

ALGORITHMS = {"ddpg": Ddpg, "td3": Td3, "sac": Sac}
MAX_BLOCK_TRANSITIONS = 20_000


class Batch(NamedTuple):
    """The transitions of a block of minibatches."""

    transitions: Transitions
    rewards: Tensor
    extras: dict[str, Tensor]  # a subclass's own


class NetworkInputs(NamedTuple):
    """What the networks get of a state and a goal, feature-major."""

    actor: Tensor
    critic: Tensor  # without the action
    observations: Tensor


class Bootstrap(NamedTuple):
    """What TD targets are computed from."""

    next_inputs: NetworkInputs
    rewards: Tensor
    discounts: Tensor
    noise: Tensor | None
    lower_bounds: Tensor | None
    upper_bounds: Tensor | None  # these replace the bounds that the reward's range gives


class Minibatch(NamedTuple):
    """The last axis of every tensor is the batch."""

    inputs: NetworkInputs
    critic_inputs: Tensor  # with the replayed action
    targets: Tensor | Bootstrap  # [critic, run, batch], unless they depend on the online actor
    actor_noise: Tensor | None
    extras: dict[str, Tensor]


class ActorCritic(Stateful):
    state_names: ClassVar[tuple[str, ...]] = (
        *("actor", "critics", "target_actor", "target_critics"),
        *("encoder", "algorithm", "block_count"),
    )

    def __init__(
        self,
        configs: Sequence[LearnerConfig],
        spec: BatchSpec,
        goal_space: GoalSpace,
        reward_function: RewardFunction,
    ) -> None:
        config, shape, runtime = configs[0], spec.shape, spec.runtime
        self.goal_space, self.reward_function = goal_space, reward_function
        self.shape, self.batch_size, self.stop_at_goal = (
            shape,
            config.batch_size,
            config.stop_at_goal,
        )
        self.algorithm = ALGORITHMS[config.algorithm](configs, spec)
        self.encoder = InputEncoder(config, shape.observation + shape.goal, len(configs), runtime)
        self.episode_sampler = EpisodeSampler(configs, spec, goal_space)
        self.relabeller = Relabeller([c.relabelling for c in configs], config.batch_size, runtime)
        self.discount = runtime.stack_field(configs, "discount")
        self.gradient_clip = runtime.stack_field(configs, "gradient_clip")
        self.target_rate = runtime.stack_field(configs, "target_rate")
        self.annealing = runtime.stack_field(configs, "annealing")
        self.initial_learning_rate = runtime.stack_field(configs, "learning_rate")
        self.learning_rate = self.initial_learning_rate.clone()
        self.block_count = runtime.create_zeros(len(configs), 1, dtype=torch.long)
        self._plan_blocks(config)
        self._create_networks(config, spec)
        self._sample_block = self._sample_transitions
        if goal_space.is_on_device and reward_function.is_on_device:
            self._sample_block = runtime.compile(self._sample_transitions, WARM_DELAY)
        self._compiled_prepare = runtime.compile(self._prepare_minibatches, WARM_DELAY)
        self._compiled_step = runtime.compile(self._apply_gradient_step)
        self._compiled_finish = runtime.compile(self._finish_block, WARM_DELAY)

    def _plan_blocks(self, config: LearnerConfig) -> None:
        """A block is a whole number of actor intervals, and divides the target interval."""
        unit = self.algorithm.actor_interval
        interval = -(-config.target_interval // unit) * unit
        largest = min(interval, max(unit, MAX_BLOCK_TRANSITIONS // config.batch_size))
        sizes = range(unit, largest + 1, unit)
        self.updates_per_batch = max(size for size in sizes if interval % size == 0)
        self.blocks_per_target_update = interval // self.updates_per_batch

    def _create_networks(self, config: LearnerConfig, spec: BatchSpec) -> None:
        shape, runtime, rng = spec.shape, spec.runtime, spec.create_stream("networks")
        observations, goals, actions = (
            runtime.create_zeros(len(spec.seeds), 1, size) for size in shape[:3]
        )
        inputs = self.encode_inputs(observations, goals, None, ALL_RUNS)
        self.mlp, self.input_size = Mlp(config), inputs.actor.shape[1]
        actor_sizes = (self.input_size, self.algorithm.outputs_per_action * shape.action)
        critic_sizes = (self.append_actions(inputs, actions.mT).shape[1], 1)
        critic_count = self.algorithm.critic_count + config.spare_critics
        weights = [
            self.mlp.initialize_weights(*sizes, rng, ALIGNMENT)
            for sizes in [actor_sizes] + [critic_sizes] * critic_count
        ]
        precision = (runtime.precision, self.mlp.matrix_indices)
        self.actor, *self.critics = (TrainState(w, *precision) for w in weights)
        self.target_actor, *self.target_critics = (Parameters(w, *precision) for w in weights)

    def encode_inputs(
        self, observations: Tensor, goals: Tensor, last_actions: Tensor | None, runs: slice
    ) -> NetworkInputs:
        """`last_actions` led to the observations. They are None at the start of an episode."""
        inputs = self.encoder.encode_inputs(observations, goals, runs)
        return NetworkInputs(inputs, inputs, observations.mT)

    def append_actions(self, inputs: NetworkInputs, actions: Tensor) -> Tensor:
        return torch.cat([inputs.critic, actions.to(inputs.critic.dtype)], 1)

    def compute_q_values(
        self, critics: Sequence[Weights], inputs: NetworkInputs, actions: Tensor, count: int
    ) -> Tensor:
        """Return the values of the first `count` critics, as [critic, run, batch]."""
        critic_inputs = self.append_actions(inputs, actions)
        return torch.stack(
            [self.mlp.compute_outputs(weights, critic_inputs)[:, 0] for weights in critics[:count]]
        )

    def select_actions(
        self, observations: Tensor, goals: Tensor, policy_state: Any, rng: RandomStream | None
    ) -> tuple[Tensor, Any]:
        inputs = self.encoder.encode_inputs(observations, goals)
        # In full precision, like the stored policy.
        outputs = self.mlp.compute_outputs(self.actor.unflatten(self.actor.values), inputs)
        noise = None
        if rng is not None and self.algorithm.is_stochastic:
            noise = rng.sample_normal(self.shape.action, goals.shape[1])
        return self.algorithm.sample_actions(outputs, noise).mT, None

    def estimate_values(self, observations: Tensor, goals: Tensor, runs: slice) -> Tensor:
        actor, *critics = (net.unflatten(net.values[runs]) for net in (self.actor, *self.critics))
        inputs = self.encode_inputs(observations, goals, None, runs)
        actions = self.algorithm.sample_actions(self.mlp.compute_outputs(actor, inputs.actor), None)
        return self.compute_q_values(critics, inputs, actions, len(critics))

    def prepare_updates(self, replay: Replay, progress: float, rng: RandomStream) -> None:
        self.encoder.set_statistics(*replay.compute_statistics())
        self.episode_sampler.find_moved_episodes(replay, replay.stop)
        remaining = 1 - progress
        lr_scale = torch.where(self.annealing > remaining, remaining / self.annealing, 1)
        self.learning_rate.copy_(self.initial_learning_rate * lr_scale)

    def sample_batch(self, replay: Replay, rng: RandomStream) -> Batch:
        return self._sample_block(replay, rng)

    def _sample_transitions(self, replay: Replay, rng: RandomStream) -> Batch:
        stop, count = replay.stop, self.updates_per_batch * self.batch_size
        slots = self.episode_sampler.sample_slots(replay, stop, count, rng)
        return self.create_batch(replay, self.relabeller.sample_rows(replay, slots, stop, rng), rng)

    def create_batch(self, replay: Replay, sample: RowSample, rng: RandomStream) -> Batch:
        goals = self.goal_space.relabel_goals(replay.get_rows(sample.goal_rows), rng)
        return self.gather_batch(replay, sample, goals)

    def is_reached(self, achieved_goals: Tensor, goals: Tensor, infos: Tensor) -> Tensor:
        return self.goal_space.is_reached(achieved_goals, goals, infos)

    def gather_batch(self, replay: Replay, sample: RowSample, goals: Tensor) -> Batch:
        """The reward and the success flag both follow the relabelled goals."""
        current, following = replay.get_rows(sample.rows), replay.get_rows(sample.rows + 1)
        terminated = gather_rows(replay.terminated.flatten(), sample.rows // replay.stride)
        transitions = Transitions(
            current.observations,
            current.actions,
            following.observations,
            following.goals,
            goals,
            self.is_reached(following.goals, goals, following.infos),
            terminated & (sample.remaining_steps == 1),
            following.infos,
        )
        rewards = self.reward_function.compute_reward(transitions, goals)
        if not isinstance(rewards, Tensor) or rewards.shape != goals.shape[:2]:
            raise ValueError(f"compute_reward must return a tensor {list(goals.shape[:2])}")
        return Batch(transitions, rewards.to(goals.dtype), {})

    def update(self, batch: Batch, rng: RandomStream) -> Metrics:
        block = self._compiled_prepare(batch, rng)
        for index in range(self.updates_per_batch):
            minibatch = map_tensors(lambda tensor: tensor[index], block)  # noqa: B023
            updates_actor = (index + 1) % self.algorithm.actor_interval == 0
            outputs = self._compiled_step(minibatch, updates_actor)
        return self._compiled_finish(*outputs)

    def create_minibatch(self, batch: Batch, rng: RandomStream) -> Minibatch:
        """Return the whole block as one minibatch."""
        transitions, algorithm = batch.transitions, self.algorithm
        goals, last_actions = transitions.goals, batch.extras.get("last_actions")
        inputs = self.encode_inputs(transitions.observations, goals, last_actions, ALL_RUNS)
        next_inputs = self.encode_inputs(
            transitions.next_observations, goals, transitions.actions, ALL_RUNS
        )
        noise_shape = (self.shape.action, goals.shape[1])
        target_noise = rng.sample_normal(*noise_shape) if algorithm.has_target_noise else None
        actor_noise = rng.sample_normal(*noise_shape) if algorithm.is_stochastic else None
        # A terminal state is absorbing, and repeats its reward. A time-out is not terminal.
        is_stopped = transitions.is_reached & self.stop_at_goal
        is_absorbing = transitions.terminated & ~is_stopped
        rewards = torch.where(is_absorbing, batch.rewards / (1 - self.discount), batch.rewards)
        discounts = torch.where(is_stopped | is_absorbing, 0, self.discount)
        bounds = map(batch.extras.get, ("lower_bounds", "upper_bounds"))
        bootstrap = Bootstrap(next_inputs, rewards, discounts, target_noise, *bounds)
        actor, critic = self.actor.get_weights(), self.critics[0].get_weights()
        return Minibatch(
            NetworkInputs(
                match_inputs(inputs.actor, actor),
                inputs.critic.to(critic[0].dtype),
                inputs.observations,
            ),
            match_inputs(self.append_actions(inputs, transitions.actions.mT), critic),
            bootstrap if algorithm.is_stochastic else self.compute_targets(bootstrap),
            actor_noise,
            {},
        )

    def _prepare_minibatches(self, batch: Batch, rng: RandomStream) -> Minibatch:
        """Every tensor gains a leading axis, which indexes the block's minibatches."""

        def split_batch_axis(tensor: Tensor) -> Tensor:
            return tensor.unflatten(-1, (-1, self.batch_size)).movedim(-2, 0).contiguous()

        return map_tensors(split_batch_axis, self.create_minibatch(batch, rng))

    def compute_targets(self, bootstrap: Bootstrap) -> Tensor:
        """Return the TD targets, as [critic, run, batch]."""
        is_stochastic, inputs = self.algorithm.is_stochastic, bootstrap.next_inputs
        actor = self.actor if is_stochastic else self.target_actor
        outputs = self.mlp.compute_outputs(actor.get_weights(), inputs.actor)
        critics = [critic.get_weights() for critic in self.target_critics]
        q_function = partial(self.compute_q_values, critics, inputs)
        values = self.algorithm.estimate_next_values(
            outputs, bootstrap.noise, q_function, len(critics)
        )
        targets = bootstrap.rewards + bootstrap.discounts * values
        # An entropy bonus has no such bounds.
        if not is_stochastic and bootstrap.upper_bounds is not None:
            targets = targets.minimum(bootstrap.upper_bounds)
        elif not is_stochastic:
            low, high = self.reward_function.reward_range
            horizon = 1 / (1 - self.discount)
            targets = targets.clamp(min(low, 0) * horizon, max(high, 0) * horizon)
        lower_bounds = bootstrap.lower_bounds
        return targets if lower_bounds is None else targets.maximum(lower_bounds)

    def compute_critic_loss(
        self, minibatch: Minibatch, targets: Tensor, weights: Weights
    ) -> tuple[Tensor, Tensor]:
        values = self.mlp.compute_outputs(weights, minibatch.critic_inputs)[:, 0]
        return self.algorithm.compute_critic_loss(values - targets), values

    def compute_actor_loss(self, minibatch: Minibatch, weights: Weights) -> tuple[Tensor, Tensor]:
        """Return the losses and the actor's outputs."""
        outputs = self.mlp.compute_outputs(weights, minibatch.inputs.actor)
        critics = [critic.get_weights() for critic in self.critics]
        q_function = partial(self.compute_q_values, critics, minibatch.inputs)
        losses = self.algorithm.compute_actor_loss(outputs, minibatch.actor_noise, q_function)
        return losses, outputs

    def _apply_gradient_step(self, minibatch: Minibatch, updates_actor: bool) -> tuple[Any, ...]:
        """Lines 14 to 16 of algorithm 1. Returns what `_finish_block` turns into metrics."""
        targets, step_options = minibatch.targets, (self.learning_rate, self.gradient_clip)
        if isinstance(targets, Bootstrap):
            targets = self.compute_targets(targets)
        values = [
            critic.apply_gradient_step(
                partial(self.compute_critic_loss, minibatch, targets[index]), *step_options
            )[1]
            for index, critic in enumerate(self.critics)
        ]
        return (values, targets, self.update_actor(minibatch)) if updates_actor else ()

    def update_actor(self, minibatch: Minibatch) -> Tensor:
        """Return its losses."""
        losses, outputs = self.actor.apply_gradient_step(
            partial(self.compute_actor_loss, minibatch), self.learning_rate, self.gradient_clip
        )
        self.algorithm.update_coefficients(outputs, minibatch.actor_noise, self.learning_rate)
        return losses

    def _finish_block(self, values: list[Tensor], targets: Tensor, actor_losses: Tensor) -> Metrics:
        """Move the target networks if that is due. Return the last minibatch's metrics."""
        is_due = self.block_count.add_(1) % self.blocks_per_target_update == 0
        networks = zip(
            [self.target_actor, *self.target_critics], [self.actor, *self.critics], strict=True
        )
        for target, online in networks:
            target.move_towards(online.values, self.target_rate * is_due)
        critic_losses = self.algorithm.compute_critic_loss(torch.stack(values) - targets)
        return {
            "critic_loss": critic_losses.mean(2).sum(0),
            "actor_loss": actor_losses.mean(1),
            "q_value": values[0].mean(1),
            **self.algorithm.get_metrics(),
        }

    def export_policy(self, run: int) -> dict[str, Array]:
        """Return the deterministic actor, without padding, and its input statistics."""
        weights = self.actor.unflatten(self.actor.values[run : run + 1].cpu())
        weights[0] = weights[0][..., : self.input_size]
        weights[-2:] = [weight[:, : self.shape.action] for weight in weights[-2:]]
        tensors = {f"actor{index}": weight for index, weight in enumerate(weights)}
        tensors |= {name: value[None] for name, value in self.encoder.state_dict(run).items()}
        return {name: tensor.numpy().copy() for name, tensor in tensors.items()}
