import pytest

from crosswire.settings.loading import read_config, resolve

THESIS = {
    "seeds": 20,
    "schedules": ("interleaved", "layerwise"),
    "curricula": ("images", "audio+images", "audio", "images+audio"),
    "hidden": (256, 64, 16),
    "epochs_per_layer": 166,
    "batch_size": 16,
    "learning_rate": (0.001,),
    "corruption": (0.3,),
    "loss": "squared",
    "tied": False,
    "scale_unmasked": False,
    "init_gain": 4,
    "metric": "stack",
}
PROGRAM = THESIS | {
    "seeds": 13,
    "epochs_per_layer": 66,
    "loss": "cross_entropy",
    "tied": True,
    "metric": "top_layer",
}


@pytest.fixture
def preset(checkout):
    return lambda name: resolve(
        read_config(checkout / f"config/{layer}.yaml") for layer in ("config", name)
    )


@pytest.mark.parametrize(
    ("name", "transfer", "whitening", "crop"),
    [("thesis", THESIS, "ica", 100), ("thesis-program", PROGRAM, "none", 32)],
)
def test_the_replications_have_their_stated_values(preset, name, transfer, whitening, crop):
    settings = preset(name)
    assert settings.transfer.model_dump(include=set(transfer)) == transfer
    for dataset in settings.datasets.values():
        assert (dataset.patches, dataset.size, dataset.whitening) == (100_000, 32, whitening)
    assert settings.datasets["images"].crop == crop
    audio = settings.datasets["audio"]
    assert (audio.seconds, audio.min_hz, audio.max_hz) == (0.5, 50, 10_000)


def test_the_full_study_has_the_thesis_size_and_every_control(preset):
    settings = preset("full")
    assert [(d.patches, d.whitening) for d in settings.datasets.values()] == [(100_000, "zca")] * 2
    assert (settings.transfer.seeds, settings.transfer.hidden) == (20, (256, 64, 16))
    assert settings.transfer.epochs_per_layer == 24
    assert settings.transfer.curricula == THESIS["curricula"]
    assert len(settings.controls.surrogates) == 3 and settings.controls.curricula


@pytest.mark.parametrize("name", ["thesis", "thesis-program", "full"])
def test_nothing_of_the_quick_study_shows_through_a_preset(preset, checkout, name):
    alone = resolve([read_config(checkout / f"config/{name}.yaml")])
    over = preset(name)
    assert (over.datasets, over.transfer) == (alone.datasets, alone.transfer)


def test_the_quick_study_has_five_seeds_and_whitens(preset):
    settings = preset("config")
    assert settings.transfer.seeds >= 5
    assert {dataset.whitening for dataset in settings.datasets.values()} == {"zca"}


@pytest.mark.parametrize("name", ["deep", "mnist-autoencoder", "mnist-classifier"])
def test_a_training_preset_leaves_the_data_alone(preset, name):
    assert preset(name).datasets == preset("config").datasets
    assert preset(name) != preset("config")
