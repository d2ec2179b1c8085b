"""What a released version stored opens whole, and gives the values that it gave then."""

import os
import tarfile
from pathlib import Path

import numpy as np
import pytest

from crosswire.association.recall import recall
from crosswire.estimators.trained import load_run
from crosswire.transfer.runs import Run

pytestmark = pytest.mark.skipif("CROSSWIRE_SHARED" not in os.environ, reason="needs the samples")


@pytest.fixture
def format_1(tmp_path):
    with tarfile.open(Path(os.environ["CROSSWIRE_SHARED"], "released/format-1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def assert_stored_values(folder, results):
    model = load_run(results, curriculum="audio+images", schedule="layerwise", seed=1)
    codes = model.transform(np.load(next(folder.glob("results/data/images/patches-3e*/test.npy"))))
    found = {
        "photo": model.encode(folder / "photo.png"),
        "sound": model.encode(folder / "sound.wav"),
        "transform": codes,
        "inverse_transform": model.inverse_transform(codes),
        "recall": recall(results / "association/digits/dla_tuned.npz", folder / "cue.png", "A")[
            "B"
        ],
    }
    with np.load(folder / "expected.npz") as expected:
        assert found.keys() == expected.keys()
        for name, values in found.items():
            np.testing.assert_allclose(values, expected[name], atol=1e-5, err_msg=name)
    exported = Run.load(results / "runs/layerwise/audio+images/seed1.npz")
    np.testing.assert_equal(exported.layers, model.run.layers)
    assert exported.curves() == model.run.curves()


def test_format_1_gives_its_stored_values(format_1):
    assert_stored_values(format_1, format_1 / "results")


def test_format_1_still_gives_them_after_a_new_run_in_its_folder(format_1, study_in):
    study = study_in(format_1).start()
    assert study.plan()["table1"] == 1
    study.run("results/data/images/train.npy")
    assert_stored_values(format_1, *(format_1 / "results/earlier").iterdir())
