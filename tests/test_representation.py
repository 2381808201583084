import numpy as np
import pytest
import torch
from helpers import MAZE_SHAPE
from scipy.stats import multivariate_normal, norm, rankdata
from torch import distributions

from thesis_lib.core.runtime import Runtime
from thesis_lib.envs.camera import SIDE, SQUARE, Camera
from thesis_lib.envs.frames import wrap_frames
from thesis_lib.envs.layout import load_layout
from thesis_lib.experiments.jobs import resolve_job
from thesis_lib.experiments.params import read_params
from thesis_lib.representation import prior, vae
from thesis_lib.representation.config import ClosedFormConfig, ImageNetworkConfig, LearntConfig
from thesis_lib.representation.frame_store import OVERHEAD_BYTES, FrameStore
from thesis_lib.representation.networks import ImageNetwork, resize_frames
from thesis_lib.representation.online import OnlineVae
from thesis_lib.representation.transition_losses import (
    compute_contrastive_loss,
    sample_frame_transitions,
)
from thesis_lib.representation.weighting import (
    ClosedFormWeighting,
    LearntWeighting,
    TrainSet,
    compute_log_ratios,
    compute_normal_scores,
)

CAMERA = Camera(load_layout("maze0"))
SMALL_FRAMES = read_params().defaults("small_frames")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def create_online_vae(points, method, profile=None, runtime=None, **settings):
    """Return a VAE whose store holds the frames of these points, and their slots."""
    config = resolve_job("maze0", method, {"representation": settings}, profile).settings
    runtime, rng = runtime or Runtime(), np.random.default_rng(0)
    online = OnlineVae(config.representation, MAZE_SHAPE, 1, config.steps, runtime, rng)
    slots = online.store_frames(CAMERA.get_frames(points))
    online.vae.set_background(online.store.pixels[slots].mean(0) / 255)
    return online, slots


def compute_reconstruction_loss(online, slots):
    frames = online.vae.prepare_frames(online.store.pixels[slots])
    encoder, decoder, _ = online.vae.split_weights()
    mean, _ = online.vae.compute_posterior(encoder, frames, torch.float32)
    logits = online.vae.compute_pixel_logits(decoder, mean, torch.float32)
    return (
        vae.compute_max_log_bernoulli(frames) - vae.compute_log_bernoulli(logits, frames)
    ).mean()


def test_weights_average_one_in_each_minibatch(rng):
    scores = torch.tensor(rng.normal(0, 300, (5, 100)), dtype=torch.float32)
    ratios = compute_log_ratios(scores).exp()
    torch.testing.assert_close(ratios.mean(1), torch.ones(5))
    assert (ratios.argmax(1) == scores.argmax(1)).all()


def compute_weights(temperature, rng):
    """Return learnt and closed-form weights of 25 frames whose likelihoods are known."""
    points = np.array(load_layout("maze0").cells(), float)
    online, slots = create_online_vae(points, "droide", SMALL_FRAMES)
    frames = online.vae.prepare_frames(online.store.pixels[slots])
    train_set = TrainSet(frames, np.ones(25), lambda: torch.linspace(-26, -20, 25))
    config = LearntConfig(temperature=temperature, batch_size=100, updates=400)
    weightings = (
        LearntWeighting(config, online.vae, rng),
        ClosedFormWeighting(ClosedFormConfig(alpha=-1 / temperature), online.vae, rng),
    )
    return [compute_log_ratios(w.score_frames(train_set, rng)).exp().numpy() for w in weightings]


def test_the_trained_weighter_approaches_the_closed_form(rng):
    learnt, exact = compute_weights(2, rng)
    boltzmann = np.exp(-np.linspace(-26, -20, 25) / 2)
    np.testing.assert_allclose(exact, boltzmann / boltzmann.mean(), rtol=1e-4)
    np.testing.assert_allclose(learnt, exact, rtol=0.05)


def test_a_large_temperature_gives_rig(rng):
    np.testing.assert_allclose(compute_weights(1e4, rng), 1, atol=0.02)


@pytest.mark.parametrize(
    ("profile", "resample", "update_count", "ratio"),
    # After 400 updates the CNN still has a large loss on the common frames too.
    [(SMALL_FRAMES, True, 400, 0.5), (SMALL_FRAMES, False, 400, 0.5), (None, True, 800, 0.75)],
)
def test_droide_reconstructs_a_rare_region_better_than_rig(
    rng, profile, resample, update_count, ratio
):
    points, losses = np.r_[rng.uniform(-0.5, 2, (300, 2)), rng.uniform(3, 4.5, (300, 2))], {}
    for method in ("rig", "droide"):
        online, slots = create_online_vae(points, method, profile, weighting={"resample": resample})
        for _ in range(update_count // online.config.schedule.updates):
            online.train_epoch(np.bincount(slots, np.repeat([99, 1], 300)), rng)
        losses[method] = compute_reconstruction_loss(online, slots[300:])
    assert losses["droide"] < ratio * losses["rig"]


def test_the_likelihood_estimate_matches_a_linear_gaussian_models(rng):
    # Orthogonal columns make the true posterior diagonal, as the encoder's is.
    matrix, std = np.linalg.qr(rng.normal(size=(5, 2)))[0] * [1.5, 0.7], 0.5
    x = rng.normal(size=(8, 5))
    exact = multivariate_normal(cov=matrix @ matrix.T + std**2 * np.eye(5)).logpdf(x)
    variance = 1 / (1 + np.square(matrix).sum(0) / std**2)
    mean, log_std = torch.tensor(x @ matrix * variance / std**2), torch.tensor(variance).log() / 2

    def compute_log_conditional(latents):
        decoded = distributions.Normal(latents @ torch.tensor(matrix.T), std)
        return decoded.log_prob(torch.tensor(x)).sum(1)

    def estimate(mean, log_std, sample_count):
        noise = torch.tensor(rng.normal(size=(8, sample_count, 2)))
        return vae.estimate_log_marginal(mean, log_std, noise, compute_log_conditional, []).numpy()

    # Under the true posterior one sample is exact; under another, many come close.
    np.testing.assert_allclose(estimate(mean, log_std, 1), exact, atol=1e-9)
    np.testing.assert_allclose(estimate(mean + 0.2, log_std + 0.4, 3000), exact, atol=0.08)


def test_on_the_thesiss_frames_the_likelihood_is_the_plain_bernoulli_one():
    drawn = CAMERA.draw(np.array([[0.0, 0], [3, 2]]))
    frames = torch.from_numpy(resize_frames(drawn, 82))
    np.testing.assert_array_equal(frames.permute(0, 2, 3, 1), drawn)
    logits = torch.randn(frames.shape, generator=torch.Generator().manual_seed(0))
    expected = distributions.Bernoulli(logits=logits).log_prob(frames / 255).sum((1, 2, 3))
    torch.testing.assert_close(vae.compute_log_bernoulli(logits, frames / 255), expected)
    assert not vae.compute_max_log_bernoulli(frames / 255).any()


def test_the_thesiss_cnn_learns_where_the_agent_is(rng):
    settings, points = (
        {"batch_size": 16, "schedule": {"updates": 140}},
        rng.uniform(-0.5, 1.5, (100, 2)),
    )
    online, slots = create_online_vae(points, "rig", read_params().defaults("thesis"), **settings)
    kernels = online.vae.acting_encoder.shapes[::2]
    assert kernels[:4] == [(32, 3 * 16), (64, 32 * 16), (128, 64 * 16), (256, 128 * 16)]
    assert kernels[4:] == [(512, 256 * 3 * 3), (128, 512), (4, 128)]
    # At first the decoder draws the mean frame, the best that it can do without the encoder.
    initial_loss = compute_reconstruction_loss(online, slots)
    online.train_epoch(np.bincount(slots), rng)
    assert compute_reconstruction_loss(online, slots) < 0.8 * initial_loss


def test_the_store_holds_a_frame_once_and_evicts_the_least_recently_seen():
    def add_frames(store, values, episode):
        pixels = np.broadcast_to(np.uint8(values)[:, None, None, None], (2, 2, 2, 3))
        return store.add_frames(wrap_frames(pixels), episode)

    store, restored = (FrameStore(2, 4.5 * (12 + OVERHEAD_BYTES) / 1e6) for _ in range(2))
    new_slots = [add_frames(store, v, n)[1] for n, v in enumerate([[7, 8], [9, 9], [7, 6]])]
    assert store.capacity == 4 and new_slots == [[0, 1], [2], [3]]
    restored.load_state_dict(0, store.state_dict(0))
    assert restored.evict_frames(1) == 1  # 8 goes, and with it episode 0; 7 was seen again
    slots, new_slots = add_frames(restored, [5, 7], 3)
    assert new_slots == [1] and restored.pixels[slots, 0, 0, 0].tolist() == [5, 7]


@pytest.mark.parametrize("network", [{}, {"stride": 2, "keypoints": 0}])
def test_compiled_convolutions_give_what_eager_ones_do(network):
    def train_briefly(runtime):
        settings = {"network": {"resolution": 11, "channels": [4, 4], "hidden": [16]} | network}
        points = (rng := np.random.default_rng(0)).uniform(-0.5, 4.5, (40, 2))
        online, slots = create_online_vae(
            points, "rig", None, runtime, schedule={"updates": 3}, **settings
        )
        online.train_epoch(np.bincount(slots), rng)
        return online.vae.decode_latents(np.eye(2)), online.vae.encode_frames(
            online.store.pixels[slots]
        )[0]

    compiled = Runtime(compiles=True, delays_compiling=False)
    for expected, actual in zip(train_briefly(Runtime()), train_briefly(compiled), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)
    assert compiled.has_compiled


def test_free_nats_remove_the_gradient_of_an_axis_that_is_below_them():
    mean = torch.tensor([[0.1, 3.0], [-0.1, -3.0]], requires_grad=True)
    log_std = torch.full((2, 2), -1.0, requires_grad=True)
    posterior = distributions.Normal(mean, log_std.exp())
    terms = distributions.kl_divergence(posterior, distributions.Normal(0, 1))
    actual = prior.compute_divergence([], mean, log_std, torch.zeros(2, 2), free_nats=2)
    torch.testing.assert_close(actual, 2 + terms[:, 1])
    for gradient in torch.autograd.grad(actual.sum(), (mean, log_std)):
        assert not gradient[:, 0].any() and gradient[:, 1].all()


def test_the_mixture_prior_matches_pytorchs(rng):
    means, log_stds, logits = weights = list(map(torch.tensor, prior.initialize_mixture(3, 2, rng)))
    log_stds += torch.tensor(rng.normal(0, 0.3, log_stds.shape))
    logits += torch.tensor(rng.normal(size=logits.shape))
    components = distributions.Independent(distributions.Normal(means[0], log_stds[0].exp()), 1)
    mixture = distributions.MixtureSameFamily(
        distributions.Categorical(logits=logits[0, :, 0]), components
    )
    mean, log_std, noise = torch.tensor(rng.normal(size=(3, 9, 2)))
    latents = mean + log_std.exp() * noise
    log_posterior = distributions.Normal(mean, log_std.exp()).log_prob(latents).sum(1)
    actual = prior.compute_divergence(weights, mean, log_std, noise)
    torch.testing.assert_close(actual, log_posterior - mixture.log_prob(latents))
    samples = prior.sample_prior(weights, 20_000, 2, rng)
    np.testing.assert_allclose(samples.mean(0), mixture.mean, atol=0.03)
    np.testing.assert_allclose(samples.var(0), mixture.variance, rtol=0.05)


def test_odometry_pairs_each_frame_with_a_step_that_left_it(rng):
    slots, actions = np.array([[0, 0, 1, 3]]), np.array([[[5.0], [6], [7]]])
    next_slots, actions = sample_frame_transitions(slots, actions, 4, rng)
    assert next_slots.tolist() == [1, 3, 2, 3] and actions.ravel().tolist() == [6, 7, 0, 0]


@pytest.mark.parametrize(("resolution", "stride"), [(20, 4), (41, 4), (48, 4), (41, 2), (22, 2)])
def test_the_networks_match_pytorchs_convolutions(rng, resolution, stride):
    config = {"resolution": resolution, "stride": stride, "channels": (5, 6), "keypoints": 0}
    network, functional = (
        ImageNetwork(ImageNetworkConfig(**config, hidden=[7])),
        torch.nn.functional,
    )
    encoder, decoder = (
        [torch.tensor(array) for array in initialize(2, rng)]
        for initialize in (network.initialize_encoder, network.initialize_decoder)
    )

    def get_layer(weights, index, is_convolution=False):
        matrix, bias = weights[2 * index][0], weights[2 * index + 1][0, 0]
        return matrix.unflatten(1, (-1, 4, 4)) if is_convolution else matrix, bias

    x = images = torch.tensor(rng.normal(size=(3, 3, resolution, resolution)))
    sizes = []
    for index in (0, 1):
        sizes.append(x.shape[-1])
        padding = -sizes[-1] % 4 if stride == 4 else 0
        x = functional.pad(x, (0, padding, 0, padding))
        x = functional.conv2d(x, *get_layer(encoder, index, True), stride).relu()
    hidden = functional.linear(x.flatten(1), *get_layer(encoder, 2)).relu()
    latents = functional.linear(hidden, *get_layer(encoder, 3))
    actual = network.encode(encoder, network.split_images(images), torch.float64)
    torch.testing.assert_close(actual, latents)

    hidden = functional.linear(latents, *get_layer(decoder, 0)).relu()
    x = functional.linear(hidden, *get_layer(decoder, 1)).view(x.shape)
    for index, size in zip((2, 3), sizes[::-1], strict=True):
        x = functional.conv_transpose2d(x.relu(), *get_layer(decoder, index, True), stride, 0, 1)
        x = x[..., :size, :size]
    actual = network.join_images(network.decode(decoder, latents, torch.float64))
    torch.testing.assert_close(actual, x)


@pytest.mark.parametrize("resolution", range(20, 83))
def test_the_agent_is_wider_than_the_default_stride(resolution):
    assert (
        resolution * SQUARE / SIDE
        > 1.2 * ImageNetworkConfig(resolution=resolution).resolve_stride()
    )


def test_normal_scores_ignore_the_scale_and_the_tails_of_the_likelihoods(rng):
    values = torch.tensor(rng.normal(size=50))
    expected = norm.ppf((rankdata(values) - 0.5) / 50)
    for likelihoods in (values, -300 * (-values).exp()):
        np.testing.assert_allclose(compute_normal_scores(likelihoods), expected, atol=1e-5)


def measure_effective_sample_size(rng, method, resolution, **weighting):
    settings = {"network": {"resolution": resolution}, "weighting": weighting}
    points = rng.uniform(-0.5, 4.5, (150, 2))
    online, slots = create_online_vae(points, method, schedule={"updates": 30}, **settings)
    for _ in range(3):
        online.train_epoch(np.bincount(slots), rng)
    return online.get_metrics()["effective_sample_size"]


@pytest.mark.parametrize("resolution", [20, 82])
@pytest.mark.parametrize("method", ["skewfit", "droide"])
def test_default_weights_do_not_degenerate(rng, method, resolution):
    assert measure_effective_sample_size(rng, method, resolution) > 8


def test_weights_from_raw_likelihoods_degenerate(rng):
    assert measure_effective_sample_size(rng, "skewfit", 41, normalize=False, cap_quantile=1) < 2


def test_a_weighter_that_singles_out_one_frame_is_capped(rng, monkeypatch):
    online, slots = create_online_vae(rng.uniform(-0.5, 4.5, (400, 2)), "droide")
    scores = 50 * torch.arange(len(set(slots))).float()
    monkeypatch.setattr(online.weighting, "score_frames", lambda *_: scores)
    online.train_epoch(np.bincount(slots) > 0, rng)
    assert 11 < online.get_metrics()["effective_sample_size"] < 14


def test_an_epoch_scores_at_most_max_frames(rng):
    points = rng.uniform(-0.5, 4.5, (100, 2))
    online, slots = create_online_vae(points, "rig", schedule={"max_frames": 7, "updates": 1})
    online.train_epoch(np.bincount(slots) > 0, rng)
    assert online.get_metrics()["effective_sample_size"] == pytest.approx(7)


def test_the_contrastive_loss_is_the_cross_entropy_of_finding_the_next_frame(rng):
    latents, next_latents = torch.tensor(rng.normal(size=(2, 9, 3)))
    logits = -torch.cdist(latents, next_latents).square()
    expected = torch.nn.functional.cross_entropy(logits, torch.arange(9), reduction="none")
    torch.testing.assert_close(compute_contrastive_loss(latents, next_latents), expected)
