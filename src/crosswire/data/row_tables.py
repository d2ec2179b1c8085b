"""train.csv, test.csv and valid.csv: the file, label and group of each row of a split."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crosswire.data.dealing import Fields
from crosswire.storage import atomic
from crosswire.tidy import csv_line

_COLUMNS = ("file", "label", "group")


def line(file: str, fields: Fields, item: int, own_group: str) -> str:
    """`own_group` names what an item is dealt with where no groups are given."""
    label = fields.labels.text(item) if fields.labels else ""
    return csv_line([file, label, fields.groups.text(item) if fields.groups else own_group])


def write_lines(folder: Path, split: str, lines: Iterable[str]) -> None:
    path = folder / f"{split}.csv"
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.write(csv_line(_COLUMNS))
        file.writelines(lines)


def write_repeated(
    folder: Path, split: str, lines: Sequence[str], counts: Sequence[int], order: NDArray[np.intp]
) -> None:
    """For rows that were made `counts` at a time, and are stored in `order`."""
    owners = np.repeat(np.arange(len(lines)), counts)[order]
    write_lines(folder, split, map(lines.__getitem__, owners.tolist()))


def read_lines(folder: Path, split: str) -> Iterator[str]:
    """Each row's line as it is stored, which a quoted name may spread over several."""
    with (folder / f"{split}.csv").open(encoding="utf-8", newline="") as file:
        text = ""
        for part in islice(file, 1, None):
            if not (text := text + part).count('"') % 2:
                yield text
                text = ""


def count_groups(folder: Path, split: str) -> int:
    return len({cells[-1] for cells in csv.reader(read_lines(folder, split))})
