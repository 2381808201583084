"""Against a real Slurm: `make test-slurm`."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import assert_same_run

import thesis_lib as tl
from thesis_lib.experiments import planning, slurm, worker

pytestmark = pytest.mark.skipif("THESIS_LIB_TEST_SLURM" not in os.environ, reason="needs Slurm")
SMALL = {"mem": "2G", "cpus_per_task": 1}


def run_command(*command):
    return subprocess.check_output(command, text=True).strip()


@pytest.fixture(autouse=True)
def shorten_poll_interval(monkeypatch):
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0.5)


@pytest.fixture
def stalling_selector(tmp_path):
    """A selector that notes its steps, and in a job stalls after a checkpoint until told to go."""

    class StallingSelector(tl.Selector):
        def __init__(self):
            if "SLURM_JOB_ID" in os.environ:
                worker.CHECKPOINT_SECONDS = 0

        def choose(self, starts, experience):
            if "SLURM_JOB_ID" in os.environ:
                with (tmp_path / "steps").open("a") as file:
                    print(experience.step, file=file)
                while experience.step == 3840 and not (tmp_path / "go").exists():
                    (tmp_path / "stalled").write_text(os.environ["SLURM_JOB_ID"])
                    time.sleep(0.2)
            return experience.achieved_goals(len(starts))

    return StallingSelector


def wait_for_stalled_job(tmp_path, future):
    deadline = time.monotonic() + 120
    while not ((mark := tmp_path / "stalled").exists() and (job := mark.read_text())):
        assert time.monotonic() < deadline and not future.done(), future.exception(0)
        time.sleep(0.2)
    return job


def test_batches_become_jobs_with_a_gpu_each(train_smoke_run, monkeypatch):
    monkeypatch.setattr(planning, "MAX_GPU_RUNS", planning.MAX_HOST_RUNS)
    options = {"method": "random", "seeds": range(9), "steps": 2000}
    sent = train_smoke_run(slurm=SMALL, device="auto", **options)
    assert (
        run_command("squeue", "--noheader", "--states=CD", "--array", "--format=%b").count("gpu")
        == 2
    )
    for pair in zip(sent.runs, train_smoke_run(out="here", **options).runs, strict=True):
        assert_same_run(*pair)


def test_a_preempted_job_resumes_from_its_checkpoint(train_smoke_run, stalling_selector, tmp_path):
    with ThreadPoolExecutor() as pool:
        future = pool.submit(train_smoke_run, method=stalling_selector, slurm=SMALL)
        run_command("scancel", "--signal=USR2", wait_for_stalled_job(tmp_path, future))
        time.sleep(2)
        (tmp_path / "go").touch()
        assert_same_run(
            future.result().one(), train_smoke_run(method=stalling_selector, out="here").one()
        )
    # The last checkpoint is from step 2880, and its next iteration is repeated to verify it.
    steps = list(map(int, (tmp_path / "steps").read_text().split()))
    assert steps == [960, 1920, 2880, 3840, 2880, 3840]


def test_a_killed_job_is_reported_and_the_same_call_resumes_it(
    train_smoke_run, stalling_selector, tmp_path
):
    with ThreadPoolExecutor() as pool:
        future = pool.submit(train_smoke_run, method=stalling_selector, slurm=SMALL)
        run_command("scancel", job := wait_for_stalled_job(tmp_path, future))
        with pytest.raises(RuntimeError, match=rf"job {job} \(CANCELLED\) .* maze0, seed 0"):
            future.result()
    (tmp_path / "go").touch()
    assert train_smoke_run(method=stalling_selector, slurm=SMALL).curves.step.max() == 4800
    assert (tmp_path / "steps").read_text().split().count("960") == 1


def test_a_misspelt_option_is_named(train_smoke_run):
    with pytest.raises(ValueError, match="partion"):
        train_smoke_run(slurm={"partion": "gpu"})
