import pytest
import yaml

from crosswire.errors import InputError
from crosswire.settings.loading import read_config, resolve, variants


@pytest.fixture
def layers(checkout):
    return lambda text: [read_config(checkout / "config/config.yaml"), yaml.safe_load(text)]


def test_the_training_keys_default_to_the_deep_presets(layers, checkout):
    deep = read_config(checkout / "config/deep.yaml")
    settings = resolve([*layers("{}"), deep])
    for key in deep["transfer"].keys() - {"epochs_per_layer", "metric"}:
        assert getattr(settings.worth, key) == getattr(settings.transfer, key)


def test_the_pairs_default_to_table_1s_switches(layers):
    assert resolve(layers("{}")).worth_pairs() == [("audio", "images"), ("images", "audio")]
    others = "transfer: {curricula: [rest+audio, audio_matched_noise+audio, audio+images+audio]}"
    assert not resolve(layers(others)).worth_pairs()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("pairs: [images]", "worth.pairs: should each be a source and a target"),
        ("pairs: [image+audio]", "no data set called 'image'.*dead_leaves"),
        ("pairs: [images+pink_noise]", "no data set called 'pink_noise'"),
        ("pairs: [audio_phase_scrambled+audio]", "made of the rows that audio is tested on"),
        ("amounts: [1]", "worth.amounts: should be greater"),
        ("schedules: [joint, layerwise]", "takes one schedule"),
        ("loss: cross_entropy", "needs `loss: squared`"),
        ("sweep: {margin: [1, 2]}", "worth.sweep: 'margin' is not a training key"),
        ("sweep: {corruption: [0, 2]}", "worth.sweep: worth.corruption: should be less than 1"),
        (f"sweep: {{batch_size: {[*range(1, 66)]}}}", "65 combinations"),
    ],
)
def test_a_wrong_key_is_named(layers, keys, message):
    with pytest.raises(InputError, match=message):
        list(variants(layers(f"worth: {{{keys}}}")))


def test_a_point_of_a_sweep_has_the_defaults_that_go_with_it(layers):
    swept = "{sweep: {activation: [sigmoid, gelu]}}"
    found = [each.settings for each in variants(layers(f"{{transfer: {swept}, worth: {swept}}}"))]
    assert [each.transfer.init_gain for each in found[:2]] == [0.1, 1]
    assert [(s.worth.init, s.worth.spread) for s in found[2:]] == [("uniform", 1), ("paired", 0.03)]
