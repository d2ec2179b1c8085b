"""The `datasets` section: where each data set comes from and how it is prepared."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Final, Literal, Self, cast

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    StringConstraints,
    WrapValidator,
    model_validator,
)

from crosswire.catalogue import CATALOGUE
from crosswire.errors import InputError
from crosswire.settings.base import AnyCase, Count, NoFlag, OneOrMany, Positive, Section

MAX_PATCHES = 10_000_000
MAX_SIZE = 128
MAX_WIDTH = MAX_SIZE**2
WHOLE: Final = "whole"
FOLDER, SPLIT = "folder", "split"  # fields that need not be declared
_WILDCARD = re.compile(r"{\s*(\w+)\s*(?:,((?:[^{}]|{[\d,]+})+))?}")

# YAML reads a bare `None` as text but `null` as no value; both mean no whitening.
Method = Annotated[
    Literal["none", "zca", "pca", "ica"],
    AnyCase,
    BeforeValidator(lambda value: "none" if value is None else value),
]
Transform = Literal["phase_scrambled", "pixel_permuted", "matched_noise"]
Patches = Annotated[int, Field(ge=3, le=MAX_PATCHES), NoFlag]
Size = Annotated[int, Field(ge=2, le=MAX_SIZE), NoFlag]


def name_pattern(names: str) -> re.Pattern[str]:
    """`{field}` stands for any text within one folder or file name, and `{field,regex}` for that.

    The pattern fits the end of a path, in any letter case, and may leave out the file's suffix.
    """
    pieces, seen = _WILDCARD.split(names.strip().replace("\\{", "/{").removeprefix("./")), set()
    regex = re.escape(pieces[0])
    for field, form, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        regex += f"(?P={field})" if field in seen else f"(?P<{field}>{form or '[^/]+?'})"
        regex += re.escape(text)
        seen.add(field)
    return re.compile(rf"(?:^|/){regex}(?:\.\w+)?$", re.IGNORECASE)


def _usable_pattern(names: str) -> str:
    try:
        if name_pattern(names).groupindex:
            return names
    except re.error as error:
        raise ValueError(f"has a wrong wildcard: {error}") from None
    raise ValueError("should have a field in braces, as in '{label}/subject{subject}.csv'")


def _whole_or(value: Any, number: Any) -> Any:
    return WHOLE if isinstance(value, str) and value.strip().lower() == WHOLE else number(value)


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
# A number that may also be the word `whole`.
OrWhole, AsGiven = WrapValidator(_whole_or), PlainSerializer(lambda value: value)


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
    source: Text
    labels: Text | None = None
    groups: Text | None = None
    splits: Text | None = None  # by default a field called `split`, if there is one

    @model_validator(mode="before")
    @classmethod
    def _follow_catalogue(cls, values: Any) -> Any:
        entry = CATALOGUE.get(str(values.get("source"))) if isinstance(values, dict) else None
        if entry is None:
            return values
        kind = cls.model_fields["kind"].default
        if entry.holds != kind and not (entry.holds == "digits" and kind in ("array", "images")):
            raise ValueError(f"source {values['source']} holds {entry.holds}, not {kind}")
        return values if entry.max_hz is None else {"max_hz": entry.max_hz, **values}

    def roles(self) -> dict[str, str]:
        """The field of each of `labels`, `groups` and `splits` that is given."""
        given = {"labels": self.labels, "groups": self.groups, "splits": self.splits}
        return {role: field for role, field in given.items() if field and field.lower() != "none"}

    def patch_settings(self) -> dict[str, Any]:
        """What the patches depend on besides the files' content, for which digests stand."""
        return self.model_dump(mode="json", exclude={"source", "table", "whitening", "regulariser"})


class FileDataset(_Sourced):
    """Patches of many files, whose fields come from their paths or from a table."""

    patches: Patches = 100_000
    names: Annotated[str, AfterValidator(_usable_pattern)] | None = None
    table: Text | None = None

    @property
    def one_patch_a_file(self) -> bool:
        return False


class _Tabular(Section):
    """Which values of a table or an array file count, and what its text leaves in doubt."""

    values: Annotated[tuple[Text, ...], OneOrMany] = ()
    sheet: Text | None = None
    separator: Annotated[Literal["comma", "semicolon", "tab", "space", "bar"], AnyCase] | None = (
        None
    )
    decimal: Annotated[Literal["point", "comma"], AnyCase] | None = None


class ImageDataset(FileDataset):
    """Squares of `crop` pixels, or whole photos, resized to `size` x `size` values."""

    kind: Literal["images"] = "images"
    size: Size = 32
    crop: Annotated[int, Field(ge=2, le=4096), NoFlag, OrWhole, AsGiven] = 100
    colour: bool = False

    @model_validator(mode="after")
    def _fit_a_row(self) -> Self:
        if self.colour and 3 * self.size**2 > MAX_WIDTH:
            raise ValueError("in colour, size can be at most 73")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return (3, self.size, self.size) if self.colour else (self.size, self.size)

    @property
    def one_patch_a_file(self) -> bool:
        return str(self.crop) == WHOLE


class AudioDataset(FileDataset):
    """Spectrograms of `seconds`, or of whole files, in `size` frames x `size` log-spaced bands."""

    kind: Literal["audio"] = "audio"
    size: Size = 32
    seconds: Annotated[float, Field(ge=0.05, le=30), NoFlag, OrWhole, AsGiven] = 0.5
    min_hz: Annotated[Positive, Field(ge=10)] = 50.0
    max_hz: Annotated[Positive, Field(ge=500, le=192_000)] = 10_000.0

    @model_validator(mode="after")
    def _span_an_octave(self) -> Self:
        if self.max_hz < 2 * self.min_hz:
            raise ValueError("max_hz should be at least twice min_hz")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size, self.size

    @property
    def one_patch_a_file(self) -> bool:
        return str(self.seconds) == WHOLE


class SignalDataset(FileDataset, _Tabular):
    """Windows of `window` moments of every channel, as they are or as spectrograms."""

    kind: Literal["signals"] = "signals"
    window: Annotated[Count, Field(ge=2, le=MAX_WIDTH)] = 64
    spectrogram: bool = False
    standardise: bool = True

    @model_validator(mode="after")
    def _hold_some_frames(self) -> Self:
        if self.spectrogram and self.window < 16:
            raise ValueError("a spectrogram needs a window of at least 16")
        return self


class ArrayDataset(_Sourced, _Tabular):
    """The rows of one file, as they are: all of them, or `patches` at most."""

    kind: Literal["array"] = "array"
    patches: Patches = MAX_PATCHES
    shape: Annotated[tuple[Count, ...], OneOrMany] = ()  # by default the file's
    standardise: bool = False


class ResizedDataset(Section):
    """Another data set in the shape of a third. Curricula make these as they need them."""

    kind: Literal["resized"] = "resized"
    of: str
    like: str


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


SourcedDataset = ImageDataset | AudioDataset | SignalDataset | ArrayDataset
Dataset = Annotated[
    SourcedDataset | DerivedDataset, Field(discriminator="kind"), BeforeValidator(_lower_kind)
]


def origin(datasets: Mapping[str, Dataset | ResizedDataset], name: str) -> SourcedDataset:
    """The data set with a source behind `name`, whose whitening settings and width it has."""
    return cast(SourcedDataset, datasets[origin_name(datasets, name)])


def origin_name(datasets: Mapping[str, Dataset | ResizedDataset], name: str) -> str:
    if name not in datasets:
        raise InputError(f"datasets: there is no data set called {name!r}")
    chain = [name]
    while isinstance(dataset := datasets[chain[-1]], DerivedDataset | ResizedDataset):
        key = f"datasets.{chain[-1]}.of"
        if dataset.of not in datasets:
            raise InputError(f"{key}: there is no data set called {dataset.of!r}")
        if dataset.of in chain:
            raise InputError(f"{key}: {dataset.of!r} would be derived from itself")
        chain.append(dataset.of)
    return chain[-1]
