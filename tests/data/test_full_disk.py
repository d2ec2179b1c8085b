import errno
import resource
import tempfile
import zipfile
from contextlib import contextmanager

import numpy as np
import pytest

from crosswire.data.patches import write_patches
from crosswire.data.sources import members
from crosswire.settings.datasets import AudioDataset


@contextmanager
def room_for(size):
    """No file can grow beyond `size` bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def archive_of(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("reader", ["patches", "members"])
def test_no_room_for_a_large_member_names_the_scratch_folder(extract, tmp_path, scratch, reader):
    archive = archive_of(tmp_path / "talks.zip", {"talk.wav": bytes(34 << 20)})
    with pytest.raises(OSError, match=str(scratch)) as failure, room_for(1 << 20):
        extract("audio", archive) if reader == "patches" else list(members([archive], bool))
    assert failure.value.errno == errno.EFBIG


def test_a_large_member_comes_back_whole(tmp_path):
    content = bytes(34 << 20) + b"end"
    archive = archive_of(tmp_path / "talks.zip", {"talk.wav": content})
    assert [file.read() == content for _, file in members([archive], bool)] == [True]


def test_no_room_skips_no_photo_whose_decoder_wants_a_descriptor(make, extract, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (3, 100, 2000), np.uint8)
    scans = {f"{i}.tif": make.picture(noise[i], "TIFF", compression="tiff_lzw") for i in range(3)}
    archive = archive_of(tmp_path / "scans.zip", scans | make.album(3))
    roomy = extract("images", archive, size=4)
    with room_for(100_000):
        assert extract("images", archive, size=4).records == roomy.records


def test_no_room_for_spectrograms_names_their_folder(make, folder_of, tmp_path):
    source = folder_of(make.tapes())
    with pytest.raises(OSError, match=str(tmp_path)) as failure, room_for(10_000):
        write_patches(AudioDataset(source=str(source)), [source], tmp_path)
    assert failure.value.errno == errno.EFBIG
