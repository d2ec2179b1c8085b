"""An outside collection of files as instruments save them, each with its expected outcome."""

import io
import os
from pathlib import Path

import numpy as np
import pytest

from crosswire.data.audio import read_sound
from crosswire.data.formats import is_kind
from crosswire.data.images import read_grey
from crosswire.data.spectrogram import Spectrogram
from crosswire.tidy import read_csv

if not os.environ.get("CROSSWIRE_SHARED"):
    pytest.skip("CROSSWIRE_SHARED is not set", allow_module_level=True)

ROOT = Path(os.environ["CROSSWIRE_SHARED"]) / "lab-files"


def each_case_of(kind):
    cases = [case for case in read_csv(ROOT / "manifest.csv") if case["file"].startswith(kind)]
    assert cases
    return pytest.mark.parametrize("case", cases, ids=[case["file"] for case in cases])


def band_levels(path):
    samples = read_sound(io.BytesIO(path.read_bytes()), 24000)
    frames = Spectrogram(24000, 512, 2048, 8, 100, 8000)(samples)
    return len(samples) / 24000, 10 * np.log10((10 ** (10.0 * frames)).mean(axis=0))


@each_case_of("images")
def test_a_photo_equals_its_reference(case):
    assert is_kind(case["file"], "images")
    read, expected = (read_grey(ROOT / case[key]) for key in ("file", "reference"))
    assert read.shape == expected.shape
    if case["metric"] == "grey_mae":
        assert np.abs(read - expected).mean() <= float(case["tolerance"])
    else:
        assert np.corrcoef(read.ravel(), expected.ravel())[0, 1] >= float(case["tolerance"])


@each_case_of("audio")
def test_a_recording_equals_its_reference(case):
    assert is_kind(case["file"], "audio")
    seconds, levels = band_levels(ROOT / case["file"])
    expected_seconds, expected = band_levels(ROOT / case["reference"])
    assert seconds == pytest.approx(expected_seconds, abs=0.15)
    assert np.abs(levels - expected).max() <= float(case["tolerance"])


@pytest.mark.parametrize("kind", ["images", "audio"])
def test_the_patch_job_skips_none_but_copies(kind, make, extract, folder_of):
    files = {path.name: path.read_bytes() for path in (ROOT / kind).iterdir()}
    made = extract(kind, folder_of(files | (make.album() if kind == "images" else make.tapes())))
    assert files.keys() <= {record["file"] for record in made.records}
    assert all(reason.startswith("duplicate") for reason in made.skipped.values()), made.skipped
