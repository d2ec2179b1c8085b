import numpy as np
import pytest
from PIL import Image

from crosswire.errors import InputError


def split_of_rows(made):
    splits = {}
    for split in ("train", "test", "valid"):
        for row in getattr(made, split).tolist():
            assert splits.setdefault(tuple(row), split) == split
    return splits


def split_of_files(made):
    return {record["file"]: record["split"] for record in made.used}


def sizes(made):
    return [len(made.train), len(made.test), len(made.valid)]


ROWS = np.random.default_rng(0).random((200, 4), np.float32)


def test_equal_rows_stay_in_the_data_and_share_a_split(extract_rows):
    rows = np.float64(ROWS[:50] * [0, 1, 1, 1])
    made = extract_rows(np.vstack([rows, rows, rows * [-1, 1, 1, 1], rows * (1 + 1e-12)]))
    assert (len(split_of_rows(made)), sizes(made)) == (50, [160, 32, 8])
    assert (made.train[1:] == made.train[:-1]).all(axis=1).mean() < 0.1


def test_the_order_of_an_arrays_rows_changes_nothing(extract_rows):
    rows = np.vstack([ROWS, ROWS[:30]])
    assert extract_rows(rows[::-1], 100).bits == extract_rows(rows, 100).bits


@pytest.mark.parametrize(("patches", "expected"), [(3, [1, 1, 1]), (150, [120, 24, 6])])
def test_patches_moves_no_row_to_another_split(extract_rows, patches, expected):
    whole, part = extract_rows(ROWS), extract_rows(ROWS, patches)
    assert split_of_rows(part).items() <= split_of_rows(whole).items()
    assert (sizes(whole), sizes(part)) == ([160, 32, 8], expected)


@pytest.mark.parametrize("value", range(8))
def test_a_much_repeated_row_neither_empties_nor_swamps_a_held_out_split(extract_rows, value):
    rows = np.vstack([ROWS[:199], np.full((2000, 4), value)])
    made = extract_rows(rows)
    assert (len(split_of_rows(made)), sizes(made)) == (200, [2159, 32, 8])
    assert sizes(extract_rows(rows, 1000)) == [960, 32, 8]


def test_too_few_distinct_rows_are_refused(extract_rows):
    with pytest.raises(InputError, match="2 distinct row"):
        extract_rows(np.tile(ROWS[:2], (50, 1)))


def test_patches_moves_no_photo_to_another_split(make, extract, folder_of):
    copies = {f"{index}.jpg": make.picture(make.grey(index), "JPEG") for index in range(5)}
    folder = folder_of(make.album(30) | copies | {"bad.jpg": b"<html>"})
    whole = split_of_files(extract("images", folder))
    for patches in (3, 10, 25):
        made = extract("images", folder, patches=patches)
        assert split_of_files(made).items() <= whole.items()
        assert sum(sizes(made)) == patches


def exports(make, grey):
    image, turned = Image.fromarray(grey), Image.Exif()
    turned[0x0112] = 6
    sideways = image.transpose(Image.Transpose.ROTATE_90)
    return {
        "png": make.picture(image),
        "jpg": make.picture(image, "JPEG", quality=50),
        "webp": make.picture(image, "WEBP", method=0),
        "tif": make.picture(grey.astype(np.uint16) * 257, "TIFF"),
        "tagged.jpg": make.picture(sideways, "JPEG", exif=turned),
        "sideways.png": make.picture(sideways),
        "larger.jpg": make.picture(image.resize((225, 180)), "JPEG"),
    }


def test_one_picture_in_many_formats_lies_in_one_split(make, extract, folder_of):
    files = {
        f"{index}.{suffix}": content
        for index in range(25)
        for suffix, content in exports(make, make.grey(index)).items()
    }
    splits = split_of_files(extract("images", folder_of(files), patches=175, size=4))
    assert splits.keys() == files.keys()
    assert len({(name.split(".")[0], split) for name, split in splits.items()}) == 25
    assert list(splits.values()).count("test") == 4 * 7


def test_copies_of_two_pictures_are_too_few(make, extract, folder_of):
    files = make.album(2) | {"0.jpg": make.picture(make.grey(0), "JPEG")}
    with pytest.raises(InputError, match="at least 3 different pictures"):
        extract("images", folder_of(files))


def test_the_same_samples_in_another_format_are_a_duplicate(make, extract, folder_of):
    sounds = [np.int16(30_000 * make.voice(24000, 1, index)) for index in range(5)]
    files = {
        f"{index}.{format}": make.sound(sound, 24000, format)
        for index, sound in enumerate(sounds)
        for format in ("WAV", "FLAC", "AIFF")
    }
    made = extract("audio", folder_of(files))
    assert sorted(record["file"][0] for record in made.used) == list("01234")
    assert all(reason.startswith(f"duplicate: {name[0]}.") for name, reason in made.skipped.items())


def test_patches_moves_no_recording_to_another_split(make, extract, folder_of):
    folder = folder_of(make.tapes(8))
    few, many = (split_of_files(extract("audio", folder, patches=count)) for count in (3, 100))
    assert few == many
