"""Settings of the two checks against published results on MNIST."""

from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from crosswire.settings.association import Source
from crosswire.settings.base import Count, OneOrMany, Section
from crosswire.settings.training import JOINT, Schedule, TrainingSettings
from crosswire.settings.transfer import MAX_SEEDS

TASKS = ("autoencoder", "classifier")
Name = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,48}$")]


class DigitModel(TrainingSettings):
    schedules: Annotated[tuple[Schedule], OneOrMany] = (JOINT,)
    epochs: Count  # of each layer, or under `joint` of the whole


class MnistSettings(Section):
    """The `mnist` section: for each task, the models to train by name."""

    source: Source = "mnist"
    seeds: Annotated[Count, Field(le=MAX_SEEDS)] = 1
    autoencoder: dict[Name, DigitModel] = Field(default_factory=dict)
    classifier: dict[Name, DigitModel] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _models_fit_their_task(self) -> Self:
        for name, model in (self.autoencoder | self.classifier).items():
            if model.learner != "stack":
                raise ValueError(f"{name}: only a stack can be trained here")
        for name, model in self.classifier.items():
            if model.schedules != (JOINT,) and not model.fine_tune_epochs:
                raise ValueError(f"classifier.{name} needs `fine_tune_epochs` to learn the labels")
        return self
