"""The units that let a maze's settings hold in a Gymnasium environment."""

from typing import Self

from pydantic import Field, model_validator

from thesis_lib.core.config import Config, Positive


class GoalSpaceConfig(Config):
    """These values are measured from the environment."""

    origin: tuple[float, ...] = Field(description="a goal near the start")
    unit: tuple[Positive, ...] = Field(description="by axis, the length that stands for a cell")
    columns: tuple[int, ...] = Field(description="of the achieved goal in an observation, or none")

    @model_validator(mode="after")
    def _validate_sizes(self) -> Self:
        if len(self.unit) != len(self.origin) or len(self.columns) not in (0, len(self.origin)):
            raise ValueError("`origin`, `unit` and `columns` need one value per axis of a goal")
        return self
