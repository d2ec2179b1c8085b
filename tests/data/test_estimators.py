import json

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from crosswire.data.whitening import whiten
from crosswire.errors import InputError
from crosswire.estimators.autoencoder import StackedAutoencoder
from crosswire.estimators.classifier import StackedClassifier
from crosswire.estimators.trained import load_run
from crosswire.estimators.whitener import Whitener
from crosswire.settings.training import TrainingSettings
from crosswire.transfer.plan import course_of
from crosswire.transfer.training import train_stage


@pytest.mark.filterwarnings("ignore:The stack rebuilds")
@pytest.mark.parametrize(
    "estimator",
    [
        Whitener(device="cpu"),
        StackedAutoencoder((5, 3), epochs=2, device="cpu"),
        StackedAutoencoder((5, 3), epochs=2, schedule="joint", activation="gelu", device="cpu"),
        StackedClassifier((16,), epochs=1, fine_tune_epochs=20, fine_tune_rate=0.01, device="cpu"),
    ],
)
def test_scikit_learns_checks_pass(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_pipeline_learns_and_inverts():
    generator = np.random.default_rng(0)
    rows = generator.random((1200, 2)) @ generator.normal(size=(2, 40)) + 7
    stack = StackedAutoencoder((24, 8), device="cpu", random_state=0)
    model = make_pipeline(Whitener(regulariser=10, device="cpu"), stack).fit(rows[:1000])
    rebuilt = model.inverse_transform(model.transform(rows[1000:]))
    assert np.square(rebuilt - rows[1000:]).mean() < 0.3 * rows.var(axis=0).mean()
    assert (stack.loss_curves_[:, -1] < stack.loss_curves_[:, 0]).all()


@pytest.mark.filterwarnings("ignore:The stack rebuilds")
def test_a_second_phase_that_a_sigmoid_cannot_reach_is_refused():
    rows = np.random.default_rng(0).random((20, 4))
    stack = StackedAutoencoder([3], epochs=1, learning_rate=0.1, device="cpu").fit(rows)
    with pytest.raises(ValueError, match="output='linear'"):
        stack.partial_fit(rows - 1)


@pytest.fixture
def study(make, extract, folder_of, tmp_path):
    """results/ for `audio+images`, with seeds 0 and 1 in a block."""
    sources = {"images": folder_of(make.album()), "audio": folder_of(make.tapes())}
    datasets = {}
    for kind, source in sources.items():
        whiten(extract(kind, source, size=8).folder, tmp_path / kind, "zca", 1)
        datasets[kind] = {"settings": {"kind": kind, "size": 8}, "prepared": kind}
    course, start = course_of("audio+images", 4), None
    settings = TrainingSettings(hidden=(6, 3), learning_rate=(0.002, 0.5), init_gain=1)
    for end in (1, 2):
        data, output = tmp_path / course[end - 1].dataset, tmp_path / f"{end}.npz"
        checkpoint = tmp_path / "checkpoint"
        train_stage(course[:end], [0, 1], settings, data, True, start, output, checkpoint, "cpu")
        start = output
    manifest = {"datasets": datasets, "models": {"audio+images": ["2.npz"]}, "seeds_per_job": 2}
    (tmp_path / "study.json").write_text(json.dumps(manifest))
    return tmp_path


@pytest.mark.filterwarnings("ignore:The stack rebuilds")
def test_the_estimator_trains_as_the_study_does(study):
    stack = StackedAutoencoder((6, 3), epochs=2, schedule="layerwise", device="cpu", random_state=1)
    stack.fit(np.load(study / "audio/train.npy")).partial_fit(np.load(study / "images/train.npy"))
    run = load_run(study, "audio+images", "layerwise", 1, "cpu").run
    for ours, theirs in zip(stack.weights_, run.layers, strict=True):
        assert np.array_equal(ours.encoder[0], theirs.encoder)


def test_a_loaded_run_encodes_new_photos_and_recordings(study, make):
    model = load_run(study, device="cpu")
    shades = np.uint8([[10, 60, 110], [160, 210, 250]])
    (study / "new.png").write_bytes(make.picture(np.kron(shades, np.ones((100, 100), np.uint8))))
    patches = np.repeat(shades.reshape(6, 1) / 255, 64, axis=1)
    np.testing.assert_allclose(model.encode(study / "new.png"), model.transform(patches), atol=1e-5)
    assert model.inverse_transform(model.transform(patches)).shape == (6, 64)

    (study / "new.flac").write_bytes(make.sound(np.zeros(44100 * 3), format="FLAC"))
    silence = model.transform(np.zeros((5, 64)), "audio")
    np.testing.assert_allclose(model.encode(study / "new.flac"), silence, atol=1e-5)


def test_a_wrong_request_says_what_there_is(study, make):
    (study / "tiny.png").write_bytes(make.picture(make.grey()[:9]))
    for call, reason in [
        (lambda: load_run(study / "elsewhere"), "build results/scores.csv"),
        (lambda: load_run(study, "images"), r"one of audio\+images"),
        (lambda: load_run(study, seed=2), "no seed 2"),
        (lambda: load_run(study, device="cpu").encode(study / "tiny.png"), "tiny.png: smaller"),
        (lambda: load_run(study, device="cpu").transform(np.zeros((2, 9))), "rows of 64"),
    ]:
        with pytest.raises(InputError, match=reason):
            call()


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_damaged_or_missing_file_is_refused_by_name(study, make, capfd):
    model = load_run(study, device="cpu")
    files = {
        **dict.fromkeys(["empty.mp3", "empty.m4a", "empty.wav", "empty.jpg"], b""),
        **dict.fromkeys(["page.mp3", "page.heic"], b"<html>Not found</html>"),
        "cut.aiff": make.sound(make.voice(), format="AIFF")[:30],
        "cut.png": make.picture(make.grey())[:500],
    }
    for name, content in files.items():
        (study / name).write_bytes(content)
    for name in [*files, "absent.mp3", "absent.jpg"]:
        with pytest.raises(InputError, match=name):
            model.encode(study / name)
    assert "Traceback" not in capfd.readouterr().err
