"""The `datasets` section: where each data set comes from and how it is prepared."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, cast

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from crosswire.catalogue import CATALOGUE
from crosswire.errors import InputError
from crosswire.settings.base import AnyCase, NoFlag, Positive, Section

MAX_PATCHES = 10_000_000
MAX_SIZE = 128
MAX_WIDTH = MAX_SIZE**2

# YAML reads a bare `None` as text but `null` as no value; both mean no whitening.
Method = Annotated[
    Literal["none", "zca", "pca", "ica"],
    AnyCase,
    BeforeValidator(lambda value: "none" if value is None else value),
]
Transform = Literal["phase_scrambled", "pixel_permuted", "matched_noise"]
Patches = Annotated[int, Field(ge=3, le=MAX_PATCHES), NoFlag]
Size = Annotated[int, Field(ge=2, le=MAX_SIZE), NoFlag]


class WhiteningSettings(Section):
    whitening: Method = "zca"
    # Added to every eigenvalue, in units of their mean, so that faint directions stay faint.
    regulariser: Annotated[float, Field(ge=1e-6, le=1e6), NoFlag] = 100.0

    def whitening_settings(self) -> dict[str, Any]:
        """What the prepared rows depend on besides the patches: the arguments of `whiten`."""
        if self.whitening == "none":
            return {"method": "none"}
        return {"method": self.whitening, "regulariser": self.regulariser}


class _Sourced(WhiteningSettings):
    source: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _follow_catalogue(cls, values: Any) -> Any:
        entry = CATALOGUE.get(str(values.get("source"))) if isinstance(values, dict) else None
        if entry is None:
            return values
        kind = cls.model_fields["kind"].default
        if entry.holds != kind:
            raise ValueError(f"source {values['source']} holds {entry.holds}, not {kind}")
        return values if entry.max_hz is None else {"max_hz": entry.max_hz, **values}

    def patch_settings(self) -> dict[str, Any]:
        """What the patches depend on besides the source's content, for which its digest stands."""
        return self.model_dump(mode="json", exclude={"source", "whitening", "regulariser"})


class ImageDataset(_Sourced):
    """Squares of `crop` pixels, resized to `size` x `size` grey values."""

    kind: Literal["images"] = "images"
    patches: Patches = 100_000
    size: Size = 32
    crop: Annotated[int, Field(ge=2, le=4096), NoFlag] = 100


class AudioDataset(_Sourced):
    """Spectrograms of `seconds`, in `size` frames x `size` log-spaced bands."""

    kind: Literal["audio"] = "audio"
    patches: Patches = 100_000
    size: Size = 32
    seconds: Annotated[float, Field(ge=0.05, le=30), NoFlag] = 0.5
    min_hz: Annotated[Positive, Field(ge=10)] = 50.0
    max_hz: Annotated[Positive, Field(ge=500, le=192_000)] = 10_000.0

    @model_validator(mode="after")
    def _span_an_octave(self) -> Self:
        if self.max_hz < 2 * self.min_hz:
            raise ValueError("max_hz should be at least twice min_hz")
        return self


class ArrayDataset(_Sourced):
    """The rows of a .npy file, as they are: all of them, or `patches` at most."""

    kind: Literal["array"] = "array"
    patches: Patches = MAX_PATCHES


class DerivedDataset(Section):
    """Another data set with some of its structure destroyed, and whitened by the same method."""

    kind: Literal["derived"] = "derived"
    of: str
    transform: Annotated[Transform, AnyCase]

    def patch_settings(self) -> dict[str, Any]:
        """What the patches depend on besides the patches of `of`."""
        return self.model_dump(mode="json", exclude={"of"})


def _lower_kind(values: Any) -> Any:
    if isinstance(values, dict) and isinstance(values.get("kind"), str):
        return {**values, "kind": values["kind"].strip().lower()}
    return values


SourcedDataset = ImageDataset | AudioDataset | ArrayDataset
Dataset = Annotated[
    SourcedDataset | DerivedDataset, Field(discriminator="kind"), BeforeValidator(_lower_kind)
]


def origin(datasets: Mapping[str, Dataset], name: str) -> SourcedDataset:
    """The data set with a source behind `name`, whose whitening settings and width it has."""
    return cast(SourcedDataset, datasets[origin_name(datasets, name)])


def origin_name(datasets: Mapping[str, Dataset], name: str) -> str:
    if name not in datasets:
        raise InputError(f"datasets: there is no data set called {name!r}")
    chain = [name]
    while isinstance(dataset := datasets[chain[-1]], DerivedDataset):
        key = f"datasets.{chain[-1]}.of"
        if dataset.of not in datasets:
            raise InputError(f"{key}: there is no data set called {dataset.of!r}")
        if dataset.of in chain:
            raise InputError(f"{key}: {dataset.of!r} would be derived from itself")
        chain.append(dataset.of)
    return chain[-1]
