"""The commands that need no checkout, and the built package."""

import shlex
import shutil
import subprocess
import sys

import pytest

import thesis_lib as tl
from thesis_lib import reference
from thesis_lib.cli import main
from thesis_lib.experiments.provenance import ROOT


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    """Return a command's output, or its error message."""
    monkeypatch.chdir(tmp_path)

    def run(line, succeeds=True):
        with pytest.raises(SystemExit) as raised:
            main(shlex.split(line))
        output = capsys.readouterr()
        assert (raised.value.code == 0) == succeeds, raised.value.code
        return output.out if succeeds else output.err.rstrip() or raised.value.code

    return run


def test_runs_are_trained_listed_compared_and_plotted(run_command, tmp_path):
    trained = run_command(
        "train --env maze0 --method svgg --seeds 0 1 --steps 1.92e3 --profile smoke --out a "
        "--set learner.batch_size=8 'learner.hidden=[4, 4]' --set env_settings.threshold=0.3 "
        "--sweep learner.learning_rate=1e-3,3e-3"
    )
    settings = tl.load("a").one(seed=1, method="svgg (learner.learning_rate=0.003)").settings
    assert (settings.learner.batch_size, settings.learner.hidden) == (8, (4, 4))
    assert (settings.steps, settings.env.threshold) == (1920, 0.3)
    assert sorted(run_command("list a").split()) == sorted(trained.split())
    run_command("train --method mega --steps 1920 --profile smoke --out b")
    assert [line[:4] for line in run_command("compare a b").splitlines()[2:]] == ["svgg"] * 2 + [
        "mega"
    ]
    run_command("plot a b --column critic_loss --output plots/loss.pdf")
    assert (tmp_path / "plots/loss.pdf").read_bytes().startswith(b"%PDF")
    assert "'critic_loss'" in run_command("plot a --column critic_los", succeeds=False)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("train --set learner.batchsize=1", "learner.batchsize"),
        ("train --set learner.batch_size=many", "learner.batch_size"),
        ("train --set learner.batch_size", "--set takes key=value"),
        ("train --set lerner.batch_size=1", "'learner'"),
        ("train --set out=elsewhere", "--set out"),
        ("train --set learner.hidden=[1", "learner.hidden"),
        ("train --set learner=3", "learner"),
        ("train --sweep learner.discount=0.5,2", "learner.discount"),
        ("train --seeds a", "--seeds"),
        ("train --seeds -1", "seed"),
        ("train --steps soon", "steps"),
        ("train --method svg", "'svgg'"),
        ("train --method os:missing", "method"),
        ("train --env maze9", "env 'maze9'"),
        ("train --device gpu", "device"),
        ("train --workers 0", "workers"),
        ("list nowhere", "nowhere"),
    ],
)
def test_an_error_is_one_line_that_names_the_parameter(line, expected, run_command):
    message = run_command(line, succeeds=False)
    assert message.startswith("error: ") and expected in message and "\n" not in message


def test_the_reference_is_current_and_describes_every_setting(run_command):
    assert run_command("parameters") == (ROOT / "docs/parameters.md").read_text(encoding="utf-8")
    for cls in reference.list_key_paths():
        assert all(
            reference.get_description(cls, name) for name in cls.model_fields.keys() - {"kind"}
        )


def test_a_built_package_has_the_baselines_and_the_profiles(tmp_path):
    ignored = shutil.ignore_patterns("*.npz", "__pycache__", ".work")
    for name in ("thesis_lib", "data/runs", "data/fixtures"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=ignored)
    for name in ("setup.py", "pyproject.toml", "README.md", "params.yaml"):
        shutil.copy(ROOT / name, tmp_path / "source")
    build = [sys.executable, "setup.py", "--quiet", "build", "--build-lib", tmp_path / "site"]
    subprocess.run(build, cwd=tmp_path / "source", check=True)
    code = (
        "import thesis_lib as tl; print(tl.__file__, len(tl.results('coverage').curves));"
        "tl.train(profile='smoke', steps=1); tl.results('coverage').policy(0, 'maze0', 'mega')"
    )
    options = {"cwd": tmp_path / "site", "capture_output": True, "text": True}
    process = subprocess.run([sys.executable, "-c", code], **options)
    expected = f"{tmp_path}/site/thesis_lib/__init__.py {len(tl.results('coverage').curves)}\n"
    assert process.stdout == expected
    assert "holds only the tracked runs' curves" in process.stderr
