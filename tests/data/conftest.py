import io
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from PIL import Image
from scipy.ndimage import gaussian_filter

from crosswire.data.layout import Layout
from crosswire.data.patches import write_patches
from crosswire.data.splits import SPLITS
from crosswire.settings.datasets import ArrayDataset, AudioDataset, ImageDataset, SignalDataset
from crosswire.tidy import read_csv


class Make:
    """Synthetic photos and recordings, as arrays and as the bytes of files."""

    @staticmethod
    def grey(seed=0, shape=(120, 150)):
        smooth = gaussian_filter(np.random.default_rng(seed).random(shape), 4)
        return np.round(255 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.uint8)

    @staticmethod
    def picture(image, format="PNG", **options):
        file = io.BytesIO()
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(file, format, **options)
        return file.getvalue()

    @staticmethod
    def voice(rate=44100, seconds=2.0, seed=0):
        """Swelling tones from 70 Hz to 9 kHz: the same sound at any rate that can hold it."""
        time = np.arange(round(rate * seconds)) / rate
        beats = np.random.default_rng(seed).uniform(1, 4, 16)
        tones = zip(np.geomspace(70, 9000, 16), beats, strict=True)
        return 0.04 * sum(
            np.sin(2 * np.pi * hertz * time) * np.sin(np.pi * beat * time) ** 2
            for hertz, beat in tones
            if hertz < rate / 2
        )

    @staticmethod
    def sound(samples, rate=44100, format="WAV", subtype=None, **options):
        file = io.BytesIO()
        soundfile.write(file, samples, rate, format=format, subtype=subtype, **options)
        return file.getvalue()

    @classmethod
    def album(cls, count=6):
        return {f"{index}.png": cls.picture(cls.grey(index)) for index in range(count)}

    @classmethod
    def tapes(cls, count=4):
        return {
            f"{index}.wav": cls.sound(cls.voice(24000, 1, index), 24000) for index in range(count)
        }


@pytest.fixture(scope="session")
def make():
    return Make


@pytest.fixture
def folder_of(tmp_path_factory):
    def write(files):
        folder = tmp_path_factory.mktemp("source")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    return write


@pytest.fixture
def extract(tmp_path_factory, caplog):
    """Run the patch job on a path, and read back all that it wrote."""

    def run(kind, source, threads=1, patches=100, **settings):
        model = {
            "images": ImageDataset,
            "audio": AudioDataset,
            "array": ArrayDataset,
            "signals": SignalDataset,
        }[kind]
        folder = tmp_path_factory.mktemp("patches")
        dataset = model(source=str(source), patches=patches, **settings)
        with caplog.at_level("INFO"):
            write_patches(dataset, [Path(source)], folder, threads)
        records = read_csv(folder / "sources.csv")
        return SimpleNamespace(
            folder=folder,
            summary=caplog.text,
            records=records,
            used=[record for record in records if not record["skipped"]],
            skipped={record["file"]: record["skipped"] for record in records if record["skipped"]},
            tables={split: read_csv(folder / f"{split}.csv") for split in SPLITS},
            layout=Layout.load(folder),
            bits=[(folder / f"{split}.npy").read_bytes() for split in SPLITS],
            **{split: np.load(folder / f"{split}.npy") for split in SPLITS},
        )

    return run


@pytest.fixture
def extract_rows(extract, tmp_path):
    def run(rows, patches=10_000):
        np.save(tmp_path / "rows.npy", rows)
        return extract("array", tmp_path / "rows.npy", patches=patches)

    return run
