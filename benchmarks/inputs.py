"""What the benchmarks run on: real data where the command names some, and generated data if not."""

import argparse
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image
from scipy.signal import lfilter


def read_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    for name, holds in [
        ("photos", "photos"),
        ("speech", "recordings"),
        ("digits", "MNIST's idx files"),
    ]:
        parser.add_argument(
            f"--{name}", type=lambda text: Path(text).resolve(), help=f"a folder of {holds}"
        )
    return parser.parse_args()


def small_photos(options: argparse.Namespace, work: Path) -> Path:
    return options.photos or make_photos(work / "small", 1000, 375, 500)


def speech(options: argparse.Namespace, work: Path) -> Path:
    return options.speech or make_recordings(work / "speech", 120, 30, 24000, 1, ".wav")


def large_photos(work: Path, count: int) -> Path:
    """Of 12 megapixels."""
    return make_photos(work / "large", count, 3000, 4000)


def long_mp3s(work: Path, count: int) -> Path:
    """Ten minutes each, in stereo."""
    return make_recordings(work / "long", count, 600, 44100, 2, ".mp3")


def make_photos(folder: Path, count: int, height: int, width: int) -> Path:
    """JPEGs with detail at every scale, which compress about as real photos do."""
    folder.mkdir()
    generator = np.random.default_rng(0)
    scene = np.zeros((height, width, 3), np.float32)
    for scale in (2, 8, 32, 128):
        noise = generator.integers(0, 256, (height // scale, width // scale, 3), np.uint8)
        scene += np.asarray(Image.fromarray(noise).resize((width, height), Image.BICUBIC)) / 4
    for index in range(count):
        moved = np.roll(scene.astype(np.uint8), generator.integers((height, width)), (0, 1))
        Image.fromarray(moved).save(folder / f"{index}.jpg", quality=90)
    return folder


def make_recordings(
    folder: Path, count: int, seconds: int, rate: int, channels: int, suffix: str
) -> Path:
    folder.mkdir()
    generator = np.random.default_rng(0)
    for index in range(count):
        with soundfile.SoundFile(folder / f"{index}{suffix}", "w", rate, channels) as file:
            for _ in range(seconds):
                file.write(lfilter([1], [1, -0.9], generator.normal(0, 0.02, (channels, rate))).T)
    return folder
