"""The survey's families: each one's defining mechanism, and that each works as any method does."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import PIL.Image
import pytest
import torch
from helpers import (
    FakeContext,
    assert_same_run,
    create_episodes,
    create_selector,
    create_spec,
    resolve_smoke_job,
    run_trainer,
    select_goals,
    store_episodes,
    to_batch,
)

import thesis_lib as tl
from thesis_lib import cli
from thesis_lib.analysis.explorer import Explorer
from thesis_lib.analysis.survey_scores import compute_survey_scores
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.types import Shape, Transitions
from thesis_lib.envs import partner
from thesis_lib.envs.playground import Scene
from thesis_lib.experiments.methods import SURVEY_METHODS
from thesis_lib.experiments.playback import play_stored_policy
from thesis_lib.goal_spaces.language import imagine_sentences
from thesis_lib.learners.contrastive import compute_infonce_losses
from thesis_lib.learners.relabelling import RowSample
from thesis_lib.rewards import discriminator, dynamical_distance, novelty, similarity
from thesis_lib.rewards.geodesic import compute_geodesic_ratios
from thesis_lib.rewards.registry import REWARD_MODELS
from thesis_lib.selectors.bandit import BanditConfig
from thesis_lib.selectors.cell_archive import CellArchiveConfig
from thesis_lib.selectors.diverse_buffer import DiverseBufferConfig
from thesis_lib.selectors.group_progress import GroupProgressConfig
from thesis_lib.selectors.teacher import TeacherConfig

ENVS = dict.fromkeys([*SURVEY_METHODS, "droide+geodesic"], "maze0")
ENVS |= dict.fromkeys(["curious", "decstr", "imagine"], "playground")


def create_rng():
    return RandomStream([0], "test")


def train_trainer(method, **overrides):
    return run_trainer([resolve_smoke_job(ENVS[method], method, **overrides)])


def sample_rows(trainer, count=512):
    learner, replay, rng = trainer.learner, trainer.replay, create_rng()
    slots = learner.episode_sampler.sample_slots(replay, replay.stop, count, rng)
    return learner.relabeller.sample_rows(replay, slots, replay.stop, rng)


def fit_reward(config, states, goals, iteration_count):
    """Return a reward function that has learnt from these episodes, and their replay."""
    shape = Shape(states.shape[2], goals.shape[1], 2, states.shape[1] - 1)
    achieved = (
        states if shape.observation == shape.goal else np.zeros((*states.shape[:2], shape.goal))
    )
    actions = np.zeros((len(states), shape.horizon, 2))
    replay = store_episodes(create_episodes(achieved, actions, goals, states), shape)
    reward, rng = REWARD_MODELS[type(config)]([config], create_spec(shape), None), create_rng()
    for _ in range(iteration_count):
        reward.update(replay, 0, rng)
    return reward


def compute_rewards(reward, states, goals, infos=None):
    states, goals = (to_batch(np.array(x, float)) for x in (states, goals))
    false = torch.zeros(goals.shape[:2], dtype=torch.bool)
    transitions = Transitions(states, None, states, states, goals, false, false, infos)
    return reward.compute_reward(transitions, goals)[0].numpy()


class OneHotContext(FakeContext):
    """Goals are one-hot, and each is a group."""

    def __init__(self, arms, successes):
        self.arm_count = max(arms) + 1
        super().__init__(np.zeros((1, 2)))
        self.outcomes = np.eye(self.arm_count)[arms], np.array(successes, bool)

    def get_outcomes(self, count):
        goals, successes = (to_batch(x[-count:]) for x in self.outcomes)
        return goals, successes, torch.ones(goals.shape[1], dtype=torch.bool)

    def sample_goals(self, source, count):
        return torch.eye(self.arm_count)[self.rng.sample_integers(self.arm_count, count)]

    def group_goals(self, goals):
        return goals


@pytest.mark.parametrize("method", ENVS)
def test_a_family_resumes_exactly_and_its_stored_policy_scores_as_it_did(
    train_smoke_run, iterations, checkpoint_every_iteration, tmp_path, method
):
    options = {"env": ENVS[method], "method": method, "steps": 3840}
    reference_run = train_smoke_run(out="reference", **options).one()
    iterations.count, iterations.stop_at = 0, 4 if ENVS[method] == "maze0" else 6
    with pytest.raises(KeyboardInterrupt):
        train_smoke_run(**options)
    train_smoke_run(**options)
    resumed = tl.load(tmp_path / "runs").one()
    assert_same_run(resumed, reference_run)
    assert resumed.record["metrics"] == reference_run.record["metrics"]
    coverage = play_stored_policy(resumed).successes.mean()
    assert coverage == pytest.approx(resumed.record["curve"]["coverage"][-1], abs=0.021)


@pytest.mark.parametrize("method", ["imagine", "hiro", "agent57", "amigo"])
def test_a_familys_run_does_not_depend_on_its_companions(train_smoke_run, method):
    alone = train_smoke_run(ENVS[method], method, "alone", 2880, seeds=[1]).one()
    batched = train_smoke_run(ENVS[method], method, "batch", 2880, seeds=[0, 1]).one(seed=1)
    for name, array in alone.load_arrays().items():
        np.testing.assert_allclose(batched.load_arrays()[name], array, atol=1e-3, err_msg=name)


@pytest.mark.parametrize("method", ["learned-distance", "contrastive", "amigo"])
def test_a_family_on_a_gymnasium_environment_keeps_its_measured_units(train_smoke_run, method):
    options = {"env_settings": {"horizon": 10}, "learner": {"parallel_episodes": 20}}
    run = train_smoke_run("thesis_lib/PointMaze-v0", method, steps=1800, **options).one()
    assert run.settings.learner.space and not run.record["failure"]
    assert run.settings.learner.kind == ("contrastive" if method == "contrastive" else "gymnasium")


@pytest.mark.parametrize("method", ["imagine", "diayn", "best"])
def test_the_explorer_and_a_video_show_a_familys_run(train_smoke_run, tmp_path, method):
    runs = train_smoke_run(ENVS.get(method, "playground"), method, steps=1920)
    explorer = Explorer(runs)
    assert explorer.picture.value and "record_video" in explorer.note.value
    with PIL.Image.open(runs.record_video(tmp_path / "run.gif", episodes=1)) as video:
        assert video.n_frames > 1


@pytest.mark.parametrize(("method", "env"), ENVS.items())
def test_the_command_line_trains_a_family(tmp_path, capsys, method, env):
    command = f"train --env {env} --method {method} --steps 1500 --profile smoke --out"
    with pytest.raises(SystemExit, match="0"):
        cli.main([*command.split(), str(tmp_path)])
    assert f"{env} {method}" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("env", "method", "settings", "message"),
    [
        ("maze0", "curious", {}, "need a playground as `env`"),
        ("playground", "diayn", {}, "need a maze as `env`"),
        ("playground", "hac", {}, "a hierarchy needs a point maze"),
        ("playground", "discern", {}, "playground has no frames"),
        ("playground", "curious", {"goals": {"kind": "mega"}}, "needs goals that are states"),
        ("maze0", "mega", {"goals": {"kind": "bandit"}}, "needs a `goal_space`"),
        ("maze0", "mega", {"learner": {"reward_model": {"kind": "geodesic"}}}, "decoder"),
        ("maze0", "learned-distance", {"learner": {"reward": "dense"}}, "not both"),
        ("maze0", "best", {"env_settings": {"distractors": 1}}, "`distractors` rule out"),
        ("maze0", "ngu", {"env_settings": {"horizon": 10_000}}, "lower `horizon`, whose square"),
        ("maze0", "contrastive", {"learner": {"batch_size": 50_000}}, "lower `batch_size`, whose"),
    ],
)
def test_parts_and_sizes_that_do_not_fit_are_named(train_smoke_run, env, method, settings, message):
    with pytest.raises(ValueError, match=message):
        train_smoke_run(env, method, **settings)


def test_a_metric_is_averaged_until_the_goals_are_mastered():
    steps = {"env": "playground", "method": "curious", "step": [1000, 2000, 3000]}
    coverages = ([0.5, 0.95, 1], [0.1, 0.2, 0.3])
    curves = pd.concat(
        pd.DataFrame(steps | {"seed": seed, "coverage": x, "seconds": 1})
        for seed, x in enumerate(coverages)
    ).reset_index(drop=True)
    metrics = curves[[*steps, "seed"]].assign(distractor_share=[0.1, 0.2, 0.9] * 2)
    runs = SimpleNamespace(curves=curves, metrics=metrics, runs=[])
    assert compute_survey_scores(runs).distractor_share.tolist() == pytest.approx([0.15, 0.4])


def test_curious_chooses_the_modules_whose_success_rate_changes():
    # Mastered, impossible, improving, and being forgotten.
    earlier, later = [1, 0, 0, 1], [1, 0, 1, 0]
    context = OneHotContext([0, 1, 2, 3] * 20, earlier * 10 + later * 10)
    config = GroupProgressConfig(window=10, random_share=0.2)
    shares = select_goals(create_selector(config), context, 5000).mean(0)
    np.testing.assert_allclose(shares, [0.05, 0.05, 0.45, 0.45], atol=0.02)
    config = config.model_copy(update={"favours_failure": True})
    shares = select_goals(create_selector(config), context, 5000).mean(0)
    np.testing.assert_allclose(shares, [0.05, 0.05, 0.05, 0.85], atol=0.02)


def test_curious_relabels_a_state_as_a_goal_of_each_module_that_it_reaches():
    trainer = train_trainer("curious")
    space, rows = trainer.goal_space, trainer.replay.sample_states(2000, create_rng())
    goals = space.relabel_goals(rows, create_rng())
    assert space.is_reached(rows.goals, goals, rows.infos).all()
    assert space.is_reached(rows.goals, goals.roll(1, 1), rows.infos).float().mean() < 0.5
    np.testing.assert_allclose(space.group_goals(goals, slice(1)).mean(1), space.shares, atol=0.03)


def test_decstr_pursues_the_discovered_configurations_and_groups_them_by_age():
    trainer = train_trainer("decstr")
    space, replay = trainer.goal_space, trainer.replay
    achieved = replay.split_columns(replay.table[0, :, :-1]).goals.flatten(0, 1).tolist()
    discovered = list(dict.fromkeys(map(tuple, achieved)))
    prior = space.sample_prior_goals(2000, create_rng(), slice(1))
    assert set(map(tuple, prior[0].tolist())) == set(discovered)
    buckets = space.group_goals(to_batch(discovered), slice(1))[0].argmax(1).tolist()
    assert buckets == sorted(buckets) and set(buckets) == set(range(5))


def test_imagine_composes_new_sentences_from_equivalent_words():
    known = [("grasp", "red", "ball"), ("grasp", "red", "block"), ("grasp", "blue", "block")]
    assert imagine_sentences(known) == [("grasp", "blue", "ball")]
    assert set(partner.HELD_OUT_SENTENCES) <= set(imagine_sentences(partner.SPOKEN_SENTENCES))


@pytest.mark.parametrize("start", [None, 1])
def test_only_imagination_gives_the_agent_held_out_sentences(start):
    trainer = train_trainer("imagine", goal_space={"imagination_start": start}, steps=9600)
    goals = trainer.selection.history.goals[0, :, None]
    held_out = to_batch(partner.encode_sentences(partner.HELD_OUT_SENTENCES))
    assert (goals == held_out).all(-1).any() == (start is not None)


def test_imagines_reward_learns_what_the_partner_says():
    trainer = train_trainer("imagine", goal_space={"classifier": {"updates": 40}}, steps=9600)
    observations = trainer.replay.sample_states(2000, create_rng()).observations
    goals = to_batch(partner.encode_sentences([("go", "left")] * 2000))
    expected = Scene.parse(observations).positions[..., 0, 0] < -partner.SIDE_DISTANCE
    actual = trainer.goal_space.is_reached(None, goals, observations)
    assert actual[expected].float().mean() > 0.8 and actual[~expected].float().mean() < 0.1


def test_agent57s_bandit_prefers_the_mixture_with_the_extrinsic_reward():
    context = OneHotContext([0, 1, 2] * 50, [0, 1, 0] * 50)
    shares = select_goals(create_selector(BanditConfig(random_share=0.3)), context, 5000).mean(0)
    np.testing.assert_allclose(shares, [0.1, 0.8, 0.1], atol=0.02)
    # Without a reward, it tries the arm with the fewest pulls.
    context = OneHotContext([0] * 9 + [1] + [2] * 9, [0] * 19)
    assert select_goals(create_selector(BanditConfig(random_share=0)), context, 9)[:, 1].all()


def test_ngus_novelty_falls_with_each_visit_and_is_weighted_by_the_mixture():
    path = torch.tensor([[0.0], [0], [0], [100]])
    expected = np.array([1, 2, 3, 1]) ** -0.5
    np.testing.assert_allclose(novelty.compute_episodic_novelty(path, 0.5), expected, atol=1e-3)
    states = np.random.default_rng(0).uniform(0, 1, (20, 10, 2))
    reward = fit_reward(novelty.NoveltyConfig(), states, np.eye(3)[[0] * 20], 0)
    reward.predictor.fit(reward.compute_errors, to_batch(states.reshape(-1, 2).repeat(60, 0)))
    reward.error_mean[:] = reward.compute_errors(to_batch(states[0])).max()
    reward.error_std[:] = 1e-3
    infos = to_batch([[1.0, 0.5]] * 3)
    familiar, new = (
        compute_rewards(reward, [x] * 3, np.eye(3), infos) for x in (states[0, 0], [5, 5])
    )
    np.testing.assert_allclose(familiar, [1, 1.075, 1.15], 1e-5)
    np.testing.assert_allclose(new - 1, 5 * (familiar - 1), 1e-5)


def test_diayn_rewards_a_state_that_tells_its_skill():
    skills = np.eye(4)[np.arange(40) % 4]
    # The last two skills visit the same state.
    states = np.array([[-1, 0], [1, 0], [0, 1], [0, 1]], float)
    config = discriminator.DiscriminatorConfig()
    reward = fit_reward(config, (skills @ states)[:, None].repeat(5, 1), skills, 15)
    rewards = compute_rewards(reward, states, np.eye(4))
    np.testing.assert_allclose(rewards, np.log([4, 4, 2, 2]), atol=0.15)
    assert compute_rewards(reward, states[:1], np.eye(4)[1:2]) < -3


def test_skills_that_end_alike_score_at_chance():
    task = train_trainer("diayn", steps=30).envs[0]
    state, goal_state = task.sample_test_goals([np.random.default_rng(0)])
    skills = goal_state.achieved_goals
    assert task.is_success(state, skills).float().mean() < 0.15
    apart = state.achieved_goals + 10 * skills.argmax(-1, keepdim=True)
    assert task.is_success(state._replace(achieved_goals=apart), skills).all()


def test_discerns_reward_ignores_what_the_agent_cannot_control():
    rng = np.random.default_rng(0)
    controlled = rng.uniform(-1, 1, (500, 1))
    goals, last_states = (np.hstack([controlled, rng.uniform(-3, 3, (500, 1))]) for _ in range(2))
    config = similarity.SimilarityConfig(hindsight_share=0)
    reward = fit_reward(config, last_states[:, None].repeat(4, 1), goals, 30)
    # The first state is the further one by Euclidean distance.
    matching, other = compute_rewards(reward, [[0.5, -2], [-0.5, 2]], [[0.5, 2]] * 2)
    assert matching > -0.1 and other < -0.8


def test_discerns_buffer_grows_more_diverse_than_the_visits():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(32, 31, 2)) * np.where(rng.random((32, 31, 1)) < 0.9, 0.01, 1)
    context, selector = FakeContext(states[0]), create_selector(DiverseBufferConfig())
    select_goals(selector, context, 1)
    for _ in range(100):
        selector.update(create_episodes(states, states[:, 1:], states[:, 0]), context)
    assert (np.abs(select_goals(selector, context, 1000)).max(1) > 0.1).mean() > 0.5


def test_the_learned_distance_follows_the_path_around_a_bend():
    angles = np.linspace(0, 1.9 * np.pi, 21)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    config = dynamical_distance.DynamicalDistanceConfig()
    reward = fit_reward(config, circle[None], circle[:1], 40)
    rewards = compute_rewards(reward, circle[[0, 0, 0]], circle[[3, 10, 20]])
    np.testing.assert_allclose(-dynamical_distance.STEP_UNIT * rewards, [3, 10, 20], atol=1.5)


def test_the_contrastive_loss_is_the_cross_entropy_of_distances():
    states, goals = torch.randn(2, 1, 4, 9, generator=torch.Generator().manual_seed(0))
    logits = -torch.cdist(states[0].T, goals[0].T)
    expected = torch.nn.functional.cross_entropy(logits, torch.arange(9), reduction="none")
    expected += 0.1 * logits.logsumexp(1).square()
    torch.testing.assert_close(compute_infonce_losses(states, goals, 0.1)[0], expected)


def test_contrastive_futures_are_geometric_within_their_episode():
    trainer = train_trainer("contrastive", steps=960, learner={"discount": 0.5})
    replay, first = trainer.replay, torch.zeros(1, 4000, dtype=torch.long)
    replay.split_columns(replay.table).goals[..., 0] = torch.arange(replay.stride)
    sample = RowSample(first + 27, first, first + 27, first + 3)
    times = trainer.learner.create_batch(replay, sample, create_rng()).extras["future"][0, :, 0]
    shares = (times.long() - 28).bincount() / 4000
    np.testing.assert_allclose(shares, np.array([4, 2, 1]) / 7, atol=0.02)


def test_go_explore_returns_to_cells_by_the_episodes_that_saw_them():
    selector = create_selector(CellArchiveConfig())
    selector.is_filled, states = True, np.zeros((15, 31, 2))
    # One cell is seen by 15 episodes, and another by 3, however long each stays.
    states[:3, 1:] = 5
    selector.update(create_episodes(states, states[:, 1:], states[:, 0]), None)
    goals = select_goals(selector, FakeContext(states[0]), 5000)
    assert (goals[:, 0] == 5).mean() == pytest.approx(2 / 3, abs=0.02)


def test_go_explore_acts_at_random_once_it_has_returned():
    exploration = train_trainer("go-explore").exploration
    noise = exploration.sample_noise(1000, create_rng())[0]
    for steps_at_goal, share in ((0, 0.02), (1, 1)):
        actions = exploration.perturb(torch.zeros(1, 1000, 2), noise, steps_at_goal)
        is_random = (actions == noise.random_actions).all(-1)
        assert is_random.float().mean() == pytest.approx(share, abs=0.01)


def test_a_subgoal_lasts_for_its_interval_and_lies_within_reach():
    trainer = train_trainer("hac", learner={"subgoal_steps": 5, "reach": 1.5})
    rows = torch.arange(30)[None] + 100 * trainer.replay.stride
    subgoals = trainer.learner.get_subgoals(trainer.replay, rows)[0].view(6, 5, 2)
    assert (subgoals == subgoals[:, :1]).all() and len(subgoals[:, 0, 0].unique()) == 6
    assert (subgoals[:, 0] - trainer.replay.get_rows(rows).goals[0, ::5]).abs().max() <= 1.5001


def test_hac_replays_reached_states_as_subgoals_and_penalises_missed_ones():
    trainer = train_trainer("hac", learner={"reach": 4})
    learner, replay, sample = trainer.learner, trainer.replay, sample_rows(trainer)
    rows, step_counts, actions, is_missed = learner.create_segments(replay, sample, create_rng())
    starts, ends = (replay.get_rows(x).goals for x in (rows, rows + step_counts))
    errors = (starts + 4 * actions - ends).norm(dim=-1)
    assert errors[~is_missed].max() < 1e-5 < learner.config.tolerance < errors[is_missed].min()
    _, batch = learner.create_batch(replay, sample, create_rng())
    penalised = batch.transitions.terminated
    assert penalised.any() and (batch.rewards[penalised] == -1).all()


def test_each_run_of_a_batch_has_its_own_subgoal_settings():
    changes = {"test_share": 0, "subgoal_noise": 0, "random_subgoal": 0, "manager_discount": 0.5}
    jobs = [resolve_smoke_job("maze0", "hac", steps=1920, learner=x) for x in ({}, changes)]
    batched, alone = (run_trainer(batch).learner for batch in (jobs, jobs[1:]))
    for name, array in alone.export_policy(0).items():
        np.testing.assert_allclose(batched.export_policy(1)[name], array, atol=1e-3, err_msg=name)
    assert not np.allclose(*(batched.export_policy(run)["manager/actor0"] for run in (0, 1)))


def test_hiro_relabels_a_subgoal_as_the_one_that_explains_the_actions():
    trainer = train_trainer("hiro", learner={"random_candidates": 8})
    learner, replay, sample = trainer.learner, trainer.replay, sample_rows(trainer)
    rows, step_counts, actions, _ = learner.create_segments(replay, sample, create_rng())
    original = learner.compute_offsets(replay, rows, learner.get_subgoals(replay, rows))
    offsets = torch.stack([actions, original], 2)
    corrected, stale = learner.compute_action_errors(replay, rows, step_counts, offsets).unbind(2)
    assert (corrected <= stale + 1e-5).all() and (corrected < stale).float().mean() > 0.5


def test_amigos_teacher_learns_goals_that_take_long_but_are_reached():
    context = FakeContext(np.random.default_rng(0).uniform(0, 3, (1000, 1)) * [1, 0])
    selector = create_selector(TeacherConfig())
    for _ in range(150):
        goals = select_goals(selector, context, 32)
        # The student advances by 0.25 per step, and a wall stops it at 2.
        states = np.minimum(np.minimum(0.25 * np.arange(31), 2)[:, None], goals[:, None])
        episodes = create_episodes(states, states[:, 1:], goals)
        metrics = selector.update(episodes._replace(successes=to_batch(goals[:, 0] < 2)), context)
        if metrics["step_threshold"] == 7:
            break
    assert metrics["step_threshold"] == 7
    # A third of the achieved goals lie there.
    distances = select_goals(selector, context, 1000)[:, 0]
    assert ((distances > 1) & (distances < 2)).mean() > 0.6


def test_geodesics_follow_the_decoders_manifold():
    angles = torch.linspace(0, 1.5 * np.pi, 50)
    nodes = torch.stack([angles.cos(), angles.sin()], 1)
    ratios = compute_geodesic_ratios(lambda latents: 7 * latents, nodes, 2)
    assert ratios[0, -1] == pytest.approx(1.5 * np.pi / np.sqrt(2), rel=0.01)
    line = torch.linspace(0, 1, 41)[:, None]
    ratios = compute_geodesic_ratios(torch.square, line, 2)
    # The decoder stretches the line by 2z, and by 1 at the median.
    np.testing.assert_allclose([ratios[0, 8], ratios[32, 40]], [0.2, 1.8], atol=0.06)
