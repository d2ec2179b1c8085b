"""Patch extraction beside Pillow and librosa, from files to saved rows, on one core.

Every contender is warmed up first, so imports and compilation are not counted. Times are the best
of a few runs, in CPU seconds. Sources are generated unless real ones are given.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import librosa
import numpy as np
import soundfile
from PIL import Image
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from crosswire.data.formats import is_kind
from crosswire.data.patches import write_patches
from crosswire.data.spectrogram import Spectrogram
from crosswire.settings.datasets import AudioDataset, ImageDataset

RESULT = Path(__file__).parent / "results" / "patches.json"


def make_photos(folder, count, height, width):
    """JPEGs with detail at every scale, which compress about as real photos do."""
    folder.mkdir()
    generator = np.random.default_rng(0)
    scene = np.zeros((height, width, 3), np.float32)
    for scale in (2, 8, 32, 128):
        noise = generator.integers(0, 256, (height // scale, width // scale, 3), np.uint8)
        scene += np.asarray(Image.fromarray(noise).resize((width, height), Image.BICUBIC)) / 4
    for index in range(count):
        moved = np.roll(scene.astype(np.uint8), divmod(index, 97), (0, 1))
        Image.fromarray(moved).save(folder / f"{index}.jpg", quality=90)
    return folder


def make_recordings(folder, count, seconds, rate, channels, suffix):
    folder.mkdir()
    generator = np.random.default_rng(0)
    for index in range(count):
        with soundfile.SoundFile(folder / f"{index}{suffix}", "w", rate, channels) as file:
            for _ in range(seconds):
                file.write(lfilter([1], [1, -0.9], generator.normal(0, 0.02, (channels, rate))).T)
    return folder


def shares(dataset):
    files = sorted(
        path for path in Path(dataset.source).iterdir() if is_kind(path.name, dataset.kind)
    )
    return zip(files, np.array_split(np.arange(dataset.patches), len(files)), strict=True)


def crosswire(dataset, folder):
    write_patches(dataset, [Path(dataset.source)], folder)


def pillow(dataset, folder, draft):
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


def with_librosa(dataset, folder, mono):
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


def cases(work, photos, speech):
    photos = photos or make_photos(work / "small", 1000, 375, 500)
    yield "small photos", ImageDataset(source=str(photos))
    yield "small photos, 10,000 patches", ImageDataset(source=str(photos), patches=10_000)
    large = make_photos(work / "large", 20, 3000, 4000)
    yield "20 photos of 12 MP, 20,000 patches", ImageDataset(source=str(large), patches=20_000)
    speech = speech or make_recordings(work / "speech", 120, 30, 24000, 1, ".wav")
    yield "an hour or so at 24 kHz", AudioDataset(source=str(speech))
    long = make_recordings(work / "long", 2, 600, 44100, 2, ".mp3")
    yield "2 stereo MP3s of 10 min, 20,000 patches", AudioDataset(source=str(long), patches=20_000)


def cpu_seconds(contender, dataset, work):
    with TemporaryDirectory(dir=work) as folder:
        started = time.process_time()
        contender(dataset, Path(folder))
        return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="a folder of real photos")
    parser.add_argument("--speech", type=Path, help="a folder of real recordings")
    parser.add_argument("--repeats", type=int, default=2, help="at least 2: the first warms up")
    options = parser.parse_args()
    results = []
    with TemporaryDirectory() as work, threadpool_limits(1):
        for case, dataset in cases(Path(work), options.photos, options.speech):
            contenders = {"crosswire": crosswire, **PEERS[dataset.kind]}
            seconds = dict.fromkeys(contenders, np.inf)
            for _ in range(options.repeats):
                for name, contender in contenders.items():
                    seconds[name] = min(seconds[name], cpu_seconds(contender, dataset, work))
            real = not dataset.source.startswith(work)
            results.append(
                {"case": case, "patches": dataset.patches, "real": real, "cpu_seconds": seconds}
            )
            print(case)
            for name, taken in seconds.items():
                print(
                    f"  {name:24} {taken:6.2f} s {taken / seconds['crosswire']:5.2f}x", flush=True
                )
    RESULT.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
