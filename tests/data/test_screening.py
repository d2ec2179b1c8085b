import logging
from collections import Counter

import numpy as np
import pytest

from crosswire.data.screening import dropped, write_screened
from crosswire.errors import InputError
from crosswire.tidy import read_csv

ROWS = np.random.default_rng(0).random((400, 4), np.float32)


@pytest.fixture
def screen(tmp_path_factory):
    """Screen a source, check what must always hold, and give its folder and training rows."""

    def run(source, **targets):
        folder = tmp_path_factory.mktemp("screened")
        write_screened(source.folder, {name: made.folder for name, made in targets.items()}, folder)
        # Rows are paired by their places before any screening.
        names = {p.name for p in source.folder.iterdir()} - {"places.npz"}
        assert {p.name for p in folder.iterdir()} == names
        assert [(folder / f"{s}.npy").read_bytes() for s in ("test", "valid")] == source.bits[1:]
        train, counts = np.load(folder / "train.npy"), Counter()
        for record in read_csv(folder / "sources.csv"):
            counts[record["split"]] += int(record["patches"])
        assert counts["train"] == len(train) == len(source.train) - sum(dropped(folder).values())
        assert (train == np.load(folder / "example.npz")["patch"]).all(axis=1).any()
        return folder, train

    return run


def held_rows(made):
    return [*made.test.tolist(), *made.valid.tolist()]


def stems(records, *splits):
    return {record["file"].split(".")[0] for record in records if record["split"] in splits}


def test_rows_that_targets_hold_out_are_dropped_and_counted(extract_rows, screen, caplog):
    first, second = extract_rows(ROWS[:100]), extract_rows(ROWS[50:150])
    source = extract_rows(np.vstack([np.tile(held_rows(first) + held_rows(second), (9, 1)), ROWS]))
    with caplog.at_level(logging.INFO):
        folder, train = screen(source, b=second, a=first)
    held = held_rows(first) + held_rows(second)
    assert train.tolist() == [row for row in source.train.tolist() if row not in held]
    count = sum(row in held_rows(first) for row in source.train.tolist())
    assert dropped(folder)["a"] == count > 0
    assert f"Dropped {count} of {len(source.train)} training patches, which a" in caplog.text
    assert "held out by a" in [record["skipped"] for record in read_csv(folder / "sources.csv")]


def test_a_source_with_nothing_in_common_is_unchanged(
    make, extract, extract_rows, folder_of, screen
):
    source = extract("images", folder_of(make.album() | {"notes.txt": b"soon"}))
    sounds = extract("audio", folder_of(make.tapes()))
    folder, _ = screen(source, rows=extract_rows(ROWS), sounds=sounds)
    for name in ("train.npy", "sources.csv"):
        assert (folder / name).read_bytes() == (source.folder / name).read_bytes()
    assert dropped(folder) == dropped(source.folder) == {}


def test_pictures_held_out_in_another_format_are_dropped(make, extract, folder_of, screen):
    target = extract("images", folder_of(make.album(25)), crop=50)
    jpegs = {f"{index}.jpg": make.picture(make.grey(index), "JPEG") for index in range(30)}
    source = extract("images", folder_of(jpegs), patches=300)
    folder, _ = screen(source, photos=target)
    held, before = stems(target.used, "test", "valid"), stems(source.used, "train")
    assert stems(read_csv(folder / "sources.csv"), "train") == before - held != before


def test_the_very_patches_of_a_held_out_picture_are_dropped(make, extract, folder_of, screen):
    def picture(index):
        """Its brightness tells which picture a patch is from."""
        return np.uint16(index * 2000 + 4 * make.grey(index).astype(int))

    def shown(rows):
        return set((rows.mean(axis=1) * 65535 // 2000).astype(int).tolist())

    target, source = (
        extract("images", folder_of({f"{i}.{f}": make.picture(picture(i), f) for i in range(30)}))
        for f in ("PNG", "TIFF")
    )
    held = shown(target.test) | shown(target.valid)
    assert shown(screen(source, photos=target)[1]) == shown(source.train) - held
    assert shown(source.train) & held


def test_an_array_of_a_targets_patches_loses_the_held_out_ones(
    make, extract, extract_rows, folder_of, screen
):
    target = extract("images", folder_of(make.album()))
    source = extract_rows(np.vstack([target.train, target.test, target.valid]))
    held = held_rows(target)
    _, train = screen(source, photos=target)
    assert train.tolist() == [row for row in source.train.tolist() if row not in held]
    assert len(train) < len(source.train)


def test_recordings_held_out_in_another_format_are_dropped(make, extract, folder_of, screen):
    sounds = list(enumerate(np.int16(30_000 * make.voice(24000, 1, seed)) for seed in range(12)))
    target = extract("audio", folder_of({f"{i}.wav": make.sound(s, 24000) for i, s in sounds}))
    flacs = folder_of({f"{i}.flac": make.sound(s, 24000, "FLAC") for i, s in sounds})
    source = extract("audio", flacs, max_hz=7000)
    folder, _ = screen(source, speech=target)
    held, before = stems(target.used, "test", "valid"), stems(source.used, "train")
    assert stems(read_csv(folder / "sources.csv"), "train") == before - held != before


def test_only_the_held_out_stretches_of_a_recording_are_dropped(make, extract, folder_of, screen):
    noise = np.int16(np.random.default_rng(0).normal(0, 3000, 8000 * 70))
    wav, flac = (folder_of({f"talk.{f}": make.sound(noise, 8000, f)}) for f in ("WAV", "FLAC"))
    target, source = (extract("audio", path, patches=2000, max_hz=3000) for path in (wav, flac))

    def frames(rows):
        return {frame.tobytes() for frame in rows.reshape(-1, 32, 32).mT.reshape(-1, 32)}

    held = frames(target.test) | frames(target.valid)
    _, train = screen(source, talk=target)
    assert frames(source.train) & held
    assert not frames(train) & held
    assert len(train) > 0.6 * len(source.train)
    assert len(screen(target, talk=target)[1]) == len(target.train)


def test_a_dropped_example_is_replaced(extract_rows, screen):
    source = extract_rows(ROWS)
    target = extract_rows(source.train[:3])
    np.save(target.folder / "test.npy", np.load(source.folder / "example.npz")["patch"][None])
    assert dropped(screen(source, rows=target)[0])


def test_a_source_that_is_all_held_out_is_refused(extract_rows, screen):
    target = extract_rows(ROWS)
    with pytest.raises(InputError, match=r"all 51 training patches .* of digits"):
        screen(extract_rows(target.test), digits=target)
