"""What a study's sources hold, found out before any job starts."""

from collections.abc import Callable
from typing import Any

from crosswire import catalogue
from crosswire.data.digest import source_digest
from crosswire.errors import InputError
from crosswire.pipeline.job import SOURCE_INDEX
from crosswire.settings.datasets import ArrayDataset, SourcedDataset, origin, origin_name
from crosswire.settings.study import Settings
from crosswire.transfer.controls import datasets_of

_THESIS_SHAPE = (100_000, 1024)


class Sources:
    """Each fact is found once, and kept in `known` for the run's cluster jobs."""

    def __init__(self, settings: Settings, known: dict[str, Any] | None = None) -> None:
        self.settings, self.known = settings, known or {}
        names = datasets_of(curriculum for _, curriculum in settings.curricula())
        self.used = list(dict.fromkeys(self.origin(name)[0] for name in names))

    def origin(self, name: str) -> tuple[str, SourcedDataset]:
        datasets = self.settings.all_datasets
        return origin_name(datasets, name), origin(datasets, name)

    def check(self) -> None:
        """Refuse sources that are missing, and data sets that no one network could take."""
        widths = {}
        for name in self.used:
            self.dataset_digest(name)
            if self.shape(name) is not _THESIS_SHAPE:  # the guess
                widths[self.shape(name)[1]] = name
        if len(widths) > 1:
            found = " and ".join(f"{width} in datasets.{name}" for width, name in widths.items())
            raise InputError(
                f"datasets: every model is scored on every data set, so a sample needs the same "
                f"number of values in each, not {found}"
            )
        association = self.settings.association
        self.digest(association.digits, "digits", "association.digits")
        self.digest(association.speech.recordings, "audio", "association.speech.recordings")

    def digest(self, source: str, kind: str, key: str = "source") -> Any:
        """`key` is where the config names the source."""
        return self._once(f"{kind} {source}", key, lambda: source_digest(source, kind, SOURCE_INDEX))

    def dataset_digest(self, name: str) -> Any:
        name, dataset = self.origin(name)
        return self.digest(dataset.source, dataset.kind, f"datasets.{name}.source")

    def shape(self, name: str) -> tuple[int, int]:
        """Samples, and values a sample. An array that is yet to be downloaded gets a guess."""
        from crosswire.data.arrays import array_shape

        name, dataset = self.origin(name)
        if not isinstance(dataset, ArrayDataset):
            return dataset.patches, dataset.size**2
        if catalogue.downloads(dataset.source):
            return _THESIS_SHAPE
        path = catalogue.locate(dataset.source)[0]
        rows, width = self._once(f"shape {path}", f"datasets.{name}.source", lambda: array_shape(path))
        return min(rows, dataset.patches), width

    def overlapping(self, name: str) -> list[str]:
        """The study's other data sets that may hold some of this one's rows or files."""
        from crosswire.data.overlap import may_overlap

        def check(other: str) -> bool:
            digests = self.dataset_digest(name), self.dataset_digest(other)
            return may_overlap(self.origin(name)[1], self.origin(other)[1], digests, SOURCE_INDEX)

        others = [other for other in sorted(self.used) if other != name]
        return [o for o in others if self._once(f"overlap {name} {o}", "datasets", lambda: check(o))]  # noqa: B023

    def same_size(self, first: str, second: str) -> bool:
        """Whether two data sets are sure to have equally many training rows."""
        from crosswire.data.overlap import training_rows

        def rows(name: str) -> object:
            name, dataset = self.origin(name)
            if self.overlapping(name):
                return name
            found = lambda: training_rows(dataset, self.dataset_digest(name), SOURCE_INDEX)  # noqa: E731
            return self._once(f"rows {name}", f"datasets.{name}.source", found) or name

        return rows(first) == rows(second)

    def _once(self, fact: str, key: str, find: Callable[[], Any]) -> Any:
        if fact not in self.known:
            try:
                self.known[fact] = find()
            except InputError as error:
                raise InputError(f"{key}: {error}") from None
        return self.known[fact]
