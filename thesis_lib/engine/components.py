"""Build the components that a batch's configurations name."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from thesis_lib.config import GOAL_SPACES, SELECTORS, RunConfig
from thesis_lib.core.runtime import Runtime
from thesis_lib.envs.distractors import DistractedMaze
from thesis_lib.envs.pixel_maze import DistractedPixelMaze, PixelMaze
from thesis_lib.envs.playground import Playground
from thesis_lib.envs.point_maze import PointMaze
from thesis_lib.goal_spaces.coordinates import CoordinateGoalSpace
from thesis_lib.goal_spaces.latents import LatentGoalSpace
from thesis_lib.goal_spaces.symbolic import SymbolicSpaceConfig
from thesis_lib.learners import contrastive, hac, hiro
from thesis_lib.learners.actor_critic import ActorCritic
from thesis_lib.learners.config import LearnerConfig
from thesis_lib.learners.landmarks import LandmarkLearner
from thesis_lib.learners.progress import ProgressLearner
from thesis_lib.learners.waypoint import WaypointLearner
from thesis_lib.protocols import (
    BatchSpec,
    EvaluationTask,
    GoalSelector,
    GoalSpace,
    Learner,
    RewardFunction,
    VectorEnv,
)
from thesis_lib.representation.base import OnlineRepresentation
from thesis_lib.representation.grey_frames import GreyFrames, GreyFramesConfig
from thesis_lib.representation.online import OnlineVae
from thesis_lib.representation.user import UserRepresentationAdapter
from thesis_lib.rewards.fixed import DenseReward, SparseReward
from thesis_lib.rewards.nearness import NearnessShaping
from thesis_lib.rewards.registry import REWARD_MODELS

type Factory = Callable[..., Any]

# Without distractors, and with them.
ENV_CLASSES: dict[str, tuple[Factory, Factory]] = {
    "maze": (PointMaze, DistractedMaze),
    "pixel_maze": (PixelMaze, DistractedPixelMaze),
    "playground": (Playground, Playground),
}
LEARNER_CLASSES: dict[type, Factory] = {
    contrastive.ContrastiveConfig: contrastive.ContrastiveLearner,
    hac.HacConfig: hac.HacLearner,
    hiro.HiroConfig: hiro.HiroLearner,
}


class UserFactories(NamedTuple):
    """A user's classes, with their arguments bound."""

    selector: Factory | None = None
    learner: Factory | None = None
    reward: Factory | None = None
    representation: Factory | None = None


class RunSpec(NamedTuple):
    """A run's configuration, with the user's code that it refers to."""

    config: RunConfig
    env_factory: Factory | None = None
    factories: UserFactories = UserFactories()


def create_env(
    configs: Sequence[Any],
    runtime: Runtime,
    factories: Sequence[Factory | None] = (),
    goal_space: SymbolicSpaceConfig | None = None,
) -> EvaluationTask:
    """A `goal_space` has test goals of its own."""
    if goal_space:
        return GOAL_SPACES[type(goal_space)][1](configs, runtime, goal_space)
    if configs[0].kind in ENV_CLASSES:
        return ENV_CLASSES[configs[0].kind][configs[0].distractors > 0](configs, runtime)
    # Training on mazes does not need Gymnasium, which GPU machines often lack.
    from thesis_lib.envs.gym_vector import GymVectorEnv

    return GymVectorEnv(configs, runtime, factories or [None] * len(configs))


def _create_representation(
    run: RunSpec, spec: BatchSpec, rng: np.random.Generator
) -> OnlineRepresentation:
    config: Any = run.config.representation
    arguments = spec.shape, run.config.learner.parallel_episodes
    if factory := run.factories.representation:
        return UserRepresentationAdapter(factory, config, *arguments, rng)
    if isinstance(config, GreyFramesConfig):
        return GreyFrames(config, *arguments)
    return OnlineVae(config, *arguments, run.config.steps, spec.runtime, rng)


def create_goal_space(runs: Sequence[RunSpec], spec: BatchSpec, env: VectorEnv) -> GoalSpace:
    if config := runs[0].config.goal_space:
        return GOAL_SPACES[type(config)][0](config, spec, env)
    configs: list[Any] = [run.config.representation for run in runs]
    if configs[0] is None:
        return CoordinateGoalSpace(env)
    generators = spec.create_stream("representation").create_numpy_generators()
    representations = list(map(_create_representation, runs, repeat(spec), generators))
    return LatentGoalSpace(representations, spec.runtime.stack_field(configs, "threshold"), spec)


def create_reward_function(
    configs: Sequence[LearnerConfig],
    spec: BatchSpec,
    goal_space: GoalSpace,
    factory: Factory | None = None,
) -> RewardFunction:
    reward: Any = SparseReward() if configs[0].reward == "sparse" else DenseReward()
    if model := configs[0].reward_model:
        reward = REWARD_MODELS[type(model)](
            [config.reward_model for config in configs], spec, goal_space
        )
    if factory:
        (reward := factory()).initialize(spec)
    nearness = [config.nearness for config in configs if config.nearness]
    return NearnessShaping(nearness, spec, reward) if nearness else reward


def create_learner(
    configs: Sequence[LearnerConfig],
    spec: BatchSpec,
    goal_space: GoalSpace,
    reward: RewardFunction,
    factory: Factory | None = None,
) -> Learner:
    if factory:
        learner = factory(configs, spec, goal_space, reward)
        # A CUDA graph would silently skip the Python code of a learner not written for it.
        spec.runtime.compiles &= getattr(learner, "is_compilable", False)
        return learner
    if configs[0].landmarks:
        planner_class = ProgressLearner if configs[0].progress else LandmarkLearner
        return planner_class(configs, spec, goal_space, reward)
    is_waypoint_learner = configs[0].displacements or configs[0].return_floor
    learner_class = WaypointLearner if is_waypoint_learner else ActorCritic
    return LEARNER_CLASSES.get(type(configs[0]), learner_class)(configs, spec, goal_space, reward)


def create_selector(runs: Sequence[RunSpec], spec: BatchSpec) -> GoalSelector:
    arguments = [run.factories.selector or run.config.goals for run in runs]
    return SELECTORS[type(runs[0].config.goals)](arguments, spec)
