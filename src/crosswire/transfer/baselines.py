"""Test errors of the simple methods that a network has to beat."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosswire import compute
from crosswire.data.layout import Layout
from crosswire.data.rows import read_rows
from crosswire.data.whitening import moments
from crosswire.models.learner import Design, create, first_output
from crosswire.settings.training import TrainingSettings
from crosswire.transfer.scoring import load_split


def baselines(
    name: str,
    data: Path,
    settings: TrainingSettings,
    whitened: bool,
    seeds: Sequence[int],
    device: str,
) -> list[dict[str, Any]]:
    """The mean patch, PCA and a DCT with as many terms as the top code, and untrained networks."""
    mean, covariance = moments(read_rows(data / "train.npy"))
    test_mean, test_covariance = moments(read_rows(data / "test.npy"))
    residual = test_covariance + np.outer(test_mean - mean, test_mean - mean)

    backend, layout = compute.select(device), Layout.load(data)
    output = first_output(settings, np.load(data / "train.npy", mmap_mode="r"), whitened)
    test, untrained = load_split(backend, data, "test"), []
    for seed in seeds:
        design = Design(settings, settings.schedules[0], (seed,), layout.shape, output)
        learner = create(backend, design)
        untrained.append(learner.error(test, masked=True))
    terms = learner.encode(test[:, :1]).shape[2]

    def error_with(basis: NDArray[np.float64]) -> float:
        return float(max(np.trace(residual) - np.sum(basis * (residual @ basis)), 0))

    errors = {
        "mean_patch": np.trace(residual),
        "pca": error_with(np.linalg.eigh(covariance).eigenvectors[:, -terms:]),
        "dct": error_with(strongest_cosines(covariance, layout, terms)),
        "untrained": np.mean(untrained),
    }
    return [{"tested_on": name, "baseline": key, "error": float(errors[key])} for key in errors]


def strongest_cosines(
    covariance: NDArray[np.float64], layout: Layout, terms: int
) -> NDArray[np.float64]:
    """(width, terms): the DCT's columns that hold the most variance.

    Sensors are transformed one by one, but a picture's colours together, since they vary so.
    """
    apart = layout.is_trace or bool(layout.channels[1:])
    bases: list[Any] = [
        np.eye(n) if axis == "c" and apart else _cosines(n) for axis, n in layout.sizes
    ]
    basis = reduce(np.kron, bases)
    variances = np.sum(basis * (covariance @ basis), axis=0)
    return np.asarray(basis[:, np.argsort(variances, kind="stable")[-terms:]])


def _cosines(size: int) -> NDArray[np.float64]:
    """The orthonormal DCT-II, a frequency a column. SciPy's would double this job's start-up."""
    waves = np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, np.arange(size)))
    return np.asarray(waves / np.linalg.norm(waves, axis=0))
