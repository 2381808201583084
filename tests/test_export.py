"""Policies as `torch.export` programs, and as videos."""

import subprocess
import sys

import av
import gymnasium
import numpy as np
import PIL.Image
import pytest
from test_user_parts import MirroredLearner

import thesis_lib as tl
from thesis_lib.experiments.provenance import ROOT

RUN_PROGRAMS = """
import sys, numpy, pathlib, torch
sys.modules["thesis_lib"] = None
for path in pathlib.Path().glob("*.pt2"):
    case, policy = numpy.load(path.with_suffix(".npz")), torch.export.load(path).module()
    for count in (1, 7):
        actions = policy(*(torch.tensor(case[name][:count]) for name in ("observations", "goals")))
        numpy.testing.assert_allclose(actions, case["actions"][:count], atol=1e-5)
    print(path.stem)
"""


def test_exported_policies_act_alike_without_the_library(train_smoke_run, tmp_path):
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 4, (2, 7, 2)).astype(np.float32)
    cases = {
        "best": (train_smoke_run(method="best"), points),
        "landmarks": (train_smoke_run(method="mega", learner={"landmarks": {}}), points),
        "progress": (train_smoke_run(method="best+progress"), points),
        "own": (train_smoke_run(method="random", learner=MirroredLearner), points),
        "hierarchy": (train_smoke_run(method="hac", steps=1920), points),
        "grey": (
            train_smoke_run(method="discern", steps=1920),
            rng.integers(256, size=(2, 7, 82, 82, 3), dtype="u1"),
        ),
        "pixels": (
            train_smoke_run(method="rig"),
            rng.integers(256, size=(2, 7, 82, 82, 3), dtype="u1"),
        ),
        "robot": (
            tl.load(ROOT / "tests/format1/gymnasium"),
            [rng.random((7, 10)), rng.random((7, 3))],
        ),
    }
    for name, (runs, (observations, goals)) in cases.items():
        path = runs.export_policy(tmp_path / f"{name}.pt2", seed=0)
        assert str(ROOT).encode() not in path.read_bytes()
        actions = runs.policy()(observations, goals)
        np.savez(path.with_suffix(""), observations=observations, goals=goals, actions=actions)
    command = [sys.executable, "-c", RUN_PROGRAMS]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert set(process.stdout.split()) == set(cases), process.stderr


def test_a_maze_video_shows_the_point_moving(tmp_path):
    runs = tl.load(ROOT / "data/runs/coverage").where(env="maze0", method="mega")
    with av.open(runs.record_video(tmp_path / "new/maze.mp4", seed=0, episodes=2)) as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode()]
    assert len(frames) == 2 * 31
    assert (np.abs(frames[-1] - frames[31]) > 50).sum() > 300


@pytest.mark.parametrize(
    "env",
    [
        "thesis_lib/FetchReachStuck-v0",
        "FetchPush-v4",
        lambda: gymnasium.make("thesis_lib/PointMaze-v0"),
    ],
)
def test_a_gymnasium_video_needs_no_display(env, train_smoke_run, tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    runs = train_smoke_run(env, "random", steps=1, env_settings={"horizon": 8})
    with PIL.Image.open(runs.record_video(tmp_path / "robot.gif", episodes=2)) as image:
        # Pillow merges equal frames, so this counts those in which something moved.
        assert image.n_frames > 4


def test_a_faulty_request_leaves_the_file_alone(tmp_path):
    runs = tl.load(ROOT / "data/runs/coverage").where(env="maze0", method="mega")
    (path := tmp_path / "video.gif").write_text("earlier")
    with pytest.raises(LookupError, match="seed 0 only"):
        runs.record_video(path, seed=1)
    with pytest.raises(ValueError, match="episodes must be from 1 to 100"):
        runs.record_video(path, seed=0, episodes=0)
    with pytest.raises(ValueError, match=r"end in \.pt2"):
        runs.export_policy(path, seed=0)
    with pytest.raises(ValueError, match=r"end in \.gif or \.mp4"):
        runs.record_video(tmp_path / "video.txt", seed=0)
    assert path.read_text() == "earlier"
