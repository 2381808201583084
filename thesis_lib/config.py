"""The configuration of a run, and the registries of the selectors and goal spaces that it names."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from thesis_lib.core.config import (
    Config,
    Count,
    OpenShare,
    UserCodeConfig,
    create_union,
    nested_default,
)
from thesis_lib.envs.config import EnvConfig, GymFramesConfig, MazeConfig, PixelMazeConfig
from thesis_lib.goal_spaces import language, mixtures, modules, predicates, skills
from thesis_lib.goal_spaces.symbolic import SymbolicSpaceConfig
from thesis_lib.learners.config import (
    BestLearnerConfig,
    CompactLearnerConfig,
    GymLearnerConfig,
    LatentLearnerConfig,
    LearnerConfig,
)
from thesis_lib.learners.contrastive import ContrastiveConfig
from thesis_lib.learners.hac import HacConfig
from thesis_lib.learners.hierarchy import HierarchyConfig
from thesis_lib.learners.hiro import HiroConfig
from thesis_lib.representation.config import VaeConfig
from thesis_lib.representation.grey_frames import GreyFramesConfig
from thesis_lib.representation.user import OwnRepresentationConfig
from thesis_lib.selectors import (
    bandit,
    cell_archive,
    diverse_buffer,
    drift_switch,
    fixed_goal,
    group_progress,
    learning_progress,
    mega,
    random_goals,
    rare_failures,
    target_density,
    teacher,
    team,
    uniform_difficulty,
    user,
    value_disagreement,
    weighted,
)
from thesis_lib.selectors.base import SelectorConfig

# A selector is its file in `selectors/`, and a line here.
SELECTORS: dict[type[SelectorConfig], Any] = {
    target_density.SampledConfig: target_density.TargetDensitySelector,
    team.TeamDisagreementConfig: team.TeamDisagreementSelector,
    mega.MegaConfig: mega.MegaSelector,
    mega.LatentMegaConfig: mega.MegaSelector,
    weighted.SkewedConfig: weighted.SkewedSelector,
    learning_progress.LearningProgressConfig: learning_progress.LearningProgressSelector,
    uniform_difficulty.UniformDifficultyConfig: uniform_difficulty.UniformDifficultySelector,
    value_disagreement.ValueDisagreementConfig: value_disagreement.ValueDisagreementSelector,
    rare_failures.RareFailuresConfig: rare_failures.RareFailuresSelector,
    drift_switch.DriftSwitchConfig: drift_switch.DriftSwitchSelector,
    group_progress.GroupProgressConfig: group_progress.GroupProgressSelector,
    bandit.BanditConfig: bandit.BanditSelector,
    diverse_buffer.DiverseBufferConfig: diverse_buffer.DiverseBufferSelector,
    cell_archive.CellArchiveConfig: cell_archive.CellArchiveSelector,
    teacher.TeacherConfig: teacher.TeacherSelector,
    random_goals.RandomGoalsConfig: random_goals.RandomGoalSelector,
    fixed_goal.FixedGoalConfig: fixed_goal.FixedGoalSelector,
    user.OwnSelectorConfig: user.UserSelectorAdapter,
}
# Each goal space whose goals are not states, and the environment that tests them.
GOAL_SPACES: dict[type[SymbolicSpaceConfig], tuple[Any, Any]] = {
    modules.ModulesConfig: (modules.ModuleSpace, modules.ModuleTask),
    predicates.PredicatesConfig: (predicates.PredicateSpace, predicates.PredicateTask),
    language.LanguageConfig: (language.LanguageSpace, language.LanguageTask),
    skills.SkillsConfig: (skills.SkillSpace, skills.SkillTask),
    mixtures.MixturesConfig: (mixtures.MixtureSpace, mixtures.ExtrinsicRewardTask),
}
# The kinds of goal space that a kind of selector or of reward model works in.
REQUIRED_GOAL_SPACES = {
    "group_progress": ("modules", "predicates", "skills", "mixtures"),
    "bandit": ("mixtures", "skills"),
    "discriminator": ("skills",),
    "novelty": ("mixtures",),
}
if TYPE_CHECKING:
    AnySelectorConfig = SelectorConfig
    AnySpaceConfig = SymbolicSpaceConfig
else:
    AnySelectorConfig = create_union(SELECTORS)
    AnySpaceConfig = create_union(GOAL_SPACES)

type Values = Mapping[str, Any]


def _get_learner_kind(learner: Any) -> str:
    return (learner if isinstance(learner, dict) else vars(learner)).get("kind", "state")


def _get_representation_kind(values: Any) -> str:
    return (values if isinstance(values, dict) else vars(values)).get("kind", "vae")


AnyRepresentationConfig = Annotated[
    Annotated[VaeConfig, Tag("vae")]
    | Annotated[GreyFramesConfig, Tag("grey_frames")]
    | Annotated[OwnRepresentationConfig, Tag("own")],
    Discriminator(_get_representation_kind),
]


class ChangeConfig(Config):
    """The environment is swapped during training, and the agent is not told."""

    to: Annotated[EnvConfig, Field(discriminator="kind")] = Field(
        description="a maze's name or path, or a Gymnasium id"
    )
    after: OpenShare = Field(default=0.5, description="share of the run's steps")


class RunConfig(Config):
    """The keywords of `tl.train` that are settings of a run."""

    env: Annotated[EnvConfig, Field(discriminator="kind")] = Field(
        description="`env` and `env_settings` set it"
    )
    goals: AnySelectorConfig = Field(description="the selector; `method` sets its kind")
    learner: Annotated[
        Annotated[LearnerConfig, Tag("state")]
        | Annotated[LatentLearnerConfig, Tag("latent")]
        | Annotated[BestLearnerConfig, Tag("best")]
        | Annotated[CompactLearnerConfig, Tag("compact")]
        | Annotated[ContrastiveConfig, Tag("contrastive")]
        | Annotated[HacConfig, Tag("hac")]
        | Annotated[HiroConfig, Tag("hiro")]
        | Annotated[GymLearnerConfig, Tag("gymnasium")],
        Discriminator(_get_learner_kind),
    ] = nested_default("the agent")
    representation: AnyRepresentationConfig | None = Field(
        default=None, description="for learning from frames"
    )
    goal_space: AnySpaceConfig | None = Field(
        default=None, description="for goals that are not states, such as sentences or skills"
    )
    change: ChangeConfig | None = Field(
        default=None, description="swap the environment during the run"
    )
    seed: Annotated[int, Field(ge=0)] = Field(default=0, description="`seeds` sets it")
    steps: Count = Field(default=480_000, description="rounded up to whole episodes")
    evaluations: Count = Field(default=40, description="at most one per iteration")
    snapshots: Count = Field(default=20, description="evaluations that also store arrays")
    continued_from: tuple[Count, ...] = Field(
        default=(), description="the earlier lengths of a run that `continue_training` extended"
    )

    @property
    def has_own_policy(self) -> bool:
        """Whether acting needs a user's learner or representation."""
        is_own_encoder = isinstance(self.representation, OwnRepresentationConfig)
        return is_own_encoder or self.learner.own_learner is not None

    def count_user_parts(self) -> int:
        return sum(isinstance(config, UserCodeConfig) for config in self.iterate_configs())

    @model_validator(mode="after")
    def _validate_dependencies(self) -> Self:
        has_representation, kind, learner = bool(self.representation), self.goals.kind, self.learner
        if isinstance(self.env, PixelMazeConfig | GymFramesConfig) != has_representation:
            raise ValueError("frames need a `representation`, and it needs frames")
        sources = [getattr(config, "source", None) for config in self.iterate_configs()]
        if "prior" in sources and not (has_representation or self.goal_space):
            raise ValueError("goals from the prior need a `representation` or a `goal_space`")
        if kind == "drift_switch" and not has_representation:
            raise ValueError("`goals.kind='drift_switch'` requires a `representation`")
        if kind == "team" and has_representation:
            raise ValueError("`goals.kind='team'` requires `representation=None`")
        if kind == "value_disagreement" and not learner.spare_critics:
            raise ValueError("value disagreement needs a learner with `spare_critics`")
        if learner.waypoints and self.env.kind != "maze":
            raise ValueError("`waypoints` need a point maze that is seen by its coordinates")
        is_own_class = isinstance(learner, HierarchyConfig | ContrastiveConfig)
        if learner.landmarks and (has_representation or self.goal_space or is_own_class):
            raise ValueError(
                "`landmarks` need goals that are coordinates, and neither a hierarchy nor a "
                "contrastive critic"
            )
        is_geodesic = learner.reward_model and learner.reward_model.kind == "geodesic"
        if is_geodesic and not isinstance(self.representation, VaeConfig):
            raise ValueError("a geodesic reward needs the decoder of a VAE as `representation`")
        is_hierarchy, is_distracted = isinstance(learner, HierarchyConfig), self._is_distracted()
        if is_hierarchy and (self.env.kind != "maze" or is_distracted or self.goal_space):
            raise ValueError("a hierarchy needs a point maze whose observation is its position")
        if is_distracted and not has_representation and (self.goal_space or learner.displacements):
            raise ValueError(
                "without frames, a maze's `distractors` rule out a `goal_space` and `displacements`"
            )
        return self

    def _is_distracted(self) -> bool:
        return isinstance(self.env, MazeConfig) and self.env.distractors > 0

    @model_validator(mode="after")
    def _validate_goal_space(self) -> Self:
        space, reward = self.goal_space, self.learner.reward_model
        for part in filter(None, (self.goals, reward)):
            kinds = REQUIRED_GOAL_SPACES.get(part.kind)
            if kinds and not (space and space.kind in kinds):
                raise ValueError(f"{part.kind!r} needs a `goal_space` of kind {' or '.join(kinds)}")
        if self.learner.symbolic_goals != bool(space):
            raise ValueError("set `learner.symbolic_goals` with a `goal_space`, and only with one")
        if space is None:
            return self
        if self.env.kind != space.env_kind:
            raise ValueError(f"goals of kind {space.kind!r} need a {space.env_kind} as `env`")
        is_prior = self.goals.kind == "random" and dict(self.goals)["source"] == "prior"
        if not (is_prior or self.goals.kind in ("own", *REQUIRED_GOAL_SPACES)):
            raise ValueError(f"the selector {self.goals.kind!r} needs goals that are states")
        is_state_reward = reward is not None and reward.kind not in REQUIRED_GOAL_SPACES
        if is_state_reward or self.learner.reward == "dense":
            raise ValueError("a reward by distance or similarity needs goals that are states")
        if isinstance(self.learner, ContrastiveConfig) or self.learner.displacements:
            raise ValueError("this learner needs goals that are states")
        return self


def merge_values(base: Values, *overrides: Values) -> dict[str, Any]:
    """Merge nested dictionaries; later ones win. One of another `kind` replaces the old one."""
    merged = dict(base)
    for key, value in (item for override in overrides for item in override.items()):
        old = merged.get(key)
        if isinstance(old, Mapping) and isinstance(value, Mapping):
            is_same_kind = value.get("kind") in (None, old.get("kind"))
            value = merge_values(old, value) if is_same_kind else value
        merged[key] = value
    return merged
