"""An outside collection of files as people save them, each with its expected outcome."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from crosswire.data.audio import read_sound
from crosswire.data.images import read_grey
from crosswire.data.spectrogram import Spectrogram
from crosswire.errors import InputError
from crosswire.tidy import read_csv


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    if not os.environ.get("CROSSWIRE_SHARED"):
        pytest.skip("CROSSWIRE_SHARED is not set")
    root, script = tmp_path_factory.mktemp("saved"), Path(os.environ["CROSSWIRE_SHARED"])
    subprocess.run([sys.executable, script / "make_inputs.py", root], check=True)
    return root, read_csv(root / "manifest.csv")


def band_levels(path):
    samples = read_sound(io.BytesIO(path.read_bytes()), 24000)
    frames = Spectrogram(24000, 512, 2048, 8, 100, 8000)(samples)
    return len(samples) / 24000, 10 * np.log10((10 ** (10.0 * frames)).mean(axis=0))


def test_every_case_has_its_expected_outcome(collection, extract, make):
    root, cases = collection
    # Its photos are exports of two pictures, which are too few to split.
    for name, content in make.album(3).items():
        (root / "images" / name).write_bytes(content)
    made = {kind: extract(kind, root / kind, patches=500) for kind in ("images", "audio")}
    for case in cases:
        path, reference = root / case["file"], root / case["reference"]
        kind, name = case["file"].split("/", 1)
        if case["expected"] == "refused":
            with pytest.raises(InputError):
                extract("audio" if "speech" in name else "images", path)
        elif case["metric"] == "members":
            assert extract("images", path).bits == extract("images", reference).bits, name
        elif not made[kind].skipped.get(name, "duplicate").startswith("duplicate"):
            assert "skipped-and-named" in case["expected"] or "acceptable" in case["note"], name
        elif case["metric"] == "grey_mae":
            error = np.abs(read_grey(path) - read_grey(reference)).mean()
            assert error <= float(case["tolerance"]), name
        else:
            assert case["metric"] == "band_db", f"{name} was not skipped"
            (seconds, levels), (expected_seconds, expected) = map(band_levels, (path, reference))
            assert seconds == pytest.approx(expected_seconds, abs=0.15), name
            assert np.abs(levels - expected).max() <= float(case["tolerance"]), name
