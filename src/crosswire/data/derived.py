"""Control data sets: another set's patches with part of their structure destroyed."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from crosswire.data.layout import Layout
from crosswire.data.rows import Rows, read_rows, shape_of, write_rows
from crosswire.data.scratch import writing_in
from crosswire.data.splits import SPLITS, write_example
from crosswire.storage import atomic

Change = Callable[[Rows, np.random.Generator], Rows]


def write_derived(transform: str, source: Path, folder: Path) -> None:
    """Write the splits of `source` transformed. Each derives from the same split of `source`."""
    change = _TRANSFORMS[transform](source / "train.npy")
    with writing_in(folder):
        for number, split in enumerate(SPLITS, start=1):
            path, generator = source / f"{split}.npy", np.random.default_rng(number)
            chunks = (change(chunk, generator) for chunk in read_rows(path))
            write_rows(folder / path.name, shape_of(path), chunks)
        write_example(folder, {"patch": next(read_rows(folder / "train.npy"))[0]})
        copy_tables(source, folder)
        Layout.load(source).save(folder)


def copy_tables(source: Path, folder: Path) -> None:
    """For rows that come from those of `source`, one for one."""
    for name in ("sources", *SPLITS):
        with atomic(folder / f"{name}.csv") as partial:
            shutil.copyfile(source / f"{name}.csv", partial)


def _pixel_permuted(train: Path) -> Change:
    """One permutation of the units for every patch: all structure stays, in other places."""
    order = np.random.default_rng(0).permutation(shape_of(train)[1])
    return lambda rows, _: rows.take(order, axis=1)


def _matched_noise(train: Path) -> Change:
    """Each unit shuffled across patches: its mean, variance and range stay; correlations go."""
    return lambda rows, generator: generator.permuted(rows, axis=0)


def _phase_scrambled(train: Path) -> Change:
    """Random phases for each patch's departure from the mean patch: correlations stay; edges go.

    A patch's channels get the same phases, which keeps their correlations too. Values are clipped
    to the range of the training split.
    """
    count, layout = shape_of(train)[0], Layout.load(train.parent)
    shape = layout.plane_shape[1:]
    parts = [(rows.sum(axis=0, dtype=float), rows.min(), rows.max()) for rows in read_rows(train)]
    sums, lows, highs = zip(*parts, strict=True)
    mean = (np.sum(sums, axis=0) / count).astype(np.float32)

    def scramble(rows: Rows, generator: np.random.Generator) -> Rows:
        spectra = np.fft.rfft2(layout.planes(rows - mean))
        # The phases of real noise have the symmetry that keeps the result real.
        noise = np.fft.rfft2(generator.standard_normal((len(rows), 1, *shape), np.float32))
        noise[..., 0, 0] = 1  # a patch keeps its brightness
        turns = noise / np.maximum(np.abs(noise), np.finfo(np.float32).tiny)
        scrambled = layout.rows(np.fft.irfft2(spectra * turns, shape)) + mean
        return np.asarray(scrambled.clip(min(lows), max(highs)), np.float32)

    return scramble


_TRANSFORMS = {
    "pixel_permuted": _pixel_permuted,
    "matched_noise": _matched_noise,
    "phase_scrambled": _phase_scrambled,
}
