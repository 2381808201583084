import copy
import gc
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from helpers import build_learner
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from torch import nn

from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.runtime import Runtime
from thesis_lib.core.types import Shape, Transitions
from thesis_lib.learners.actor_critic import Batch
from thesis_lib.learners.config import LearnerConfig

SHAPE = Shape(observation=3, goal=2, action=2, horizon=5)
SMALL = {"hidden": (24, 16), "batch_size": 64, "target_interval": 3, "target_rate": 0.5}


def create_batch(rng, run_count, size, rewards=(0, -1, -80), terminated=False):
    def sample_normal(width):
        return torch.tensor(rng.normal(size=(run_count, size, width)), dtype=torch.float32)

    rewards = torch.tensor(rng.choice(rewards, (run_count, size), p=[0.3, 0.65, 0.05])).float()
    states = [sample_normal(3), sample_normal(2).tanh(), *map(sample_normal, (3, 2, 2))]
    return Batch(
        Transitions(*states, rewards == 0, torch.full(rewards.shape, terminated)), rewards, {}
    )


def copy_weights(parameters, weights):
    """Our first matrix has padding columns."""
    for parameter, weight in zip(parameters, weights, strict=True):
        values = weight[:, : parameter.shape[1]] if parameter.dim() == 2 else weight[:, 0]
        parameter.data = values.cpu().clone()


def get_run_weights(network, run=0):
    return [weight[run] for weight in network.unflatten(network.values)]


def create_reference_network(weights, input_size, config):
    layers = []
    for fan_in, fan_out in pairwise([input_size, *config.hidden]):
        layers += [nn.Linear(fan_in, fan_out), *[nn.LayerNorm(fan_out)] * config.layer_norm]
        layers.append(nn.GELU() if config.activation == "gelu" else nn.ReLU())
    network = nn.Sequential(*layers, nn.Linear(config.hidden[-1], len(weights[-1])))
    copy_weights(network.parameters(), weights)
    return network


def train_reference_ddpg(actor, critic, batches, run, config, mean, std):
    """Algorithm 1 as a textbook writes it."""
    target_actor, target_critic = copy.deepcopy(actor), copy.deepcopy(critic)
    optimisers = {
        n: torch.optim.Adam(n.parameters(), config.learning_rate) for n in (actor, critic)
    }

    def encode(state, goal):
        raw = torch.cat([state, goal], 1)
        waves = [f(w * raw) for w in config.frequencies for f in (torch.sin, torch.cos)]
        return torch.cat([((raw - mean) / std).clamp(-5, 5), *waves], 1)

    def minimise(network, loss):
        optimisers[network].zero_grad()
        loss.backward()
        nn.utils.clip_grad_value_(network.parameters(), config.gradient_clip)
        optimisers[network].step()

    for transitions, rewards, _ in batches:
        columns = (tensor[run].split(config.batch_size) for tensor in (*transitions[:5], rewards))
        for state, action, next_state, _, goal, reward in zip(*columns, strict=True):
            x, next_x = encode(state, goal), encode(next_state, goal)
            with torch.no_grad():
                next_q = target_critic(torch.cat([next_x, target_actor(next_x).tanh()], 1))[:, 0]
                y = reward + config.discount * (reward < 0) * next_q
                y = y.clamp(-1 / (1 - config.discount), 0)
            minimise(critic, nn.functional.mse_loss(critic(torch.cat([x, action], 1))[:, 0], y))
            chosen = actor(x).tanh()
            value = critic(torch.cat([x, chosen], 1)).mean()
            minimise(actor, config.action_l2 * chosen.pow(2).mean() - value)
        for target, online in ((target_actor, actor), (target_critic, critic)):
            for old, new in zip(target.parameters(), online.parameters(), strict=True):
                old.data.lerp_(new.data, config.target_rate)


def measure_ddpg_error(rng, runtime, settings):
    """The largest distance from the reference's weights, relative to how far those moved.

    The two runs differ in their scalar hyperparameters.
    """
    configs = [
        LearnerConfig(**SMALL, **settings, gradient_clip=0.5),
        LearnerConfig(**SMALL, **settings, learning_rate=1e-3, discount=0.9, action_l2=0.5),
    ]
    learner = build_learner(configs, SHAPE, runtime)
    means, stds = (torch.tensor(rng.uniform(0.2, 2, (2, 5)), dtype=torch.float32) for _ in range(2))
    learner.encoder.set_statistics(means, stds)
    networks, sizes = (
        [learner.actor, *learner.critics],
        [learner.input_size, learner.input_size + 2],
    )

    def create_networks(run):
        pairs = zip(networks, sizes, strict=True)
        return [
            create_reference_network(get_run_weights(n, run), s, configs[run]) for n, s in pairs
        ]

    def flatten_networks(modules):
        return [nn.utils.parameters_to_vector(module.parameters()).detach() for module in modules]

    references = [create_networks(run) for run in range(2)]
    batches, errors = [create_batch(rng, 2, 3 * 64) for _ in range(4)], []
    for batch in batches:
        learner.update(batch, RandomStream([0, 1], "test"))
    for run, reference in enumerate(references):
        initial = flatten_networks(reference)
        train_reference_ddpg(*reference, batches, run, configs[run], means[run], stds[run])
        vectors = initial, flatten_networks(reference), flatten_networks(create_networks(run))
        for start, expected, actual in zip(*vectors, strict=True):
            errors.append(((actual - expected).norm() / (expected - start).norm()).item())
    return max(errors)


def measure_median_error(runtime, **settings):
    """Of three data sets: now and then, rounding moves a ReLU across its kink."""
    rngs = map(np.random.default_rng, range(3))
    return np.median([measure_ddpg_error(rng, runtime, settings) for rng in rngs])


@pytest.mark.parametrize("architecture", [{}, {"activation": "gelu", "layer_norm": True}])
def test_updates_match_plain_pytorch(architecture):
    assert measure_median_error(Runtime(), **architecture) < 1e-4


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.15)])
def test_compiled_updates_match_plain_pytorch(precision, tolerance):
    runtime = Runtime("cpu", precision, compiles=True, delays_compiling=False)
    assert measure_median_error(runtime) < tolerance
    assert runtime.has_compiled


def test_a_compiler_error_propagates_and_leaves_the_garbage_collector_as_it_was():
    runtime, thresholds = Runtime(compiles=True, delays_compiling=False), gc.get_threshold()
    with pytest.raises(RuntimeError, match=r"(?i)data-dependent"):
        runtime.compile(lambda x: x if x.sum() > 0 else -x)(torch.ones(2))
    assert gc.get_threshold() == thresholds


class FixedNoise:
    """Gives the learner the noise that Stable-Baselines3 draws."""

    def __init__(self, *draws):
        self.draws = list(draws)

    def sample_normal(self, *shape):
        return self.draws.pop(0).T[None]


def create_sb3_model(algorithm, learner, config):
    env = gymnasium.Env()
    env.observation_space = gymnasium.spaces.Box(-9, 9, (5,))
    env.action_space = gymnasium.spaces.Box(-1, 1, (2,))
    options = {"td3": {"policy_delay": 1}, "sac": {"ent_coef": "auto_0.1"}}.get(algorithm, {})
    options |= {"gamma": config.discount, "policy_kwargs": {"net_arch": list(config.hidden)}}
    model = getattr(sb3, algorithm.upper())(
        "MlpPolicy", env, config.learning_rate, buffer_size=1, device="cpu", **options
    )
    model.set_logger(Logger(None, []))
    actor = get_run_weights(learner.actor)
    if algorithm == "sac":
        actor[-2:] = [weight[rows] for rows in (slice(2), slice(2, 4)) for weight in actor[-2:]]
    else:
        copy_weights(model.actor_target.parameters(), get_run_weights(learner.target_actor))
    copy_weights(model.actor.parameters(), actor)
    for module, networks in (
        (model.critic, learner.critics),
        (model.critic_target, learner.target_critics),
    ):
        copy_weights(
            module.parameters(), [w for network in networks for w in get_run_weights(network)]
        )
    return model


@pytest.mark.parametrize("algorithm", ["ddpg", "td3", "sac"])
def test_losses_match_stable_baselines3(algorithm):
    """What it lacks is off: Fourier features, the action penalty and gradient clipping."""
    extras_off = {"frequencies": (), "action_l2": 0, "gradient_clip": 1e9}
    single_step = {"target_interval": 1, "policy_delay": 1}
    config = LearnerConfig(algorithm=algorithm, **SMALL | extras_off | single_step)
    learner = build_learner([config], SHAPE)
    torch.manual_seed(0)
    for target in (learner.target_actor, *learner.target_critics):
        target.add_(0.05 * torch.randn(target.values.shape))
    for target in learner.target_critics:
        # Negative values keep the TD targets inside their bounds, which only our learner has.
        target.get_weights()[-1].sub_(3)
    batch = create_batch(np.random.default_rng(0), 1, 64, rewards=(0, -1, -2))
    state, action, next_state, _, goal, is_reached, _ = (x[0] for x in batch.transitions[:7])
    model = create_sb3_model(algorithm, learner, config)
    inputs, next_inputs = (torch.cat([x, goal], 1) for x in (state, next_state))
    samples = ReplayBufferSamples(
        inputs, action, next_inputs, is_reached[:, None].float(), batch.rewards.T
    )
    model.replay_buffer.sample = lambda *_, **__: samples
    torch.manual_seed(1)
    # SAC draws the actor's noise before the target's.
    noise = [torch.randn(64, 2) for _ in range(1 + (algorithm == "sac"))][::-1]
    torch.manual_seed(1)
    model.train(gradient_steps=1, batch_size=64)
    metrics = learner.update(batch, FixedNoise(*noise))
    for name in ("critic_loss", "actor_loss"):
        expected = model.logger.name_to_value[f"train/{name}"]
        assert metrics[name].item() == pytest.approx(expected, rel=1e-4)
    if algorithm == "sac":
        expected = model.log_ent_coef.exp().item()
        assert metrics["entropy_coefficient"].item() == pytest.approx(expected, rel=1e-5)


def test_td3_delays_its_actor():
    learner = build_learner([LearnerConfig(algorithm="td3", **SMALL)], SHAPE)
    assert learner.updates_per_batch == 4
    learner.update(create_batch(np.random.default_rng(0), 1, 4 * 64), RandomStream([0], "test"))
    powers = [network.beta_powers[0].item() for network in (learner.actor, *learner.critics)]
    np.testing.assert_allclose(powers, [0.9**2, 0.9**4, 0.9**4], rtol=1e-5)


def test_targets_move_once_per_interval_even_across_several_blocks():
    config = LearnerConfig(hidden=(8,), batch_size=10_000, target_interval=4)
    learner, has_moved = build_learner([config], SHAPE), []
    for _ in range(4):
        before = learner.target_actor.values.clone()
        learner.update(create_batch(np.random.default_rng(0), 1, 20_000), None)
        has_moved.append(not torch.equal(before, learner.target_actor.values))
    assert has_moved == [False, True] * 2


def test_a_terminal_state_repeats_its_reward_unless_the_goal_is_reached():
    learner = build_learner([LearnerConfig(discount=0.9, **SMALL)], SHAPE)
    batch = create_batch(np.random.default_rng(0), 1, 192, (0, -1, -0.5), terminated=True)
    torch.testing.assert_close(learner.create_minibatch(batch, None).targets[0], 10 * batch.rewards)
