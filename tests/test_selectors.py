from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import FakeContext, create_selector, create_spec, select_goals, to_batch
from scipy import stats
from sklearn.neighbors import KernelDensity
from sklearn.svm import OneClassSVM

from thesis_lib.experiments.jobs import resolve_job
from thesis_lib.selectors.learning_progress import LearningProgressConfig
from thesis_lib.selectors.mega import MegaConfig
from thesis_lib.selectors.models.density import sum_kernel
from thesis_lib.selectors.models.skills import SkillModel, SkillModelConfig
from thesis_lib.selectors.models.target import Target, TargetConfig
from thesis_lib.selectors.models.validity import ValidityConfig, ValidityModel
from thesis_lib.selectors.rare_failures import RareFailuresConfig
from thesis_lib.selectors.team import TeamDisagreementConfig
from thesis_lib.selectors.uniform_difficulty import UniformDifficultyConfig
from thesis_lib.selectors.value_disagreement import ValueDisagreementConfig

POINTS = np.array([[0.0, 0], [3, 0], [6, 0], [9, 0]])
VISITS = np.repeat(POINTS, [70, 15, 10, 5], axis=0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fit_validity(achieved, **settings):
    model, context = (
        ValidityModel([ValidityConfig(**settings)], create_spec()),
        FakeContext(achieved),
    )
    context.sample_goals = lambda source, count: context.achieved
    model.start_fit(context)
    model.finish_fit()
    return model


def create_target(**settings):
    return Target([TargetConfig(**settings)], create_spec())


@pytest.mark.parametrize(("bandwidth", "nu"), [(1, 0.01), (0.3, 0.2), (0.3, 0.6)])
def test_validity_matches_scikit_learn(rng, bandwidth, nu):
    achieved, queries = rng.normal(size=(600, 2)).astype("f"), rng.uniform(-4, 4, (200, 2))
    svm = OneClassSVM(gamma=1 / (2 * bandwidth**2), nu=nu).fit(achieved)
    offset = svm.offset_[0]
    expected = {
        "flat": svm.decision_function(queries),
        "gaussian": offset * np.log(svm.score_samples(queries).clip(1e-300) / offset),
    }
    # scikit-learn's score is a difference, which loses the digits of a very small sum.
    is_exact = {"flat": slice(None), "gaussian": svm.score_samples(queries) > 1e-6}
    for tail, indices in is_exact.items():
        model = fit_validity(achieved, bandwidth=bandwidth, nu=nu, sharpness=offset, tail=tail)
        actual = model.compute_logits(to_batch(queries))[0].numpy()
        tolerance = 1e-5 * (tail == "gaussian")
        np.testing.assert_allclose(actual[indices], expected[tail][indices], tolerance, 1e-4)


@pytest.mark.parametrize("sharpness", [None, 10])
def test_validity_is_high_among_achieved_goals_and_low_far_from_them(rng, sharpness):
    model = fit_validity(rng.uniform(0, 2, (1000, 2)), sharpness=sharpness, bandwidth=1, nu=0.05)
    inside, outside = model.compute_logits(to_batch([[1.0, 1], [5, 5]]))[0].sigmoid()
    assert inside > 0.5 and outside < 0.01


def test_validity_fits_an_agent_that_has_not_moved():
    model = fit_validity(np.zeros((100, 2)), sharpness=None)
    assert model.compute_logits(torch.zeros(1, 1, 2)).isfinite().all()


@pytest.mark.parametrize("beta", [(5, 1), (3, 1.5), (2, 2), (1.5, 3), (1, 5)])
def test_the_skill_term_is_the_beta_density(beta):
    logits, target = torch.linspace(-6, 6, 25)[None], create_target(beta=beta, temperature=3)
    expected = 3 * stats.beta(*beta).pdf(logits.sigmoid())
    np.testing.assert_allclose(target.compute_log_skills(logits), expected, 1e-3, 1e-6)
    extreme = torch.tensor([[-200.0, 200.0]], requires_grad=True)
    target.compute_log_skills(extreme).sum().backward()
    assert extreme.grad.isfinite().all()


def test_the_crisp_and_band_targets_favour_intermediate_probabilities():
    logits = torch.tensor([[0.05, 0.25, 0.42, 0.58, 0.75, 0.95]]).logit()
    crisp = create_target(skills="crisp", temperature=1).compute_log_skills(logits)
    np.testing.assert_allclose(crisp[0], [0, 0, 1, 1, 0, 0], atol=0.03)
    band = create_target(skills="band", band=(0.1, 0.9)).compute_log_skills(logits)
    assert band[0].exp().tolist() == [0, 1, 1, 1, 1, 0]


def test_the_target_is_skills_times_validity(rng):
    target, goals = create_target(temperature=2), to_batch(rng.uniform(-2, 2, (50, 2)))
    target.validity_model = fit_validity(rng.normal(size=(200, 2)))
    success = target.skill_model.compute_logits(goals).sigmoid()
    validity = target.validity_model.compute_logits(goals).sigmoid()
    expected = (2 * 6 * success * (1 - success)).exp() * validity
    np.testing.assert_allclose(target.compute_log_density(goals).exp(), expected, 1e-4)


def fit_skills(goals, successes, **settings):
    model = SkillModel([SkillModelConfig(**settings)], create_spec())
    model.fit(FakeContext(goals, goals, successes))
    return lambda points: model.compute_logits(to_batch(points))[0].sigmoid()


@pytest.mark.parametrize(("balance", "expected"), [(False, 0.2), (True, 0.5)])
@pytest.mark.parametrize("history", [300, 3000])
def test_the_skill_model_learns_the_rate_or_the_balanced_one(rng, balance, expected, history):
    goals, settings = (
        rng.normal(size=(1000, 2)),
        {"hidden": (8,), "updates": 400, "history": history},
    )
    predict = fit_skills(
        goals, np.arange(1000) % 5 == 0, balance=balance, learning_rate=0.01, **settings
    )
    assert predict(goals).mean().item() == pytest.approx(expected, abs=0.05)


def test_the_skill_model_follows_recent_outcomes(rng):
    goals = rng.uniform(-2, 2, (2000, 2))
    successes = (goals[:, 0] > 0) ^ (np.arange(2000) < 1500)
    left, right = fit_skills(goals, successes, updates=200, history=500)([[-1.0, 0], [1, 0]])
    assert left < 0.1 and right > 0.9


def test_the_density_matches_scikit_learn(rng):
    samples, points = rng.normal(size=(500, 2)), rng.normal(size=(40, 2))
    expected = np.exp(KernelDensity(bandwidth=0.3).fit(samples).score_samples(points))
    actual = sum_kernel(to_batch(points), to_batch(samples), torch.tensor([[0.3]]))[0]
    np.testing.assert_allclose(actual / (500 * 2 * np.pi * 0.09), expected, 1e-4)


@pytest.mark.parametrize(
    ("values", "expected"), [((0, 0, 0), 2), ((0, 0, -9), 1), ((-7, -8, -9), 0)]
)
def test_mega_takes_the_rarest_goal_above_the_cutoff(values, expected):
    achieved = np.repeat([[0.0, 0], [1, 0], [2, 0]], [60, 28, 12], axis=0)
    context = FakeContext(
        achieved, get_values=lambda goals: np.take(values, goals[:, 0].astype(int))
    )
    assert (select_goals(create_selector(MegaConfig()), context, 16) == [expected, 0]).all()


def test_megas_cutoff_follows_success_within_its_bounds():
    mega = create_selector(MegaConfig(cutoff=-3))
    select_goals(mega, FakeContext(np.eye(2), get_values=lambda goals: 0 * goals[:, 0] - 5.5), 1)
    cutoffs = [
        mega.update(SimpleNamespace(successes=torch.full((1, 10), success)), None)[
            "q_cutoff"
        ].item()
        for success in [True] * 4 + [False] * 4
    ]
    assert cutoffs == [-4, -5, -5.5, -5.5, -4.5, -3.5, -3, -3]


def measure_shares(selector, context):
    goals = np.concatenate([select_goals(selector, context, 400) for _ in range(10)])
    return (goals[:, :1] == POINTS[:, 0]).mean(0)


def sample_outcomes(rates, rng, count=500):
    """Return goals at the four points in turn, each reached at its point's rate."""
    return np.tile(POINTS, (count, 1)), (rng.random((count, 4)) < rates).ravel()


@pytest.mark.parametrize(("alpha", "expected"), [(-1, [0.25] * 4), (0, [0.7, 0.15, 0.1, 0.05])])
@pytest.mark.parametrize("config_class", [LearningProgressConfig, UniformDifficultyConfig])
def test_before_any_outcome_goals_follow_the_density_alone(config_class, alpha, expected):
    selector, context = (
        create_selector(config_class(alpha=alpha)),
        FakeContext(VISITS, np.empty((0, 2))),
    )
    np.testing.assert_allclose(measure_shares(selector, context), expected, atol=0.03)


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ([1, 0, 1, 0], [1, 1, 0, 0], [0.05, 0.45, 0.45, 0.05]),  # mastered, learnt, forgotten, not
        ([0, 0, 0, 0], [0, 0, 0, 0], [0.25] * 4),
    ],
)
def test_learning_progress_aims_where_success_rises_or_falls(rng, earlier, later, expected):
    windows = [sample_outcomes(rates, rng) for rates in ([0, 1, 0, 1], earlier, later)]
    context = FakeContext(VISITS, *map(np.concatenate, zip(*windows, strict=True)))
    selector = create_selector(LearningProgressConfig(window=2000, random_share=0.2))
    np.testing.assert_allclose(measure_shares(selector, context), expected, atol=0.03)


def test_uniform_difficulty_gives_each_level_the_same_share(rng):
    model = {"history": 2000, "updates": 500, "learning_rate": 0.01}
    selector = create_selector(UniformDifficultyConfig(levels=3, skill_model=model))
    selector.update(None, context := FakeContext(VISITS, *sample_outcomes([1, 1, 0.5, 0], rng)))
    expected = [1 / 6, 1 / 6, 1 / 3, 1 / 3]
    np.testing.assert_allclose(measure_shares(selector, context), expected, atol=0.03)


@pytest.mark.parametrize(
    ("rates", "weights"),
    [([0, 0, 0, 0], [1 / 70, 1 / 15, 1 / 10, 1 / 5]), ([0, 1, 0.5, 1], [1 / 70, 0, 0.5 / 10, 0])],
)
def test_rare_failures_favours_squares_by_rarity_times_failure(rng, rates, weights):
    selector = create_selector(RareFailuresConfig(failure=1, history=2500))
    shares = measure_shares(selector, FakeContext(VISITS, *sample_outcomes(rates, rng)))
    np.testing.assert_allclose(shares, weights / np.sum(weights), atol=0.03)


def test_value_disagreement_aims_by_the_critics_deviation():
    context = FakeContext(VISITS, get_values=lambda goals: -20 + np.outer([-1, 0, 1], goals[:, 0]))
    selector = create_selector(ValueDisagreementConfig(power=1, candidates=2000))
    expected = POINTS[:, 0] / POINTS[:, 0].sum()
    np.testing.assert_allclose(measure_shares(selector, context), expected, atol=0.03)


def test_a_team_ignores_an_even_chance_on_which_all_agree():
    config = TeamDisagreementConfig(agents=2, target={"support": "none"})
    target = create_selector(config, run_count=8).target
    *_, matrix, bias = target.skill_model.network.get_weights()
    matrix.zero_()
    bias[:, 0, 0] = torch.tensor([0.5, 0.5, 0.99, 0.99, 0.1, 0.9, 0.3, 0.7]).logit()
    even, mastered, far, near = target.compute_log_density(torch.zeros(8, 1, 2)).view(4, 2).numpy()
    np.testing.assert_allclose(even, mastered)
    np.testing.assert_allclose(far - near, np.log(4), atol=0.01)


@pytest.mark.parametrize(("drift", "expected"), [(0.07, 0), (0.05, 8)])
def test_the_switch_follows_the_drift(drift, expected):
    overrides = {"goals": {"settled": 0.06, "difficulty": {"sampler": {"source": "achieved"}}}}
    selector = create_selector(resolve_job("maze0", "droide+switch", overrides).settings.goals)
    goals = select_goals(selector, FakeContext(VISITS, drift=drift), 8)
    assert np.isin(goals[:, 0], POINTS[:, 0]).sum() == expected


def select_latent_goals(method, achieved, has_edge=False):
    """Return goals after episodes on goals from the prior, which succeed left of an edge."""
    selector = create_selector(resolve_job("maze0", method, {}).settings.goals)
    rng = np.random.default_rng(0)
    goals = rng.normal(size=(300, 2))
    context = FakeContext(
        achieved, goals, has_edge & (goals[:, 0] + rng.normal(0, 0.15, 300) < 0.7)
    )
    for context.step in range(0, 40_000, 4000):
        selector.update(None, context)
    return select_goals(selector, context, 300)


def test_plain_droide_draws_its_goals_from_the_prior():
    goals = select_latent_goals("droide", np.full((9, 2), 5.0))
    np.testing.assert_allclose([goals.mean(0), goals.std(0)], [[0, 0], [1, 1]], atol=0.15)


@pytest.mark.parametrize("method", ["droide+mega", "droide+skewfit"])
def test_density_criteria_choose_prior_samples_that_were_rarely_achieved(method):
    goals = select_latent_goals(
        method, np.random.default_rng(1).uniform([-5, -5], [0, 5], (5000, 2))
    )
    assert (goals[:, 0] > 0).mean() > 0.95 and np.abs(goals).max() < 5


def test_goalgans_criterion_chooses_prior_samples_at_the_edge_of_success():
    goals = select_latent_goals("droide+goalgan", np.zeros((9, 2)), has_edge=True)
    assert np.median(np.abs(goals[:, 0] - 0.7)) < 0.2


def test_svggs_criterion_favours_the_edge_of_success_as_its_formula_says():
    x = np.linspace(-5, 5, 1001)
    odds = stats.norm.pdf(x) * np.exp(stats.beta.pdf(stats.norm.cdf(0.7 - x, scale=0.15), 2, 2))
    expected = odds[np.abs(x - 0.7) < 0.3].sum() / odds.sum()  # 0.37; the prior's share is 0.19
    goals = select_latent_goals("droide+svgg", np.zeros((9, 2)), has_edge=True)
    assert (np.abs(goals[:, 0] - 0.7) < 0.3).mean() == pytest.approx(expected, abs=0.08)


def test_goalgans_criterion_falls_back_on_the_prior_when_no_goal_is_in_its_band():
    assert select_latent_goals("droide+goalgan", np.zeros((9, 2))).std(0).min() > 0.8


@pytest.mark.parametrize("scale", [0.05, 1, 8])
@pytest.mark.parametrize("sharpness", [3, 20, None])
def test_validity_draws_a_far_particle_back(rng, scale, sharpness):
    achieved = rng.uniform(0, scale, (300, 2))
    model = fit_validity(achieved, bandwidth=0.4 * scale, sharpness=sharpness)
    points = to_batch(scale * np.array([[5.0, 0.5], [0.5, -200]])).requires_grad_()
    torch.nn.functional.logsigmoid(model.compute_logits(points)).sum().backward()
    assert points.grad[0, 0, 0] * scale < -1 and points.grad[0, 1, 1] * scale > 1
