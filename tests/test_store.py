"""When a stored run is reused, how it is labelled, and what a checkpoint may hold."""

import json
import pickle
import shutil
from collections import Counter, defaultdict, deque
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import AchievedGoals, assert_same_run, resolve_smoke_job

import thesis_lib as tl
from thesis_lib.experiments import provenance
from thesis_lib.experiments.store import Store, read_checkpoint

OFFSET = 0.0


class ShiftedGoals(tl.Selector):
    def __init__(self, scale=1):
        self.scale = scale

    def choose(self, starts, experience):
        return self.scale * experience.achieved_goals(len(starts)) + OFFSET


class StatefulGoals(tl.Selector):
    def __init__(self):
        self.visits, self.recent, self.lists = Counter(), deque(maxlen=3), defaultdict(list)
        self.model = torch.nn.Linear(2, 2)
        torch.nn.init.eye_(self.model.weight), torch.nn.init.zeros_(self.model.bias)
        self.optimiser = torch.optim.Adam(self.model.parameters(), 0.1)
        self.rng = np.random.default_rng(0)

    def choose(self, starts, experience):
        offset = len(self.visits) / 99 + np.sum(self.recent) / 99 + len(self.lists[0]) / 99
        goals = self.model(torch.tensor(experience.achieved_goals(len(starts)))).detach().numpy()
        return goals + offset + self.rng.random()

    def observe(self, episodes, experience):
        self.visits.update(map(tuple, episodes.achieved[:, -1].round(1).tolist()))
        self.recent.append(episodes.achieved.max(axis=(0, 1)))
        self.lists[0].append(np.float32(experience.step))
        self.model(torch.tensor(episodes.goals)).sum().backward()
        self.optimiser.step(), self.optimiser.zero_grad()


class CreatesFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def interrupt_run(train_smoke_run, iterations, checkpoint_every_iteration, tmp_path):
    """Leaves a checkpoint, and returns its path."""

    def train(**options):
        iterations.count, iterations.stop_at = 0, 5
        with pytest.raises(KeyboardInterrupt):
            train_smoke_run(**options)
        iterations.count, iterations.stop_at = 0, None
        return next((tmp_path / "runs/.work").rglob("*.pt"))

    return train


def test_a_finished_run_is_reused_and_a_new_seed_trains_only_itself(train_smoke_run, iterations):
    first = train_smoke_run().one()
    iterations.count = 0
    train_smoke_run()
    assert iterations.count == 0
    both = train_smoke_run(seeds=[0, 1])
    assert both.one(seed=0).record == first.record
    assert both.one(seed=1).record["engine"]["stack"] == 1


def test_other_training_files_retrain_and_the_old_run_is_kept(
    train_smoke_run, monkeypatch, tmp_path
):
    before = train_smoke_run(method="random").one().record
    monkeypatch.setattr(provenance, "LIBRARY_DIGEST", "edited")
    assert train_smoke_run(method="random").one().record["source"] != before["source"]
    (archive,) = (tmp_path / "runs/.work/replaced").iterdir()
    assert tl.load(archive).one().record == before and tl.load(archive).one().snapshots()


def test_a_checkpoint_of_other_code_is_kept(train_smoke_run, interrupt_run, monkeypatch, tmp_path):
    interrupt_run(method="random")
    monkeypatch.setattr(provenance, "LIBRARY_DIGEST", "edited")
    train_smoke_run(method="random")
    (path,) = (tmp_path / "runs/.work/replaced").rglob("*.pt")
    assert read_checkpoint(path).state["step"] == 3840


def test_a_setting_added_later_does_not_change_a_runs_identity(train_smoke_run, iterations):
    run = train_smoke_run().one()
    del run.record["settings"]["learner"]["gradient_clip"]
    run.path.write_text(json.dumps(run.record))
    run.path.parent.rename(run.path.parent.with_name("svgg-01234567"))
    iterations.count = 0
    assert train_smoke_run().one().record == run.record and iterations.count == 0


def test_a_users_code_trains_again_and_both_results_stay_usable(train_smoke_run, monkeypatch):
    first = train_smoke_run(method=ShiftedGoals)
    monkeypatch.setitem(globals(), "OFFSET", 100.0)
    second = train_smoke_run(method=ShiftedGoals)
    means = [runs.one().snapshots()[4800]["behavioural"].mean() for runs in (first, second)]
    assert means[0] < 5 and means[1] > 95
    assert (first + second).curves.method.nunique() == 2


def test_a_users_code_is_reused_under_a_name(train_smoke_run, iterations):
    record = train_smoke_run(method=ShiftedGoals, name="shifted").one().record
    iterations.count = 0
    run = train_smoke_run(method=ShiftedGoals, name="shifted").one()
    assert (run.record, run.method, iterations.count) == (record, "shifted", 0)


def test_bound_arguments_make_runs_of_their_own(train_smoke_run, tmp_path):
    for scale in (1, 2):
        train_smoke_run(method=partial(ShiftedGoals, scale=scale), steps=960)
    expected = {f"ShiftedGoals (goals.scale={scale})" for scale in (1, 2)}
    assert set(tl.load(tmp_path / "runs").curves.method) == expected


def test_a_users_selector_resumes_from_plain_data(train_smoke_run, interrupt_run, iterations):
    reference_run = train_smoke_run(method=StatefulGoals, out="reference").one()
    path = interrupt_run(method=StatefulGoals)
    assert torch.load(path, weights_only=True)["state"]["step"] == 2880
    assert_same_run(train_smoke_run(method=StatefulGoals).one(), reference_run)
    assert iterations.count == 2


def test_edited_user_code_does_not_resume(train_smoke_run, interrupt_run, monkeypatch):
    interrupt_run(method=ShiftedGoals)
    monkeypatch.setitem(globals(), "OFFSET", 0.5)
    with pytest.warns(UserWarning, match="no longer reproduces its checkpoint"):
        run = train_smoke_run(method=ShiftedGoals).one()
    assert_same_run(run, train_smoke_run(method=ShiftedGoals, out="reference").one())


def test_state_that_is_not_plain_data_is_named(train_smoke_run, checkpoint_every_iteration):
    class HoldsObject(AchievedGoals):
        def __init__(self):
            self.model = Path()

    with pytest.warns(UserWarning, match=r"without checkpoints: HoldsObject\.model"):
        assert train_smoke_run(method=HoldsObject).curves.step.max() == 4800


@pytest.mark.parametrize("suffix", [".pt", ".checkpoint"])
def test_opening_a_checkpoint_runs_no_code(train_smoke_run, tmp_path, suffix):
    path = Store(tmp_path / "runs").get_work_path(resolve_smoke_job(), suffix)
    path.parent.mkdir(parents=True)
    with path.open("wb") as file:
        (torch.save if suffix == ".pt" else pickle.dump)(CreatesFile(tmp_path / "marker"), file)
    with pytest.warns(UserWarning, match=f"seed0{suffix}"):
        train_smoke_run()
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_checkpoint_is_named_and_its_run_starts_again(
    train_smoke_run, interrupt_run, share
):
    content = (path := interrupt_run()).read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    with pytest.warns(UserWarning, match=r"seed0\.pt is damaged"):
        run = train_smoke_run().one()
    assert_same_run(run, train_smoke_run(out="reference").one())


def test_a_truncated_result_is_named_and_trained_again(train_smoke_run, tmp_path):
    run = train_smoke_run().one()
    (path := run.path.with_suffix(".npz")).write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"seed0\.npz is damaged"):
        tl.load(tmp_path / "runs").one().snapshots()
    assert_same_run(train_smoke_run().one(), run)


@pytest.mark.parametrize(
    ("variants", "notes"),
    [
        (
            [{"learner": {"batch_size": n}} for n in (8, 16)],
            ["learner.batch_size=8", "learner.batch_size=16"],
        ),
        ([{}, {"change": {"to": "maze1"}}], ["change=None", "change=on"]),
        (
            [{}, {"env_settings": {"door": {"between": [[0, 0], [1, 0]]}}}],
            ["env.door=None", "env.door=on"],
        ),
        ([{}, {"learner": {"kind": "best"}}], ["learner=standard", "learner=best"]),
        (
            [{"learner": {"replay_capacity": n}} for n in (None, 99)],
            ["learner.replay_capacity=None", "learner.replay_capacity=99"],
        ),
    ],
)
def test_runs_that_differ_in_settings_get_different_labels(
    train_smoke_run, tmp_path, variants, notes
):
    for options in variants:
        train_smoke_run(method="random", steps=60, **options)
    assert set(tl.load(tmp_path / "runs").curves.method) == {f"random ({note})" for note in notes}


def test_a_copy_of_a_record_is_not_another_run(train_smoke_run, tmp_path):
    runs = train_smoke_run(method="random", steps=60)
    path = runs.one().path
    shutil.copy(path, path.with_name("seed0 copy.json"))
    shutil.copytree(path.parent, path.parent.with_name("backup"))
    assert len(tl.load(tmp_path / "runs")) == len(runs + runs) == 1
