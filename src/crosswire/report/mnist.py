"""The MNIST tables, beside the published values."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from crosswire.report.captions import Caption
from crosswire.report.tables import write_table

_TITLES = {
    "autoencoder": "MNIST: squared error of an image's reconstruction",
    "classifier": "MNIST: digits that are misread (%)",
}
_PUBLISHED = {
    "autoencoder": (
        "Published on MNIST's test set: 3.00 for a 784-1000-500-250-30 autoencoder, and 13.87 for "
        "PCA with 30 components (Hinton and Salakhutdinov, 2006)."
    ),
    "classifier": (
        "Published on MNIST's test set: 1.3 for three pre-trained and fine-tuned layers of 1,000 "
        "units (Theano's tutorial on stacked denoising autoencoders)."
    ),
}
_SPLITS = "The last sixth of the training images is for validation, and nothing is fitted on it."


def write_mnist(path: Path, task: str, rows: Sequence[dict[str, Any]]) -> None:
    table = pd.DataFrame(rows)
    shown = table.set_axis(["Model", "Seed", "Validation", "Test"], axis=1).astype({"Seed": str})
    shown[["Validation", "Test"]] = shown[["Validation", "Test"]].map("{:.2f}".format)
    write_table(path, table, Caption(_TITLES[task], [_PUBLISHED[task], _SPLITS]), shown)
