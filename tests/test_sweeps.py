"""Sweeps, callbacks and the progress bar."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_run
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

import thesis_lib as tl
from thesis_lib import callbacks
from thesis_lib.analysis.style import title
from thesis_lib.core import runtime
from thesis_lib.experiments import worker
from thesis_lib.experiments.methods import METHODS

GRID = {"learner.learning_rate": [1e-5, 3e-3], "goals.target.temperature": np.array([1, 3])}


def test_a_grid_is_one_batch_and_its_keys_are_columns(train_smoke_run, iterations, tmp_path):
    runs = train_smoke_run(sweep=GRID, seeds=[0, 1])
    assert [run.record["engine"]["stack"] for run in runs.runs] == [8] * 8
    for table in (runs.curves, runs.metrics, tl.load(tmp_path / "runs").curves):
        assert table.groupby([*GRID, "seed"]).ngroups == 8 and table.method.nunique() == 4
    label = "svgg (learner.learning_rate=1e-05, goals.target.temperature=3)"
    settings = runs.one(seed=1, method=label).settings
    assert (settings.learner.learning_rate, settings.goals.target.temperature) == (1e-5, 3)
    assert title(label) == "SVGG" + label[4:]
    iterations.count = 0
    train_smoke_run(sweep=GRID | {"learner.learning_rate": [3e-3]})
    assert iterations.count == 0


def test_a_sweep_can_change_shapes_and_the_environment(train_smoke_run):
    sweep = {"learner.hidden": [[8], (8,), [8, 8]], "env_settings.threshold": [0.3]}
    runs = train_smoke_run(method="random", sweep=sweep, steps=960)
    assert set(runs.curves["learner.hidden"]) == {(8,), (8, 8)} and len(runs) == 2
    assert {run.settings.env.threshold for run in runs.runs} == {0.3}


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"learner.learning_rat": [1]}, "learner.learning_rat: .*'learning_rate'"),
        ({"learner.learning_rate": [1, -1]}, "learner.learning_rate: .* not -1"),
        ({"learner.learning_rate": 1}, "give learner.learning_rate as a list"),
        ({"learner.learning_rate": []}, "give learner.learning_rate as a list"),
        ({"seed": [1, 2]}, "'seed' is not the path"),
        (["steps"], "give `sweep` as a dictionary"),
        (dict.fromkeys("abcde", range(100)), "number of runs is 10,000,000,000"),
    ],
)
def test_a_faulty_sweep_trains_nothing(sweep, message, train_smoke_run, iterations):
    with pytest.raises(ValueError, match=message):
        train_smoke_run(sweep=sweep)
    assert iterations.count == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_a_callback_gets_every_evaluation_and_changes_nothing(workers, train_smoke_run):
    tables, options = [], {"method": "mega", "sweep": {"steps": [2880, 3840]}}
    runs = train_smoke_run(callback=tables.append, workers=workers, **options)
    rows = pd.concat(tables).sort_values(["method", "step"])
    assert len(tables) > 1 and rows.steps.tolist() == runs.curves.steps.tolist()
    np.testing.assert_array_equal(rows.coverage, runs.curves.coverage)
    np.testing.assert_allclose(rows.critic_loss, runs.metrics.critic_loss, 1e-3)
    for run, other in zip(runs.runs, train_smoke_run(out="plain", **options).runs, strict=True):
        assert_same_run(run, other)
        assert run.path.parts[-3:] == other.path.parts[-3:]


def test_a_callbacks_error_loses_no_step(train_smoke_run, iterations):
    def raise_error(rows):
        if rows.step.max() > 2000:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        train_smoke_run(callback=raise_error)
    train_smoke_run(callback=(tables := []).append)
    assert iterations.count == 5 == len(pd.concat(tables))


def test_tensorboard_gets_scores_and_metrics(train_smoke_run, tmp_path):
    callback = callbacks.TensorBoard(tmp_path / "logs")
    for out in ("first", "second"):
        runs = train_smoke_run(callback=callback, name="../a/b", out=out)
    paths = list(tmp_path.glob("logs/maze0/*/seed0*"))
    assert len(paths) == 2
    events = EventAccumulator(str(paths[0])).Reload()
    values = [make_ndarray(event.tensor_proto) for event in events.Tensors("coverage")]
    np.testing.assert_allclose(values, runs.curves.coverage, 1e-6)
    assert events.Tensors("skill_loss")[-1].step == 4800


def test_the_live_plot_is_throttled_and_ends_complete(train_smoke_run, monkeypatch):
    class Handle(list):
        update = list.append

    images, figures = Handle(), []
    monkeypatch.setattr(callbacks, "display", lambda image, **_: images.append(image) or images)
    monkeypatch.setattr(callbacks, "REDRAW_RATIO", 1e9)
    save_png = callbacks.png
    monkeypatch.setattr(callbacks, "png", lambda figure: figures.append(figure) or save_png(figure))
    runs = train_smoke_run(callback=callbacks.LivePlot("coverage", "missing"))
    assert len(images) == 2
    np.testing.assert_array_equal(figures[-1].axes[0].lines[0].get_ydata(), runs.curves.coverage)


def test_the_bar_shows_the_method_the_coverage_and_compiling(train_smoke_run, monkeypatch, capsys):
    monkeypatch.setattr(worker, "is_compiler_available", lambda: True)
    monkeypatch.setattr(runtime.torch, "compile", lambda function, **_: function)
    runs = train_smoke_run(method="mega", progress=True, learner={"steps_per_update": 8})
    *earlier, last = capsys.readouterr().err.split("\r")
    assert any("compiling" in line for line in earlier) and "compiling" not in last
    assert last.startswith("mega, 1 run: 100%")
    assert f"coverage {runs.curves.coverage.iloc[-1]:.2f}" in last


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"random", "fixed"}))
def test_each_selector_with_a_model_reports_a_metric(method, train_smoke_run):
    metrics = train_smoke_run(method=method, steps=2880).metrics
    common = {"critic_loss", "actor_loss", "q_value", "training_success"}
    assert set(metrics.columns) > common | {"env", "method", "seed", "step"}
