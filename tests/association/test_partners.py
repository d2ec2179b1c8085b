"""Which rows are paired, and that no pair or group crosses the splits."""

import numpy as np
import pytest
from PIL import Image

from crosswire.association.partners import Source, find_partners
from crosswire.data.patches import write_patches
from crosswire.errors import InputError
from crosswire.settings.datasets import ArrayDataset, ImageDataset


@pytest.fixture
def array(tmp_path):
    """Each row's first value is its number."""

    def read(name, count=300, fields=None, **keys):
        rows = np.random.default_rng(len(name)).random((count, 3))
        rows[:, 0] = np.arange(count)
        np.savez(tmp_path / name, rows=rows, **fields or {})
        dataset = ArrayDataset(source=str(tmp_path / f"{name}.npz"), values="rows", **keys)
        write_patches(dataset, [tmp_path / f"{name}.npz"], tmp_path / name)
        return Source.read(name, tmp_path / name, keys.get("groups"))

    return read


@pytest.fixture
def photos(tmp_path):
    def read(name, files):
        for number, file in enumerate(files):
            (path := tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng([len(name), number]).integers(256, size=(8, 8))
            Image.fromarray(np.uint8(pixels)).save(path)
        dataset = ImageDataset(source=str(tmp_path / name), crop="whole", size=4)
        write_patches(dataset, [tmp_path / name], tmp_path / f"{name}-patches")
        return Source.read(name, tmp_path / f"{name}-patches", None)

    return read


def cells(source, column, rows):
    return np.array(source.column(column))[rows]


def test_rows_are_paired_and_follow_the_channel_that_has_groups(array):
    plain = array("plain", patches=200)
    grouped = array("grouped", fields={"who": np.arange(300) % 15}, groups="who")
    partners = find_partners([plain, grouped], "row", 0)
    assert sum(map(len, partners.pairs.values())) == 200
    for number, pairs in enumerate(partners.pairs.values()):
        assert (plain.rows[pairs[:, 0], 0] == grouped.rows[pairs[:, 1], 0]).all()
        assert (grouped.splits[pairs[:, 1]] == number).all()
    # Rows without a partner train their own channel, but no row of a held-out group does.
    assert len(partners.trained[1]) == 240 > len(partners.pairs["train"])
    trained = set(grouped.rows[partners.trained[1], 0])
    assert set(plain.rows[partners.trained[0], 0]) <= trained


def test_labels_pair_other_rows_each_time_and_a_shared_group_keeps_one_split(array):
    first, second = (
        array(
            name,
            count,
            {"who": np.arange(count) % people, "kind": np.resize(kinds, count)},
            groups="who",
            labels="kind",
        )
        for name, count, people, kinds in [
            ("a", 330, 11, ["cat", "dog"]),
            ("bb", 700, 25, ["Dog", "Cat", "Eel"]),
        ]
    )
    partners, again = (find_partners([first, second], "label", seed) for seed in (0, 1))
    people = []
    for split, pairs in partners.pairs.items():
        labels = [
            np.char.lower(cells(s, "label", rows))
            for s, rows in zip((first, second), pairs.T, strict=True)
        ]
        assert (labels[0] == labels[1]).all() and len(
            set(zip(labels[0], partners.labels[split], strict=True))
        ) == 2
        people.append({*cells(first, "group", pairs[:, 0]), *cells(second, "group", pairs[:, 1])})
    assert sum(map(len, people)) == len(set.union(*people))
    assert "Eel" in cells(second, "label", partners.trained[1])
    assert len(set(partners.pairs["test"][:, 0])) == len(partners.pairs["test"])
    assert set(map(tuple, partners.pairs["train"])) != set(map(tuple, again.pairs["train"]))


def test_files_are_paired_whatever_their_suffix_case_and_top_folder(photos):
    names = [f"{kind}/{number}" for kind in ("cat", "dog") for number in range(40)]
    first = photos("a", [f"2026/{name}.png" for name in names])
    second = photos("bb", [f"{name.upper()}.bmp" for name in names])
    pairs = np.vstack(list(find_partners([first, second], "file", 0).pairs.values()))
    assert len(pairs) == 80
    for ours, theirs in zip(
        cells(first, "file", pairs[:, 0]), cells(second, "file", pairs[:, 1]), strict=True
    ):
        assert ours[:-4].endswith(theirs[-10:-4].lower().lstrip("/").removeprefix("bb/"))


def test_channels_that_cannot_be_paired_are_refused_with_counts_and_an_example(array, photos):
    with pytest.raises(InputError, match=r"a has 300, bb has 299\. So row 300 has no partner"):
        find_partners([array("a"), array("bb", 299)], "row", 0)
    with pytest.raises(InputError, match=r"label needs datasets.a.labels"):
        find_partners([array("a"), array("bb")], "label", 0)
    folders = [photos(name, [f"{name}{n}.png" for n in range(9)]) for name in ("img", "scan")]
    message = r"share 0 files \(img has 9, such as 'img0'; scan has 9, such as 'scan0'\)"
    with pytest.raises(InputError, match=message):
        find_partners(folders, "file", 0)
