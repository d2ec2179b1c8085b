"""What a study's sources hold, found out before any job starts."""

import json
from functools import cache

from crosswire import catalogue
from crosswire.data.arrays import array_shape
from crosswire.data.digest import source_digest
from crosswire.data.overlap import may_overlap, training_rows
from crosswire.errors import InputError, naming
from crosswire.models import user_code
from crosswire.pipeline.job import SOURCE_INDEX
from crosswire.settings.datasets import ArrayDataset, SourcedDataset, origin, origin_name
from crosswire.settings.study import Settings
from crosswire.transfer.controls import datasets_of


class Sources:
    """A source is read once a run. Cluster jobs get the `digests` that their run found."""

    def __init__(self, settings: Settings, digests: dict[str, str]) -> None:
        self.settings, self.digests, self.datasets = settings, digests, settings.all_datasets
        names = datasets_of(curriculum for _, curriculum in settings.curricula())
        self.used = sorted({origin_name(self.datasets, name) for name in names})
        self.overlapping, self.shape = cache(self._overlapping), cache(self._shape)
        self._size = cache(self._training_size)

    def check(self) -> None:
        """Refuse sources that are missing, and data sets that no one network could take."""
        widths = {}
        for name in self.used:
            self.digest_of(name)
            if shape := self.shape(name):
                widths[shape[1]] = name
        if len(widths) > 1:
            found = " and ".join(f"{width} in datasets.{name}" for width, name in widths.items())
            raise InputError(
                f"datasets: every model is scored on every data set, so a sample needs the same "
                f"number of values in each, not {found}"
            )
        self.module_texts()
        association = self.settings.association
        self.digest(association.digits, "digits", "association.digits")
        self.digest(association.speech.recordings, "audio", "association.speech.recordings")

    def module_texts(self) -> dict[str, str]:
        """Kept with the digests, so that all of a run's jobs are planned for one text."""
        if "module" not in self.digests:
            self.digests["module"] = json.dumps(user_code.texts(self.settings.transfer.module))
        return dict(json.loads(self.digests["module"]))

    def sample_shape(self) -> tuple[int, ...]:
        """A square if the study has photos or sound. Otherwise none, since its rows are flat."""
        used = map(self.origin, self.used)
        return next(((d.size, d.size) for d in used if not isinstance(d, ArrayDataset)), ())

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

    def same_size(self, first: str, second: str) -> bool:
        """Whether two data sets are sure to have equally many training rows."""
        return self._size(origin_name(self.datasets, first)) == self._size(
            origin_name(self.datasets, second)
        )

    def _training_size(self, name: str) -> int | str:
        """A number where it is known before extraction, and otherwise the name."""
        rows = training_rows(self.origin(name), self.digest_of(name), SOURCE_INDEX)
        return name if rows is None or self.overlapping(name) else rows

    def _shape(self, name: str) -> tuple[int, int] | None:
        """Samples, and values a sample; None for an array that is yet to be downloaded."""
        if not isinstance(dataset := self.origin(name), ArrayDataset):
            return dataset.patches, dataset.size**2
        if catalogue.downloads(dataset.source):
            return None
        with naming(f"datasets.{name}.source"):
            rows, width = array_shape(catalogue.locate(dataset.source)[0])
        return min(rows, dataset.patches), width

    def _overlapping(self, name: str) -> list[str]:
        """The study's other data sets that may hold some of this one's rows or files."""
        ours, digest = self.origin(name), self.digest_of(name)
        return [
            other
            for other in self.used
            if other != name
            and may_overlap(ours, self.origin(other), (digest, self.digest_of(other)), SOURCE_INDEX)
        ]
