"""Settings of the transfer study. The defaults are the thesis's sizes."""

from typing import Annotated, Final, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from crosswire.settings.base import AnyCase, Count, OneOrMany, Positive, Section, Share

REST = "rest"
SCHEDULES: Final = ("interleaved", "layerwise")
MAX_WIDTH = 16_384
MAX_LAYERS = 16
MAX_SEEDS = 1_000


def phases(curriculum: str) -> list[str]:
    """`audio+images` gives `["audio", "images"]`."""
    return [phase.strip() for phase in curriculum.split("+")]


def _tidy(curriculum: str) -> str:
    names = phases(curriculum)
    if "" in names:
        raise ValueError("should be data set names joined by +, as in audio+images")
    if set(names) == {REST}:
        raise ValueError("should train on at least one data set")
    return "+".join(names)


def _distinct(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values))


def _in_order(values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(values)))


Schedule = Annotated[Literal["interleaved", "layerwise"], AnyCase]
Metric = Literal["stack", "stack_clean", "top_layer"]
Curriculum = Annotated[str, AfterValidator(_tidy)]
Curricula = Annotated[tuple[Curriculum, ...], OneOrMany, AfterValidator(_distinct)]
Width = Annotated[Count, Field(le=MAX_WIDTH)]


class TrainingSettings(Section):
    """Exactly what a trained model depends on, beside its data, its seed and its epochs."""

    schedules: Annotated[
        tuple[Schedule, ...], Field(min_length=1), OneOrMany, AfterValidator(_in_order)
    ] = SCHEDULES
    hidden: Annotated[tuple[Width, ...], Field(min_length=1, max_length=MAX_LAYERS), OneOrMany] = (
        256,
        64,
        16,
    )
    batch_size: Count = 16
    learning_rate: Annotated[tuple[Positive, ...], OneOrMany] = (0.001,)
    corruption: Annotated[tuple[Share, ...], OneOrMany] = (0.3,)
    loss: Annotated[Literal["squared", "cross_entropy"], AnyCase] = "squared"
    tied: bool = False
    scale_unmasked: bool = True
    init_gain: Positive = 4.0
    output: Annotated[Literal["auto", "sigmoid", "linear"], AnyCase] = "auto"

    @field_validator("learning_rate", "corruption")
    @classmethod
    def _one_or_one_a_layer(
        cls, values: tuple[float, ...], info: ValidationInfo
    ) -> tuple[float, ...]:
        hidden = info.data.get("hidden")
        if hidden and len(values) not in (1, len(hidden)):
            raise ValueError(
                f"should be one value, or one for each of the {len(hidden)} layers in `hidden`"
            )
        # One spelling for equal settings, so that they get one key.
        return values[:1] if len(set(values)) == 1 else values

    @model_validator(mode="after")
    def _loss_fits_output(self) -> Self:
        if self.loss == "cross_entropy" and self.output == "linear":
            raise ValueError("`loss: cross_entropy` needs a sigmoid output, not `output: linear`")
        return self

    @property
    def learning_rates(self) -> tuple[float, ...]:
        return self._for_each_layer(self.learning_rate)

    @property
    def corruptions(self) -> tuple[float, ...]:
        return self._for_each_layer(self.corruption)

    def _for_each_layer(self, values: tuple[float, ...]) -> tuple[float, ...]:
        return values * len(self.hidden) if len(values) == 1 else values


class TransferSettings(TrainingSettings):
    """The `transfer` section: which models to train, and how to compare them."""

    seeds: Annotated[Count, Field(le=MAX_SEEDS)] = 20
    seeds_per_job: Annotated[Count, Field(le=MAX_SEEDS)] = 1
    curricula: Annotated[Curricula, Field(min_length=1)] = (
        "images",
        "audio+images",
        "audio",
        "images+audio",
    )
    epochs_per_layer: Count = 166
    metric: Annotated[Metric, AnyCase] = "stack"

    @property
    def training(self) -> TrainingSettings:
        return TrainingSettings(**self.model_dump(include=set(TrainingSettings.model_fields)))
