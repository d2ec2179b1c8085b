"""What a study's sources hold, found out before any job starts."""

import json
from collections.abc import Sequence
from functools import cache
from math import prod

from crosswire import catalogue
from crosswire.data.digest import source_digest
from crosswire.data.layout import fits
from crosswire.data.overlap import is_idx, may_overlap, most_rows, sample_shape, training_rows
from crosswire.errors import naming
from crosswire.models import user_code
from crosswire.pipeline.job import SOURCE_INDEX
from crosswire.settings.datasets import (
    ResizedDataset,
    SourcedDataset,
    origin,
    origin_name,
)
from crosswire.settings.loading import Variant
from crosswire.settings.study import Settings
from crosswire.transfer.controls import datasets_of


class Sources:
    """A source is read once a run. Cluster jobs get the `digests` that their run found."""

    def __init__(
        self, settings: Settings, digests: dict[str, str], variants: Sequence[Variant] = ()
    ) -> None:
        self.variants = variants
        self.settings, self.digests, self.datasets = settings, digests, settings.all_datasets
        names = datasets_of(curriculum for _, curriculum in settings.curricula())
        self.used = sorted({origin_name(self.datasets, name) for name in names})
        self.overlapping, self.sample_shape = cache(self._overlapping), cache(self._sample_shape)
        self._size, self._rows = cache(self._training_size), cache(self._most_rows)

    def check(self) -> None:
        """Refuse sources that are missing, or whose first rows cannot be used."""
        paired = {name for pair in self.settings.worth_pairs() for name in pair}
        paired |= {n for each in self.settings.association.memories.values() for n in each.channels}
        for name in sorted({*self.used, *paired & self.datasets.keys()}):
            self.digest_of(name)
            self.table_digest(name)
            self.sample_shape(name)
        for settings in [self.settings, *(variant.settings for variant in self.variants)]:
            self.module_texts(settings.transfer.module)
            self.module_texts(settings.worth.module)
        association = self.settings.association
        self.digest(association.digits, "digits", "association.digits")
        self.digest(association.speech.recordings, "audio", "association.speech.recordings")

    def module_texts(self, module: str | None) -> dict[str, str]:
        """Kept with the digests, so that all of a run's jobs are planned for one text."""
        if (name := f"module:{module}") not in self.digests:
            self.digests[name] = json.dumps(user_code.texts(module))
        return dict(json.loads(self.digests[name]))

    def table_digest(self, name: str) -> str | None:
        table = getattr(self.origin(name), "table", None)
        return table and self.digest(table, "table", f"datasets.{name}.table")

    def shaped(self, name: str, like: str) -> str:
        """The data set that is `name` in the shape of `like`: itself, if that is its own."""
        own, wanted = self._shape_owner(name), self._shape_owner(like)
        first, second = self.sample_shape(own), self.sample_shape(wanted)
        if first and second and fits(first, second):
            return name
        if isinstance(dataset := self.datasets[name], ResizedDataset) and own != wanted:
            return self.shaped(dataset.of, like)
        return name if own == wanted else f"{name}_as_{wanted}"

    def _shape_owner(self, name: str) -> str:
        dataset = self.datasets[name]
        if isinstance(dataset, ResizedDataset):
            return self._shape_owner(dataset.like)
        return self._shape_owner(dataset.of) if dataset.kind == "derived" else name

    def origin(self, name: str) -> SourcedDataset:
        return origin(self.datasets, name)

    def downloads(self, source: str) -> list[str]:
        return [f"resources/{name}" for name in catalogue.downloads(source)]

    def digest(self, source: str, kind: str, key: str = "source") -> str:
        """`key` is where the config names the source."""
        if (name := f"{kind}:{source}") not in self.digests:
            with naming(key):
                self.digests[name] = source_digest(source, kind, SOURCE_INDEX)
        return self.digests[name]

    def digest_of(self, name: str) -> str:
        return self.digest(
            self.origin(name).source, self.origin(name).kind, f"datasets.{name}.source"
        )

    def labelled(self, name: str) -> bool:
        """idx files bring their labels unasked, unless the config says `labels: none`."""
        dataset = self.origin(name)
        unasked = dataset.labels is None and dataset.kind in ("array", "images")
        idx = unasked and is_idx(dataset, self.digest_of(name), SOURCE_INDEX)
        return idx or "labels" in dataset.roles()

    def same_size(self, first: str, second: str) -> bool:
        """Whether two data sets are sure to have equally many training rows."""
        return self._size(origin_name(self.datasets, first)) == self._size(
            origin_name(self.datasets, second)
        )

    def _training_size(self, name: str) -> int | str:
        """A number where it is known before extraction, and otherwise the name."""
        rows = training_rows(self.origin(name), self.digest_of(name), SOURCE_INDEX)
        return name if rows is None or self.overlapping(name) else rows

    def shape(self, name: str) -> tuple[int, int] | None:
        """Samples, and values a sample; None if the source is yet to be downloaded."""
        shape, origin = self.sample_shape(self._shape_owner(name)), origin_name(self.datasets, name)
        return (self._rows(origin), prod(shape)) if shape and self.sample_shape(origin) else None

    def _most_rows(self, name: str) -> int:
        with naming(f"datasets.{name}"):
            return most_rows(self.origin(name), self.digest_of(name), SOURCE_INDEX)

    def _sample_shape(self, name: str) -> tuple[int, ...] | None:
        digest = self.digest_of(name)
        with naming(f"datasets.{name}"):
            return sample_shape(self.origin(name), digest, SOURCE_INDEX)

    def _overlapping(self, name: str) -> list[str]:
        """The study's other data sets that may hold some of this one's rows or files."""
        return [other for other in self.used if other != name and self.may_overlap(name, other)]

    def may_overlap(self, first: str, second: str) -> bool:
        digests = self.digest_of(first), self.digest_of(second)
        return may_overlap(self.origin(first), self.origin(second), digests, SOURCE_INDEX)
