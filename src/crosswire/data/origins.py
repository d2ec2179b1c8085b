"""Where a data set's rows came from: sources.csv for people, and origins.npz for screening."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crosswire.data.copies import Marks
from crosswire.storage import load, save
from crosswire.tidy import read_csv, write_csv

# A part of a recording: the position of its record, and its start and end in seconds.
STRETCH = np.dtype([("record", "<i4"), ("start", "<f8"), ("end", "<f8")])
_KIND = "table of origins"


class Record(NamedTuple):
    """A row of sources.csv."""

    file: str
    split: str = ""
    patches: int = 0
    skipped: str = ""


@dataclass(frozen=True)
class Origins:
    """The files in use, with one record for each split that a file is in."""

    records: list[Record]
    train: NDArray[np.int32]  # for each training row, the position of its record
    marks: Marks | None = None  # one for each record; an array's rows are their own marks
    seconds: NDArray[np.float64] | None = None  # each training row's start and end in a recording
    # What test and validation hold of the recordings that were cut up.
    held_stretches: NDArray[np.void] = field(default_factory=lambda: np.empty(0, STRETCH))

    def select(self, positions: Sequence[int]) -> Self:
        """With these records only, in this order. They must include all that are referred to."""
        moved = np.zeros(len(self.records), np.int32)
        moved[positions] = np.arange(len(positions))
        stretches = self.held_stretches.copy()
        stretches["record"] = moved[stretches["record"]]
        return replace(
            self,
            records=[self.records[position] for position in positions],
            train=moved[self.train],
            marks=None if self.marks is None else self.marks[positions],
            held_stretches=stretches,
        )


def write_origins(folder: Path, origins: Origins, skipped: Iterable[Record]) -> None:
    # The arrays follow the table's order, so the file names are stored only once.
    origins = origins.select(sorted(range(len(origins.records)), key=origins.records.__getitem__))
    records = sorted([*origins.records, *skipped])
    write_csv(folder / "sources.csv", Record._fields, map(Record._asdict, records))
    arrays = {name: value for name, value in vars(origins).items() if isinstance(value, np.ndarray)}
    save(folder / "origins.npz", _KIND, arrays, {})


def read_records(folder: Path) -> list[Record]:
    return [
        Record(row["file"], row["split"], int(row["patches"]), row["skipped"])
        for row in read_csv(folder / "sources.csv")
    ]


def read_origins(folder: Path) -> Origins:
    arrays, _ = load(folder / "origins.npz", _KIND)
    return Origins([record for record in read_records(folder) if record.split], **arrays)
