import re
import shlex
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from subprocess import CompletedProcess
from unittest.mock import MagicMock

import gymnasium
import nbformat
import pytest
import yaml
from helpers import list_examples
from stable_baselines3 import SAC

import thesis_lib as tl
from thesis_lib import api, cli, pipeline
from thesis_lib.analysis import statistics, tables
from thesis_lib.analysis.table_formats import format_markdown
from thesis_lib.analysis.verdicts import create_readme_table
from thesis_lib.api import train
from thesis_lib.checks import README, README_PATTERN
from thesis_lib.config import RunConfig, merge_values
from thesis_lib.core.runtime import Runtime
from thesis_lib.engine.trainer import Trainer
from thesis_lib.experiments import slurm
from thesis_lib.experiments.figures import list_entries, list_figure_notebooks
from thesis_lib.experiments.jobs import resolve_job
from thesis_lib.experiments.params import Experiment, read_params
from thesis_lib.experiments.provenance import ROOT
from thesis_lib.experiments.runner import run_jobs
from thesis_lib.experiments.store import Store
from thesis_lib.experiments.yaml_reader import parse_yaml
from thesis_lib.pipeline import prepend_python_path

PARAMS = (ROOT / "params.yaml").read_text(encoding="utf-8")


def test_the_readme_shows_the_verdicts_that_the_runs_give():
    shown = README_PATTERN.search(README.read_text(encoding="utf-8"))
    assert shown[0] == format_markdown(create_readme_table())


def train_briefly(*arguments, **options):
    brief = {"steps": 2000, "profile": "smoke"} | options.pop("overrides", {})
    return train(*arguments, **options | brief)


@pytest.fixture
def scope(tmp_path, monkeypatch):
    """Like a notebook's, in which any training is brief."""
    monkeypatch.setattr(tl, "train", train_briefly)
    extend = tl.Runs.continue_training
    monkeypatch.setattr(tl.Runs, "continue_training", lambda runs, steps: extend(runs, 3000))
    monkeypatch.chdir(tmp_path)
    return {"__name__": "__main__"}


def test_the_tutorial_runs(scope, monkeypatch):
    # Its comparison needs runs that last until the baselines' first evaluation.
    monkeypatch.setattr(tl, "train", partial(train_briefly, overrides={"steps": 12_000}))
    for cell in nbformat.read(ROOT / "notebooks/tutorial.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, scope)
    assert len(tl.load("scratch")) == 12
    assert {scope["mine"].runs[0].method, "mega"} <= set(scope["curves"].method)


@pytest.mark.parametrize("page", dict(list_examples("python")))
def test_the_manuals_examples_run(page, scope, monkeypatch):
    learn = SAC.learn
    monkeypatch.setattr(SAC, "learn", lambda model, _: learn(model, 1200))
    for example in (text for name, text in list_examples("python") if name == page):
        exec(example, scope)
    if page == "robots.md":
        assert scope["env"].unwrapped.distance_threshold == 0.15
    elif page == "checking.md":
        assert scope["rows"].seed.tolist() == list(range(8))
    else:
        assert len(tl.load("scratch")) >= len(scope["runs"]) == 2


def test_the_manuals_commands_run(scope, monkeypatch):
    """Those of `make` are the tests' own, and test_commands.py runs those of DVC."""
    monkeypatch.setattr(api, "train", partial(train_briefly, overrides={"steps": 12_000}))
    monkeypatch.syspath_prepend(ROOT)
    text = "".join(example for _, example in list_examples("sh")).replace("\\\n", "")
    for line in re.findall(r"^thesis-lib (.*)", text, re.MULTILINE):
        with pytest.raises(SystemExit, match=r"^0$"):
            cli.main(shlex.split(line, comments=True))
    assert Path("curves.pdf").exists()


def test_the_best_shipped_method_covers_the_mazes():
    scores = statistics.scores(tl.results("coverage").curves)
    assert len(scores) == 6 * 4 * len(read_params().experiments["coverage"].seeds)
    assert scores.groupby("method").final.mean().max() >= 0.95


def test_a_shipped_policy_in_half_precision_scores_as_it_did_in_training():
    run = tl.results("coverage").one(0, "maze0", "mega")
    env, policy, successes = gymnasium.make("thesis_lib/PointMaze-v0"), run.policy(), []
    for seed in range(100):
        seen, _ = env.reset(seed=seed)
        for _ in range(30):
            seen, *_, info = env.step(policy(seen["observation"], seen["desired_goal"]))
            if info["is_success"]:
                break
        successes.append(info["is_success"])
    assert sum(successes) / 100 == pytest.approx(run.record["curve"]["coverage"][-1], abs=0.07)


def test_a_compact_store_keeps_two_whole_snapshots_of_a_later_seed_from_pixels(tmp_path):
    settings = {"seed": 1, "steps": 17_280, "evaluations": 9, "snapshots": 9}
    job = resolve_job("maze0", "rig", settings, read_params().defaults("smoke"))
    run_jobs([job], Store(tmp_path, is_compact=True), 1, "cpu", progress=False)
    earlier, last = tl.load(tmp_path).one().snapshots().values()
    assert last.keys() - earlier.keys() == {"achieved", "behavioural"}
    assert {"probes", "test_goals", "latent_means"} <= earlier.keys()


def test_runs_that_two_experiments_share_are_stored_once():
    owners = {entry.job.method: entry.owner for entry in read_params().entries("targets")}
    shared = {method for method, owner in owners.items() if owner == "coverage"}
    assert shared == {"svgg", "uniform"}


@pytest.mark.parametrize(
    ("notebook", "owners"),
    [
        ("figure_4_7", {"recovery", "recovery_capped", "recovery_uncapped", "coverage"}),
        ("figure_4_7_robots", {"robot_recovery", "robotics"}),
    ],
)
def test_retraining_a_recovery_covers_the_runs_behind_its_peaks(notebook, owners):
    entries = list_entries(notebook)
    assert {entry.owner for entry in entries} == owners
    assert {entry.job.method for entry in entries} == {"svgg", "mega", "goalgan"}


def test_retraining_a_figure_covers_the_experiments_that_its_stage_depends_on():
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
    for name in list_figure_notebooks():
        paths = [Path(path) for path in stages[name]["deps"]]
        expected = {path.name for path in paths if path.parent == Path("data/runs")}
        assert {entry.owner for entry in list_entries(name)} == expected, name


def test_an_experiment_that_shares_its_name_with_a_notebook_retrains_only_itself():
    assert {entry.owner for entry in list_entries("raw_inputs")} == {"raw_inputs"}


def test_every_experiment_and_notebook_has_a_stage():
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
    assert stages["train"]["foreach"] == "${experiments}"
    notebooks = {path.stem for path in (ROOT / "notebooks").glob("*.ipynb")}
    assert set(stages) == notebooks - {"explore", "tutorial"}
    assert all("params.yaml" in stage.get("do", stage)["deps"] for stage in stages.values())


@pytest.mark.parametrize("name", tables.PRINTED)
def test_the_thesis_profile_holds_the_appendixs_values(name):
    given = tables.hyperparameters(name).query("`In the thesis` != 'not given'")
    assert given["`thesis`"].tolist() == given["In the thesis"].tolist()


@pytest.mark.parametrize(
    ("experiment", "method"), [("coverage", "svgg"), ("latent_goals", "droide+svgg")]
)
def test_the_thesis_profile_starts_and_steps(experiment, method):
    """Full-size networks, with the warm-up cut short so that the second round updates them."""
    job = next(job for job in read_params().jobs(experiment, "thesis") if job.method == method)
    assert job.settings.steps == 4_000_000
    changes = {"learner": {"warm_up": 50, "random_steps": 30}}
    if job.settings.representation:
        changes["representation"] = {"schedule": {"updates": 1}, "weighting": {"updates": 1}}
    job = replace(
        job, settings=RunConfig.model_validate(merge_values(job.settings.model_dump(), changes))
    )
    trainer = Trainer([job.spec], Runtime())
    for _ in range(2):
        trainer.run_iteration()
    trainer.monitor.synchronize()
    assert trainer.update_count == 10 and trainer.monitor.failures == [None]
    assert {"critic_loss", "skill_loss"} <= set(trainer.monitor.metrics[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("profile: laptop", "profile: labtop", "profile must be one of"),
        ("      mega: {}\n", "      mega:\n      mega:\n", "repeats the key 'mega'"),
        ("Metropolis: {chains", "Metropolis: {chain", "no setting"),
        ("Svgd: {interval", "SVGD: {interval", "not a class"),
        ("      her_limits: {", "      her: {", "unknown experiments"),
        ("    seeds:", "\tseeds:", "line"),
        ("    seeds:", "    seed:", "seed"),
        ("{steps: 3840}", "{steps:3840}", "line .* with a space"),
        ("{steps: 3840}", "{steps=3840}", "line .* with a space"),
        ("\nprofiles:\n", '\nprofiles:\n  "../..": {}\n', "should match pattern"),
        ("  her_limits:  #", "  ../her_limits:  #", "should match pattern"),
    ],
)
def test_a_faulty_params_file_names_its_fault(tmp_path, old, new, message):
    assert old in PARAMS
    (path := tmp_path / "params.yaml").write_text(PARAMS.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        read_params(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("      mega: {}\n", "      mgea:\n", "coverage: mgea on maze0: .*did you mean 'mega'"),
        ("[maze0, maze1, m", "[maze0, maze_1, m", "coverage: svgg on maze_1: .*mean 'maze1'"),
        ("reward: dense", "rewards: dense", "her_limits: dense on .*learner.rewards: .*'reward'"),
        ("after: 0.5", "after: 5", "recovery_capped: .*change.after: .*less than 1, not 5"),
    ],
)
def test_a_slip_in_an_experiment_names_its_place(tmp_path, old, new, message):
    (path := tmp_path / "params.yaml").write_text(PARAMS.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        list(read_params(path).all_entries())


def test_an_environment_can_have_settings_of_its_own():
    given = {"envs": ["maze0", "maze1"], "seeds": [0], "methods": {"mega": None}}
    jobs = Experiment(**given, settings={"steps": 5}, per_env={"maze1": {"steps": 7}}).jobs()
    assert [job.settings.steps for job in jobs] == [5, 7]


def test_a_method_can_have_its_own_environments_and_seeds():
    methods = {"mega": {"envs": ["maze2"]}, "random": {"seeds": [4, 5]}}
    jobs = Experiment(envs=["maze0"], seeds=[0], methods=methods).jobs()
    assert [(job.env, job.settings.seed) for job in jobs] == [
        ("maze2", 0),
        ("maze0", 4),
        ("maze0", 5),
    ]


def test_a_method_can_have_settings_on_one_environment():
    given = {"envs": ["maze0", "maze1"], "seeds": [0], "methods": {"mega": None, "random": None}}
    jobs = Experiment(**given, per_env={"maze1": {"methods": {"mega": {"snapshots": 7}}}}).jobs()
    assert [job.settings.snapshots for job in jobs] == [20, 7, 20, 20]
    with pytest.raises(ValueError, match=r"maze1 names .*mgea"):
        Experiment(**given, per_env={"maze1": {"methods": {"mgea": {}}}})


def test_params_as_people_type_them(tmp_path):
    typed = PARAMS.replace("1.0e-3", "1e-3").replace("4000000", "4e6").replace("2000,", "2_000,")
    typed = typed.replace("\n", "  \r\n\r\n")
    (path := tmp_path / "params.yaml").write_bytes(typed.encode("utf-8-sig"))
    assert read_params(path).jobs("coverage", "thesis") == read_params().jobs("coverage", "thesis")


def test_numbers_mean_what_they_say():
    assert parse_yaml("[010, 009, 0x10, 1_000, -07, 1e-3, 4:00:00]") == [
        10,
        9,
        16,
        1000,
        -7,
        0.001,
        "4:00:00",
    ]


@pytest.mark.parametrize(
    ("time_limit", "minutes"),
    [
        (90, 90),
        ("4:00:00", 240),
        ("30:10", 31),
        ("1-2", 1560),
        ("1-02:30", 1590),
        ("2-0:0:1", 2881),
    ],
)
def test_a_slurm_time_limit_is_read_as_sbatch_reads_it(time_limit, minutes):
    assert slurm.parse_minutes(time_limit) == minutes


def test_a_failed_squeue_call_does_not_end_the_wait(monkeypatch, tmp_path):
    replies = [(0, "7_0"), (1, ""), (0, "7_0"), (1, ""), (0, "")]
    monkeypatch.setattr(slurm.submitit, "SlurmExecutor", MagicMock())
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0)
    monkeypatch.setattr(
        slurm.subprocess, "run", lambda *_, **__: CompletedProcess([], *replies.pop(0))
    )
    slurm.Cluster({}, Store(tmp_path), "cpu").wait_for_jobs(progress=False)
    assert not replies


def test_the_kernels_path_keeps_existing_entries(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "site")
    assert prepend_python_path(ROOT) == f"{ROOT}:site"


def test_a_maze_stage_trains_on_a_machine_without_the_robots_libraries(monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "thesis_lib.envs.robots", None)
    monkeypatch.setattr(pipeline, "_execute_notebook", lambda *_, **options: calls.append(options))
    pipeline.run_training_notebook("coverage", 1, "cpu")
    assert calls[0]["parameters"]["experiment"] == "coverage"
