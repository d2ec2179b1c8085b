"""How RBMs, feed-forward networks and associative memories are trained."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from crosswire.settings.base import AnyCase, Count, NoFlag, Positive, Section, Share
from crosswire.settings.merging import overlay
from crosswire.settings.training import Width, Widths

Steps = Annotated[int, Field(ge=0, le=1000), NoFlag]


class Nested(Section):
    """A section whose parts have defaults of their own, which a partial entry lies over."""

    @model_validator(mode="before")
    @classmethod
    def _keep_defaults(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        defaults = {key: field.default for key, field in cls.model_fields.items()}
        return {key: overlay(defaults.get(key), value) for key, value in values.items()}


class Descent(Section):
    """Minibatch gradient descent. Gradients are summed over units and averaged over the batch."""

    epochs: Count
    learning_rate: Positive
    batch_size: Count = 100
    momentum: Share = 0.9


class RBMSettings(Descent):
    weight_decay: Share = 2e-4
    gibbs_steps: Annotated[Steps, Field(ge=1)] = 1  # the k of CD-k
    persistent: bool = False  # PCD
    falling_rate: bool = False  # linearly, toward zero


class FitSettings(Descent):
    """Back-propagation.

    With `patience`, the rate is constant and the weights are those of the best validation epoch.
    Without it, the rate falls linearly to zero and the last weights are kept.
    """

    patience: Count | None = None
    dropout: Share = 0.0
    distortion: Annotated[float, Field(ge=0, le=5), NoFlag] = 0.0


class NetworkSettings(FitSettings):
    hidden: Widths


class MemorySettings(Nested):
    """The memory as the paper trains it."""

    hidden: Widths = (500, 500)
    top_units: Width = 1000
    channel: RBMSettings = RBMSettings(epochs=60, learning_rate=0.1)
    gaussian_learning_rate: Positive = 0.003  # for a channel's first layer, if that is Gaussian
    top: RBMSettings = RBMSettings(epochs=100, learning_rate=0.1)
    backfit: FitSettings = FitSettings(epochs=200, learning_rate=0.1, patience=10)


class TunedSettings(MemorySettings):
    """A memory whose whole recognition path is fitted to the other channels' codes."""

    channel: RBMSettings = RBMSettings(epochs=60, learning_rate=0.05)
    top: RBMSettings = RBMSettings(epochs=100, learning_rate=0.01)
    backfit: FitSettings = FitSettings(epochs=100, learning_rate=0.06, distortion=1)
    top_steps: Steps = 1
    channel_steps: Steps = 1


class MatchSettings(Section):
    """Adam, with a rate that falls linearly to zero."""

    units: Width = 64
    epochs: Count = 30
    learning_rate: Positive = 0.003
    batch_size: Annotated[Count, Field(ge=2, le=4096)] = 100
    distortion: Annotated[float, Field(ge=0, le=5), NoFlag] = 0.5


class GeneralSettings(TunedSettings):
    """A memory of any channels. Its RBMs serve both the paper's `backfit` and the `tuning`."""

    backfit: FitSettings = MemorySettings.model_fields["backfit"].default
    tuning: FitSettings = FitSettings(epochs=40, learning_rate=0.06, distortion=0.5)
    matching: MatchSettings = MatchSettings()


class PairedSettings(GeneralSettings):
    """An entry of `memories`."""

    channels: Annotated[tuple[str, ...], Field(min_length=2, max_length=16)]
    paired_by: Annotated[Literal["row", "file", "label"], AnyCase]

    @field_validator("channels")
    @classmethod
    def _each_once(cls, channels: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(channels)) < len(channels):
            raise ValueError("should name each data set once")
        return channels
