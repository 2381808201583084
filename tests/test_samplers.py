import numpy as np
import pytest
import torch
from helpers import FakeContext, create_selector, create_spec, select_goals
from scipy.spatial import distance

from thesis_lib.core.runtime import Runtime
from thesis_lib.selectors.models.target import Target, TargetConfig
from thesis_lib.selectors.samplers.buffer import BufferConfig
from thesis_lib.selectors.samplers.gan import GanConfig
from thesis_lib.selectors.samplers.metropolis import MetropolisConfig
from thesis_lib.selectors.samplers.svgd import SvgdConfig, compute_stein_direction
from thesis_lib.selectors.target_density import SAMPLERS, SampledConfig

# The modes touch: SVGD moves weight only slowly across a gap where the density is nearly 0.
MEANS, WEIGHTS, STD = np.array([[-1.3, 0.0], [1.3, 0.6]]), (0.3, 0.7), 0.8
BOX = np.random.default_rng(1).uniform(-4, 4, (20_000, 2))


def compute_log_mixture(points):
    squares = (points[..., None, :] - torch.tensor(MEANS, dtype=torch.float32)).square().sum(-1)
    return (torch.tensor(WEIGHTS).log() - squares / 2 / STD**2).logsumexp(-1)


def train_sampler(config, compute_log_density, achieved, steps):
    sampler = SAMPLERS[config.kind]([config], create_spec(), compute_log_density)
    sampler.initialize(context := FakeContext(achieved))
    for context.step in steps:
        sampler.update(context)
    return sampler, context


@pytest.mark.parametrize(
    "config",
    [
        SvgdConfig(interval=1, bandwidth=1, learning_rate=0.1, optimiser="adam"),
        SvgdConfig(interval=1, bandwidth=1, learning_rate=1, optimiser="plain"),
        MetropolisConfig(chains=50, length=500),
        BufferConfig(candidates=10_000),
    ],
    ids=["svgd-adam", "svgd-plain", "metropolis", "buffer"],
)
def test_a_sampler_recovers_a_gaussian_mixture(config):
    sampler, context = train_sampler(config, compute_log_mixture, BOX, range(0, 1500, 100))
    samples, rng = sampler.sample_goals(4000, context)[0].numpy(), np.random.default_rng(2)
    exact = rng.normal(rng.choice(MEANS, 100_000, p=WEIGHTS), STD)
    for side in (np.less, np.greater):
        actual, expected = (points[side(points[:, 0], 0)] for points in (samples, exact))
        assert len(actual) / len(samples) == pytest.approx(len(expected) / len(exact), abs=0.05)
        np.testing.assert_allclose(actual.mean(0), expected.mean(0), atol=0.1)
        np.testing.assert_allclose(actual.std(0), expected.std(0), atol=0.1)


def test_svgd_with_the_median_bandwidth_recovers_a_gaussian():
    config = SvgdConfig(interval=1, bandwidth="median", learning_rate=0.05)
    sampler, _ = train_sampler(
        config, lambda x: -2 * (x - 1).square().sum(-1), BOX, range(0, 1000, 50)
    )
    particles = sampler.get_positions()[0].numpy()
    np.testing.assert_allclose(particles.mean(0), 1, atol=0.05)
    np.testing.assert_allclose(particles.std(0), 0.5, atol=0.06)


def test_the_gan_covers_a_flat_density_on_a_disc():
    """Eq. A.1 is made for labels of 0 or 1, so its known answer is a flat density."""

    def compute_log_disc(points):
        return torch.where((points - torch.tensor([1, 0.5])).norm(dim=-1) < 2, 0, -torch.inf)

    config = GanConfig(interval=1, updates=100, history=5000, goal_noise=0, learning_rate=1e-3)
    (sampler, context), draws = train_sampler(config, compute_log_disc, BOX * 0.75, range(4)), []
    # A GAN circles its target and does not settle, so pool its goals over time as a run does.
    for context.step in range(4, 16):
        sampler.update(context)
        draws.append(sampler.sample_goals(300, context)[0])
    samples = np.concatenate(draws)
    assert (np.linalg.norm(samples - [1, 0.5], axis=1) < 2).mean() > 0.85
    np.testing.assert_allclose(samples.mean(0), [1, 0.5], atol=0.35)
    np.testing.assert_allclose(samples.std(0), 1, atol=0.3)


@pytest.mark.parametrize("sampler", ["svgd", "metropolis", "gan"])
def test_compiling_does_not_change_a_selector(sampler):
    def select_after_updates(runtime):
        context = FakeContext(goals := BOX[:300] / 2, goals, goals[:, 0] < 0)
        selector = create_selector(SampledConfig(sampler={"kind": sampler}), runtime=runtime)
        for context.step in (0, 0, 100):
            selected = select_goals(selector, context, 300)
            selector.update(None, context)
        return selected

    compiled = Runtime(compiles=True, delays_compiling=False)
    errors = np.abs(select_after_updates(compiled) - select_after_updates(Runtime()))
    # Not all: rounding now and then turns a chain's acceptance into a rejection.
    assert compiled.has_compiled and np.quantile(errors, 0.8) < 0.01


def test_the_stein_direction_is_equation_4_7():
    particles = torch.randn(2, 6, generator=torch.Generator().manual_seed(0))
    expected = torch.zeros(2, 6)
    for i in range(6):
        for j in range(6):
            x_j = particles[:, j].clone().requires_grad_()
            kernel = torch.exp(-(x_j - particles[:, i]).square().sum() / (2 * 0.7**2))
            expected[:, i] += (kernel * -x_j + torch.autograd.grad(kernel, x_j)[0]).detach() / 6
    actual = compute_stein_direction(particles[None], -particles[None], torch.tensor([[0.7]]))
    torch.testing.assert_close(actual[0], expected)


def test_theorem_4_2_1_particles_return_to_every_large_enough_area():
    """All is mastered (D ≈ 1), V is 1 on a square and 0 off it, and the models stay fixed."""
    side, count, target = 4, 100, Target([TargetConfig()], create_spec())

    def compute_log_square(points):
        log_validity = target.compute_log_validity(20 * (side / 2 - points.abs())).sum(-1)
        return target.compute_log_skills(torch.full_like(log_validity, 12)) + log_validity

    corner = np.random.default_rng(0).uniform(-2, -1.5, (1000, 2))
    config = SvgdConfig(particles=count, interval=1, bandwidth=0.4, learning_rate=0.02)
    sampler, _ = train_sampler(config, compute_log_square, corner, [0, 2000])
    diameter = 2**0.5 * (side * 2**0.5) / (count**0.5 - 1)  # √d · diam(C) / (m^(1/d) - 1)
    axis = np.linspace(-1, 1, 60) * (side - diameter) / 2
    centres = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    assert distance.cdist(centres, corner).min(1).max() > diameter / 2
    assert distance.cdist(centres, sampler.get_positions()[0]).min(1).max() < diameter / 2


def test_particles_only_repel_in_the_first_share_of_a_cycle():
    config = SvgdConfig(repulsion_share=0.2)
    sampler, context = train_sampler(config, lambda x: -x.square().sum(-1), BOX + 20, ())
    distances = []
    for context.step in (5000, 5980, 9980, 10_980):
        sampler.update(context)
        distances.append(float(sampler.get_positions().mean(1).norm()))
    moves = np.diff(distances)
    assert abs(moves[0]) < 0.5 and moves[1] < -10 and abs(moves[2]) < 2
