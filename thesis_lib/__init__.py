"""Unsupervised goal-conditioned reinforcement learning, after Nicolas Castanet's thesis."""

from typing import Any

from thesis_lib.api import load, results, train
from thesis_lib.envs.registration import register_envs
from thesis_lib.experiments.figures import trace
from thesis_lib.learners.actor_critic import ActorCritic
from thesis_lib.representation.user import Representation
from thesis_lib.rewards.user import Reward
from thesis_lib.runs import Runs
from thesis_lib.selectors.user import Experience, Selector

__all__ = [
    "ActorCritic",
    "Experience",
    "GoalSelectionWrapper",
    "Representation",
    "Reward",
    "Runs",
    "Selector",
    "load",
    "results",
    "trace",
    "train",
]

register_envs()


def __getattr__(name: str) -> Any:
    # Training on mazes does not need Gymnasium, which GPU machines often lack.
    if name == "GoalSelectionWrapper":
        from thesis_lib.wrapper import GoalSelectionWrapper

        return GoalSelectionWrapper
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
