"""`tl.train` and the trainer behind it."""

import os
import subprocess
import sys
from functools import partial

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import AchievedGoals, assert_same_run, resolve_smoke_job, run_trainer

import thesis_lib as tl
from thesis_lib.experiments import planning
from thesis_lib.experiments.jobs import resolve_job
from thesis_lib.experiments.store import Store

KINDS = {
    "svgg": {"change": {"to": "maze1", "after": 0.7}},
    "metropolis": {"goals": {"sampler": {"kind": "metropolis"}}},
    "buffer": {"goals": {"sampler": {"kind": "buffer"}}},
    "mega": {"method": "mega", "learner": {"algorithm": "td3"}},
    "sac": {"method": "uniform-difficulty", "learner": {"algorithm": "sac"}},
    "goalgan": {"method": "goalgan", "learner": {"precision": "bfloat16"}},
    "droide": {"method": "droide+svgg", "change": {"to": "maze1", "after": 0.8}},
    "skewfit": {"method": "skewfit+skewfit", "learner": {"replay_capacity": 2000}},
    "best": {"method": "best", "env_settings": {"door": {"between": [[1, 0], [2, 0]]}}},
    "bounded": {"method": "best", "learner": {"replay_capacity": 1500}},
    "landmarks": {"method": "mega", "learner": {"landmarks": {}}},
    "progress": {"method": "best+progress"},
    "critics": {"method": "value-disagreement"},
    "team": {"method": "team-disagreement"},
    "droide-best": {"method": "droide-best"},
    "switch": {"method": "droide+switch", "representation": {"prior_components": 3}},
    "gymnasium": {
        "env": "thesis_lib/PointMaze-v0",
        "steps": 1800,
        "learner": {"parallel_episodes": 12},
    },
}


def test_the_interface(train_smoke_run, tmp_path):
    runs = train_smoke_run(seeds=[0, 1])
    columns = ["env", "method", "seed", "step", "coverage", "seconds", "final_step_success"]
    assert list(runs.curves) == [*columns, "visited"]
    assert runs.curves.groupby("seed").step.max().to_dict() == {0: 4800, 1: 4800}
    pd.testing.assert_frame_equal(tl.load(tmp_path / "runs").curves, runs.curves)
    metrics = runs.metrics.query("step == 4800")[["critic_loss", "q_value", "skill_loss"]]
    assert metrics.shape == (2, 3) and metrics.notna().all(axis=None)
    points = np.random.default_rng(0).uniform(0, 4, (7, 2))
    moves = runs.policy(seed=0)(points, points[::-1])
    assert moves.shape == (7, 2) and np.abs(moves).max() <= 0.95
    assert not np.allclose(moves, runs.policy(seed=1)(points, points[::-1]))
    np.testing.assert_allclose(runs.policy(seed=0)(points[0], points[-1]), moves[0], atol=1e-5)
    with pytest.raises(LookupError, match="2 runs match"):
        runs.policy()
    last = runs.one(seed=0).snapshots()[4800]
    assert {"behavioural", "achieved", "particles", "skills", "target", "validity"} <= set(last)
    assert last["outcomes"].mean() == runs.one(seed=0).record["curve"]["coverage"][-1]


@pytest.mark.parametrize("algorithm", ["ddpg", "sac"])
def test_a_stored_policy_acts_as_its_learner_did(train_smoke_run, iterations, algorithm):
    iterations.callback = (trainers := []).append
    policy = train_smoke_run(method="best", steps=1920, learner={"algorithm": algorithm}).policy()
    points = 4 * torch.rand(2, 1, 9, 2)
    expected, _ = trainers[-1].learner.select_actions(*points, None, None)
    np.testing.assert_allclose(policy(*points.numpy()), 0.95 * expected, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_an_interrupted_run_resumes_exactly(
    train_smoke_run, iterations, checkpoint_every_iteration, kind
):
    reference_run = train_smoke_run(out="reference", **KINDS[kind]).one()
    iteration_count, iterations.count, iterations.stop_at = iterations.count, 0, 4
    with pytest.raises(KeyboardInterrupt):
        train_smoke_run(**KINDS[kind])
    resumed = train_smoke_run(**KINDS[kind]).one()
    assert_same_run(resumed, reference_run)
    assert resumed.record["metrics"] == reference_run.record["metrics"]
    assert iterations.count == iteration_count + 1


def test_results_do_not_depend_on_workers(train_smoke_run):
    alone, shared = (train_smoke_run(seeds=range(10), out=f"w{n}", workers=n) for n in (1, 2))
    for pair in zip(alone.runs, shared.runs, strict=True):
        assert_same_run(*pair)
    assert len({tuple(run.record["curve"]["coverage"]) for run in alone.runs}) > 1


def test_a_run_does_not_depend_on_its_companions(train_smoke_run):
    runs = [train_smoke_run(seeds=seeds, out=str(seeds[0])) for seeds in ([0, 1], [1, 2])]
    assert_same_run(*(batch.one(seed=1) for batch in runs))


def test_one_batch_holds_different_mazes_selectors_and_hyperparameters(tmp_path):
    door = {"door": {"between": [[1, 0], [2, 0]]}, "threshold": 0.3}
    jobs = [
        resolve_smoke_job("maze0", "svgg", seed=3),
        resolve_smoke_job("generated-3x6-0", "svgg", goals={"target": {"temperature": 1}}),
        resolve_smoke_job("maze0", "mega", env=door, learner={"learning_rate": 1e-3}),
        resolve_smoke_job("maze2", "rare-failures", learner={"discount": 0.9, "moved_share": 0.5}),
    ]
    assert planning.plan_batches(jobs, Store(tmp_path), torch.device("cpu")) == [jobs]
    # In float64, so that rounding, which does depend on the batch, stays invisible.
    torch.set_default_dtype(torch.float64)
    try:
        batched, singles = run_trainer(jobs), [run_trainer([job]) for job in jobs]
    finally:
        torch.set_default_dtype(torch.float32)
    for run, single in enumerate(singles):
        torch.testing.assert_close(batched.replay.table[run], single.replay.table[0])
        torch.testing.assert_close(
            batched.learner.actor.values[run], single.learner.actor.values[0]
        )
        snapshots = [batched.evaluator.logs[run].snapshots, single.evaluator.logs[0].snapshots]
        np.testing.assert_equal(*(arrays[4800]["outcomes"] for arrays in snapshots))


def test_a_gpu_batch_holds_an_experiment_of_192_runs(tmp_path):
    methods = ("svgg", "mega", "goalgan", "random", "svgg-no-validity", "only-validity")
    kinds = [resolve_job(f"maze{k}", method, {}) for method in methods for k in range(4)]
    jobs = [job.with_seed(seed) for job in kinds for seed in range(8)]
    assert list(map(len, planning.plan_batches(jobs, Store(tmp_path), torch.device("cuda")))) == [
        192
    ]


def test_evaluations_and_the_length_do_not_change_training():
    settings = [{"evaluations": 5}, {"evaluations": 3, "snapshots": 1}, {"steps": 6000}]
    first, *others = (
        run_trainer([resolve_smoke_job(**values)]).replay.table for values in settings
    )
    assert all(torch.equal(first, table[:, :160]) for table in others)


def test_spare_critics_change_nothing_of_what_the_agent_learns(train_smoke_run):
    runs = (train_smoke_run(method="mega", learner={"spare_critics": n}) for n in (0, 2))
    assert_same_run(*(run.one() for run in runs))


def test_replay_capacity_bounds_the_memory():
    replay = run_trainer([resolve_smoke_job(learner={"replay_capacity": 1500})]).replay
    assert (replay.capacity, replay.start.item(), replay.stop.item()) == (50, 110, 160)


def test_a_nan_in_one_run_harms_no_other_even_across_a_resume(
    train_smoke_run, iterations, checkpoint_every_iteration
):
    def inject_failure(trainer):
        if trainer.step == 1920:
            trainer.learner.critics[0].values[0, 0] = torch.nan

    healthy = train_smoke_run(seeds=[0, 1, 2], out="healthy")
    iterations.count, iterations.stop_at, iterations.callback = 0, 5, inject_failure
    with pytest.raises(KeyboardInterrupt):
        train_smoke_run(seeds=[0, 1, 2])
    with pytest.warns(UserWarning, match="seed 0 stopped early: critic_loss was not finite"):
        runs = train_smoke_run(seeds=[0, 1, 2])
    for seed in (1, 2):
        assert_same_run(runs.one(seed), healthy.one(seed))
    assert runs.curves.query("seed == 0").coverage.isna().tolist() == [False] * 2 + [True] * 3


@pytest.mark.parametrize("method", ["droide+svgg", "goalgan", "uniform-difficulty"])
def test_a_nan_in_a_selectors_model_fails_the_run(train_smoke_run, iterations, method):
    def inject_failure(trainer):
        selector = trainer.selection.groups[0].selector
        getattr(selector, "target", selector).skill_model.network.values.fill_(torch.nan)

    iterations.callback = inject_failure
    with pytest.warns(UserWarning, match="skill_loss was not finite"):
        assert np.isnan(train_smoke_run(method=method).curves.coverage.iloc[-1])


def test_a_goal_that_is_not_finite_fails_its_run(train_smoke_run):
    class NanGoals(tl.Selector):
        def choose(self, starts, experience):
            return starts * np.nan

    with pytest.warns(UserWarning, match="goal was not finite"):
        assert np.isnan(train_smoke_run(method=NanGoals).curves.coverage.iloc[-1])


def test_walls_appear_unannounced_and_the_drop_is_recorded(train_smoke_run, tmp_path):
    (closed := tmp_path / "closed.txt").write_text("+--+--+\n|S |  |\n+--+--+")
    (corridor := tmp_path / "corridor.txt").write_text("+--+--+\n|S    |\n+--+--+")
    rows = []

    class Recorder(AchievedGoals):
        def observe(self, episodes, experience):
            extents = episodes.achieved[..., 0].max(), experience.achieved_goals(500)[:, 0].max()
            rows.append((experience.step, *extents))

    change = {"to": closed, "after": 0.5}
    runs = train_smoke_run(corridor, Recorder, change=change, learner={"random_action": 1})
    assert {2400, 2401} <= set(runs.curves.step) and len(rows) > 3
    assert all((now > 0.5) == (step <= 2400) and ever > 0.5 for step, now, ever in rows)


def test_a_team_trains_whole_whichever_of_its_seeds_are_asked_for(train_smoke_run, tmp_path):
    alone = train_smoke_run(method="team-disagreement", seeds=[4], out="alone")
    assert [run.seed for run in tl.load(tmp_path / "alone").runs] == [3, 4, 5]
    again = train_smoke_run(method="team-disagreement", seeds=[0, 4, 7])
    assert_same_run(alone.one(), again.one(seed=4))


def test_a_users_selector_and_env_factory_work_in_workers(train_smoke_run):
    factory = partial(gymnasium.make, "thesis_lib:thesis_lib/PointMaze-v0", horizon=10)
    runs = train_smoke_run(
        factory, AchievedGoals, seeds=range(3), steps=1000, workers=2, evaluations=1
    )
    assert set(runs.curves.method) == {"AchievedGoals"} and len(runs) == 3


def test_without_a_compiler_training_runs_and_says_it_is_slower(tmp_path):
    code = (
        "import thesis_lib as tl\n"
        "runs = tl.train(method='random', steps=20_000, profile='smoke', device='cpu')\n"
        "print(runs.one().record['engine']['compiled'], runs.curves.step.max())"
    )
    environment = os.environ | {"CXX": "no-such-compiler", "THESIS_LIB_EAGER": "0"}
    process = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert process.stdout.split() == ["False", "20010"], process.stderr
    assert "slower" in process.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": "maze9"}, "not a built-in maze"),
        ({"env": "missing/directory/maze.txt"}, "not a built-in maze"),
        ({"env": "Maze0"}, "did you mean 'maze0'"),
        ({"env": "generated-201x1-0"}, "side is 201, and the limit is 200"),
        ({"steps": 4e12}, "`steps` is .* limit"),
        ({"env": "thesis_lib/AntMaze-v0", "steps": 1e8}, "memory .* lower `steps`"),
        ({"learner": {"hidden": [10**6]}}, "^learner.hidden.0: .* 8192, not 1000000$"),
        ({"learner": {"discount": 2}}, "^learner.discount: .* less than 1, not 2$"),
        ({"learner": {"algorithm": "ppo"}}, "^learner.algorithm: .*'td3' or 'sac'"),
        ({"learner": 3}, "learner: .* dictionary"),
        ({"goals": {"sampler": {"particle": 3}}}, "^goals.sampler.particle: .* 'particles'"),
        ({"goals": {"sampler": {"kind": "metropolis", "chains": 1e5, "length": 1e5}}}, "limit is"),
        ({"goals": {"sampler": {"kind": "gan", "updates": 1e9}}}, "lower the selector's `updates`"),
        (
            {"method": "mega", "goals": {"candidates": 1e5}, "learner": {"parallel_episodes": 999}},
            "`cand",
        ),
        ({"step": 100}, "^step: .*did you mean 'steps'"),
        ({"step": None}, "^step: .*did you mean 'steps'"),
        ({"env": "generated-40x40-0", "env_settings": {"test_goals_per_cell": 99}}, "limit is"),
        ({"method": "SVG"}, "did you mean 'svgg'"),
        ({"learner": {"batchsize": 3}}, "^learner.batchsize: .* 'batch_size'"),
        ({"env_settings": {"door": {"between": [[0, 0], [0, 1]]}}}, "door needs a passage"),
        ({"change": {"to": "generated-9x9-0"}}, "set `horizon`"),
        ({"goals": {"kind": "value_disagreement"}}, "needs a learner with `spare_critics`"),
        ({"goals": {"kind": "drift_switch"}}, "need a `representation`"),
        ({"method": "team-disagreement", "representation": {}}, "`representation=None`"),
        ({"learner": {"bump_cost": 1}}, "need `displacements`"),
        ({"method": "droide", "learner": {"kind": "best"}}, "`waypoints` need a point maze"),
        ({"method": "best", "learner": {"reward": "dense"}}, "`return_floor` needs sparse"),
        ({"method": "droide-best", "representation": {"latent_size": 1}}, "`odometry` needs"),
        ({"method": "droide-best", "representation": {"latent_size": 3}}, "`displacements` needs"),
        ({"steps": 0}, "greater than 0"),
        ({"seeds": 3}, "as a list"),
        ({"seeds": range(10**12)}, "`seeds` has more than 10,000"),
        ({"seeds": [-1]}, "greater than or equal to 0"),
        ({"workers": 0}, "at least 1"),
        ({"device": "gpu"}, "device must be"),
        ({"device": "cuda:99"}, "'cuda:99' was asked for"),
        ({"method": "fixed", "goals": {"goal": [1, 2, 3]}}, "`goals.goal` has 3 values"),
    ],
)
def test_bad_input_is_named(train_smoke_run, options, message):
    with pytest.raises(ValueError, match=message):
        train_smoke_run(**options)


def test_subnormals_are_flushed_during_training_only(train_smoke_run, iterations):
    def compute_subnormal():
        return float(torch.tensor(torch.finfo().tiny) / 2)

    values = []
    iterations.callback = lambda _: values.append(compute_subnormal())
    train_smoke_run(method="random", steps=960)
    assert set(values) == {0} and compute_subnormal() > 0
