import numpy as np
import pandas as pd
import pytest

from crosswire.report.scores import Scores
from crosswire.settings.training import GREEDY
from crosswire.transfer.controls import without_sources

MEAN_PATCH = 100.0


@pytest.fixture
def curricula():
    return ["images", "audio+images", "audio", "images+audio"]


@pytest.fixture
def simulate():
    """Scores of 50 plus `shifts`, a large effect that a seed has on all its models, and noise.

    `shifts` is keyed by a curriculum, a (schedule, curriculum) or a (curriculum, tested_on).
    """

    def simulate(curricula, shifts=None, seeds=8, noise=0.1, draw=0, level=50.0, **options):
        datasets = options.get("datasets", ["images", "audio"])
        shifts = shifts or {}
        random = np.random.default_rng(draw)
        luck = 20 * noise * random.normal(size=seeds)
        rows, plain = [], [name for name in curricula if "@" not in name]
        for schedule in options.get("schedules", GREEDY):
            for curriculum in dict.fromkeys([*curricula, *map(without_sources, plain)]):
                for name in datasets:
                    keys = (curriculum, (schedule, curriculum), (curriculum, name))
                    mean = level + sum(shifts.get(key, 0) for key in keys)
                    errors = mean + luck + noise * random.normal(size=seeds)
                    rows += [
                        (schedule, curriculum, seed, name, metric, error)
                        for seed, error in enumerate(errors)
                        for metric in ("stack", "stack_clean")
                    ]
        columns = ["schedule", "curriculum", "seed", "tested_on", "metric", "error"]
        shuffled = pd.DataFrame(rows, columns=columns).sample(frac=1, random_state=0)
        baselines = pd.DataFrame(
            [(name, "mean_patch", MEAN_PATCH) for name in datasets]
            + [(name, "pca", options.get("pca", 1000.0)) for name in datasets],
            columns=["tested_on", "baseline", "error"],
        )
        return Scores(shuffled, baselines, "stack")

    return simulate
