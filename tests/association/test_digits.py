"""Reading written and spoken digits, and pairing them."""

import gzip
import io
import os
import shutil
import zipfile

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from crosswire.association.pairing import pair_spoken, pair_written
from crosswire.data.digits import Digits, parse_idx, read_digits
from crosswire.data.spoken import read_spoken, word_picture
from crosswire.errors import InputError
from crosswire.settings.association import Examples, SpeechSettings

seeded = settings(derandomize=True, database=None, deadline=None)
ARRAYS = arrays(np.uint8, array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=6))
PAIRS = [[7, 0], [3, 8]]


@seeded
@given(ARRAYS)
def test_any_idx_array_is_read_back(idx_bytes, array):
    assert np.array_equal(parse_idx(idx_bytes(array), "file"), array)


@seeded
@given(ARRAYS, st.data())
def test_any_cut_or_padded_idx_file_is_refused(idx_bytes, array, data):
    whole = idx_bytes(array)
    length = data.draw(st.integers(0, len(whole) + 3).filter(lambda n: n != len(whole)))
    with pytest.raises(InputError, match=r"^file is"):
        parse_idx((whole + b"\0\0\0")[:length], "file")


@seeded
@given(ARRAYS, st.data())
def test_a_damaged_header_gives_a_message_or_exactly_the_bytes_that_follow(idx_bytes, array, data):
    content = bytearray(idx_bytes(array))
    content[data.draw(st.integers(0, 3 + 4 * array.ndim))] = data.draw(st.integers(0, 255))
    try:
        found = parse_idx(bytes(content), "file")
    except InputError:
        return
    assert found.tobytes() == content[4 + 4 * found.ndim :]


@pytest.fixture
def folder(written_folder, tmp_path):
    return shutil.copytree(written_folder, tmp_path / "digits")


def test_unpacked_and_renamed_files_read_alike(folder, written_folder):
    for path in list(folder.iterdir()):
        content = gzip.decompress(path.read_bytes())
        (folder / path.stem.replace("-idx", ".idx")).write_bytes(content)
        path.write_bytes(content)
    assert all(map(np.array_equal, read_digits([folder]), read_digits([written_folder])))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("t10k-images-idx3-ubyte.gz", lambda path: path.write_bytes(path.read_bytes()[:99]), "cut"),
        ("t10k-images-idx3-ubyte.gz", lambda path: path.write_text("<html>"), "not an idx file"),
        ("train-labels-idx1-ubyte.gz", lambda path: path.unlink(), "no labels-idx1 file"),
        (
            "t10k-labels-idx1-ubyte.gz",
            lambda path: shutil.copy(path, path.with_name("train-labels-idx1-ubyte")),
            "second set of train labels",
        ),
    ],
)
def test_a_damaged_folder_names_its_fault(folder, name, damage, message):
    damage(folder / name)
    with pytest.raises(InputError, match=message):
        read_digits([folder])


def test_a_test_image_that_is_also_in_the_training_set_is_kept_from_the_judge(folder):
    for name in ("images-idx3", "labels-idx1"):
        shutil.copy(folder / f"t10k-{name}-ubyte.gz", folder / f"train-{name}-ubyte.gz")
    assert not read_digits([folder]).for_judge.any()


def test_the_packaged_digits_are_halved_digit_by_digit(tmp_path):
    table = np.random.default_rng(0).integers(256, size=(40, 785))
    table[:, -1] = np.arange(40) // 4
    text = "\n".join(",".join(map(str, row)) for row in table)
    with zipfile.ZipFile(tmp_path / "sample.zip", "w") as archive:
        archive.writestr("data/mnist_5k.csv.gz", gzip.compress(text.encode()))
    digits = read_digits([tmp_path / "sample.zip"])
    assert np.array_equal(digits.pictures.reshape(40, -1), table[:, :-1])
    assert np.bincount(digits.labels[digits.for_judge]).tolist() == [2] * 10


def indices_in(digits: Digits, rows):
    """Which of `digits` each row is."""
    index = {row.tobytes(): i for i, row in enumerate(digits.rows(slice(None)))}
    return np.array([index[row.tobytes()] for row in rows])


def test_pairs_use_no_image_twice_and_none_of_the_judges(written_folder, draws):
    written = read_digits([written_folder])
    pairing = pair_written(written, PAIRS, Examples(train=30, valid=10, test=20), draws(0, 1))
    for channel, splits in enumerate(pairing.splits):
        assert [split.shape for split in splits] == [(2, n, 196) for n in (40, 20, 60)]
        assert not np.array_equal(*splits.train)
        for rows in np.concatenate(splits, 1):
            used = indices_in(written, rows)
            assert len(set(used)) == len(used)
            assert not written.for_judge[used].any()
            assert written.labels[used].tolist() == [pair[channel] for pair in PAIRS] * 60


def test_more_training_examples_extend_fewer(written_folder, draws):
    few, more = (
        pair_written(read_digits([written_folder]), PAIRS, counts, draws()).splits[0]
        for counts in (Examples(train=5, valid=4, test=3), Examples(train=10, valid=4, test=3))
    )
    assert all(map(np.array_equal, few, (more.test, more.valid, more.train[:, :10])))


def test_too_few_images_names_the_digit_and_the_setting(written_folder, draws):
    counts = Examples(train=50, valid=10, test=10)
    with pytest.raises(InputError, match=r"images of digit 7: .* need 70, and 60 .*`examples`"):
        pair_written(read_digits([written_folder]), PAIRS, counts, draws())


def test_a_held_out_speaker_is_in_the_test_set_alone(spoken_folder, written_folder, draws):
    spoken, written = read_spoken([spoken_folder]), read_digits([written_folder])
    speech = SpeechSettings(examples=Examples(train=10, valid=2, test=4))
    pairing = pair_spoken(spoken, written, speech, True, draws(1, 2))
    for repeat, speaker in enumerate(["bo", "cy"]):
        test, valid, train = (indices_in(spoken, split[repeat]) for split in pairing.splits[0])
        images = indices_in(written, pairing.train[1][repeat])
        assert np.array_equal(written.labels[images], spoken.labels[train])
        assert len(set(images)) == 2 * len(set(train))
        assert set(spoken.speakers[test]) == {speaker}
        assert speaker not in spoken.speakers[[*valid, *train]]
        assert not spoken.for_judge[[*test, *valid, *train]].any()


def picture_of(samples, rate=8000):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="WAV")
    file.seek(0)
    return word_picture(file).astype(float)


def test_a_word_looks_the_same_when_quiet_in_stereo_and_amid_pauses(say):
    word, other = (say(digit, np.random.default_rng(0)) for digit in (3, 4))
    padded = np.pad(0.2 * say(3, np.random.default_rng(0), 44_100), (60_000, 90_000))
    padded += 0.002 * np.random.default_rng(1).standard_normal(len(padded))
    distance = abs(picture_of(np.column_stack([padded, -padded]), 44_100) - picture_of(word)).mean()
    assert distance < abs(picture_of(other) - picture_of(word)).mean() / 2


@pytest.mark.parametrize(
    ("samples", "reason"), [(np.zeros(99), "silent"), (np.ones(5**9), "longer")]
)
def test_recordings_that_hold_no_word_are_refused(samples, reason):
    with pytest.raises(InputError, match=reason):
        picture_of(samples)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_damaged_recordings_are_skipped_by_name(say, tmp_path, caplog):
    word = say(3, np.random.default_rng(0))
    for name, rate in {"3_ana_0.wav": 8000, "3_ana_1.wav": 50, "3_ana_2.aiff": 8000}.items():
        soundfile.write(tmp_path / name, word, rate)
    os.truncate(tmp_path / "3_ana_2.aiff", 30)
    (tmp_path / "3_ana_3.mp3").touch()
    assert len(read_spoken([tmp_path]).labels) == 1
    for skipped in ("1.wav: has a sample rate", "2.aiff: cannot be decoded", "3.mp3: empty file"):
        assert skipped in caplog.text


@pytest.mark.filterwarnings("ignore:loadtxt")
@pytest.mark.parametrize("content", [b"", b"1,2,3", b"<html>", b"\xff"])
def test_a_damaged_table_of_digits_is_refused_by_name(tmp_path, content):
    (tmp_path / "mnist_5k.csv.gz").write_bytes(content)
    with pytest.raises(InputError, match=r"mnist_5k\.csv\.gz is cut short or damaged"):
        read_digits([tmp_path])
