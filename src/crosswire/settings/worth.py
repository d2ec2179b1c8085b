"""Settings of the worth study. Its training keys default to those of config/deep.yaml."""

from typing import Annotated, Any, Final, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from crosswire.settings.base import Count, OneOrMany, Positive, Section
from crosswire.settings.sweep import Sweeping
from crosswire.settings.training import JOINT, Init, by_other_keys
from crosswire.settings.transfer import MAX_SEEDS, Curricula, phases

GENERATED: Final = ("dead_leaves", "pink_noise")
_DEEP: Final = {
    "schedules": (JOINT,),
    "activation": "gelu",
    "corruption": 0.1,
    "optimiser": "adam",
    "batch_size": 64,
    "learning_rate": 0.002,
    "weight_decay": 0.1,
    "warmup_steps": 200,
    "falling_rate": True,
    "reshuffle": True,
}


def _rising(values: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(values)))


Rising = AfterValidator(_rising)
Updates = Annotated[Count, Field(le=1_000_000)]
Amount = Annotated[Count, Field(ge=2, le=1_000_000)]


class SearchSettings(Section):
    """How every arm looks for its rate, its scales and its length."""

    updates: Annotated[tuple[Updates, ...], Field(min_length=1), OneOrMany, Rising] = (8, 24, 240)
    tuned_up_to: Count = 24
    rounds: Annotated[Count, Field(le=10)] = 1


class WorthSettings(Sweeping):
    """The `worth` section."""

    pairs: Curricula = ()  # by default the two-phase curricula of Table 1
    amounts: Annotated[tuple[Amount, ...], Field(min_length=1), OneOrMany, Rising] = (30, 300, 3000)
    repeats: Annotated[Count, Field(le=MAX_SEEDS)] = 10
    repeats_per_job: Annotated[Count, Field(le=MAX_SEEDS)] = 5
    folds: Annotated[Count, Field(ge=4, le=MAX_SEEDS)] = 10
    margin: Annotated[Positive, Field(lt=100)] = 2.0
    validation_rows: Annotated[Count, Field(le=10_000)] = 100
    source_updates: Annotated[Updates, Field(ge=10)] = 500
    init: Init = by_other_keys()
    spread: Positive = by_other_keys()
    search: SearchSettings = Field(default_factory=SearchSettings)
    second_fresh: bool = False

    @model_validator(mode="before")
    @classmethod
    def _over_the_deep_preset(cls, values: Any) -> Any:
        return _DEEP | values if isinstance(values, dict) else values

    @field_validator("init", "spread", mode="before")
    @classmethod
    def _nearly_linear(cls, value: Any, info: ValidationInfo) -> Any:
        """On few rows, a network does best if it starts linear, and small inputs keep it so."""
        stack, activation = info.data.get("learner") == "stack", info.data.get("activation")
        # Only Adam's steps do not shrink with the inputs.
        small = stack and activation == "gelu" and info.data.get("optimiser") == "adam"
        defaults = {
            "init": "paired" if stack and activation != "sigmoid" else "uniform",
            "spread": 0.03 if small else 1,
        }
        return defaults[str(info.field_name)] if value is None else value

    @field_validator("pairs")
    @classmethod
    def _source_and_target(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        if any(len(phases(pair)) != 2 for pair in pairs):
            raise ValueError("should each be a source and a target, as in images+audio")
        return pairs

    @model_validator(mode="after")
    def _suit_the_study(self) -> Self:
        if len(self.schedules) > 1:
            raise ValueError("takes one schedule, for its sources; list several under `sweep`")
        if self.loss != "squared" or self.output == "sigmoid":
            raise ValueError("centres its rows, so it needs `loss: squared` and a linear output")
        if self.shrink != 1 or self.perturb:
            raise ValueError("searches the scale of each start, in place of `shrink` and `perturb`")
        return self
