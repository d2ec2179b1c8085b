"""A target as one repeat sees it: a few training rows, which alone set its centre and its units."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from crosswire.data.dealing import Positions
from crosswire.data.layout import Layout
from crosswire.data.rows import Rows
from crosswire.data.splits import SPLITS
from crosswire.worth.folds import Groups


class Part(NamedTuple):
    rows: Rows
    labels: Positions


class Sample(NamedTuple):
    """Standardised rows. Times `units`, their errors are in the data's own units."""

    train: Part
    valid: Part
    test: Part
    units: Rows


class Target:
    def __init__(
        self, patches: Path, groups: Path, labelled: bool, folds: int, validation_rows: int
    ) -> None:
        self.layout, self.groups = Layout.load(patches), Groups.load(groups)
        self.folds, self.validation_rows = self.groups.folds(folds), validation_rows
        self.classes = int(self.groups.labels.max()) + 1 if labelled else 0
        self._splits = [np.load(patches / f"{split}.npy", mmap_mode="r") for split in SPLITS]

    def sample(self, repeat: int, amount: int) -> Sample | None:
        """None if the repeat's training groups hold fewer rows."""
        deal = self.groups.deal(repeat, self.folds, self.validation_rows)
        if amount > len(deal.pool):
            return None
        chosen = deal.pool[:amount], deal.valid, deal.test
        rows = list(map(self._rows, chosen))
        centre, units = centre_and_units(rows[0], self.layout)
        train, valid, test = (
            Part((each - centre) / units, self.groups.labels[positions])
            for each, positions in zip(rows, chosen, strict=True)
        )
        return Sample(train, valid, test, units)

    def own_kind(self, repeat: int, most: int) -> Rows:
        return self._rows(
            self.groups.deal(repeat, self.folds, self.validation_rows).own_kind[:most]
        )

    def _rows(self, positions: Positions) -> Rows:
        rows, start = np.empty((len(positions), self._splits[0].shape[1]), np.float32), 0
        for split in self._splits:
            within = (positions >= start) & (positions < start + len(split))
            rows[within], start = split[positions[within] - start], start + len(split)
        return rows


def centre_and_units(rows: Rows, layout: Layout) -> tuple[Rows, Rows]:
    """The mean row, and for each value the spread of all of them.

    Channels that were standardised on a whole split each get a spread of their own, so that
    nothing is left of what those other rows said.
    """
    centre = rows.mean(0, dtype=float).astype(np.float32)
    variances = np.square(rows - centre).mean(0, dtype=float)
    units = np.full_like(variances, variances.mean())
    if layout.spread:
        apart = len(layout.spread) == len(variances)  # as a table's columns are
        planes = variances.reshape(1, -1, 1, 1) if apart else layout.planes(variances[None])
        means = np.broadcast_to(planes.mean((2, 3), keepdims=True), planes.shape)
        units = variances if apart else layout.rows(means)[0]
    return centre, np.sqrt(np.where(units > 1e-12 * units.max(), units, 1)).astype(np.float32)
