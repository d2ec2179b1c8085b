"""Tables and recordings, saved in the ways that people and programs save them."""

import io
import sys
from itertools import count

import numpy as np
import pandas as pd
import pytest
import scipy.io

from crosswire.data.tables import text
from crosswire.data.tables.columns import Choice
from crosswire.data.tables.reading import read_chunks
from crosswire.errors import InputError

GENERATOR = np.random.default_rng(0)
VALUES = GENERATOR.normal(size=(40, 3)).round(2) * [1, 10, 1000] + 0.25
FRAME = pd.DataFrame(VALUES.round(2), columns=["ax", "ay", "pressure"])
TIMED = pd.concat([pd.Series(np.arange(40) / 50, name="Time (s)"), FRAME], axis=1)
CLEAN = TIMED.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def read(content, name="table.csv", recording=True, **choice):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_chunks(name, file, Choice(recording=recording, **choice)))


def values(*arguments, **choice):
    return np.concatenate([chunk.values for chunk in read(*arguments, **choice)])


def saved(write, *arguments, **options):
    file = io.BytesIO()
    write(file, *arguments, **options)
    return file.getvalue()


def grouped(table):
    return table.map("{:,.2f}".format)


TEXTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": TIMED.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": TIMED.to_csv(index=False, decimal=","),
    "tabs": TIMED.to_csv(index=False, sep="\t"),
    "thousands": grouped(TIMED).to_csv(index=False),
    "points for thousands": grouped(TIMED).to_csv(index=False, sep=";").translate({44: 46, 46: 44}),
    "spaces after commas": CLEAN.replace(",", ", "),
    "all quoted": TIMED.to_csv(index=False, quoting=1),
    "a title": "Pig 12, day 3\nRate,50\n\n" + CLEAN,
    "a padded title": "Pig 12,,,\n,,,\n" + CLEAN,
    "units": HEADER + "s,g,g,Pa\n" + "".join(LINES),
    "empty rows": HEADER + "\n,,,\n".join(LINES) + "\n\n",
    "comments": "# made by a logger\n"
    + HEADER
    + "".join(LINES[:9])
    + "# pause\n"
    + "".join(LINES[9:]),
    "trailing separators": HEADER + "".join(LINES).replace("\n", ",\n"),
    "notes of two lines": TIMED.assign(**{"my\nnotes": "see\nbook"}).to_csv(index=False),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": TIMED.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows": CLEAN.replace("ax", "ax (°)").replace("\n", "\r\n").encode("cp1252"),
    "old Macs": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper(),
    "no header": "".join(LINES),
    "no time": FRAME.to_csv(index=False),
    "pandas' index": TIMED.to_csv(),
    "numbered columns": pd.DataFrame(FRAME.to_numpy()).to_csv(index=False),
    "wavelengths": FRAME.set_axis([400.5, 401.0, 401.5], axis=1).to_csv(index=False),
    "dates": FRAME.set_index(pd.date_range("2026", periods=40, freq="s", name="when")).to_csv(),
    "NumPy's": saved(np.savetxt, TIMED, header="t ax ay pressure"),
    "aligned": TIMED.set_axis(["t", *FRAME], axis=1).to_string(index=False),
}


@pytest.mark.parametrize("block", [1 << 22, 700])
@pytest.mark.parametrize("form", TEXTS)
def test_every_form_of_text_gives_the_same_values(form, block, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    np.testing.assert_equal(values(TEXTS[form]), FRAME.to_numpy())


def test_one_column_with_decimal_commas():
    column = FRAME[["ax"]]
    np.testing.assert_equal(values(column.to_csv(index=False, sep=";", decimal=",")), column)


def hdf5(file, mat=False, **arrays):
    with pytest.importorskip("h5py").File(file, "w", userblock_size=512 * mat) as root:
        root.update(arrays)
    if mat:
        file.seek(0)
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def workbook(file):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(file, engine="openpyxl") as book:
        pd.DataFrame(["About"]).to_excel(book, sheet_name="Notes")
        TIMED.to_excel(book, sheet_name="Data", startrow=2, index=False)


def parquet(file):
    TIMED.set_index(np.arange(40) ** 2).to_parquet(file)


ARRAY, COLUMNS = FRAME.to_numpy(), {"time": np.arange(40.0), **FRAME.to_dict("series")}
BINARY = {
    "rows.npy": lambda file: np.save(file, ARRAY),
    "sideways.npy": lambda file: np.save(file, ARRAY.T),
    "timed.npy": lambda file: np.save(file, TIMED.to_numpy()),
    "records.npy": lambda file: np.save(file, TIMED.to_records(index=False)),
    "columns.npz": lambda file: np.savez_compressed(file, rate=50, **COLUMNS),
    "block.npz": lambda file: np.savez(file, data=ARRAY, t=np.arange(40)),
    "struct.mat": lambda file: scipy.io.savemat(
        file, {"run": {k: np.array(v) for k, v in COLUMNS.items()}}
    ),
    "BLOCK.MAT": lambda file: scipy.io.savemat(file, {"eeg": ARRAY.T, "fs": 50}),
    "new.mat": lambda file: hdf5(file, mat=True, eeg=ARRAY.T, fs=[[50]]),
    "nested.h5": lambda file: hdf5(file, **{"run/data": ARRAY, "run/gains": [1, 2, 3]}),
    "book.xlsx": workbook,
    "frame.parquet": parquet,
}


@pytest.mark.parametrize("name", BINARY)
def test_every_binary_form_gives_the_same_values(name):
    np.testing.assert_equal(values(saved(BINARY[name]), name), ARRAY)


def test_edf_gives_physical_values_at_the_fastest_rate():
    import edfio

    fast, slow = np.sin(np.arange(400) / 9), np.arange(100.0)
    signals = [edfio.EdfSignal(fast, 100, label="EEG"), edfio.EdfSignal(slow, 25, label="Temp")]
    (chunk,) = read(edfio.Edf(signals).to_bytes(), "night.edf")
    assert chunk.channels == ("EEG", "Temp")
    expected = np.column_stack([fast, np.minimum(np.arange(400) / 4, 99)])
    np.testing.assert_allclose(chunk.values, expected, atol=0.002)


def with_line(number, new):
    lines = [HEADER, *LINES]
    lines[number - 1] = new + "\n"
    return "".join(lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line(9, "0.1,1,2"), "table.csv, line 9: has 3 cells, but the other rows have 4"),
        (with_line(2, "0.1,1"), "line 2: has 2 cells"),
        (with_line(41, "0.1,1,2,3,4"), "line 41: has 5 cells"),
        (with_line(2, "0,n/a,2,3"), "line 2: ax is 'n/a', among numbers"),
        ("\n\n" + with_line(30, "0.1,1,,3"), "line 32: ay is empty"),
        (with_line(7, "0.1,1,NaN,3"), "line 7: holds NaN"),
        (TIMED.assign(ay=TIMED.ay[:9]).to_csv(index=False, na_rep="NA"), "line 11: ay is 'NA'"),
        (with_line(1, "t,ax,ax,p"), "two columns are called 'ax'"),
        ("a;b\n1,234;5\n2,500;6\n", "line 2: the comma in 1,234 could mark decimals or thousands"),
        ("12,5\n13,25\n11,5\n", "line 3: 11,5 could be one number or two"),
        ("a;b\n0,5;1\n0,25;2\n1.5;3\n0,5;4\n", "line 4: a is '1.5'"),
    ],
    ids=count(),
)
@pytest.mark.parametrize("block", [1 << 22, 500])
def test_a_fault_is_named_with_its_file_and_line(content, message, block, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_key_settles_what_is_in_doubt():
    assert values("a;b\n1,234;5\n", decimal="comma").tolist() == [[1.234, 5]]
    assert values("a;b\n1,234;5\n", decimal="point").tolist() == [[1234, 5]]
    assert values("12,5\n", separator="comma").tolist() == [[12, 5]]
    assert values("12,5\n", separator="semicolon").tolist() == [[12.5]]
    two = saved(np.savez, first=ARRAY, second=2 * ARRAY)
    with pytest.raises(InputError, match="first, second; name one of them as `values`"):
        read(two, "two.npz")
    np.testing.assert_equal(values(two, "two.npz", values=["Second"]), 2 * ARRAY)


def test_fields_are_text_and_no_values():
    table = FRAME.assign(Pig=["007", "8"] * 20, kind="a, b").to_csv(sep=";", decimal=",")
    (chunk,) = read("Results\n" + table, recording=False, fields=["pig", "kind"])
    assert chunk.fields == {"pig": ["007", "8"] * 20, "kind": ["a, b"] * 40}
    np.testing.assert_equal(chunk.values, ARRAY)
    with pytest.raises(InputError, match="line 3: pig is empty"):
        read(table.replace(";8;", ";;"), recording=False, fields=["pig"])
    with pytest.raises(InputError, match="line 2: pig is NA"):
        read("x,pig\n1.5,NA\n2.5,2\n3.5,3\n", fields=["pig"])
    with pytest.raises(InputError, match="no column or array 'sow', but index, ax"):
        read(table, recording=False, fields=["sow"])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match=r"pip install '.\[hdf5\]'"):
        read(b"any", "a.h5")
