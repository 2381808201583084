from io import BytesIO

import numpy as np
import PIL.Image
import pytest

import thesis_lib as tl
from thesis_lib.analysis.explorer import Explorer, label_experiments
from thesis_lib.analysis.run_plots import plot_overview
from thesis_lib.analysis.style import png


def test_the_explorer_follows_its_widgets():
    explorer = Explorer()
    explorer.method.value, explorer.env.value = "mega", "maze1"
    assert str(explorer.run) == "mega on maze1, seed 0"
    explorer.x.value, explorer.y.value = 2, 1
    assert np.linalg.norm(explorer.played.achieved[0] - (2, 1), axis=1).min() < 0.15
    before = bytes(explorer.picture.value), bytes(explorer.path.value)
    explorer.step.index = explorer.time.value = 0
    assert explorer.picture.value != before[0] and explorer.path.value != before[1]
    explorer.seed.value = 1
    assert "seed 0" in explorer.note.value
    explorer.experiment.value, explorer.seed.value = "representation", 0
    assert str(explorer.run) == "droide on maze1, seed 0" and not explorer.note.value
    explorer.x.value, explorer.y.value = 0, 2
    assert np.linalg.norm(explorer.played.achieved[0, -1] - (0, 2)) < 0.3


def test_experiments_are_named_by_their_figures():
    labels = {name: label for label, name in label_experiments()}
    assert labels["difficulty"] == "Figure 4.9: difficulty" and "4.5" in labels["coverage"]


def test_a_click_puts_the_goal_under_the_pointer():
    explorer = Explorer(tl.results("coverage").where(0, "maze0", "mega"))
    click = {"type": "click", "dataX": 150, "dataY": 330}
    explorer._clicks._handle_mouse_msg(None, click, None)
    explorer.time.value = 0
    pixels = np.asarray(PIL.Image.open(BytesIO(explorer.path.value)).convert("RGB"))
    star = np.argwhere((pixels == (220, 20, 60)).all(-1))
    assert star.mean(0) == pytest.approx((330, 150), abs=2)


@pytest.mark.parametrize(
    ("experiment", "env", "method", "patch_count", "collection_count"),
    [
        ("beyond_door", "side_room", "svgg-door", 0, 2),
        ("robotics", "thesis_lib/FetchReachStuck-v0", "svgg", 4, 0),
        ("stock_robots", "FetchPush-v4", "mega", 0, 0),
    ],
)
def test_the_overview_has_walls_doors_and_keys_inside_it(
    experiment, env, method, patch_count, collection_count
):
    run = (runs := tl.results(experiment)).one(0, env, method)
    png(figure := plot_overview(runs, run, max(run.snapshots())))
    ax = figure.axes[1]
    assert (len(ax.patches), len(ax.collections)) == (patch_count, collection_count)
    assert ("z (height)" in {ax.get_ylabel() for ax in figure.axes}) == ("Fetch" in env)
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    assert len(legends) >= 2
    for corner in (x for legend in legends for x in legend.get_window_extent().corners()):
        assert figure.bbox.contains(*corner)
