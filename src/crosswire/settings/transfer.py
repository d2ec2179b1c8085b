"""Settings of the transfer study: which models to train, and how to compare them."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from crosswire.settings.base import AnyCase, Count, OneOrMany
from crosswire.settings.sweep import Sweeping
from crosswire.settings.training import plug_in

REST = "rest"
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


Curriculum = Annotated[str, AfterValidator(_tidy)]
Curricula = Annotated[tuple[Curriculum, ...], OneOrMany, AfterValidator(_distinct)]


class TransferSettings(Sweeping):
    """The `transfer` section."""

    seeds: Annotated[Count, Field(le=MAX_SEEDS)] = 20
    seeds_per_job: Annotated[Count, Field(le=MAX_SEEDS)] = 5
    curricula: Annotated[Curricula, Field(min_length=1)] = (
        "images",
        "audio+images",
        "audio",
        "images+audio",
    )
    epochs_per_layer: Count = 166
    metric: Annotated[str, AnyCase, plug_in("metrics")] = "stack"

    @model_validator(mode="before")
    @classmethod
    def _a_job_for_each_seed_of_a_module(cls, given: Any) -> Any:
        """Its seeds cannot share a job's threads, since PyTorch has one generator for them all."""
        has_module = isinstance(given, dict) and given.get("module")
        return {"seeds_per_job": 1} | given if has_module else given
