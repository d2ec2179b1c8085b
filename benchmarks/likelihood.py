"""RBMs' log-likelihoods on MNIST, whose pixels are drawn as 0 or 1 by their shades. Needs --digits.

The small models train on 50,000 images, at the rate that is best on the other 10,000.
"""

import sys
from typing import Any

import numpy as np

from benchmarks.inputs import read_options
from benchmarks.steps import write_result
from crosswire.data.digits import read_idx
from crosswire.estimators.rbm import RBM

RATES, REVERSED_ROWS = (0.01, 0.03, 0.1), 100


def trained(rows: Any, units: int, **keys: Any) -> RBM:
    return RBM(units, persistent=True, momentum=0, weight_decay=0, random_state=0, **keys).fit(rows)


def small_models(train: Any, test: Any) -> dict[str, Any]:
    train, valid = np.split(train, [-10_000])
    keys = {"epochs": 50, "falling_rate": True}
    models = [trained(train, 16, learning_rate=rate, **keys) for rate in RATES]
    small = max(models, key=lambda model: model.score(valid))
    means = train.mean(0).clip(1e-3)
    return {
        "independent_pixels": float((test @ np.log(means) + (1 - test) @ np.log1p(-means)).mean()),
        "16_units": {"learning_rate": small.learning_rate, "exact": small.score(test)},
        "20_units": {r: annealed(trained(train, 20, learning_rate=r, **keys), test) for r in RATES},
    }


def annealed(model: RBM, test: Any) -> dict[str, float]:
    runs = {f"ais_{n}_chains": model.score_samples(test, "ais", chains=n) for n in (100, 1000)}
    return {"exact": model.score(test)} | {name: each.mean() for name, each in runs.items()}


def large_model(train: Any, test: Any) -> dict[str, float]:
    model = trained(train, 500, epochs=100, learning_rate=0.01)
    some = test[np.random.default_rng(0).choice(len(test), REVERSED_ROWS, replace=False)]
    forward = model.score_samples(np.vstack([some, test]))
    # The two methods' gap varies far less from row to row than either does.
    gaps = forward[: len(some)] - model.score_samples(some, "reverse", chains=3)
    return {
        "ais": forward[len(some) :].mean(),
        "reverse": forward[len(some) :].mean() - gaps.mean(),
        "standard_error_of_the_gap": gaps.std(ddof=1) / np.sqrt(len(gaps)),
    }


def binarised() -> list[Any]:
    if not (folder := read_options(__doc__).digits):
        sys.exit("Name a folder of MNIST's idx files with --digits.")
    generator, parts = np.random.default_rng(0), read_idx([folder]).values()
    shades = (pictures.reshape(len(pictures), -1) / 255 for pictures, _ in parts)
    return [np.float32(generator.random(each.shape) < each) for each in shades]


if __name__ == "__main__":
    splits = binarised()
    write_result("likelihood", small_models(*splits) | {"500_units": large_model(*splits)})
