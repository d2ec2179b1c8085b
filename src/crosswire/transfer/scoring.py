"""Test errors of trained networks, by every metric."""

import importlib
from collections.abc import Mapping
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np

from crosswire import compute
from crosswire.compute.backend import Array, Backend
from crosswire.errors import InputError
from crosswire.settings.training import plug_ins
from crosswire.transfer.runs import load_block
from crosswire.transfer.seeds import over_seeds
from crosswire.transfer.training import MEMORY_ADVICE


def load_split(backend: Backend, data: Path, split: str, most: int | None = None) -> Array:
    """(1, samples, units): a split of a prepared folder."""
    return backend.array(np.load(data / f"{split}.npy", mmap_mode="r")[:most])[None]


def score_block(
    path: Path, datasets: Mapping[str, Path], device: str, split: str = "test", threads: int = 1
) -> list[dict[str, Any]]:
    """Every model of a block on one split of each prepared folder."""
    backend, block = compute.select(device), load_block(path)
    metrics = {m: importlib.import_module(f"crosswire.metrics.{m}") for m in plug_ins("metrics")}

    def score_together(seeds: list[int]) -> list[dict[str, Any]]:
        rows, part = [], block.of_seeds(seeds)
        for schedule in part.states:
            learner = part.learner(backend, schedule)
            for (name, test), (metric, module) in product(tests.items(), metrics.items()):
                errors = module.errors(learner, test)
                if not np.isfinite(errors).all():
                    raise InputError(f"The {metric} error on {name} is NaN or infinite.")
                labels = {"tested_on": name, "metric": metric}
                rows += [
                    {"schedule": schedule, "seed": seed, **labels, "error": float(error)}
                    for seed, error in zip(seeds, errors, strict=True)
                ]
        return rows

    with backend.memory_advice(MEMORY_ADVICE):
        tests = {name: load_split(backend, data, split) for name, data in datasets.items()}
        return list(chain(*over_seeds(backend, block.seeds, score_together, threads)))
