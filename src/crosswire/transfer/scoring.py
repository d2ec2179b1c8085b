"""Test errors of trained stacks, and of the baselines that they have to beat."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from crosswire import compute
from crosswire.compute.backend import Array, Backend
from crosswire.data.rows import read_rows
from crosswire.data.whitening import moments
from crosswire.errors import InputError
from crosswire.models.stack import Stack, first_output, initial_weights
from crosswire.settings.transfer import Metric, TrainingSettings
from crosswire.transfer.runs import load_block
from crosswire.transfer.training import MEMORY_ADVICE


def load_split(backend: Backend, data: Path, split: str) -> Array:
    """(1, samples, units): a split of a prepared folder."""
    return backend.array(np.load(data / f"{split}.npy", mmap_mode="r"))[None]


def score_block(path: Path, datasets: Mapping[str, Path], device: str) -> list[dict[str, Any]]:
    """Every model of a block on each prepared folder's test split, by every metric."""
    backend, block = compute.select(device), load_block(path)
    rows = []
    with backend.memory_advice(MEMORY_ADVICE):
        tests = {name: load_split(backend, data, "test") for name, data in datasets.items()}
        for schedule in block.weights:
            stack = block.stack(backend, schedule)
            for name, test in tests.items():
                for metric in get_args(Metric):
                    errors = stack.errors(test, metric)
                    if not np.isfinite(errors).all():
                        raise InputError(f"The {metric} error on {name} is NaN or infinite.")
                    labels = {"tested_on": name, "metric": metric}
                    rows += [
                        {"schedule": schedule, "seed": seed, **labels, "error": float(error)}
                        for seed, error in zip(block.seeds, errors, strict=True)
                    ]
    return rows


def baselines(
    name: str,
    data: Path,
    settings: TrainingSettings,
    whitened: bool,
    seeds: Sequence[int],
    device: str,
) -> list[dict[str, Any]]:
    """Test errors of the mean patch, of PCA as wide as the top code, and of untrained stacks."""
    mean, covariance = moments(read_rows(data / "train.npy"))
    kept = np.linalg.eigh(covariance).eigenvectors[:, -settings.hidden[-1] :]
    test_mean, test_covariance = moments(read_rows(data / "test.npy"))
    residual = test_covariance + np.outer(test_mean - mean, test_mean - mean)

    backend = compute.select(device)
    output = first_output(settings, np.load(data / "train.npy", mmap_mode="r"), whitened)
    test = load_split(backend, data, "test")
    untrained = []
    for seed in seeds:
        weights = initial_weights(len(mean), settings, [seed])
        stack = Stack.from_weights(backend, weights, settings, output, [seed])
        untrained.append(stack.errors(test, "stack"))

    errors = {
        "mean_patch": np.trace(residual),
        "pca": max(np.trace(residual) - np.trace(kept.T @ residual @ kept), 0),
        "untrained": np.mean(untrained),
    }
    return [{"tested_on": name, "baseline": key, "error": float(errors[key])} for key in errors]
