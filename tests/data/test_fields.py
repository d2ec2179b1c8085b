"""Labels, groups and fixed splits, and that they follow their rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crosswire.data.dealing import DROPPED, TEST, TRAIN, Fields, deal_items
from crosswire.data.derived import write_derived
from crosswire.data.layout import Layout
from crosswire.data.resizing import write_resized
from crosswire.data.screening import write_screened
from crosswire.data.splits import SPLITS
from crosswire.errors import InputError
from crosswire.tidy import read_csv

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)
# Each item's copy, label and group.
items = st.lists(
    st.tuples(st.integers(0, 200), st.integers(0, 3), st.integers(0, 12)), min_size=12, max_size=90
)


@seeded
@given(items, st.sets(st.sampled_from(["labels", "groups"])))
def test_no_group_or_copy_is_in_two_splits_and_every_class_trains(items, roles):
    copies, labels, groups = np.array(items).T
    texts = {"labels": list(map(str, labels)), "groups": list(map(str, groups))}
    try:
        numbers = deal_items(copies, Fields.of({role: texts[role] for role in roles}))
    except InputError:
        assert len(set(copies)) < len(copies) or len(set(groups)) < 6
        return
    kept = numbers != DROPPED
    for unit in [copies, *[groups] * ("groups" in roles)]:
        assert (pd.Series(numbers[kept]).groupby(unit[kept]).nunique() == 1).all()
    assert set(numbers[kept]) == {0, 1, 2} and set(copies[kept]) == set(copies)
    assert "labels" not in roles or set(labels[numbers == TRAIN]) == set(labels)


def test_each_class_gets_its_share_of_the_test_split():
    labels = np.random.default_rng(0).permutation(np.repeat(range(3), [25, 100, 500]))
    numbers = deal_items(np.arange(625), Fields.of({"labels": list(map(str, labels))}))
    np.testing.assert_allclose(np.bincount(labels[numbers == TEST]), [4, 16, 80], atol=1)


def recordings(subjects=6, **options):
    """Channel `code` tells which exercise and subject a moment is from."""
    generator, files = np.random.default_rng(0), {}
    for number, exercise in enumerate(["lift", "row"]):
        for subject in range(1, subjects + 1):
            moments = {"t": np.arange(50) / 10, "code": 100 * number + subject}
            table = pd.DataFrame(moments | {"force": generator.normal(9e4, 3, 50).round(2)})
            files[f"study/{exercise}/subject{subject:02}-left.csv"] = table.to_csv(
                index=False, **options
            ).encode()
    return files


NAMES = {
    "names": "{exercise}/subject{subject}-{arm}.csv",
    "labels": "exercise",
    "groups": "subject",
}


def check_codes(folder, layout):
    seen = []
    for split in SPLITS:
        rows, table = np.load(folder / f"{split}.npy"), read_csv(folder / f"{split}.csv")
        codes = (rows[:, 0] * layout.spread[0] + layout.centre[0]).round().tolist()
        assert codes == [100 * (row["label"] == "row") + int(row["group"]) for row in table]
        assert all(f"{r['label']}/subject{int(r['group']):02}" in r["file"] for r in table)
        seen += {row["group"] for row in table}
    assert len(seen) == len(set(seen))


def test_labels_follow_their_rows_through_every_step(extract, folder_of, tmp_path_factory):
    made = extract("signals", folder_of(recordings()), window=8, **NAMES)
    assert made.layout[:3] == ((2, 8), "ct", ("code", "force"))
    by_channel = made.train.reshape(-1, 2, 8).swapaxes(0, 1).reshape(2, -1)
    np.testing.assert_allclose([by_channel.mean(1), by_channel.std(1)], [[0, 0], [1, 1]], atol=1e-5)
    check_codes(made.folder, made.layout)

    screened, resized, derived, shape = (tmp_path_factory.mktemp("step") for _ in range(4))
    write_screened(
        made.folder,
        {"other": extract("signals", folder_of(recordings()), window=4).folder},
        screened,
    )
    assert len(np.load(screened / "train.npy")) < len(made.train)
    Layout((3, 20), "ct").save(shape)
    write_resized(screened, shape, resized)
    write_derived("phase_scrambled", resized, derived)
    for folder in (screened, resized, derived):
        check_codes(folder, made.layout)


def test_every_way_to_give_the_fields_gives_the_same_patches(extract, folder_of, tmp_path):
    files = recordings()
    clean = extract("signals", folder_of(files), window=8, **NAMES)
    lines = [
        f"C:\\{name.upper().replace('/', chr(92))};{name.split('/')[1]};{int(name[-11:-9])}"
        for name in files
    ]
    (tmp_path / "index.csv").write_text(
        "Index\n\nFile;Exercise;Subject\n" + "\n".join(lines), "utf-8-sig"
    )
    for source, keys in [
        (files, NAMES | {"labels": "folder", "names": "Subject{subject}-{arm}"}),
        (files, NAMES | {"names": None, "table": str(tmp_path / "index.csv")}),
        (recordings(sep=";", decimal=",") | {"README.txt": b"Made in 2026.\nAsk us."}, NAMES),
    ]:
        made = extract("signals", folder_of(source), window=8, **keys)
        assert made.bits == clean.bits
        check_codes(made.folder, made.layout)


@pytest.mark.parametrize(
    ("edit", "keys", "message"),
    [
        (
            lambda t: t.replace("row/subject03", "row/subject33"),
            {},
            "line 10: the source has no file",
        ),
        (lambda t: t.replace(",row,3,", ",,3,"), {}, "index.csv, line 10: exercise is empty"),
        (lambda t: t.rpartition("\n")[0], {}, "no row for study/row/subject06"),
        (lambda t: t.replace("study/row/", ""), {}, "line 8: subject01-left.csv could be"),
        (lambda t: t.replace(",row,3,train", ",row,3,test"), {}, "group '3' is put in two splits"),
        (lambda t: t.replace("train", "first"), {}, "'first' is not train, test or valid"),
        (str, {"labels": "subject", "splits": "none"}, "cannot be one field"),
        (str, {"labels": "mood"}, "no column or array 'mood'"),
        (str, {"names": "{a}_{b}.csv"}, "does not fit"),
    ],
)
def test_wrong_fields_are_refused_by_name(extract, folder_of, tmp_path, edit, keys, message):
    (tmp_path / "index.csv").write_text(edit(index_of(recordings())))
    keys = NAMES | {"names": None, "table": str(tmp_path / "index.csv")} | keys
    with pytest.raises(InputError, match=message):
        extract("signals", folder_of(recordings()), window=8, **keys)


def index_of(files):
    rows = [
        f"{n},{n.split('/')[1]},{int(n[-11:-9])},{'test' if '02' in n else 'train'}" for n in files
    ]
    return "\n".join(["file,exercise,subject,split", *rows])


def test_a_table_fixes_the_splits(extract, folder_of):
    files = recordings()
    folder = folder_of(files | {"index.csv": index_of(files).encode()})
    keys = NAMES | {"names": None, "table": str(folder / "index.csv")}
    made = extract("signals", folder, window=8, **keys)
    assert {row["group"] for row in made.tables["test"]} == {"2"}
    check_codes(made.folder, made.layout)


def test_channels_are_matched_by_name(extract, folder_of):
    files = recordings()
    name = "study/row/subject03-left.csv"
    table = pd.read_csv(folder_of(files) / name)
    turned = extract(
        "signals",
        folder_of(files | {name: table[["force", "code"]].to_csv().encode()}),
        window=8,
        **NAMES,
    )
    check_codes(turned.folder, turned.layout)
    files[name] = table.rename(columns={"force": "heat"}).to_csv().encode()
    with pytest.raises(InputError, match="has the channels code, heat, but"):
        extract("signals", folder_of(files), window=8)


def test_one_long_recording_is_cut_into_stretches_that_share_nothing(extract, tmp_path):
    np.save(tmp_path / "long.npy", np.arange(150_000) + 0.5)  # over two pages
    made = extract("signals", tmp_path / "long.npy", window=50, patches=3000, standardise=False)
    assert (np.diff(made.train) == 1).all() and made.train.max() > 140_000
    train, test, valid = (
        set(rows.ravel().tolist()) for rows in (made.train, made.test, made.valid)
    )
    assert not (train & test or train & valid or test & valid)


def test_a_spectrogram_shows_each_channels_pitch(extract, tmp_path):
    np.save(tmp_path / "hum.npy", np.sin(2 * np.pi * np.outer(np.arange(9000), [2, 6]) / 16 + 1))
    made = extract("signals", tmp_path / "hum.npy", spectrogram=True)
    assert made.layout.shape == (2, 9, 7)
    assert (made.layout.planes(made.train)[:, :, ::-1].argmax(2) == [[2], [6]]).all()


@pytest.mark.parametrize("shape", [(5,), (4, 6), (30, 2), (8, 8, 3), (2, 3, 4, 5)])
def test_an_array_of_any_shape_keeps_its_rows_with_their_fields(extract, tmp_path, shape):
    generator = np.random.default_rng(0)
    samples, writers = np.float32(generator.random((120, *shape))), np.arange(120) % 10
    samples[::7] = 0  # copies that every writer has
    kinds = np.array(["=a", "b,c", "d"])[np.arange(120) % 3]
    np.savez(tmp_path / "set.npz", samples=samples, kind=kinds, writer=writers)
    made = extract("array", tmp_path / "set.npz", labels="kind", groups="writer", patches=500)
    known = {(row.tobytes(), k, str(w)) for row, k, w in zip(samples, kinds, writers, strict=True)}
    assert made.layout.shape == shape
    for split, table in made.tables.items():
        rows = zip(getattr(made, split), table, strict=True)
        assert {(row.tobytes(), line["label"], line["group"]) for row, line in rows} <= known
    assert [len({line["group"] for line in table}) for table in made.tables.values()] == [7, 2, 1]
    assert made.train.any(axis=1).all() and not made.test.any(axis=1).all()


@pytest.mark.parametrize("kind", ["array", "images"])
def test_idx_files_are_a_labelled_data_set_with_emnist_upright(extract, folder_of, kind):
    pictures = np.random.default_rng(0).integers(256, size=(60, 6, 6), dtype=np.uint8)
    labels, files = np.uint8(np.arange(60) % 3 + 24), {}
    for part, rows in (("train", slice(50)), ("test", slice(50, 60))):
        for role, array in (("images-idx3", pictures[rows].mT), ("labels-idx1", labels[rows])):
            header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
            files[f"emnist-letters-{part}-{role}-ubyte"] = header + array.tobytes()
    made = extract(kind, folder_of(files), **({"size": 6} if kind == "images" else {}))
    found = {
        (255 * row).round().astype(np.uint8).tobytes(): int(line["label"])
        for row, line in zip(made.test, made.tables["test"], strict=True)
    }
    assert found == {
        p.tobytes(): label for p, label in zip(pictures[50:], labels[50:], strict=True)
    }
