"""A section whose training keys can each take several values."""

from itertools import product
from math import prod
from typing import Annotated, Any

from pydantic import Field, field_validator

from crosswire.settings.base import OneOrMany
from crosswire.settings.training import TrainingSettings

MAX_POINTS = 64
# Beside the training keys, where the section has them.
_LENGTHS_AND_SCALES = ("epochs_per_layer", "source_updates", "spread")

Values = Annotated[tuple[Any, ...], Field(min_length=1), OneOrMany]


class Sweeping(TrainingSettings):
    sweep: dict[str, Values] = Field(default_factory=dict)

    @field_validator("sweep")
    @classmethod
    def _few_values_of_training_keys(cls, sweep: dict[str, Values]) -> dict[str, Values]:
        for key in sweep:
            own = key in _LENGTHS_AND_SCALES and key in cls.model_fields
            if not (own or key in TrainingSettings.model_fields):
                raise ValueError(f"{key!r} is not a training key")
        if (count := prod(map(len, sweep.values()))) > MAX_POINTS:
            raise ValueError(f"has {count:,} combinations, and can have at most {MAX_POINTS}")
        return sweep

    @property
    def training(self) -> TrainingSettings:
        return TrainingSettings(**self.model_dump(include=set(TrainingSettings.model_fields)))

    def sweep_points(self) -> list[dict[str, Any]]:
        """Every combination of the values, as they were typed."""
        points = product(*self.sweep.values()) if self.sweep else ()
        return [dict(zip(self.sweep, values, strict=True)) for values in points]
