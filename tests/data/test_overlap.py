import shutil
import subprocess
import sys

import numpy as np
import pytest

from crosswire.data.digest import source_digest
from crosswire.data.overlap import may_overlap
from crosswire.settings.datasets import ArrayDataset, AudioDataset, ImageDataset

ROWS = np.random.default_rng(0).random((100, 16))
URL = "https://example.org/data"


@pytest.fixture
def overlap(tmp_path):
    def run(first, second):
        index = tmp_path / "index"
        digests = tuple(source_digest(d.source, d.kind, index) for d in (first, second))
        answer = may_overlap(first, second, digests, index)
        assert may_overlap(second, first, digests[::-1], tmp_path / "other-index") is answer
        return answer

    return run


@pytest.fixture
def array_of(tmp_path_factory):
    def write(rows, **settings):
        path = tmp_path_factory.mktemp("array") / "rows.npy"
        np.save(path, rows)
        return ArrayDataset(source=str(path), **settings)

    return write


def test_arrays_overlap_if_any_row_is_in_both(overlap, array_of):
    assert overlap(array_of(ROWS[:51], patches=3), array_of(np.float32(ROWS[50:])))
    assert not overlap(array_of(ROWS[:50]), array_of(ROWS[50:]))
    assert not overlap(array_of(ROWS), array_of(ROWS[:, :8]))


def test_photos_overlap_if_any_picture_is_in_both(make, overlap, folder_of):
    def photos(files):
        return ImageDataset(source=str(folder_of(files | {"bad.jpg": b"<html>"})))

    def jpegs(seeds):
        return photos({f"{seed}.jpg": make.picture(make.grey(seed), "JPEG") for seed in seeds})

    album = photos(make.album(6))
    assert overlap(album, jpegs(range(5, 9)))
    assert not overlap(album, jpegs(range(6, 9)))
    assert not overlap(album, jpegs([]))


@pytest.mark.parametrize("format", ["FLAC", "OGG"])
def test_recordings_overlap_if_any_is_in_both(make, overlap, folder_of, format):
    sounds = [np.int16(30_000 * make.voice(8000, 1, seed)) for seed in range(4)]
    files = [(f"{i}.{format}", make.sound(sound, 8000, format)) for i, sound in enumerate(sounds)]
    common = ("1.wav", make.sound(sounds[1], 8000)) if format == "FLAC" else files[1]
    first, second, third = (
        AudioDataset(source=str(folder_of(dict(chosen))))
        for chosen in (files[:2], [common, *files[2:]], files[2:])
    )
    assert overlap(first, second)
    assert not overlap(first, third)


def test_a_download_may_hold_anything_of_its_kind(make, overlap, array_of, folder_of):
    photos = ImageDataset(source=str(folder_of(make.album(3))))
    assert overlap(photos, ImageDataset(source="sample-photos"))
    assert overlap(array_of(ROWS), ArrayDataset(source=URL))
    assert overlap(photos, ArrayDataset(source=URL))
    assert not overlap(photos, AudioDataset(source=URL))


@pytest.mark.parametrize("kind", [ImageDataset, AudioDataset])
def test_an_array_overlaps_patches_only_if_its_rows_could_be_some(overlap, array_of, kind):
    assert overlap(array_of(np.vstack([ROWS + 1, ROWS[:1]])), kind(source=URL, size=4))
    assert not overlap(array_of(ROWS), kind(source=URL, size=5))
    assert not overlap(array_of(np.vstack([255 * ROWS, 0 * ROWS])), kind(source=URL, size=4))


def test_a_second_call_reads_no_source_and_a_damaged_index_is_rebuilt(make, folder_of, tmp_path):
    folders = [folder_of(make.album(count)) for count in (3, 4)]
    datasets = [ImageDataset(source=str(folder)) for folder in folders]
    digests = tuple(source_digest(dataset.source, "images", tmp_path) for dataset in datasets)
    assert may_overlap(*datasets, digests, tmp_path)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:20])
    assert may_overlap(*datasets, digests, tmp_path)
    for folder in folders:
        shutil.rmtree(folder)
    assert may_overlap(*datasets, digests, tmp_path)


def test_planning_the_default_study_and_counting_drops_load_no_decoder(tmp_path):
    program = """
import sys
from pathlib import Path
sys.modules.update(dict.fromkeys("PIL av soundfile soxr pi_heif numba scipy pandas".split()))
from crosswire.data.overlap import may_overlap
from crosswire.data.screening import dropped
from crosswire.settings.datasets import AudioDataset, ImageDataset
photos, speech = ImageDataset(source="sample-photos"), AudioDataset(source="sample-speech")
assert not may_overlap(photos, speech, ("1", "2"), Path("index"))
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
