"""The commands of `python -m thesis_lib`, in a small checkout of their own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import list_examples

from thesis_lib.experiments.params import read_params
from thesis_lib.experiments.provenance import ROOT
from thesis_lib.pipeline import prepend_python_path

TRAIN = "from thesis_lib.pipeline import *; print(train_experiment('tiny', 1))"
NEW_SELECTOR = """
class OtherConfig(random_goals.RandomGoalsConfig):
    kind: Literal["other"] = "other"

SELECTORS[OtherConfig] = random_goals.RandomGoalSelector
if TYPE_CHECKING:"""


class Checkout:
    def __init__(self, root, experiments, profile="smoke"):
        self.root = root
        for name in ("thesis_lib", "methods", "notebooks"):
            shutil.copytree(ROOT / name, root / name)
        for name in (".dvcignore", ".gitignore", "README.md", "dvc.yaml"):
            shutil.copy(ROOT / name, root)
        profiles = read_params().model_dump()["profiles"]
        profiles.pop("thesis")
        for values in profiles.values():
            values["experiments"] = {"all": values["experiments"].get("all", {})}
        params = {"profile": profile, "experiments": experiments, "profiles": profiles}
        (root / "params.yaml").write_text(yaml.safe_dump(params))
        self.run_program("git", "init")
        self.commit_files()

    def run_program(self, *command, succeeds=True):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = os.environ | {"PYTHONPATH": prepend_python_path(self.root), "PATH": path}
        environment |= {"DVC_NO_ANALYTICS": "1", "DVC_TEST": "1"}
        options = {"cwd": self.root, "env": environment, "capture_output": True, "text": True}
        process = subprocess.run(command, **options)
        assert bool(process.returncode) != succeeds, process.stdout + process.stderr
        return process.stdout if succeeds else process.stdout + process.stderr

    def run_command(self, *arguments, succeeds=True):
        return self.run_program(sys.executable, "-m", "thesis_lib", *arguments, succeeds=succeeds)

    def train_experiment(self):
        return int(self.run_program(sys.executable, "-c", TRAIN))

    def commit_files(self):
        self.run_program("git", "add", ".")
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.org")
        self.run_program("git", *identity, "commit", "-m.")

    def replace_text(self, name, old, new):
        text = (path := self.root / name).read_text(encoding="utf-8")
        assert old in text
        path.write_text(text.replace(old, new), encoding="utf-8")

    def read_records(self):
        return {path: path.read_bytes() for path in self.root.glob("data/runs/*/*/*/*.json")}


def create_checkout(root, envs=("maze0",), methods=("mega", "random")):
    experiment = {"envs": list(envs), "seeds": [0], "methods": dict.fromkeys(methods)}
    return Checkout(root, {"tiny": experiment})


@pytest.fixture
def checkout(tmp_path):
    return create_checkout(tmp_path / "ours")


def test_a_refactor_retrains_nothing_and_a_changed_constant_only_its_method(checkout):
    assert checkout.train_experiment() == 4
    records = checkout.read_records()
    checkout.replace_text(
        "thesis_lib/selectors/mega.py", "WINDOW = 10", "# A comment.\nWINDOW = 10"
    )
    checkout.replace_text("thesis_lib/engine/rollout.py", "steps_at_goal", "success_counts")
    checkout.replace_text("thesis_lib/learners/actor_critic.py", '"q_value"', '"mean_q_value"')
    checkout.replace_text("thesis_lib/config.py", "\nif TYPE_CHECKING:", NEW_SELECTOR)
    checkout.replace_text("thesis_lib/config.py", "Any, Self", "Any, Literal, Self")
    assert checkout.train_experiment() == 0 and checkout.read_records() == records

    checkout.replace_text("thesis_lib/selectors/mega.py", "WINDOW = 10", "WINDOW = 9")
    output = checkout.run_command("check", succeeds=False)
    assert "mega on maze0, 2 seeds: stale, because its regression fixture changed (" in output
    assert "2 of 4 runs are current" in output and "random" not in output
    assert "Training the 2 stale runs takes about 0." in output and "minutes on one core" in output
    code = "import thesis_lib as tl; tl.results('tiny')"
    output = checkout.run_program(sys.executable, "-Werror:Stale", "-c", code, succeeds=False)
    assert "Stale results: 2 of 4 runs, such as mega on maze0" in output
    assert checkout.train_experiment() == 2
    changed = [
        path for path, content in checkout.read_records().items() if content != records[path]
    ]
    assert [path.parent.name[:4] for path in changed] == ["mega"] * 2
    assert "from uncommitted code" in checkout.run_command("check", succeeds=False)


def test_a_changed_horizon_or_setting_makes_only_its_task_stale(tmp_path):
    checkout = create_checkout(tmp_path, ["maze0", "thesis_lib/FetchReachStuck-v0"], ["random"])
    checkout.replace_text("params.yaml", "steps: 3840", "steps: 400")
    assert checkout.train_experiment() == 4
    checkout.replace_text("thesis_lib/envs/registration.py", ':ReachStuck", 50', ':ReachStuck", 40')
    output = checkout.run_command("check", succeeds=False)
    assert "FetchReachStuck-v0, 2 seeds: stale" in output and "2 of 4 runs are current" in output
    checkout.replace_text("params.yaml", "steps: 400", "steps: 500")
    assert "its settings changed (steps=500)" in checkout.run_command("check", succeeds=False)


def test_a_run_trained_again_is_printed_beside_the_tracked_one(checkout):
    checkout.train_experiment()
    output = checkout.run_command("retrain", "tiny", "--method", "mega", "--seed", "1")
    *_, final, retrained_final, area, retrained_area = output.split()
    assert (final, area) == (retrained_final, retrained_area) and "random" not in output
    assert len(list(checkout.root.glob("build/retrained/*/*/*.json"))) == 1


def test_an_edited_number_policy_or_readme_fails_the_check(tmp_path):
    experiment = {"envs": ["maze0"], "seeds": [0, 1], "methods": {"mega": None, "goalgan": None}}
    checkout, paths = Checkout(tmp_path, {"tiny": experiment}, "laptop"), {}
    shutil.copytree(ROOT / "data/runs/coverage/maze0", tmp_path / "data/runs/tiny/maze0")
    (tmp_path / "data/figures").mkdir()
    shutil.copy(ROOT / "data/figures/claims.md", tmp_path / "data/figures")
    for path in tmp_path.glob("data/runs/tiny/*/*/*.json"):
        record = json.loads(path.read_text())
        paths[record["method"], record["settings"]["seed"]] = path
    record = json.loads(paths["goalgan", 1].read_text())
    record["curve"]["coverage"][-1] += 0.002
    paths["goalgan", 1].write_text(json.dumps(record))
    arrays = dict(np.load(weights := paths["mega", 0].with_suffix(".npz")))
    arrays["policy/actor2"][:, :16] = 0
    np.savez(weights, **arrays)
    checkout.replace_text("README.md", "reproduced |", "reversed |")
    # Staleness has its own tests, and is no fault in CI.
    checkout.replace_text("thesis_lib/checks.py", "explain_staleness(run)", "None")
    errors = checkout.run_command("check", "--play", succeeds=False).splitlines()
    assert "mega on maze0, seed 0: its policy covers" in errors[1]
    assert "goalgan on maze0, seed 1: its curve and its test outcomes disagree" in errors[0]
    assert errors[2] == "2 of 4 runs are current"
    assert errors[3] == "README.md: its table of claims differs from data/figures/claims.md"


def test_a_profile_keeps_a_users_files_and_is_shared_through_a_remote(checkout, tmp_path):
    stages = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
    (checkout.root / "dvc.yaml").write_text(yaml.safe_dump({"stages": {"train": stages["train"]}}))
    checkout.run_program("dvc", "init")
    checkout.run_program("dvc", "remote", "add", "--default", "local", str(tmp_path / "remote"))
    (notebooks := checkout.root / "build/profiles/smoke/notebooks").mkdir(parents=True)
    for name in ("mine.ipynb", "claims.ipynb"):
        (notebooks / name).write_text("a user's work")
    checkout.run_command("profile", "smoke")
    (backup,) = notebooks.parent.glob("replaced/*/notebooks/claims.ipynb")
    assert backup.read_text() == (notebooks / "mine.ipynb").read_text() == "a user's work"
    checkout.run_program("dvc", "push")
    checkout.commit_files()
    assert "seed0" not in checkout.run_program("git", "ls-files")
    checkout.run_program("git", "clone", ".", str(tmp_path / "theirs"))
    ours, checkout.root = checkout.root, tmp_path / "theirs"
    checkout.run_program("dvc", "pull")
    checkout.run_command("profile", "smoke")
    assert "0 runs trained" in next(checkout.root.rglob("train_tiny.ipynb")).read_text()
    sent, received = (
        {path.name + path.parent.name: path.read_bytes() for path in root.glob("data/**/seed*")}
        for root in (ours, checkout.root)
    )
    assert len(sent) == 8 and received == sent


def test_a_new_method_needs_only_params_and_works_with_dvc_experiments(checkout):
    """These are the examples of docs/methods.md, in the repository's own params.yaml."""
    examples = {key: dict(list_examples(key)[::-1])["methods.md"] for key in ("yaml", "sh")}
    shutil.copy(ROOT / "params.yaml", checkout.root)
    shutil.copy(ROOT / "Makefile", checkout.root)
    checkout.replace_text("params.yaml", "profile: laptop", "profile: smoke")
    # With a wide threshold, even these short runs differ in coverage.
    checkout.replace_text("params.yaml", " Maze: {test_goals_per_cell: 2}", " Maze: {threshold: 1}")
    checkout.replace_text("params.yaml", "\nexperiments:\n", f"\n{examples['yaml']}")
    checkout.run_program("dvc", "init")
    checkout.commit_files()
    outputs = {}
    for line in examples["sh"].splitlines():
        command = shlex.split(line, comments=True)
        if command[0] == "make":
            venv = Path(sys.executable).parents[1]
            command += [f"VENV={venv}", f"--assume-old={venv}/.ready", "--silent"]
        outputs[" ".join(command[:2])] = checkout.run_program(*command)
        if command[1] == "repro":
            checkout.commit_files()
    records = [json.loads(content) for content in checkout.read_records().values()]
    assert {record["settings"]["learner"]["batch_size"] for record in records} == {32, 128}
    for table in (outputs["dvc metrics"], outputs["make experiments"]):
        print(table)
        assert "least-visited" in table and max(map(len, table.splitlines())) <= 160
    assert "least-visited" in (checkout.root / "dvc_plots/index.html").read_text()

    checkout.replace_text("methods/least_visited.py", "argmin", "argmax")
    code = "import thesis_lib as tl; tl.results('mine')"
    output = checkout.run_program(sys.executable, "-Werror:Stale", "-c", code, succeeds=False)
    assert "its regression fixture changed" in output
