"""Kills, interrupts, full disks and concurrent commands."""

import errno
import itertools
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import assert_same_run
from jupyter_client.manager import start_new_kernel

import thesis_lib as tl
from thesis_lib.experiments import planning
from thesis_lib.experiments.jobs import resolve_job
from thesis_lib.experiments.store import Store

PAIR = {"method": "random", "seeds": [0, 1], "steps": 2880, "evaluations": 2}


def assert_same_batch(runs, reference_runs):
    for run, reference_run in zip(runs.runs, reference_runs.runs, strict=True):
        assert_same_run(run, reference_run)
        assert run.record["engine"] == reference_run.record["engine"]


def inject_kill(monkeypatch, number):
    """Kill the process before its `number`-th change to the disk."""
    counter = itertools.count()
    for name in ("fsync", "rename", "replace", "unlink"):

        def count_change(*arguments, original=getattr(os, name), **options):  # noqa: B008
            if next(counter) == number:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments, **options)

        monkeypatch.setattr(os, name, count_change)


def wait_until(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_killed_between_any_two_writes_a_batch_resumes_whole(
    train_smoke_run, checkpoint_every_iteration, monkeypatch, tmp_path
):
    reference_runs = train_smoke_run(out="reference", **PAIR)
    for number in itertools.count():
        if (child := os.fork()) == 0:
            try:
                inject_kill(monkeypatch, number)
                train_smoke_run(out=str(number), **PAIR)
            finally:
                os._exit(0)
        if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
            break
        if Store(tmp_path / str(number)).list_records():
            assert all(run.snapshots() for run in tl.load(tmp_path / str(number)).runs)
        assert_same_batch(train_smoke_run(out=str(number), **PAIR), reference_runs)
    assert number >= 19


@pytest.mark.parametrize("failing_call", [1, 3, 7])
def test_a_full_disk_loses_nothing(
    train_smoke_run, checkpoint_every_iteration, monkeypatch, tmp_path, failing_call
):
    reference_runs = train_smoke_run(out="reference", **PAIR)
    fsync, counter = os.fsync, itertools.count()

    def inject_failure(descriptor):
        if next(counter) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", inject_failure)
    with pytest.raises(OSError, match="No space"):
        train_smoke_run(**PAIR)
    assert not Store(tmp_path / "runs").list_records()
    assert not any(tmp_path.glob("runs/.work/staging/*"))
    assert len(list(tmp_path.glob("runs/**/*.pt"))) == (0 if failing_call == 1 else 2)
    assert_same_batch(train_smoke_run(**PAIR), reference_runs)


def test_two_processes_cannot_train_the_same_run(tmp_path):
    jobs = [resolve_job("maze0", "random", {})]
    with Store(tmp_path).lock_runs(jobs), pytest.raises(RuntimeError, match="another process"):
        tl.train("maze0", "random", out=tmp_path)


def test_runs_that_another_command_finished_meanwhile_are_kept(
    train_smoke_run, monkeypatch, tmp_path
):
    plan_batches, records = planning.plan_batches, []

    def train_after_planning(*arguments):
        batches = plan_batches(*arguments)
        monkeypatch.setattr(planning, "plan_batches", plan_batches)
        records.extend(run.record for run in train_smoke_run(**PAIR).runs)
        return batches

    monkeypatch.setattr(planning, "plan_batches", train_after_planning)
    assert [run.record for run in train_smoke_run(**PAIR).runs] == records
    assert not (tmp_path / "runs/.work/replaced").exists()


def test_ctrl_c_loses_no_iteration(train_smoke_run, iterations):
    reference_run = train_smoke_run(out="reference").one()
    iterations.count = 0
    iterations.callback = lambda trainer: (
        trainer.step == 1920 and signal.raise_signal(signal.SIGINT)
    )
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        train_smoke_run()
    signal.signal(signal.SIGINT, previous)
    assert_same_run(train_smoke_run().one(), reference_run)
    assert iterations.count == 5


@pytest.mark.parametrize(("sent", "checkpoint_count"), [("SIGKILL", 0), ("SIGINT", 9)])
def test_no_worker_outlives_its_parent(tmp_path, sent, checkpoint_count):
    code = (
        "import signal, thesis_lib as tl\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "tl.train(method='svgg', seeds=range(9), workers=2, profile='smoke')"
    )
    parent = subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: len(list(tmp_path.rglob("*.lock"))) == 9)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(getattr(signal, sent))
        parent.wait(60)
    finally:
        parent.kill()
    _, alive = psutil.wait_procs(children, timeout=10)
    assert len(children) >= 2 and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert not Store(tmp_path / "scratch").list_records()
    assert len(list(tmp_path.rglob("*.pt"))) == checkpoint_count


@pytest.mark.parametrize("delay", [0.05, 0.4, 1, 4])
def test_a_kernel_can_train_after_an_interrupt(tmp_path, delay):
    manager, client = start_new_kernel(cwd=tmp_path)
    call = "tl.train('maze0', 'svgg', profile='smoke', progress=False, steps={})"
    try:
        client.execute_interactive("import thesis_lib as tl", timeout=60)
        client.execute(f"open('started', 'w').close(); {call.format(10**7)}")
        wait_until((tmp_path / "started").exists)
        time.sleep(delay)
        manager.interrupt_kernel()
        assert client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
        time.sleep(0.2)
        assert (
            client.execute_interactive(call.format(1920), timeout=60)["content"]["status"] == "ok"
        )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
