"""The `env_settings` of mazes and of Gymnasium environments."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from thesis_lib.core.config import Config, Count, Positive, Share

type OptionValue = bool | int | float | str | tuple[OptionValue, ...] | None


def _freeze_options(options: Any) -> Any:
    return sorted(options.items()) if isinstance(options, dict) else options


# Given as a dictionary, and kept as pairs, which can be hashed.
Options = Annotated[tuple[tuple[str, OptionValue], ...], BeforeValidator(_freeze_options)]


DistractorCount = Annotated[int, Field(ge=0, le=20)]


class DoorConfig(Config):
    """A passage that is closed in some episodes (figure 6.1). The agent cannot see which."""

    between: tuple[tuple[int, int], tuple[int, int]] = Field(description="two cells, as (x, y)")
    shut: Share = Field(default=0.5, description="of the episodes, test ones included")


class MazeConfig(Config):
    """A point maze."""

    kind: Literal["maze"] = "maze"
    drawing: str = Field(description="the walls; `env` sets it")
    horizon: Count | None = Field(
        default=None, description="30, or more if the maze is too deep for it"
    )
    threshold: Positive = Field(default=0.15, description="the distance that counts as success")
    test_goals_per_cell: Count = Field(default=20, description="uniform within each reachable cell")
    test_goal: tuple[float, float] | None = Field(
        default=None, description="evaluate on this goal only"
    )
    door: DoorConfig | None = Field(default=None, description="a passage that is sometimes shut")
    distractors: DistractorCount = Field(
        default=0, description="points that walk at random, and are in the observation or frame"
    )


class PixelMazeConfig(MazeConfig):
    """A point maze that is seen as frames."""

    kind: Literal["pixel_maze"] = "pixel_maze"  # type: ignore[assignment]
    textured: bool = Field(default=False, description="the floor has tiles of random colours")


class PlaygroundConfig(Config):
    """A point with a gripper, among objects."""

    kind: Literal["playground"] = "playground"
    horizon: Count = Field(default=15, description="steps per episode")
    threshold: Positive = Field(default=0.15, description="the distance that counts as success")
    test_episodes: Annotated[Count, Field(le=10_000)] = Field(
        default=160, description="per evaluation"
    )
    distractors: DistractorCount = Field(default=1, description="objects that move at random")


class GymEnvConfig(Config):
    """A Gymnasium goal environment."""

    kind: Literal["gymnasium"] = "gymnasium"
    id: str = Field(description="`env` sets it")
    code: str | None = Field(
        default=None, description="the name of the factory, with any bound arguments"
    )
    options: Options = Field(default=(), description="keywords of `gymnasium.make`")
    test_episodes: Count = Field(default=50, description="per evaluation")
    horizon: Count | None = Field(default=None, description="the time limit, unless it is set")
    loose_threshold: Positive | None = Field(
        default=None, description="also record the share of test goals approached this closely"
    )
    success_reward: float | None = Field(
        default=None, description="of a dense reward: the lowest that counts as reaching a goal"
    )
    append_achieved: bool = Field(
        default=False, description="the observation does not tell the achieved goal, so add it"
    )

    def get_keywords(self) -> dict[str, Any]:
        """Return `options` as a dictionary, with lists as they were given."""

        def restore_lists(value: OptionValue) -> Any:
            return list(map(restore_lists, value)) if isinstance(value, tuple) else value

        return {name: restore_lists(value) for name, value in self.options}


class GymFramesConfig(GymEnvConfig):
    """A Gymnasium goal environment that is seen as frames."""

    kind: Literal["gymnasium_frames"] = "gymnasium_frames"  # type: ignore[assignment]


EnvConfig = MazeConfig | PixelMazeConfig | PlaygroundConfig | GymEnvConfig | GymFramesConfig
