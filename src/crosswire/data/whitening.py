"""ZCA, PCA and ICA whitening: fitted on the training split, stored, and invertible."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from crosswire import storage
from crosswire.data.ica import independent_rotation
from crosswire.data.layout import Layout
from crosswire.data.rows import Rows, read_rows, shape_of, write_rows
from crosswire.data.splits import SPLITS
from crosswire.errors import InputError

ICA_ROWS = 200_000
# Below this share of the mean eigenvalue, a direction holds little but float32 rounding.
_NOISE_FLOOR = 1e-5

Chunks = Callable[[], Iterable[NDArray[Any]]]


@dataclass(frozen=True)
class Whitener:
    """`(rows - mean) @ forward`, undone by `backward`. Without whitening all three are empty."""

    method: str
    regulariser: float
    mean: Rows
    forward: Rows
    backward: Rows

    @classmethod
    def fit(cls, chunks: Chunks, method: str, regulariser: float, xp: Any = np) -> Self:
        """Fit to the rows that `chunks()` yields; `xp` (numpy or cupy) does the heavy products.

        A direction of variance v is scaled by 1 / sqrt(v + regulariser * mean variance), and the
        result as a whole to a mean variance of 1. PCA stays in those directions, ZCA turns back
        to the input's axes, and ICA turns to where the data are least Gaussian.
        """
        if method == "none":
            return cls(method, 0.0, *[np.empty(0, np.float32)] * 3)
        mean, covariance = moments(chunks(), xp)
        variances, axes = _principal_axes(covariance, xp)
        damped = variances + regulariser * variances.mean()
        scales = np.sqrt(damped * np.mean(variances / damped))
        forward, backward = axes / scales, (axes * scales).T
        if method != "pca":
            turn = axes.T if method == "zca" else _ica_turn(chunks(), mean, variances, axes, xp)
            forward, backward = forward @ turn, turn.T @ backward
        arrays = (np.ascontiguousarray(array, np.float32) for array in (mean, forward, backward))
        return cls(method, regulariser, *arrays)

    def transform(self, rows: NDArray[Any]) -> Rows:
        return rows if self.method == "none" else (rows - self.mean) @ self.forward

    def inverse_transform(self, rows: NDArray[Any]) -> Rows:
        return rows if self.method == "none" else rows @ self.backward + self.mean

    def save(self, path: Path) -> None:
        arrays = {"mean": self.mean, "forward": self.forward, "backward": self.backward}
        settings = {"method": self.method, "regulariser": self.regulariser}
        storage.save(path, "whitener", arrays, settings)

    @classmethod
    def load(cls, path: Path) -> Self:
        arrays, settings = storage.load(path, "whitener")
        return cls(settings["method"], settings["regulariser"], **arrays)


def whiten(
    patches: Path, prepared: Path, method: str, regulariser: float = 0.0, xp: Any = np
) -> None:
    """Write the splits in `patches` to `prepared` as the networks see them, and whitener.npz."""
    whitener = Whitener.fit(lambda: read_rows(patches / "train.npy"), method, regulariser, xp)
    mean, forward = xp.asarray(whitener.mean), xp.asarray(whitener.forward)
    for split in SPLITS:
        source, target = patches / f"{split}.npy", prepared / f"{split}.npy"
        if method == "none":
            with storage.atomic(target) as partial:
                shutil.copyfile(source, partial)
        else:
            chunks = (_host((xp.asarray(chunk) - mean) @ forward) for chunk in read_rows(source))
            write_rows(target, shape_of(source), chunks)
    whitener.save(prepared / "whitener.npz")
    Layout.load(patches).save(prepared)


def _host(array: Any) -> NDArray[Any]:
    return array if isinstance(array, np.ndarray) else np.asarray(array.get())


def moments(chunks: Iterable[NDArray[Any]], xp: Any = np) -> tuple[NDArray[np.float64], Any]:
    """The mean and covariance in one pass.

    Products are float32 for speed. Taking them around the first chunk's mean and adding them up
    in float64 keeps the smallest eigenvalues accurate.
    """
    count, centre, sums, products = 0, None, 0.0, 0.0
    for chunk in map(xp.asarray, chunks):
        if centre is None:
            centre = chunk.mean(axis=0, dtype=np.float64).astype(chunk.dtype)
        centred = chunk - centre
        count += len(chunk)
        sums += centred.sum(axis=0).astype(np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            products += (centred.T @ centred).astype(np.float64)
    offset = sums / count
    return _host(xp.add(centre, offset)), products / count - xp.outer(offset, offset)


def _principal_axes(covariance: Any, xp: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Variances, largest first, and their directions as columns."""
    total = float(xp.trace(covariance))
    if not np.isfinite(total):
        raise InputError("the training rows are too large to whiten in float32; scale them down")
    if total <= 0:
        raise InputError("the training rows are all the same, so they cannot be whitened")
    variances, axes = map(_host, xp.linalg.eigh(covariance))
    # An eigenvector's sign is arbitrary, and differs between libraries.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
    return np.maximum(variances, 0)[::-1], (axes * signs)[:, ::-1]


def _ica_turn(
    chunks: Iterable[NDArray[Any]],
    mean: NDArray[np.float64],
    variances: NDArray[np.float64],
    axes: NDArray[np.float64],
    xp: Any,
) -> NDArray[np.float64]:
    """The rotation from principal to independent components, found on fully whitened rows."""
    rank = int(np.sum(variances > _NOISE_FLOOR * variances.mean()))
    centre = xp.asarray(mean, np.float32)
    sphere = xp.asarray(axes[:, :rank] / np.sqrt(variances[:rank]), np.float32)
    white, count = xp.empty((ICA_ROWS, rank), np.float32), 0
    for chunk in chunks:
        rows = xp.asarray(chunk[: ICA_ROWS - count], np.float32)
        white[count : count + len(rows)] = (rows - centre) @ sphere
        if (count := count + len(rows)) == ICA_ROWS:
            break
    turn = np.eye(len(axes))
    turn[:rank, :rank] = _host(independent_rotation(white[:count], xp))
    return turn
