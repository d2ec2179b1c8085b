"""RBMs' log-likelihoods on MNIST, whose pixels are drawn as 0 or 1 by their shades. Needs --digits.

The small models' rate was chosen on the last 10,000 training images. Here all 60,000 train.
"""

import sys
from typing import Any

import numpy as np

from benchmarks.inputs import read_options
from benchmarks.steps import write_result
from crosswire.data.digits import read_idx
from crosswire.estimators.rbm import RBM

REVERSED_ROWS = 100


def trained(rows: Any, units: int, epochs: int, rate: float) -> RBM:
    model = RBM(units, epochs=epochs, learning_rate=rate, persistent=True, random_state=0)
    return model.set_params(momentum=0, weight_decay=0).fit(rows)


def measure(train: Any, test: Any) -> dict[str, Any]:
    small, medium, large = (
        trained(train, *each) for each in [(16, 50, 0.03), (20, 50, 0.03), (500, 100, 0.01)]
    )
    some = test[np.random.default_rng(0).choice(len(test), REVERSED_ROWS, replace=False)]
    forward = large.score_samples(np.vstack([some, test]))
    # The two methods' gap varies far less from row to row than either does.
    gaps = forward[: len(some)] - large.score_samples(some, "reverse", chains=3)
    means = train.mean(0).clip(1e-3, 1 - 1e-3)
    return {
        "independent_pixels": float((test @ np.log(means) + (1 - test) @ np.log1p(-means)).mean()),
        "16_units": {"exact": small.score(test)},
        "20_units": {m: medium.score_samples(test, m).mean() for m in ("exact", "ais")},
        "500_units": {
            "ais": forward[len(some) :].mean(),
            "reverse": forward[len(some) :].mean() - gaps.mean(),
            "standard_error_of_the_gap": gaps.std(ddof=1) / np.sqrt(len(gaps)),
        },
    }


def binarised() -> list[Any]:
    if not (folder := read_options(__doc__).digits):
        sys.exit("Name a folder of MNIST's idx files with --digits.")
    generator, parts = np.random.default_rng(0), read_idx([folder]).values()
    shades = (pictures.reshape(len(pictures), -1) / 255 for pictures, _ in parts)
    return [np.float32(generator.random(each.shape) < each) for each in shades]


if __name__ == "__main__":
    write_result("likelihood", measure(*binarised()))
