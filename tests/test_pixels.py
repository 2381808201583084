from collections import defaultdict
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from helpers import assert_same_run
from hypothesis import given
from hypothesis import strategies as st

import thesis_lib as tl
from thesis_lib.analysis.latents import plot_reconstructions
from thesis_lib.core.random_streams import RandomStream
from thesis_lib.core.runtime import Runtime
from thesis_lib.envs.camera import Camera, get_camera
from thesis_lib.envs.frames import wrap_frames
from thesis_lib.envs.layout import generate_layout, load_layout
from thesis_lib.envs.pixel_maze import PixelMaze
from thesis_lib.goal_spaces.latents import LatentGoalSpace
from thesis_lib.representation.networks import resize_frames
from thesis_lib.representation.online import OnlineVae

FRAMED = partial(gymnasium.make, "thesis_lib/PointMaze-v0", frames=True)
METHODS = [
    "rig",
    "skewfit",
    *(f"droide{s}" for s in ("", "+mega", "+skewfit", "+goalgan", "+svgg", "+switch", "-best")),
    "droide-temporal",
]


def red(frames):
    return (frames == (255, 0, 0)).all(-1)


def assert_same_weights(one, other):
    a, b = (run._get_arrays("policy") for run in (one, other))
    assert "encoder0" in a
    np.testing.assert_equal(a, b)


def test_a_frame_shows_the_walls_and_the_agent():
    start, right, above = Camera(load_layout("maze0")).draw(np.array([[0.0, 0], [4, 0], [0, 4]]))
    assert start.shape == (82, 82, 3) and start.dtype == np.uint8
    assert set(map(tuple, start.reshape(-1, 3))) == {(255, 255, 255), (0, 0, 0), (255, 0, 0)}
    corners = [np.argwhere(red(frame))[0].tolist() for frame in (start, right, above)]
    assert corners == [[58, 13], [58, 58], [13, 13]]
    # The wall above the bottom row is open over the last cell only.
    assert np.flatnonzero(above[58, :, 0] == 0).tolist() == [*range(12, 59), 69]


@given(st.integers(1, 10), st.integers(1, 10), st.floats(0, 1), st.floats(0, 1))
def test_the_square_is_whole_wherever_the_agent_is(width, height, x, y):
    camera = Camera(generate_layout(width, height, seed=0))
    assert red(camera.draw(np.array([[x * width - 0.5, y * height - 0.5]]))).sum() == 100


def test_a_digest_comes_from_the_pixels_alone():
    camera, points = (
        get_camera(load_layout("maze0")),
        np.random.default_rng(0).uniform(-0.5, 4.5, (50, 2)),
    )
    assert camera.get_frames(points).digests == wrap_frames(camera.draw(points)).digests


def test_the_gymnasium_maze_gives_frames():
    env = FRAMED(render_mode="rgb_array").unwrapped
    check_env(env)
    observation, _ = env.reset(seed=0)
    np.testing.assert_array_equal(observation["frame"], env.render())
    assert (observation["goal_frame"] == Camera(load_layout("maze0")).draw(env.goal[None])).all()


@pytest.mark.parametrize("method", METHODS)
def test_training_never_reads_a_coordinate(train_smoke_run, monkeypatch, method):
    """With NaN coordinates and no success from the maze, the same weights are learnt."""
    train = partial(train_smoke_run, method=method, env_settings={"threshold": 1}, steps=2880)
    reference_run = train(out="reference_run").one()

    def hide_coordinates(encode):
        def encode_frames_alone(goal_space, state):
            hidden = {"observations": state.observations * np.nan, "hidden": None}
            return encode(
                goal_space, state._replace(achieved_goals=hidden["observations"], **hidden)
            )

        return encode_frames_alone

    for name in ("encode_goals", "encode_test_state"):
        monkeypatch.setattr(LatentGoalSpace, name, hide_coordinates(getattr(LatentGoalSpace, name)))
    monkeypatch.setattr(PixelMaze, "is_reached", lambda env, achieved, *_: achieved[..., 0] > 99)
    blind = train(out="blind").one()
    assert_same_weights(blind, reference_run)
    assert (
        max(reference_run.record["curve"]["coverage"]) > 0 == max(blind.record["curve"]["coverage"])
    )


def test_training_depends_on_the_frames(train_smoke_run, monkeypatch):
    reference_run, frames = (
        train_smoke_run(method="rig", out="reference_run").one(),
        Camera.get_frames,
    )
    monkeypatch.setattr(
        Camera, "get_frames", lambda camera, points: frames(camera, points[:, ::-1])
    )
    with pytest.raises(AssertionError):
        assert_same_weights(train_smoke_run(method="rig").one(), reference_run)


def test_test_goals_do_not_reach_the_vae(train_smoke_run):
    few, many = (
        train_smoke_run(method="droide", env_settings={"test_goals_per_cell": n}) for n in (1, 3)
    )
    assert_same_weights(few.one(), many.one())


def test_a_stored_policy_on_frames_reaches_the_goals_that_evaluation_recorded(train_smoke_run):
    run = train_smoke_run(
        method="droide", env_settings={"test_goals_per_cell": 8, "threshold": 0.6}
    ).one()
    env, policy = PixelMaze([run.settings.env], Runtime()), run.policy()
    state, goal_state = env.sample_test_goals([np.random.default_rng([0, 4])])
    goals, draw, nearest = goal_state.achieved_goals[0].numpy(), env.cameras[0].draw, np.inf
    for _ in range(30):
        moves = policy(draw(state.achieved_goals[0].numpy()), draw(goals))
        state = env.step(state, torch.tensor(moves / 0.95).float()[None])
        nearest = np.minimum(
            nearest, np.linalg.norm(state.achieved_goals[0].numpy() - goals, axis=1)
        )
    recorded = run.snapshots()[4800]["outcomes"]
    assert recorded.sum() > 3 and (recorded != (nearest < 0.6)).sum() <= 1
    with pytest.raises(ValueError, match="takes frames"):
        policy([[0.0, 0.0]], [[4.0, 0.0]])


def test_drift_is_the_mean_movement_of_the_probes_latents(train_smoke_run):
    run = train_smoke_run(method="droide").one()
    means = np.array([snapshot["latent_means"] for snapshot in run.snapshots().values()])
    moved = np.linalg.norm(np.diff(means, axis=0), axis=2).mean(1)
    assert run.record["curve"]["drift"][0] is None and moved.min() > 0.001
    np.testing.assert_allclose(run.record["curve"]["drift"][1:], moved, rtol=1e-3)


def noisy():
    """No frame repeats."""
    env, rng = FRAMED(horizon=10), np.random.default_rng(0)

    def speckle(observation):
        return observation | {
            "frame": observation["frame"] ^ rng.integers(8, size=(82, 82, 3), dtype=np.uint8)
        }

    return gymnasium.wrappers.TransformObservation(env, speckle, env.observation_space)


SMALL_MEMORY = {
    "representation": {"memory_megabytes": 0.23},
    "learner": {"parallel_episodes": 8},
    "env_settings": {"test_episodes": 2},
    "steps": 2400,
    "evaluations": 2,
}


@pytest.mark.parametrize(
    ("env", "options"),
    [("maze0", {}), ("maze0", {"learner": {"replay_capacity": 2000}}), (noisy, SMALL_MEMORY)],
)
def test_replay_never_serves_a_stale_latent(train_smoke_run, iterations, monkeypatch, env, options):
    frames_by_episode, store_frames, encoders = defaultdict(list), OnlineVae.store_frames, set()

    def record_frames(online, frames):
        for index, frame in enumerate(
            resize_frames(frames.draw([*range(len(frames.digests))]), 12)
        ):
            frames_by_episode[online.episode_count + index].append(frame)
        return store_frames(online, frames)

    def check_replay(trainer):
        replay, vae = trainer.replay, trainer.goal_space.representations[0].vae
        for number in range(replay.start.item(), replay.episode_count):
            columns = replay.split_columns(replay.table[0, number % replay.capacity])
            latents = vae.encode_frames(np.stack(frames_by_episode[number]))[0]
            for states in (columns.observations, columns.goals):
                np.testing.assert_allclose(states[:-1], latents, atol=1e-4)
            # The goal of a random episode is its last state; a selected goal is no frame's latent.
            assert (columns.goals[-1] == columns.goals[-2]).all() == (
                number < replay.hindsight_count
            )
        sampled = replay.sample_slots(replay.start, replay.stop, 999, RandomStream([0], "test"))
        assert set(sampled[0].tolist()) <= set(replay.list_slots(0).tolist())
        encoders.add(float(vae.acting_encoder.values.sum()))

    monkeypatch.setattr(OnlineVae, "store_frames", record_frames)
    iterations.callback = check_replay
    train_smoke_run(env, "droide", **options)
    assert len(encoders) >= 3


def test_frames_that_never_repeat_stay_within_the_cap(train_smoke_run, iterations):
    iterations.callback = (trainers := []).append
    assert train_smoke_run(noisy, "droide", **SMALL_MEMORY).one().record["failure"] is None
    replay, store = trainers[-1].replay, trainers[-1].goal_space.representations[0].store
    assert store.pixels.dtype == np.uint8 and store.pixels.nbytes < 0.23e6
    assert 0 < len(replay.list_slots(0)) * 11 <= store.capacity < replay.episode_count * 11


@pytest.mark.parametrize(("frozen_share", "last_step"), [(0, 7200), (0.2, 5760)])
def test_the_vae_follows_its_schedule(train_smoke_run, iterations, frozen_share, last_step):
    """B.2.1's third schedule, shortened tenfold."""
    iterations.callback = (trainers := []).append
    schedule = {"early_steps": 5000, "early_interval": 200, "interval": 500, "epochs": 1}
    schedule |= {"updates": 2, "frozen_share": frozen_share}
    train_smoke_run(method="rig", steps=7200, representation={"schedule": schedule})
    phase_count = len(range(0, 5000, 200)) + len(range(5000, last_step + 1, 500))
    beta_power = trainers[-1].goal_space.representations[0].vae.parameters.beta_powers[1].item()
    assert np.log(beta_power) / np.log(0.999) == pytest.approx(2 * phase_count, abs=0.1)


@pytest.mark.parametrize(
    ("method", "part"), [("droide", "vae"), ("droide", "weighting"), ("skewfit", "vae")]
)
def test_a_diverged_representation_fails_its_run_alone(train_smoke_run, iterations, method, part):
    def inject_failure(trainer):
        getattr(trainer.goal_space.representations[0], part).parameters.values.fill_(torch.nan)

    healthy = train_smoke_run(method=method, seeds=[0, 1], out="healthy")
    iterations.callback = inject_failure
    with pytest.warns(UserWarning, match="seed 0 stopped early"):
        runs = train_smoke_run(method=method, seeds=[0, 1])
    assert_same_run(runs.one(seed=1), healthy.one(seed=1))
    assert np.isnan(runs.curves.query("seed == 0").coverage.iloc[-1])


def test_an_own_selector_works_from_pixels(train_smoke_run):
    class Doubled(tl.Selector):
        def choose(self, starts, experience):
            return 2 * experience.prior_goals(len(starts))

    runs = train_smoke_run(method=Doubled, representation={"latent_size": 3})
    goals = runs.one().snapshots()[4800]["behavioural"]
    assert goals.shape[1] == 3 and goals.std() > 1.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": "generated-11x3-0"}, "more than the success threshold"),
        ({"env": "thesis_lib/PointMaze-v0"}, "needs the observation 'frame'"),
        ({"env_settings": {"test_goal": [9, 0]}}, "outside the maze"),
        ({"representation": {"memory_megabytes": 0.01}}, "raise it"),
        ({"representation": {"weighting": {"temperature": -1}}}, "greater than 0"),
        ({"representation": {"network": {"resolution": 4}}}, "`keypoints` need a resolution"),
        ({"representation": {"network": {"channels": [8] * 3, "stride": 2}}}, "at least 22"),
        ({"method": "random", "goals": {"source": "prior"}}, "need a `representation`"),
    ],
)
def test_bad_input_is_named(train_smoke_run, options, message):
    with pytest.raises(ValueError, match=message):
        train_smoke_run(**{"method": "droide"} | options)


def test_a_distractor_has_the_agents_colour_and_about_its_area():
    camera = Camera(load_layout("maze0"), is_textured=True)
    alone, distracted = camera.draw(np.zeros((1, 2))), camera.draw(np.array([[0, 0, 1.0, -1]]))
    assert red(alone).sum() == 100 and red(distracted).sum() == 196
    assert len(np.unique(alone.reshape(-1, 3), axis=0)) > 300


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ("maze0", {"env_settings": {"textured": True, "distractors": 1}, "steps": 1920}),
        (
            "thesis_lib/FetchReachCamera-v0",
            {
                "env_settings": {"test_episodes": 2, "horizon": 5},
                "learner": {"parallel_episodes": 8, "random_steps": 40, "warm_up": 40},
                "representation": {"latent_size": 3},
                "steps": 160,
            },
        ),
    ],
)
def test_scenes_whose_frames_rarely_repeat_train(train_smoke_run, iterations, env, options):
    iterations.callback = (trainers := []).append
    run = train_smoke_run(env, "droide-temporal", evaluations=2, **options).one()
    assert run.record["failure"] is None
    assert trainers[-1].goal_space.representations[0].store.slot_count > 0.9 * options["steps"]


def test_the_cameras_goal_frame_shows_the_arm_at_the_goal():
    env = gymnasium.make("thesis_lib/FetchReachCamera-v0", coarse=True)
    check_env(env.unwrapped, skip_render_check=True)
    observation, _ = env.reset(seed=0)
    differences = []
    for _ in range(15):
        differences.append(np.abs(observation["frame"] - observation["goal_frame"].astype(int)))
        offset = observation["desired_goal"] - observation["achieved_goal"]
        observation, *_, info = env.step(np.append(10 * offset, 0))
    assert info["is_success"] and differences[-1].mean() < differences[0].mean() / 4


def test_the_last_snapshot_holds_frames_and_their_reconstructions(train_smoke_run):
    run = train_smoke_run(method="droide").one()
    *earlier, last = run.snapshots().values()
    drawn = plot_reconstructions(run).axes[4].images[0].get_array()
    np.testing.assert_array_equal(drawn, np.moveaxis(last["reconstructions"][0], 0, -1))
    assert last["frames"].shape == last["reconstructions"].shape == (4, 3, 12, 12)
    assert np.abs(last["frames"].astype(int) - last["reconstructions"]).mean() < 20
    assert not any("frames" in snapshot for snapshot in earlier)
