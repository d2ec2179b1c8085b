import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from crosswire.errors import InputError


@pytest.fixture(params=["images", "audio"])
def kind(request):
    return request.param


@pytest.fixture
def files(make, kind):
    return make.album() if kind == "images" else make.tapes()


def test_patches_are_split_by_file_and_lie_in_the_unit_range(extract, folder_of, kind, files):
    made = extract(kind, folder_of(files))
    for rows, count in ((made.train, 80), (made.test, 16), (made.valid, 4)):
        assert (rows.shape, rows.dtype) == ((count, 1024), np.float32)
        assert 0 <= rows.min() < rows.max() <= 1
    assert sorted(record["file"] for record in made.records) == sorted(files)
    assert sum(int(r["patches"]) for r in made.records if r["split"] == "test") == 16
    assert (made.train == np.load(made.folder / "example.npz")["patch"]).all(axis=1).any()


def test_names_places_and_threads_do_not_change_the_patches(extract, folder_of, kind, files):
    renamed = {
        f"trip [2026]/café, {9 - index}{name[-4:].upper()}": content
        for index, (name, content) in enumerate(files.items())
    }
    assert extract(kind, folder_of(renamed), threads=3).bits == extract(kind, folder_of(files)).bits


def unusable_photos(make):
    grey = make.grey(99)
    jpeg = make.picture(grey, "JPEG")
    return {
        "thumbnail.png": (make.picture(grey[:64, :64]), "smaller than the 100-pixel crop"),
        "banner.png": (make.picture(grey[:40]), "smaller than"),
        "blank.png": (make.picture(np.full_like(grey, 255)), "blank"),
        "holes.tif": (make.picture(np.float32(np.where(grey > 9, 0.5, np.nan)), "TIFF"), "NaN"),
        "half.jpg": (jpeg[: len(jpeg) // 2], "truncated"),
        "page.jpg": (b"<html>404</html>", "not a picture"),
        "empty.jpg": (b"", "empty"),
        "0 (1).png": (make.picture(make.grey(0)), "duplicate: 0.png"),
    }


def unusable_recordings(make):
    voice = make.voice(seconds=1)
    flac = make.sound(voice, format="FLAC")
    return {
        "phone.wav": (make.sound(voice, 8000, subtype="ULAW"), "lower max_hz"),
        "silence.wav": (make.sound(0 * voice), "silent"),
        "click.wav": (make.sound(voice[:9000]), "shorter than one patch"),
        "nan.wav": (make.sound(np.append(voice, np.nan), subtype="FLOAT"), "NaN"),
        "unscaled.wav": (make.sound(32768 * voice, subtype="FLOAT"), "far outside"),
        "header.wav": (make.sound(voice[:0]), "no samples"),
        "half.flac": (flac[: len(flac) // 2], "shorter|cannot be decoded"),
        "page.mp3": (b"<html>404</html>", "cannot be decoded"),
        "playlist.mp3": (b"ffconcat version 1.0\nfile 0.wav\n", "cannot be decoded"),
        "empty.mp3": (b"", "empty"),
        "0 (1).wav": (make.tapes(1)["0.wav"], "duplicate: 0.wav"),
    }


def test_unusable_files_are_named_and_change_nothing(make, extract, folder_of, kind):
    files = make.album(9) if kind == "images" else make.tapes(9)
    junk = (unusable_photos if kind == "images" else unusable_recordings)(make) | {
        ".DS_Store": (b"\0\0\0\1Bud1", "hidden"),
        f"._{next(iter(files))}": (b"\0\5\26\7", "hidden"),
        "notes.txt": (b"to do", "extension"),
        "old.zip": (b"PK\3\4", "damaged archive"),
    }
    made = extract(kind, folder_of(files | {name: data for name, (data, _) in junk.items()}))
    assert made.skipped.keys() == junk.keys()
    for name, (_, reasons) in junk.items():
        assert any(reason in made.skipped[name] for reason in reasons.split("|")), name
    assert f"Skipped {len(junk)} file" in made.summary
    assert made.bits == extract(kind, folder_of(files)).bits


def test_spare_patches_give_the_clean_result_too(make, extract, folder_of):
    album, small = make.album(50), {"patches": 5000, "crop": 16, "size": 4}
    spoilt = extract("images", folder_of(album | {"bad.jpg": b"<html>"}), **small)
    assert spoilt.bits == extract("images", folder_of(album), **small).bits


def test_links_pipes_and_odd_names_are_survived(make, extract, folder_of):
    album = make.album()
    album["=1+1.png"], album[os.fsdecode(b"caf\xe9.png")] = album.pop("0.png"), album.pop("1.png")
    folder = folder_of(album)
    (folder / "loop").symlink_to(folder)
    (folder / "gone.jpg").symlink_to(folder / "nowhere")
    (folder / "self.jpg").symlink_to(folder / "self.jpg")
    os.mkfifo(folder / "pipe.jpg")
    made = extract("images", folder)
    assert (len(made.used), sorted(made.skipped)) == (6, ["gone.jpg", "pipe.jpg", "self.jpg"])
    assert "\n=" not in (made.folder / "sources.csv").read_text(encoding="utf-8")


def test_more_photos_than_patches_give_one_each(make, extract, folder_of):
    made = extract("images", folder_of(make.album(8)), patches=5)
    assert [record["patches"] for record in made.used] == ["1"] * 5
    assert len(made.skipped) == 3


def test_a_source_with_too_little_is_refused_with_the_reason(make, extract, folder_of):
    slow = {f"{i}.flac": make.sound(make.voice(16000, 1, i), 16000, "FLAC") for i in range(3)}
    for kind, files, reason in [
        ("images", {"notes.txt": b"soon"}, r"0 usable photo[\s\S]*notes\.txt"),
        ("images", make.album(1), "1 usable photo.*at least 3"),
        ("images", {"bad.png": b"<html>"}, r"0 usable[\s\S]*not a picture"),
        ("audio", make.tapes(1), "1 usable recording.*at least 3"),
        ("audio", slow, "nothing above 8000 Hz; lower max_hz"),
    ]:
        with pytest.raises(InputError, match=reason):
            extract(kind, folder_of(files))
    assert len(extract("audio", folder_of(slow), max_hz=7000).used) == 3


def test_the_example_box_marks_its_patch(make, extract, folder_of):
    example = np.load(extract("images", folder_of(make.album())).folder / "example.npz")
    left, top, width, height = example["box"]
    square = Image.fromarray(example["picture"]).crop((left, top, left + width, top + height))
    resized = np.ravel(square.resize((32, 32), Image.BILINEAR))
    np.testing.assert_allclose(resized, example["patch"], atol=1e-5)


def test_silence_gives_no_patches(make, extract, folder_of):
    gated = {
        f"{i}.flac": make.sound(np.pad(make.voice(24000, 1, i), 48000), 24000, "FLAC")
        for i in range(3)
    }
    made = extract("audio", folder_of(gated), patches=500)
    assert np.isfinite(made.train).all()
    assert made.train.max(axis=1).min() > 0.1


def test_one_long_recording_is_split_into_stretches_that_share_nothing(make, extract, folder_of):
    noise = np.random.default_rng(0).normal(0, 0.1, 24000 * 70)
    made = extract("audio", folder_of({"talk.wav": make.sound(noise, 24000)}), patches=2000)
    assert [record["split"] for record in made.used] == ["test", "train", "valid"]
    train, test, valid = (
        {frame.tobytes() for frame in rows.reshape(-1, 32, 32).mT.reshape(-1, 32)}
        for rows in (made.train, made.test, made.valid)
    )
    assert len(train) > 2500
    assert not (train & test or train & valid or test & valid)


def test_memory_does_not_grow_with_a_recordings_length(make, extract, folder_of):
    peaks = []
    for seconds in (100, 100, 500):  # the first run loads the decoders
        noise = np.random.default_rng(0).normal(0, 0.1, 8000 * seconds)
        folder = folder_of({"talk.wav": make.sound(noise, 8000)})
        tracemalloc.start()
        extract("audio", folder, max_hz=3000)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 1e6


@pytest.mark.parametrize("order", ["C", "F"])
def test_an_array_is_used_as_it_is_and_gives_at_most_its_rows(extract, tmp_path, order):
    rows = np.arange(-50, 100, dtype=">i4").reshape(50, 3).copy(order)
    np.save(tmp_path / "rows.npy", rows)
    made = extract("array", tmp_path / "rows.npy", patches=1000)
    assert [len(made.train), len(made.test), len(made.valid)] == [40, 8, 2]
    assert sorted(np.vstack([made.train, made.test, made.valid]).tolist()) == rows.tolist()
    assert len(extract("array", tmp_path / "rows.npy", patches=25).train) == 20


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.eye(2, 4), "has 2 distinct"),
        (np.zeros((3, 20_000), np.uint8), "16,384"),
        (np.zeros((9, 4), complex), "no array of real numbers"),
        (np.full((9, 4), None), "pickle"),
        (np.diag([1, np.nan, 1]), "row 1: .* NaN"),
        (np.diag([1, 1, 1e300]), "row 2: .* too large"),
    ],
)
def test_a_wrong_array_is_refused_with_the_reason(extract, tmp_path, array, reason):
    np.save(tmp_path / "rows.npy", array)
    with pytest.raises(InputError, match=reason):
        extract("array", tmp_path / "rows.npy")


def test_an_array_is_prepared_without_decoders_or_downloaders(tmp_path):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((50, 4)))
    program = """
import sys
from pathlib import Path
absent = "PIL av soundfile soxr pillow_heif requests sklearn pandas"
sys.modules.update(dict.fromkeys(absent.split()))
from crosswire.data import derived, digest, download, patches, whitening
from crosswire.settings.datasets import ArrayDataset
patches.write_patches(ArrayDataset(source="rows.npy"), [Path("rows.npy")], Path("patches"))
whitening.whiten(Path("patches"), Path("prepared"), "zca", 1)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert np.load(tmp_path / "prepared/train.npy").shape == (40, 4)
