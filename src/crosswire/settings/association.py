"""The `association` section. The defaults suit the 5,000 packaged digits, with the paper's nets."""

import re
from collections import Counter
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, StringConstraints, field_validator, model_validator

from crosswire.catalogue import CATALOGUE
from crosswire.settings.base import Count, NoFlag, Section, Share
from crosswire.settings.memory import (
    MemorySettings,
    Nested,
    NetworkSettings,
    PairedSettings,
    TunedSettings,
)
from crosswire.settings.transfer import MAX_SEEDS

OWN_FOLDERS = ("digits", "noise", "unpaired", "speech", "senses", "data", "judges")

Digit = Annotated[int, Field(ge=0, le=9), NoFlag]
Source = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
ExampleCount = Annotated[Count, Field(ge=2, le=100_000)]


def _holding(source: str, kind: str) -> str:
    if source in CATALOGUE and CATALOGUE[source].holds != kind:
        raise ValueError(f"{source} holds {CATALOGUE[source].holds}, not {kind}")
    return source


def _free_name(name: str) -> str:
    if name.lower() in OWN_FOLDERS or not re.fullmatch(r"\w[\w-]{0,47}", name):
        raise ValueError(
            f"a name should be up to 48 letters, digits, _ and -, "
            f"and none of {', '.join(OWN_FOLDERS)}"
        )
    return name


class Models(Nested):
    dla: MemorySettings = MemorySettings()
    dla_tuned: TunedSettings = TunedSettings()
    backprop: NetworkSettings = NetworkSettings(
        hidden=(500, 1000, 500), epochs=200, learning_rate=0.1, patience=10
    )
    backprop_tuned: NetworkSettings = NetworkSettings(
        hidden=(500, 1000, 500), epochs=60, learning_rate=0.01, distortion=1
    )


class Examples(Section):
    """How many examples each pair of digits has in each split."""

    train: ExampleCount
    valid: ExampleCount
    test: ExampleCount


class JudgeSettings(NetworkSettings):
    patience: None = None  # a judge trains on all of its digits
    blends: Share = 0.0  # so many more examples, each the mean of several of one digit


class JudgePair(Nested):
    """`judge` decides `accuracy`; `second_judge` shows how much that depends on the judge."""

    judge: JudgeSettings = JudgeSettings(
        hidden=(500,), epochs=24, learning_rate=0.1, distortion=0.6, blends=0.1
    )
    second_judge: JudgeSettings = JudgeSettings(
        hidden=(200, 100), epochs=10, learning_rate=0.05, dropout=0.1
    )


def _small(epochs: int, rate: float) -> dict[str, Any]:
    return {"epochs": epochs, "learning_rate": rate, "batch_size": 10, "momentum": 0.5}


_SMALL_MEMORY = {
    "hidden": (50, 50),
    "top_units": 100,
    "channel": _small(60, 0.1),
    "top": _small(100, 0.1),
    "backfit": _small(200, 0.1),
}


class NoiseSettings(Nested):
    flipped: Annotated[Share, Field(le=0.5)] = 0.1
    examples: Examples = Examples(train=20, valid=20, test=20)
    models: Models = Models.model_validate(
        {
            "dla": _SMALL_MEMORY,
            "dla_tuned": _SMALL_MEMORY,
            "backprop": {"hidden": (50, 100, 50), **_small(500, 0.5), "patience": 50},
            "backprop_tuned": {
                "hidden": (50, 100, 50),
                **_small(100, 0.05),
                "dropout": 0.1,
                "distortion": 3,
            },
        }
    )


class UnpairedSettings(Nested):
    repeats: Annotated[Count, Field(le=MAX_SEEDS)] = 10
    examples: ExampleCount = 20  # for each pair of digits: so many pairs, and as many unpaired
    # In batches of 100, an epoch of 100 pairs would be a single update.
    dla: MemorySettings = MemorySettings.model_validate(
        {part: {"batch_size": 25} for part in ("channel", "top", "backfit")}
    )


_HALF_THE_EPOCHS = {"channel": {"epochs": 30}, "top": {"epochs": 50}}  # for twice the pairs


class SpeechSettings(Nested):
    recordings: Source = "fsdd"
    examples: Examples = Examples(train=105, valid=15, test=25)
    # Recordings are scarce and images are not, so a training recording is in several pairs.
    images_per_recording: Annotated[Count, Field(le=100)] = 2
    dla: MemorySettings = MemorySettings.model_validate(_HALF_THE_EPOCHS)
    dla_tuned: TunedSettings = TunedSettings.model_validate(
        {**_HALF_THE_EPOCHS, "backfit": {"learning_rate": 0.08, "dropout": 0.15}}
    )
    judges: JudgePair = JudgePair.model_validate(
        {
            "judge": {"epochs": 100, "learning_rate": 0.05, "dropout": 0.2, "distortion": 0.4},
            "second_judge": {"epochs": 60},
        }
    )

    @field_validator("recordings")
    @classmethod
    def _holds_audio(cls, source: str) -> str:
        return _holding(source, "audio")


class SensesSettings(Nested):
    """The study of three channels. Its counts are of examples of each digit."""

    repeats: Annotated[Count, Field(le=MAX_SEEDS)] = 20
    flipped: Annotated[Share, Field(le=0.5)] = 0.2
    examples: Examples = Examples(train=100, valid=10, test=30)
    few: ExampleCount = 10
    dla: MemorySettings = MemorySettings.model_validate(
        {
            "hidden": (200,),
            "top_units": 300,
            "channel": {"epochs": 30, "batch_size": 25, "learning_rate": 0.03},
            "gaussian_learning_rate": 0.001,
            "top": {"epochs": 20, "batch_size": 25, "learning_rate": 0.03},
            "backfit": {"batch_size": 25, "epochs": 100},
        }
    )

    @model_validator(mode="after")
    def _few_are_fewer(self) -> Self:
        if self.few >= self.examples.train:
            raise ValueError("`few` should be below `examples.train`")
        return self


class AssociationSettings(Nested):
    digits: Source = "mnist-5k"
    pairs: Annotated[tuple[tuple[Digit, ...], ...], Field(min_length=1)] = (
        (1, 2),
        (3, 4),
        (5, 6),
        (7, 8),
        (9, 0),
    )
    repeats: Annotated[Count, Field(le=MAX_SEEDS)] = 3
    repeats_per_job: Count = 1
    examples: Examples = Examples(train=100, valid=50, test=100)
    models: Models = Models()
    judges: JudgePair = JudgePair()
    noise: NoiseSettings = NoiseSettings()
    unpaired: UnpairedSettings = UnpairedSettings()
    speech: SpeechSettings = SpeechSettings()
    senses: SensesSettings = SensesSettings()
    memories: dict[Annotated[str, AfterValidator(_free_name)], PairedSettings] = Field(default={})

    @model_validator(mode="before")
    @classmethod
    def _repeats_for_all(cls, values: Any) -> Any:
        """Two studies default to more repeats, but follow a `repeats` that is given."""
        if not (isinstance(values, dict) and "repeats" in values):
            return values
        own = {study: values.get(study, {}) for study in ("unpaired", "senses")}
        given = {"repeats": values["repeats"]}
        return values | {
            study: given | keys for study, keys in own.items() if isinstance(keys, dict)
        }

    @field_validator("digits")
    @classmethod
    def _holds_digits(cls, source: str) -> str:
        return _holding(source, "digits")

    @field_validator("pairs")
    @classmethod
    def _one_partner_each(cls, pairs: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
        if len(pairs[0]) < 2 or len(set(map(len, pairs))) > 1:
            raise ValueError("every pair needs one digit for each channel, as in [[1, 2], [3, 4]]")
        digit, count = Counter(digit for pair in pairs for digit in pair).most_common(1)[0]
        if count > 1:
            raise ValueError(f"digit {digit} is used {count} times; it can be in only one pair")
        return pairs
