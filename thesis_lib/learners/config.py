"""The `learner` settings. Their defaults are the `laptop` profile."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from thesis_lib.core.config import (
    Config,
    Count,
    NonNegative,
    OpenShare,
    Positive,
    SampleCount,
    Share,
    UserCodeConfig,
    Widths,
    nested_default,
)
from thesis_lib.core.types import Shape
from thesis_lib.goal_spaces.units import GoalSpaceConfig
from thesis_lib.learners.relabelling import RelabellingConfig
from thesis_lib.nn.mlp import ArchitectureConfig
from thesis_lib.rewards.nearness import NearnessConfig
from thesis_lib.rewards.registry import AnyRewardConfig


class WaypointsConfig(Config):
    """The policy plans on a roadmap of replay, and its actor heads for the next waypoint."""

    per_run_fields = ("place",)
    place: Annotated[float, Field(ge=0.1, le=10)] = Field(
        default=0.3, description="the side of a landmark's square"
    )
    refresh: Positive = Field(default=0.05, description="growth of replay that renews the routes")


class LandmarksConfig(Config):
    """The actor heads for a landmark on the route to a far goal. Any dynamics will do."""

    count: Annotated[Count, Field(le=1024)] = Field(default=256, description="at most")
    spacing: Positive = Field(default=0.15, description="that needs no further landmark, in units")
    lookahead: Positive = Field(default=0.6, description="the least length up to the waypoint")
    lookahead_steps: NonNegative = Field(default=4, description="the same, in long steps")
    refresh: Positive = Field(default=0.05, description="growth of replay that renews the graph")


class ProgressConfig(Config):
    """The reward is the distance by which a step nears the goal, in place of the sparse one."""

    per_run_fields = ("random_share", "approach")
    radius: Positive = Field(default=0.45, description="to which a goal is brought in, in units")
    random_share: Share = Field(default=0.7, description="of a minibatch: goals in any direction")
    approach: NonNegative = Field(default=16, description="the reward for coming into contact")


class LearnerConfig(ArchitectureConfig):
    """The actor-critic of table A.1, its inputs and its exploration."""

    per_run_fields: ClassVar[tuple[str, ...]] = (
        *("learning_rate", "annealing", "discount", "action_l2", "gradient_clip", "target_rate"),
        *("target_noise", "target_noise_clip", "initial_entropy_coefficient", "bump_cost"),
        *("moved_share", "recent_share", "action_noise", "random_action", "random_action_growth"),
    )
    algorithm: Literal["ddpg", "td3", "sac"] = Field(
        default="ddpg", description="only DDPG is tuned"
    )
    hidden: Widths = (64, 64, 64)
    activation: Literal["relu", "gelu"] = "relu"
    frequencies: tuple[Positive, ...] = Field(
        default=(1.7, 3.9, 9.1), description="of the sine and cosine inputs, in radians per unit"
    )
    diagonals: bool = Field(default=False, description="those inputs also run along diagonals")
    space: GoalSpaceConfig | None = Field(
        default=None, description="a Gymnasium environment's units"
    )
    relative_goal: bool = Field(default=False, description="add the goal minus the achieved one")
    absolute_positions: bool = Field(
        default=True, description="False hides the goal and the achieved one, but not their offset"
    )
    symbolic_goals: bool = Field(
        default=False, description="goals enter as they are; a `goal_space` requires this"
    )
    batch_size: SampleCount = Field(default=256, description="transitions per update")
    steps_per_update: Count = Field(default=8, description="environment steps")
    learning_rate: Positive = Field(default=3e-3, description="of Adam")
    annealing: Share = Field(
        default=0, description="last share of the run, in which the learning rate falls to 0"
    )
    discount: OpenShare = Field(default=0.98, description="γ")
    action_l2: NonNegative = Field(
        default=0.1, description="the weight of the actor's mean squared action"
    )
    gradient_clip: Positive = Field(
        default=5, description="the limit on each element of a gradient"
    )
    target_rate: Share = Field(
        default=0.2, description="the share by which the target networks move"
    )
    target_interval: Count = Field(default=8, description="updates per move of the target networks")
    policy_delay: Annotated[int, Field(ge=1, le=100)] = Field(
        default=2, description="TD3: critic updates per actor update"
    )
    target_noise: NonNegative = Field(default=0.2, description="TD3: on the target action")
    target_noise_clip: NonNegative = Field(default=0.5, description="TD3: that noise's limit")
    initial_entropy_coefficient: Positive = Field(default=0.1, description="SAC: it is then learnt")
    replay_capacity: Count | None = Field(
        default=None, description="the latest steps to keep, in whole episodes; None keeps all"
    )
    relabelling: RelabellingConfig = nested_default("where a minibatch's goals come from")
    moved_share: Share = Field(
        default=0, description="of a minibatch, from episodes whose achieved goal moved"
    )
    recent_share: Share = Field(
        default=0, description="of a minibatch, from the latest tenth of the episodes"
    )
    reward: Literal["sparse", "dense"] = Field(
        default="sparse",
        description="-1 until the goal, minus the distance, or a `tl.Reward` class",
    )
    reward_model: AnyRewardConfig | None = Field(default=None, description="replaces `reward`")
    own_reward: UserCodeConfig | None = Field(
        default=None, description="the record of a class that was given as `reward`"
    )
    own_learner: UserCodeConfig | None = Field(
        default=None, description="the record of a class that was given as `class`"
    )
    nearness: NearnessConfig | None = Field(
        default=None, description="a bonus for bringing two things together"
    )
    stop_at_goal: bool = Field(default=True, description="do not bootstrap from a reached goal")
    return_floor: bool = Field(
        default=False, description="a goal reached later in the episode is worth at least that path"
    )
    displacements: bool = Field(
        default=False, description="an action moves the observation by about its own value"
    )
    waypoints: WaypointsConfig | None = Field(
        default=None, description="plan routes through replay"
    )
    landmarks: LandmarksConfig | None = Field(
        default=None, description="plan through replay, where actions are not displacements"
    )
    progress: ProgressConfig | None = Field(
        default=None, description="with `landmarks`, reward each step that nears the waypoint"
    )
    bump_cost: NonNegative = Field(default=0, description="added for a step that a wall stops")
    spare_critics: Annotated[int, Field(ge=0, le=10)] = Field(
        default=0, description="trained beside the critic, for a selector; the actor ignores them"
    )
    warm_up: Count = Field(default=2500, description="steps before the first update")
    random_steps: Count = Field(default=5000, description="steps of random actions, without goals")
    action_noise: NonNegative = Field(
        default=0.1, description="the standard deviation, on actions in [-1, 1]"
    )
    random_action: Share = Field(default=0.1, description="the probability of one")
    random_action_growth: Share = Field(default=0.1, description="per step spent at the goal")
    exploration_hold: Count = Field(
        default=1, description="steps for which noise and random actions stay the same"
    )
    parallel_episodes: SampleCount = Field(default=32, description="per iteration")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        default="auto", description="of the hidden layers; `auto` takes bfloat16 if it is native"
    )

    @model_validator(mode="after")
    def _validate_dependencies(self) -> Self:
        is_sparse = self.reward == "sparse" and not (self.own_reward or self.reward_model)
        if self.reward_model and (self.own_reward or self.reward != "sparse"):
            raise ValueError("give `reward` or `reward_model`, not both")
        if self.return_floor and not (is_sparse and self.stop_at_goal):
            raise ValueError("`return_floor` needs sparse rewards and `stop_at_goal`")
        if (self.waypoints or self.bump_cost) and not self.displacements:
            raise ValueError("`waypoints` and `bump_cost` need `displacements`, to detect a wall")
        if self.landmarks and self.waypoints:
            raise ValueError("give `waypoints` or `landmarks`, not both")
        if self.progress and not (self.landmarks and is_sparse):
            raise ValueError("`progress` needs `landmarks`, and replaces any `reward`")
        if self.progress and (self.nearness or self.return_floor or self.displacements):
            raise ValueError("`progress` rules out `nearness`, `return_floor` and `displacements`")
        has_offsets = self.relative_goal and self.space and self.space.columns
        if not self.absolute_positions and (self.frequencies or not has_offsets):
            raise ValueError(
                "`absolute_positions=False` needs `relative_goal`, no `frequencies`, and a "
                "Gymnasium environment whose observation holds its achieved goal"
            )
        return self

    def count_recorded_values(self, shape: Shape) -> int:
        """Return the size of a policy state that replay must hold at each step, after the info."""
        return 0


class LatentLearnerConfig(LearnerConfig):
    """On latents (table B.1)."""

    kind: Literal["latent"] = "latent"
    diagonals: bool = True
    annealing: Share = 0.6
    steps_per_update: Count = 12
    parallel_episodes: SampleCount = 64


class GymLearnerConfig(LearnerConfig):
    """On a Gymnasium environment, whose steps cost more than a maze's."""

    kind: Literal["gymnasium"] = "gymnasium"
    frequencies: tuple[Positive, ...] = ()
    relative_goal: bool = True
    steps_per_update: Count = 2
    learning_rate: Positive = 2e-3
    discount: OpenShare = 0.95
    relabelling: RelabellingConfig = nested_default(future=0.7, achieved=0.1, behavioural=0.1)
    moved_share: Share = 0.8
    action_noise: NonNegative = 0.2
    random_action: Share = 0.2
    exploration_hold: Count = 3
    parallel_episodes: SampleCount = 16


class BestLearnerConfig(LearnerConfig):
    """Ours, for mazes. Its actor only has to reach near waypoints, so the networks are small."""

    kind: Literal["best"] = "best"
    hidden: Widths = (64, 64)
    batch_size: SampleCount = 128
    steps_per_update: Count = 16
    frequencies: tuple[Positive, ...] = ()
    relative_goal: bool = True
    displacements: bool = True
    return_floor: bool = True
    waypoints: WaypointsConfig | None = nested_default()
    discount: OpenShare = 0.9
    relabelling: RelabellingConfig = nested_default(
        real=0.35, future=0.25, achieved=0.1, behavioural=0.3
    )
    recent_share: Share = 0.5
    warm_up: Count = 1000
    random_steps: Count = 1500
    action_noise: NonNegative = 0.05
    random_action: Share = 0.02
    parallel_episodes: SampleCount = 16


class CompactLearnerConfig(LearnerConfig):
    """The survey's families and their controls share these smaller networks."""

    kind: Literal["compact"] = "compact"
    hidden: Widths = (64, 64)
    batch_size: SampleCount = 128
    warm_up: Count = 1000
    random_steps: Count = 1500
