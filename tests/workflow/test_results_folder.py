"""What lies in results/ is current, whatever its dates, and nothing of the user's is lost."""

import hashlib
import json
import os
import re
import time

import numpy as np
import pytest

from crosswire.errors import InputError
from crosswire.estimators.trained import load_run

TABLE = "results/table1.csv"


def test_a_study_dated_ahead_still_follows_its_settings(built):
    ahead = time.time() + 8 * 3600
    for path in built.path.rglob("*"):
        os.utime(path, (ahead, ahead), follow_symlinks=False)
    assert built.plan() == {}
    for path in built.path.rglob("*"):
        os.utime(path, (ahead, ahead), follow_symlinks=False)
    built.configure(transfer={"metric": "top_layer"})
    assert "1 of 1 steps" in built.run(TABLE)
    assert "top_layer" in (built / TABLE).read_text()


def test_a_failed_run_leaves_no_table_of_other_settings_and_loses_none(built):
    table = (built / TABLE).read_text()
    built.configure(transfer={"learning_rate": 1e9})
    built.plan()
    assert (built / TABLE).read_text() == table  # a dry run moves nothing
    assert "results/earlier/" in built.run(TABLE, "--cores", 1, succeeds=False)
    assert not [path for path in (built / "results").iterdir() if path.is_file()]
    (earlier,) = (built / "results/earlier").iterdir()
    assert (earlier / "table1.csv").read_text() == table
    assert load_run(earlier, device="cpu").run.block.training.learning_rate == (0.01,)


def test_a_partial_run_leaves_no_table_beside_other_models(built):
    built.run("results/runs/layerwise/images/seed0.npz")
    built.configure(transfer={"curricula": ["images"], "schedules": ["interleaved"]})
    built.run("results/scores.csv")
    assert list(json.loads((built / "results/study.json").read_text())["models"]) == ["images"]
    assert not list((built / "results").glob("table1.*"))
    assert not (built / "results/runs/layerwise/images/seed0.npz").exists()
    assert (built / "results/data/images/train.npy").exists()  # these are as they were


def test_deleted_arrays_are_made_again_when_needed(built):
    for path in (built / "results/data").glob("*/*/*.npy"):
        path.unlink()
    built.configure(transfer={"learning_rate": 0.02})
    built.run("results/runs/layerwise/rest+images/seed0.npz")
    assert np.load(built / "results/data/images/train.npy").shape == (160, 16)


def test_a_file_that_crosswire_did_not_make_is_not_overwritten(study):
    (study / "results").mkdir()
    (study / "results/table1.md").write_text("mine")
    assert "results/table1.md would be overwritten" in study.run(TABLE, succeeds=False)
    study.run("results/data/images/train.npy")
    assert (study / "results/table1.md").read_text() == "mine"


def test_a_changed_checksum_fetches_the_file_again(study, copy_of_project):
    def expect(content):
        entry = f"Download(('http://127.0.0.1/rows.npy',), 'sha256:{content.hexdigest()}')"
        with (copy_of_project / "src/crosswire/catalogue.py").open("a") as catalogue:
            catalogue.write(f"CATALOGUE['rows'] = Entry('array', {{'rows.npy': {entry}}})\n")

    study.environment["PYTHONPATH"] = str(copy_of_project / "src")
    (study / "resources/rows").mkdir(parents=True)
    (study / "images.npy").rename(path := study / "resources/rows/rows.npy")
    study.configure(datasets={"images": {"source": "rows"}})
    expect(hashlib.sha256(path.read_bytes()))
    assert "download" not in study.plan()
    expect(hashlib.sha256(b"another release"))
    assert study.plan()["download"] == 1


def test_load_run_opens_a_control_from_the_studys_folder_at_any_layer(built):
    rows = np.load(built / "results/data/images/test.npy")
    (built / "study.json").write_text("{}")  # such as a config of the user's
    model = load_run(built.path, "rest+images", device="cpu")
    assert [stage[:2] for stage in model.run.block.course] == [("images", 1)]
    first, top = (model.transform(rows, layer=layer) for layer in (1, 2))
    assert first.shape == (len(rows), 8)
    np.testing.assert_array_equal(top, model.transform(rows))
    with pytest.raises(InputError, match="layer: expected one of 1, 2, not 0"):
        model.transform(rows, layer=0)

    stand_in = "audio_phase_scrambled+images"
    with pytest.raises(InputError, match="not trained yet") as refusal:
        load_run(built.path, stand_in, device="cpu")
    built.run(re.search("`crosswire run (.*)`", str(refusal.value))[1])
    assert load_run(built.path, stand_in, device="cpu").transform(rows).shape == top.shape
