import numpy as np
import pytest
from helpers import AchievedGoals, assert_same_run

import thesis_lib as tl

NO_ANNEALING = {"learner": {"annealing": 0}}
# The shorter runs end within an iteration, or at its end.
CASES = {
    "svgg": (4500, {"method": "svgg"}),
    "whole iterations": (3840, {"method": "mega"}),
    "best": (4500, {"method": "best", **NO_ANNEALING}),
    "pixels": (4500, {"method": "droide", **NO_ANNEALING}),
    "bounded replay": (2400, {"method": "mega", "learner": {"replay_capacity": 3000}}),
    "team": (3000, {"method": "team-disagreement"}),
    "own selector": (4500, {"method": AchievedGoals}),
    "gymnasium": (900, {"env": "thesis_lib/PointMaze-v0", "method": "mega"}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_continued_run_equals_one_longer_run(case, train_smoke_run, iterations):
    steps, options = CASES[case]
    short = train_smoke_run(steps=steps, evaluations=2, snapshots=1, **options)
    iterations.count = 0
    longer = short.continue_training(steps=2 * steps, progress=False)
    continued_count, iterations.count = iterations.count, 0
    expected = train_smoke_run(steps=2 * steps, evaluations=4, snapshots=2, out="whole", **options)
    assert continued_count < 0.75 * iterations.count
    assert_same_run(longer.one(), expected.one())
    assert longer.metrics.equals(expected.metrics)


def test_loaded_runs_continue_again_and_the_shorter_ones_stay(
    train_smoke_run, tmp_path, iterations
):
    train_smoke_run(steps=1920, seeds=[0, 1], sweep={"learner.discount": [0.9]})
    short = tl.load(tmp_path / "runs")
    longest = short.continue_training(2880, progress=False).continue_training("4.8e3")
    assert longest.one(seed=1).settings.continued_from == (1920, 2880)
    assert set(longest.curves["learner.discount"]) == {0.9}
    assert sorted(run.settings.steps for run in tl.load(tmp_path / "runs").runs)[::2] == [
        1920,
        2880,
        4800,
    ]
    iterations.count = 0
    short.continue_training(2880)
    assert iterations.count == 0


@pytest.mark.parametrize("method", ["svgg", "droide", "best"])
def test_a_run_of_less_than_one_iteration_continues(method, train_smoke_run):
    options = {"method": method, "learner": {"annealing": 0}}
    longer = train_smoke_run(steps=1, **options).continue_training(2880)
    assert_same_run(longer.one(), train_smoke_run(steps=2880, out="whole", **options).one())


def test_a_change_of_walls_keeps_its_step(train_smoke_run):
    short = train_smoke_run("maze_a", "random", change={"to": "maze0"}, steps=3000)
    steps = short.continue_training(7000, progress=False).curves.step.to_numpy()
    assert steps[:-1][np.diff(steps) == 1].tolist() == [1500]


def test_an_interrupted_continuation_resumes(
    train_smoke_run, iterations, checkpoint_every_iteration
):
    short, other = (train_smoke_run(steps=1920, out=out) for out in "ab")
    iterations.count, iterations.stop_at = 0, 3
    with pytest.raises(KeyboardInterrupt):
        short.continue_training(5760)
    resumed = short.continue_training(5760)
    assert iterations.count == 5
    assert_same_run(resumed.one(), other.continue_training(5760).one())


def test_what_cannot_be_continued_says_why(train_smoke_run, tmp_path):
    runs = train_smoke_run(method=AchievedGoals, steps=960)
    with pytest.raises(ValueError, match="must exceed 960"):
        runs.continue_training(960)
    with pytest.raises(LookupError, match="needs your own code"):
        tl.load(tmp_path / "runs").continue_training(2000)
    with pytest.raises(LookupError, match="no final checkpoint"):
        tl.load("tests/format1/maze").continue_training(10**6)
    train_smoke_run(method=AchievedGoals, steps=960)
    with pytest.raises(ValueError, match="has been replaced"):
        runs.continue_training(2000)
    (runs := train_smoke_run(steps=960)).one().path.with_suffix(".pt").write_bytes(b"damaged")
    with pytest.raises(ValueError, match="is damaged"):
        runs.continue_training(2000)
