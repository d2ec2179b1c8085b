"""Whitening beside scikit-learn's PCA and FastICA: time, and the quality that it buys.

Each contender fits on the training split, whitens all three and saves them, on one core. Times are
CPU seconds. Rows are generated unless a folder of patches is given.
"""

import argparse
import json
import time
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from crosswire.data.splits import SPLITS, split_sizes
from crosswire.data.whitening import whiten

RESULT = Path(__file__).parent / "results" / "whitening.json"
GAUSSIAN_LOG_COSH = 0.374567
FASTICA_ROUND, FASTICA_LIMIT = 10, 200  # iterations; the limit is scikit-learn's default


def make_patches(folder, count, width):
    """Mixed sparse sources with a shared contrast and a falling spectrum, as in photos."""
    folder.mkdir()
    generator = np.random.default_rng(0)
    inner, outer = np.linalg.qr(generator.normal(size=(2, width, width))).Q
    mixing = np.float32(inner / np.arange(1, width + 1) ** 0.8 @ outer)
    for split, rows in split_sizes(count).items():
        sources = generator.laplace(size=(rows, width)) * generator.lognormal(0, 0.5, (rows, 1))
        np.save(folder / f"{split}.npy", np.float32(sources) @ mixing + np.float32(0.5))
    return folder


def timed(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def save_all(transform, patches, prepared):
    for split in SPLITS:
        rows = transform(np.load(patches / f"{split}.npy", mmap_mode="r"))
        np.save(prepared / f"{split}.npy", rows.astype(np.float32, copy=False))


def scikit_pca(patches, prepared, dtype):
    pca = PCA(whiten=True, svd_solver="covariance_eigh")
    pca.fit(np.load(patches / "train.npy", mmap_mode="r").astype(dtype, copy=False))
    save_all(pca.transform, patches, prepared)


def covariance_error(prepared):
    """The largest departure of the training covariance from the identity."""
    rows = np.load(prepared / "train.npy")
    return float(np.abs(rows.T @ rows / len(rows) - np.eye(rows.shape[1])).max())


def non_gaussianity(rows):
    """What FastICA maximises, averaged over components."""
    sizes = np.abs(rows / rows.std(axis=0))
    log_cosh = (sizes + np.log1p(np.exp(-2 * sizes))).mean(axis=0, dtype=float) - np.log(2)
    return float(np.abs(log_cosh - GAUSSIAN_LOG_COSH).mean())


def compare_pca(patches, prepared):
    contenders = {
        "crosswire PCA": partial(whiten, method="pca", regulariser=1e-6),
        "crosswire ZCA": partial(whiten, method="zca", regulariser=1e-6),
        "scikit-learn PCA, float32": partial(scikit_pca, dtype=np.float32),
        "scikit-learn PCA, float64": partial(scikit_pca, dtype=np.float64),
    }
    for name, contender in contenders.items():
        seconds = min(timed(contender, patches, prepared) for _ in range(3))
        yield {"name": name, "cpu_seconds": seconds, "covariance_error": covariance_error(prepared)}


def compare_ica(patches, prepared):
    """FastICA stops within 1% of crosswire's quality on the test split, or at its limit."""
    seconds = timed(partial(whiten, method="ica", regulariser=1e-6), patches, prepared)
    quality = non_gaussianity(np.load(prepared / "test.npy"))
    yield {"name": "crosswire ICA", "cpu_seconds": seconds, "non_gaussianity": quality}

    # FastICA gets the fastest sound whitening, and its iterations run in float32.
    seconds = timed(partial(whiten, method="pca", regulariser=1e-6), patches, prepared)
    train, test = (np.load(prepared / f"{split}.npy") for split in ("train", "test"))
    turn = np.float32(np.random.default_rng(0).normal(size=(train.shape[1],) * 2))
    iterations, reached = 0, 0.0
    while iterations < FASTICA_LIMIT and reached < 0.99 * quality:
        ica = FastICA(whiten=False, max_iter=FASTICA_ROUND, w_init=turn)
        seconds += timed(ica.fit, train)
        turn, iterations = ica.components_, iterations + FASTICA_ROUND
        reached = non_gaussianity(ica.transform(test))
    name = f"scikit-learn FastICA, {iterations} iterations"
    yield {"name": name, "cpu_seconds": seconds, "non_gaussianity": reached}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patches", type=Path, help="results/data/NAME, for PCA")
    parser.add_argument("--ica-patches", type=Path, help="the same for ICA: 1,024 wide takes long")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    results = []
    with TemporaryDirectory() as work, threadpool_limits(1):
        for compare, given, size in [
            (compare_pca, options.patches, (100_000, 1024)),
            (compare_ica, options.ica_patches, (25_000, 256)),
        ]:
            patches = given or make_patches(Path(work) / compare.__name__, *size)
            shape = np.load(patches / "train.npy", mmap_mode="r").shape
            print(f"Fitted on {shape[0]:,} x {shape[1]:,}")
            for result in compare(patches, Path(work)):
                results.append({**result, "train_shape": shape, "real": given is not None})
                (_, name), (_, seconds), (measure, value) = result.items()
                print(f"  {name:38} {seconds:7.2f} s  {measure} {value:.3g}", flush=True)
    RESULT.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
