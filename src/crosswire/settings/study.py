"""All the settings of a study, and the checks that span its sections."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from crosswire.errors import InputError
from crosswire.settings.association import AssociationSettings
from crosswire.settings.base import AnyCase, Section
from crosswire.settings.datasets import (
    Dataset,
    DerivedDataset,
    ResizedDataset,
    Transform,
    origin,
    origin_name,
)
from crosswire.settings.memory import PairedSettings
from crosswire.settings.mnist import MnistSettings
from crosswire.settings.report import STUDIES, ControlSettings, ReportSettings
from crosswire.settings.transfer import REST, TransferSettings, phases
from crosswire.settings.worth import GENERATED, WorthSettings

MAX_NAME_LENGTH = 48
MAX_PHASES = 64
MAX_CURRICULUM_BYTES = 1000


def _usable_name(name: str) -> str:
    # Names become folders, and parts of curricula.
    if name == REST:
        raise ValueError("is the phase that trains nothing, so a data set needs another name")
    if not (name[:1].isalnum() and name.replace("_", "").replace("-", "").isalnum()):
        raise ValueError("a name should be letters and digits, with _ or - between them")
    if len(name.encode()) > MAX_NAME_LENGTH:
        raise ValueError(f"a name should have at most {MAX_NAME_LENGTH} characters")
    return name


class Settings(Section):
    """The whole config."""

    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    datasets: dict[Annotated[str, AfterValidator(_usable_name)], Dataset]
    transfer: TransferSettings = Field(default_factory=TransferSettings)
    worth: WorthSettings = Field(default_factory=WorthSettings)
    controls: ControlSettings = Field(default_factory=ControlSettings)
    association: AssociationSettings = Field(default_factory=AssociationSettings)
    mnist: MnistSettings = Field(default_factory=MnistSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)

    @cached_property
    def all_datasets(self) -> dict[str, Dataset | ResizedDataset]:
        """The listed data sets, and the stand-ins `NAME_TRANSFORM` and `NAME_as_OTHER` of each."""
        stand_ins = {
            f"{name}_{transform}": DerivedDataset(of=name, transform=transform)
            for name in self.datasets
            for transform in get_args(Transform)
        }
        own = {**stand_ins, **self.datasets}
        resized = {
            f"{name}_as_{like}": ResizedDataset(of=name, like=like)
            for name in own
            for like in self.datasets
        }
        if taken := resized.keys() & own.keys():
            raise InputError(f"datasets.{min(taken)}: is the name of a resized data set; rename it")
        return {**own, **resized}

    def is_whitened(self, name: str) -> bool:
        return origin(self.all_datasets, name).whitening != "none"

    def curricula(self) -> Iterator[tuple[str, str]]:
        """Every curriculum that the config lists, after the key that lists it."""
        yield from (("transfer.curricula", name) for name in self.transfer.curricula)
        yield from (("controls.curricula", name) for name in self.controls.curricula)
        yield from (("controls.matrix", name) for name in self.controls.matrix)

    def worth_pairs(self) -> list[tuple[str, str]]:
        """Each source and its target: those listed, or else Table 1's switches between two sets."""
        pairs = map(phases, self.worth.pairs or self.transfer.curricula)
        return [
            (pair[0], pair[1])
            for pair in pairs
            if len(pair) == 2 and REST not in pair and not self._akin(*pair)
        ]

    def reported_studies(self) -> list[str]:
        """In the page's order. Without a pair, the worth study gives way to any others."""
        studies: list[str] = [name for name in STUDIES if name in self.report.studies]
        return [name for name in studies if name != "worth" or self.worth_pairs()] or studies

    def reported_datasets(self) -> list[str]:
        """The data sets that those studies read, and those that these are made from."""
        studies = self.reported_studies()
        names = [name for pair in self.worth_pairs() for name in pair] * ("worth" in studies)
        if "transfer" in studies:
            names += [name for _, curriculum in self.curricula() for name in phases(curriculum)]
        for name in names:  # which grows
            made = self.all_datasets.get(name)
            names += [getattr(made, key) for key in ("of", "like") if hasattr(made, key)]
        return [name for name in self.all_datasets if name in names]

    def is_generated(self, name: str) -> bool:
        return name in GENERATED and name not in self.datasets

    def _akin(self, source: str, target: str) -> bool:
        names = (name for name in (source, target) if not self.is_generated(name))
        origins = [origin_name(self.all_datasets, name) for name in names]
        return len(set(origins)) < len(origins)

    def _check_pair(self, source: str, target: str) -> None:
        for name in [target] if self.is_generated(source) else [source, target]:
            if name not in self.all_datasets:
                raise InputError(
                    f"worth.pairs: there is no data set called {name!r}, only "
                    f"{', '.join(self.datasets)}; a source can also be {' or '.join(GENERATED)}"
                )
        if self._akin(source, target):
            raise InputError(
                f"worth.pairs: {source} is made of the rows that {target} is tested on. The arm "
                "own_kind shows what other rows of the target are worth"
            )

    def _check_channels(self, key: str, memory: PairedSettings) -> None:
        for name in memory.channels:
            if name not in self.datasets or self.datasets[name].kind == "derived":
                raise InputError(
                    f"{key}.channels: {name!r} is not a data set with a source; there are "
                    f"{', '.join(self.datasets)}"
                )
            if (self.datasets[name].kind == "array") != (memory.paired_by == "row") and (
                memory.paired_by != "label"
            ):
                raise InputError(
                    f"{key}.paired_by: `row` pairs arrays, and `file` the other kinds, but {name} "
                    f"is of the kind {self.datasets[name].kind}. `label` pairs any"
                )

    def check_curriculum(self, key: str, curriculum: str) -> None:
        # Each phase is a folder within that of the phase before it, and a path's length is limited.
        if len(phases(curriculum)) > MAX_PHASES or len(curriculum.encode()) > MAX_CURRICULUM_BYTES:
            raise InputError(
                f"{key}: a curriculum can have at most {MAX_PHASES} phases and "
                f"{MAX_CURRICULUM_BYTES:,} characters"
            )
        names = [name for name in phases(curriculum) if name != REST]
        for name in names:
            if name not in self.all_datasets:
                known = ", ".join(self.datasets)
                raise InputError(f"{key}: there is no data set called {name!r}, only {known}")
        whitened = {self.is_whitened(name): name for name in names}
        if len(whitened) > 1:
            raise InputError(
                f"{key}: {curriculum} joins whitened and unwhitened data. Set "
                f"datasets.{whitened[True]}.whitening and datasets.{whitened[False]}.whitening "
                "both to none, or neither"
            )
        if True in whitened and self.transfer.loss == "cross_entropy":
            raise InputError(
                "transfer.loss: cross_entropy needs values in [0, 1], which whitened data leave. "
                f"Set datasets.{whitened[True]}.whitening to none, or the loss to squared"
            )
        if self.transfer.epochs_per_layer < len(phases(curriculum)):
            raise InputError(
                f"transfer.epochs_per_layer: {curriculum} needs an epoch for each of its "
                f"{len(phases(curriculum))} phases"
            )

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        for name in self.datasets:
            origin(self.all_datasets, name)
        for key, curriculum in self.curricula():
            self.check_curriculum(key, curriculum)
        for pair in self.worth.pairs:
            self._check_pair(*phases(pair))
        for name, memory in self.association.memories.items():
            self._check_channels(f"association.memories.{name}", memory)
        if self.report.seed >= self.transfer.seeds:
            raise InputError(f"report.seed: the seeds are 0 to {self.transfer.seeds - 1}")
        return self
