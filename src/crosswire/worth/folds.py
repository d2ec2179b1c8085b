"""Which of a target's groups a repeat tests on, validates on, trains on and pre-trains on."""

import logging
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from crosswire import storage
from crosswire.compute.randomness import address_generator
from crosswire.data.copies import row_keys
from crosswire.data.dealing import Positions, ranks_within
from crosswire.data.rows import read_rows
from crosswire.data.splits import SPLITS
from crosswire.errors import InputError
from crosswire.tidy import read_csv

logger = logging.getLogger(__name__)

MOST_TEST_ROWS = 1000
_ROLES = 4
_VALIDATION_GROUPS, _POOL_ROWS = 0.1, 0.6  # as shares of what is left
_KIND = "table of groups"


class Deal(NamedTuple):
    """Rows from four disjoint sets of groups. The first n of `pool` are the amount n."""

    test: Positions
    valid: Positions
    pool: Positions
    own_kind: Positions


class Groups(NamedTuple):
    """For each row of all three splits in turn. A row of group -1 is not used."""

    groups: Positions
    labels: Positions  # all 0 without labels

    @classmethod
    def read(cls, patches: Path) -> Self:
        lines = [line for split in SPLITS for line in read_csv(patches / f"{split}.csv")]
        groups, labels = (_numbered([line[key] for line in lines]) for key in ("group", "label"))
        # A row that two groups share would be trained and tested on, so only the first keeps it.
        keys = row_keys(chunk for split in SPLITS for chunk in read_rows(patches / f"{split}.npy"))
        _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
        if dropped := int((shared := groups != groups[firsts[copies]]).sum()):
            logger.info("Left out %d row(s) of which another group has a copy.", dropped)
        groups[shared], groups[~shared] = -1, _numbered(groups[~shared].tolist())
        if groups.max() + 1 < _ROLES:
            raise InputError(
                f"has {groups.max() + 1} groups or files, and a target needs {_ROLES}: to test, "
                "to validate, to train, and for the positive control. Add some, or choose finer "
                "`groups`"
            )
        return cls(groups, labels)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**storage.load(path, _KIND)[0])

    def save(self, path: Path) -> None:
        storage.save(path, _KIND, self._asdict(), {})

    @property
    def total(self) -> int:
        return int(self.groups.max()) + 1

    def folds(self, most: int) -> int:
        return min(most, self.total)

    def deal(self, repeat: int, most_folds: int, validation_rows: int) -> Deal:
        """The test groups are those of fold `repeat`, counting round. The rest are drawn anew."""
        folds, generator = self.folds(most_folds), address_generator(repeat, "deal")
        order = address_generator(0, "folds").permutation(self.total)
        test = order[repeat % folds :: folds]
        rest = generator.permutation(np.setdiff1d(order, test))
        rows = np.cumsum(np.bincount(self.groups[self.groups >= 0])[rest])
        wanted = max(_VALIDATION_GROUPS * len(rest), 1 + int(rows.searchsorted(validation_rows)))
        valid = min(round(wanted), max(1, len(rest) // 3))
        left = rows[valid:] - rows[valid - 1]
        pool = valid + 1 + int(np.argmin(abs(left[:-1] - _POOL_ROWS * left[-1])))
        dealt = [self._drawn(each, generator) for each in (test, *np.split(rest, [valid, pool]))]
        return Deal(dealt[0][:MOST_TEST_ROWS], dealt[1][:validation_rows], *dealt[2:])

    def _drawn(self, groups: Positions, generator: np.random.Generator) -> Positions:
        """These groups' rows in a random order, in which any first few hold each class's share."""
        rows = generator.permutation(np.flatnonzero(np.isin(self.groups, groups)))
        labels = self.labels[rows]
        place = ranks_within(labels) / np.bincount(labels)[labels]
        return rows[np.argsort(place, kind="stable")]


def _numbered(values: list[str] | list[int]) -> Positions:
    """In the order of first appearance, so that names have no say."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.intp)
