import numpy as np
import pytest

from crosswire.data.layout import Layout
from crosswire.data.splits import SPLITS
from crosswire.tidy import write_csv
from crosswire.worth.folds import Groups
from crosswire.worth.target import Target


@pytest.fixture
def target_of(tmp_path_factory):
    """Stores rows as a data set's patches, and opens them as a target."""

    def store(rows, groups, labels=None, layout=None, validation_rows=12):
        folder = tmp_path_factory.mktemp("target")
        names = [""] * len(rows) if labels is None else labels
        for split, part in zip(SPLITS, np.array_split(np.arange(len(rows)), 3), strict=True):
            np.save(folder / f"{split}.npy", np.float32(rows[part]))
            lines = [{"label": str(names[i]), "group": str(groups[i])} for i in part]
            write_csv(folder / f"{split}.csv", ["label", "group"], lines)
        (layout or Layout(rows.shape[1:], "t")).save(folder)
        Groups.read(folder).save(folder / "groups.npz")
        return Target(folder, folder / "groups.npz", labels is not None, 10, validation_rows)

    return store
