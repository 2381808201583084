"""The fixtures were written by the released code. Migrate such files; never make them again."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import thesis_lib as tl
from thesis_lib.experiments.format1 import migrate_checkpoint
from thesis_lib.experiments.format1_reader import read_format_1_checkpoint
from thesis_lib.experiments.jobs import Job
from thesis_lib.experiments.records import parse_settings, read_arrays
from thesis_lib.experiments.runner import run_jobs
from thesis_lib.experiments.store import Store

FIXTURES = Path(__file__).with_name("format1")
FRAMES = np.full((2, 82, 82, 3), 255, np.uint8)
FRAMES[0, 10:20, 10:20, 1:] = FRAMES[1, 50:60, 40:50, 1:] = 0
POLICY_INPUTS = {
    "maze": ([1, 1], [2, 3]),
    "pixels": FRAMES,
    "gymnasium": (np.linspace(0, 1, 10), [1.3, 0.7, 0.5]),
}


@pytest.mark.parametrize("name", POLICY_INPUTS)
def test_a_result_opens_whole(name):
    run = tl.load(FIXTURES / name).one()
    expected = json.loads((FIXTURES / name / "expected.json").read_text())
    assert tl.load(FIXTURES / name).curves.coverage.tolist() == expected["coverage"]
    assert run.snapshots()[run.settings.steps]["outcomes"].mean() == expected["coverage"][-1]
    np.testing.assert_allclose(run.policy()(*POLICY_INPUTS[name]), expected["action"], atol=1e-5)


@pytest.mark.parametrize("name", POLICY_INPUTS)
def test_a_checkpoint_is_migrated_and_trains_on(name, tmp_path, iterations):
    record, old = read_format_1_checkpoint(source := FIXTURES / name / "run.checkpoint")
    job, store = Job(record["env"], record["method"], parse_settings(record)), Store(tmp_path)
    (directory := tmp_path / ".work" / job.env / f"{job.method}-01234567").mkdir(parents=True)
    shutil.copy(source, directory / "seed0.checkpoint")
    migrate_checkpoint([job], store)
    state, old_table = store.load_checkpoint(job).state, old["replay"]["_table"]
    assert (state["step"], state["update_count"]) == (record["step"], old["updates"])
    np.testing.assert_array_equal(state["replay"]["table"][..., : old_table.shape[-1]], old_table)
    for key, index in (("values", 0), ("momentum", 2), ("variance", 3)):
        expected = np.concatenate([weight.flatten() for weight in old["networks"][1][index]])
        actual = state["learner"]["critics"][0][key].numpy()
        np.testing.assert_array_equal(actual[actual != 0], expected[expected != 0])
    if name == "maze":
        particles = state["selection"]["selector"]["sampler"]["particles"]["values"].view(2, -1)
        expected = json.loads((FIXTURES / name / "expected.json").read_text())["particle"]
        np.testing.assert_allclose(particles[:, 0], expected)

    iterations.callback = lambda trainer: steps.append(trainer.step)
    steps = []
    run_jobs([job], store, progress=False)
    run = tl.load(tmp_path).one()
    assert min(steps) > record["step"] and run.record["migrated_from"]["step"] == record["step"]
    assert run.record["curve"]["coverage"][: len(old["curve"])] == [row[1] for row in old["curve"]]
    assert run.record["step"] == job.settings.steps and not run.record["failure"]
    (archived,) = (tmp_path / ".work/replaced").rglob("*.checkpoint")
    assert archived.read_bytes() == source.read_bytes()


def test_a_record_without_later_settings_is_read_as_it_ran():
    record = tl.load(FIXTURES / "gymnasium").one().record
    assert parse_settings(record).learner.moved_share > 0
    del (
        record["settings"]["learner"]["moved_share"],
        record["settings"]["learner"]["exploration_hold"],
    )
    learner = parse_settings(record).learner
    assert (learner.moved_share, learner.exploration_hold) == (0, 1)


def test_a_run_whose_actor_imitated_its_routes_opens_and_acts_without_a_roadmap():
    run = tl.load(FIXTURES / "maze").one()
    expected = json.loads((FIXTURES / "maze/expected.json").read_text())["action"]
    waypoints = {"place": 0.37, "ahead": 1.5, "imitation": 5, "spread_share": 0.25, "refresh": 0.03}
    run.record["settings"]["learner"] |= {
        "displacements": True,
        "waypoints": waypoints,
    }
    run = replace(run, _array_cache=read_arrays(run.path))
    assert run.settings.learner.waypoints.place == 0.37 and waypoints["imitation"] == 5
    np.testing.assert_allclose(run.policy()(*POLICY_INPUTS["maze"]), expected, atol=1e-5)
