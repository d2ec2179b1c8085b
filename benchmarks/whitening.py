"""Whitening beside scikit-learn's PCA and FastICA: time, and the quality that it buys.

Each contender fits on the training split of 100,000 photo patches, whitens all three splits and
saves them, on one core. Times are CPU seconds.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from benchmarks import inputs
from benchmarks.steps import cpu_seconds, write_result
from crosswire.data.patches import write_patches
from crosswire.data.rows import Rows
from crosswire.data.splits import SPLITS
from crosswire.data.whitening import whiten
from crosswire.settings.datasets import ImageDataset

GAUSSIAN_LOG_COSH = 0.374567
FASTICA_ROUND, FASTICA_LIMIT = 10, 200  # iterations; the limit is scikit-learn's default


def save_all(transform: Callable[[Rows], Rows], patches: Path, prepared: Path) -> None:
    for split in SPLITS:
        rows = transform(np.load(patches / f"{split}.npy", mmap_mode="r"))
        np.save(prepared / f"{split}.npy", rows.astype(np.float32, copy=False))


def scikit_pca(patches: Path, prepared: Path, dtype: type) -> None:
    pca = PCA(whiten=True, svd_solver="covariance_eigh")
    pca.fit(np.load(patches / "train.npy", mmap_mode="r").astype(dtype, copy=False))
    save_all(pca.transform, patches, prepared)


def covariance_error(prepared: Path) -> float:
    """The largest departure of the training covariance from the identity."""
    rows = np.load(prepared / "train.npy")
    return float(np.abs(rows.T @ rows / len(rows) - np.eye(rows.shape[1])).max())


def non_gaussianity(rows: Rows) -> float:
    """What FastICA maximises, averaged over components."""
    sizes = np.abs(rows / rows.std(axis=0))
    log_cosh = (sizes + np.log1p(np.exp(-2 * sizes))).mean(axis=0, dtype=float) - np.log(2)
    return float(np.abs(log_cosh - GAUSSIAN_LOG_COSH).mean())


def compare_pca(patches: Path, prepared: Path) -> Iterator[dict[str, Any]]:
    contenders = {
        "crosswire PCA": partial(whiten, method="pca", regulariser=1e-6),
        "crosswire ZCA": partial(whiten, method="zca", regulariser=1e-6),
        "scikit-learn PCA, float32": partial(scikit_pca, dtype=np.float32),
        "scikit-learn PCA, float64": partial(scikit_pca, dtype=np.float64),
    }
    for name, contender in contenders.items():
        seconds = min(cpu_seconds(contender, patches, prepared) for _ in range(3))
        yield {"name": name, "cpu_seconds": seconds, "covariance_error": covariance_error(prepared)}


def compare_ica(patches: Path, prepared: Path) -> Iterator[dict[str, Any]]:
    """FastICA stops within 1% of crosswire's quality on the test split, or at its limit."""
    seconds = cpu_seconds(partial(whiten, method="ica", regulariser=1e-6), patches, prepared)
    quality = non_gaussianity(np.load(prepared / "test.npy"))
    yield {"name": "crosswire ICA", "cpu_seconds": seconds, "non_gaussianity": quality}

    # FastICA gets the fastest sound whitening, and its iterations run in float32.
    seconds = cpu_seconds(partial(whiten, method="pca", regulariser=1e-6), patches, prepared)
    train, test = (np.load(prepared / f"{split}.npy") for split in ("train", "test"))
    turn = np.float32(np.random.default_rng(0).normal(size=(train.shape[1],) * 2))
    iterations, reached = 0, 0.0
    while iterations < FASTICA_LIMIT and reached < 0.99 * quality:
        ica = FastICA(whiten=False, max_iter=FASTICA_ROUND, w_init=turn)
        seconds += cpu_seconds(ica.fit, train)
        turn, iterations = ica.components_, iterations + FASTICA_ROUND
        reached = non_gaussianity(ica.transform(test))
    name = f"scikit-learn FastICA, {iterations} iterations"
    yield {"name": name, "cpu_seconds": seconds, "non_gaussianity": reached}


def main() -> None:
    options = inputs.read_options(__doc__)
    warnings.simplefilter("ignore", ConvergenceWarning)
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        work, patches = Path(scratch), Path(scratch, "patches")
        photos = inputs.small_photos(options, work)
        write_patches(ImageDataset(source=str(photos)), [photos], patches)
        results = [*compare_pca(patches, work), *compare_ica(patches, work)]
    write_result("whitening", {"real": bool(options.photos), "contenders": results})


if __name__ == "__main__":
    main()
