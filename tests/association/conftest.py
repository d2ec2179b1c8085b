"""Small made-up digits, written and spoken, that a tiny memory can learn in a second."""

import gzip

import numpy as np
import pytest
import soundfile
from scipy import ndimage

from crosswire import compute
from crosswire.association.templates import TEMPLATES
from crosswire.models.draws import Draws


@pytest.fixture(scope="session")
def draws():
    return lambda *seeds: Draws(compute.select("cpu"), seeds or (0,))


@pytest.fixture(scope="session")
def idx_bytes():
    def encode(array):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        return header + array.astype(np.uint8).tobytes()

    return encode


@pytest.fixture(scope="session")
def written_folder(tmp_path_factory, idx_bytes):
    """14 x 14 templates, centred by mass, then moved and faded a little: 60 a digit a set."""
    folder, rng = tmp_path_factory.mktemp("written"), np.random.default_rng(0)
    framed = np.pad(TEMPLATES, ((0, 0), (2, 2), (5, 4)))
    offsets = [7 - np.array(ndimage.center_of_mass(image)) for image in framed]
    for part in ("train", "t10k"):
        labels = rng.permutation(np.arange(600) % 10)
        images = [
            ndimage.shift(framed[label], offsets[label] + rng.uniform(-0.5, 0.5, 2), order=1)
            * rng.uniform(220, 255)
            for label in labels
        ]
        for name, array in (("images-idx3", np.array(images)), ("labels-idx1", labels)):
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(gzip.compress(idx_bytes(array)))
    return folder


@pytest.fixture(scope="session")
def say():
    def say(digit, rng, rate=8000):
        """A digit is a glide between two pitches of its own."""
        progress = np.linspace(0, 1, int(rate * rng.uniform(0.25, 0.4)))
        start, end = 250 * 1.7 ** (digit % 5), (300, 2400)[digit // 5]
        hertz = start * (end / start) ** progress * rng.uniform(0.97, 1.03)
        tone = np.sin(2 * np.pi * np.cumsum(hertz) / rate) * np.sin(np.pi * progress) ** 0.3
        return 0.5 * tone + 0.001 * rng.standard_normal(len(tone))

    return say


@pytest.fixture(scope="session")
def spoken_folder(tmp_path_factory, say):
    folder, rng = tmp_path_factory.mktemp("spoken"), np.random.default_rng(0)
    for digit, speaker, take in np.ndindex(10, 3, 12):
        name = f"{digit}_{('ana', 'bo', 'cy')[speaker]}_{take}.wav"
        soundfile.write(folder / name, say(digit, rng), 8000)
    return folder


@pytest.fixture(scope="session")
def tiny():
    """An `association` section for those folders."""
    quick = {"batch_size": 10, "epochs": 30}
    memory = {
        "hidden": [40],
        "top_units": 60,
        "gaussian_learning_rate": 0.001,
        **{part: {**quick, "learning_rate": 0.02} for part in ("channel", "top", "backfit")},
    }
    network = {**quick, "hidden": [30], "learning_rate": 0.02}
    judges = {"judge": {**network, "epochs": 10}, "second_judge": {**network, "epochs": 5}}
    memories = {"dla": memory, "dla_tuned": memory}
    return {
        "repeats": 2,
        "examples": {"train": 30, "valid": 10, "test": 10},
        "models": {**memories, "backprop": network, "backprop_tuned": network},
        "judges": judges,
        "noise": {"models": {"backprop": {"epochs": 100}, "backprop_tuned": {"epochs": 30}}},
        "senses": {
            "few": 2,
            "examples": {"train": 10, "valid": 2, "test": 4},
            "dla": memory,
        },
        "unpaired": {"examples": 10, "dla": memory},
        "speech": {**memories, "judges": judges, "examples": {"train": 10, "valid": 2, "test": 4}},
    }
