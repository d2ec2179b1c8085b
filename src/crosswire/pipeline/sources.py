"""What a study's sources hold, found out before any job starts."""

from crosswire import catalogue
from crosswire.data.digest import source_digest
from crosswire.errors import InputError
from crosswire.pipeline.job import SOURCE_INDEX
from crosswire.settings.datasets import ArrayDataset, origin
from crosswire.settings.study import Settings
from crosswire.transfer.controls import datasets_of


class Sources:
    """The digest of each source, computed once."""

    def __init__(self, digests: dict[str, str] | None = None) -> None:
        self.digests = digests or {}

    def digest(self, source: str, kind: str, key: str = "source") -> str:
        """`key` is where the config names the source."""
        name = f"{kind}:{source}"
        if name not in self.digests:
            try:
                self.digests[name] = source_digest(source, kind, SOURCE_INDEX)
            except InputError as error:
                raise InputError(f"{key}: {error}") from None
        return self.digests[name]

    def check(self, settings: Settings) -> None:
        """Refuse sources that are missing, and data sets that no one network could take."""
        widths = {}
        for name in datasets_of(curriculum for _, curriculum in settings.curricula()):
            dataset = origin(settings.all_datasets, name)
            listed = next(n for n, other in settings.datasets.items() if other is dataset)
            self.digest(dataset.source, dataset.kind, f"datasets.{listed}.source")
            if shape := dataset_shape(settings, listed):
                widths[shape[1]] = listed
        if len(widths) > 1:
            found = " and ".join(f"{width} in datasets.{name}" for width, name in widths.items())
            raise InputError(
                f"datasets: every model is scored on every data set, so a sample needs the same "
                f"number of values in each, not {found}"
            )
        association = settings.association
        self.digest(association.digits, "digits", "association.digits")
        self.digest(association.speech.recordings, "audio", "association.speech.recordings")


def dataset_shape(settings: Settings, name: str) -> tuple[int, int] | None:
    """A data set's samples and values a sample; None for an array that is yet to be downloaded."""
    dataset = origin(settings.all_datasets, name)
    if not isinstance(dataset, ArrayDataset):
        return dataset.patches, dataset.size**2
    if catalogue.downloads(dataset.source):
        return None

    from crosswire.data.arrays import array_shape

    try:
        rows, width = array_shape(catalogue.locate(dataset.source)[0])
    except InputError as error:
        raise InputError(f"datasets.{name}.source: {error}") from None
    return min(rows, dataset.patches), width
