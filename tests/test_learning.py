"""Short runs with the default networks. Their seeds and their maze are not reported ones."""

import numpy as np
import pytest
from helpers import run_trainer

from thesis_lib.core.runtime import Runtime
from thesis_lib.experiments.jobs import resolve_job

# A success radius this small keeps random actions from reaching many goals.
SETTINGS = {"seed": 100, "steps": 19_200, "evaluations": 1, "env": {"threshold": 0.07}}
NO_RELABELLING = {"real": 1, "future": 0, "achieved": 0, "behavioural": 0}


def create_job(method, **learner):
    learner = {"random_steps": 1} | learner
    return resolve_job("generated-3x3-100", method, SETTINGS | {"learner": learner})


def get_final_coverages(trainer):
    return np.array([log.curve[-1]["coverage"] for log in trainer.evaluator.logs])


def test_svgg_and_mega_learn_and_a_control_without_relabelling_does_not():
    jobs = [create_job("svgg"), create_job("mega"), create_job("mega", relabelling=NO_RELABELLING)]
    svgg, mega, control = get_final_coverages(run_trainer(jobs))
    assert min(svgg, mega) > 0.35 and control < 0.15


def test_best_learns_on_the_compiled_path():
    trainer = run_trainer([create_job("best")], runtime := Runtime(compiles=True))
    assert runtime.has_compiled and get_final_coverages(trainer) > 0.6


@pytest.mark.parametrize("algorithm", ["td3", "sac"])
def test_the_other_algorithms_learn(algorithm):
    assert get_final_coverages(run_trainer([create_job("mega", algorithm=algorithm)])) > 0.25
