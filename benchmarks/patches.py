"""Patch extraction beside Pillow and librosa, from files to saved rows, on one core.

Times are CPU seconds, the best of three runs, so imports and compilation are not counted.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import librosa
import numpy as np
import soundfile
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks import inputs
from benchmarks.steps import cpu_seconds, write_result
from crosswire.data.formats import is_kind
from crosswire.data.patches import write_patches
from crosswire.data.spectrogram import Spectrogram
from crosswire.settings.datasets import AudioDataset, ImageDataset

Dataset = ImageDataset | AudioDataset


def shares(dataset: Dataset) -> Iterator[tuple[Path, Any]]:
    files = sorted(
        path for path in Path(dataset.source).iterdir() if is_kind(path.name, dataset.kind)
    )
    return zip(files, np.array_split(np.arange(dataset.patches), len(files)), strict=True)


def crosswire(dataset: Dataset, folder: Path) -> None:
    write_patches(dataset, [Path(dataset.source)], folder)


def pillow(dataset: ImageDataset, folder: Path, draft: bool) -> None:
    """Each photo is decoded and made grey once. `draft` has the JPEG decoder skip the colours."""
    generator = np.random.default_rng(0)
    rows = np.empty((dataset.patches, 32, 32), np.uint8)
    for path, indices in shares(dataset):
        with Image.open(path) as image:
            if draft:
                image.draft("L", None)
            grey = image.convert("L")
        corners = generator.integers(0, np.subtract(grey.size, 99), (len(indices), 2))
        for index, (x, y) in zip(indices, corners.tolist(), strict=True):
            rows[index] = grey.crop((x, y, x + 100, y + 100)).resize((32, 32), Image.BILINEAR)
    np.save(folder / "rows.npy", generator.permutation(rows).reshape(-1, 1024) / np.float32(255))


def with_librosa(dataset: AudioDataset, folder: Path, mono: bool) -> None:
    """One spectrogram for each recording. `mono` is cheaper, but can cancel stereo sound."""
    generator, filters = np.random.default_rng(0), Spectrogram.of(dataset).filters.T
    rows = np.empty((dataset.patches, 32, 32), np.float32)
    for path, indices in shares(dataset):
        samples, _ = librosa.load(path, sr=24000, mono=mono)
        spectra = librosa.stft(np.atleast_2d(samples), n_fft=2048, hop_length=375, center=False)
        power = (filters @ np.abs(spectra[:, : filters.shape[1]]) ** 2).mean(axis=0)
        levels = 1 + librosa.power_to_db(power, top_db=None) / 100
        starts = generator.integers(0, levels.shape[1] - 31, len(indices))
        rows[indices] = levels[:, starts[:, None] + np.arange(32)].transpose(1, 0, 2)
    np.save(folder / "rows.npy", generator.permutation(rows).reshape(-1, 1024))


def decode(dataset: Dataset, folder: Path) -> None:
    """What every contender has to do first, by the fastest library call."""
    for path, _ in shares(dataset):
        if dataset.kind == "audio":
            soundfile.read(path, dtype="float32")
        else:
            with Image.open(path) as image:
                image.draft("L", None)
                image.load()


PEERS = {
    "images": {
        "Pillow": partial(pillow, draft=False),
        "Pillow, draft mode": partial(pillow, draft=True),
    },
    "audio": {
        "librosa": partial(with_librosa, mono=False),
        "librosa, mixed to mono": partial(with_librosa, mono=True),
    },
}


def cases(options: argparse.Namespace, work: Path) -> Iterator[tuple[str, Dataset]]:
    photos = str(inputs.small_photos(options, work))
    yield "small photos", ImageDataset(source=photos)
    yield "small photos, few patches", ImageDataset(source=photos, patches=10_000)
    large = str(inputs.large_photos(work, 20))
    yield "20 photos of 12 MP", ImageDataset(source=large, patches=20_000)
    yield "speech", AudioDataset(source=str(inputs.speech(options, work)))
    yield "2 MP3s of 10 min", AudioDataset(source=str(inputs.long_mp3s(work, 2)), patches=20_000)


def time_extraction(contender: Callable[[Any, Path], None], dataset: Dataset) -> float:
    with TemporaryDirectory() as folder:
        return cpu_seconds(contender, dataset, Path(folder))


def main() -> None:
    options, results = inputs.read_options(__doc__), {}
    with TemporaryDirectory() as work, threadpool_limits(1):
        for case, dataset in cases(options, Path(work)):
            peers = PEERS[dataset.kind]
            seconds = {
                name: min(time_extraction(contender, dataset) for _ in range(3))
                for name, contender in {"crosswire": crosswire, **peers, "decoding": decode}.items()
            }
            results[case] = {
                "patches": dataset.patches,
                "real": not dataset.source.startswith(work),
                "cpu_seconds": seconds,
                "speedup": min(map(seconds.get, peers)) / seconds["crosswire"],
            }
    write_result("patches", results)


if __name__ == "__main__":
    main()
