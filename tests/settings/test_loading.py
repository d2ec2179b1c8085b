import pytest

from crosswire.errors import InputError
from crosswire.settings.loading import read_config, resolve
from crosswire.settings.study import Settings


@pytest.fixture
def load(checkout, tmp_path):
    """The settings that a config file with this content gives, over the quick study."""

    def load(content):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return resolve([read_config(checkout / "config/config.yaml"), read_config(path)])

    return load


CLEAN = """
datasets:
  images:
    whitening: pca
    patches: 20000
transfer:
  learning_rate: 0.001
"""


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", "'0.001'"),
        CLEAN.replace("0.001", "[.001, 1E-3, 0.0010]"),
        CLEAN.replace("20000", "2e4"),
        CLEAN.replace("20000", "20_000"),
        CLEAN.replace("20000", "020000"),  # not octal
        CLEAN.replace("pca", "PCA"),
        CLEAN.replace("    whitening", "    kind: Images\n    whitening"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN + "  schedules: [Layerwise, interleaved]\n  tied: no\n",
        CLEAN + "report:\n#  seed: 1\n",
    ],
)
def test_spellings_give_the_clean_result(load, content):
    assert load(content) == load(CLEAN) != load("")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("transfer: {learning_rte: 1}", "transfer.learning_rte: .* did you mean learning_rate"),
        ("transfer: {epochs: 1}", "did you mean epochs_per_layer"),
        ("datasets: {images: {color: true}}", "did you mean colour"),
        ("association: {noise: {models: {dla: {top_unit: 1}}}}", "did you mean top_units"),
        ("activations: relu", "activations: unknown key$"),
        ("worth: {recording: a}", "recording: unknown key$"),
        ("seeds: 3", "seeds: unknown key here; check its indentation"),
        ("datasets: {images: {max_hz: 4000}}", "datasets.images.max_hz: unknown key here"),
        ("datasets: {images: {whitening: zac}}", "datasets.images.whitening: .*'zca'.*'zac'"),
        ("datasets: {more: {source: x}}", "datasets.more.kind: should be one of images"),
        ("datasets: {images: {kind: array}}", "datasets.images.source: is missing"),
        ("datasets: {images: ~/Photos}", "datasets.images: should hold keys"),
        ("datasets: {a/b: {kind: array, source: x}}", "datasets.a/b: a name should be"),
        ("datasets: {rest: {kind: array, source: x}}", "datasets.rest: is the phase"),
        ("datasets: {audio: {whitening: none}}", "transfer.curricula: .* whitened and unwhitened"),
        ("device:", r"device: .*\(found nothing\)"),
        ("transfer: {seeds: 0}", "transfer.seeds: .* 1"),
        ("transfer: {seeds: 2.5}", "transfer.seeds: "),
        ("transfer: {seeds: yes}", "transfer.seeds: should be a number"),
        ("transfer: {seeds: }", r"transfer.seeds: .*\(found nothing\)"),
        ("transfer: {seeds: 1e9}", "transfer.seeds: .* 1000"),
        ("transfer:\n  learning_rate: 0,001", "transfer.learning_rate: should be a number"),
        ("transfer: {learning_rate: nan}", "transfer.learning_rate: .* finite"),
        ("transfer: {learning_rate: [1, 2]}", "transfer.learning_rate: .* 3 layers"),
        ("transfer: {corruption: 30}", "transfer.corruption: .* less than 1"),
        ("transfer: {hidden: [1000000]}", "transfer.hidden: .* 16384"),
        ("transfer: {hidden: [1,024, 64]}", "1,024 could be one number or two"),
        ("transfer: {hidden: [2,500]}", "2,500 could be one number or two"),
        ("transfer: {hidden: [8, 4], learning_rate: [1,05]}", "1,05 could be one number or two"),
        (f"transfer: {{curricula: [{'audio+' * 64}images]}}", "transfer.curricula: .* 64 phases"),
        ("transfer: {hidden: []}", "transfer.hidden: should list at least 1"),
        ("transfer: {curricula: [image]}", "transfer.curricula: .* 'image', only images, audio"),
        ("transfer: {curricula: [images+]}", "transfer.curricula: should be data set names"),
        ("transfer: {loss: cross_entropy}", "transfer.loss: .* whitened"),
        ("transfer: {epochs_per_layer: 1}", "transfer.epochs_per_layer: .* 2 phases"),
        ("controls: {matrix: [video]}", "controls.matrix: .* 'video'"),
        ("report: {seed: 99}", "report.seed: "),
        ("transfer: {seeds: 2}\ntransfer: {tied: true}", "'transfer' is given twice"),
        ("transfer:\n\tseeds: 2", "mine.yaml.* line 2"),
        ("just words", "mine.yaml should hold lines"),
    ],
)
def test_a_mistake_gives_one_message_that_names_it(load, content, message):
    with pytest.raises(InputError, match=f"(?s){message}") as refusal:
        load(content)
    assert "mine.yaml" in str(refusal.value) or "\n" not in str(refusal.value)


def test_a_list_needs_no_spaces_where_it_is_plain(load):
    assert load("transfer: {hidden: [512,256,128,8,4]}").transfer.hidden == (512, 256, 128, 8, 4)


def test_another_kind_drops_the_old_kinds_keys(checkout):
    layers = [
        read_config(checkout / "config/config.yaml"),
        {"datasets": {"audio": {"max_hz": 4000, "patches": 50}}},
        {"datasets": {"audio": {"kind": "array", "source": "x.npy"}}},
    ]
    assert resolve(layers).datasets["audio"].patches > 50


def test_the_sample_speechs_band_limit_stays_with_it(load):
    assert load("").datasets["audio"].max_hz < 10_000
    assert load("datasets: {audio: {source: 2024}}").datasets["audio"].max_hz == 10_000


def test_inherited_rates_follow_another_depth(checkout):
    base = [read_config(checkout / "config/config.yaml"), {"transfer": {"hidden": [8, 4, 2]}}]
    base.append({"transfer": {"learning_rate": [1, 2, 3]}})
    for hidden, rates in [(8, (1,)), ([8, 4], (1, 2)), ([8, 6, 4, 2], (1, 2, 3, 3))]:
        settings = resolve([*base, {"transfer": {"hidden": hidden}}])
        assert settings.transfer.learning_rates == rates


def test_settings_survive_the_trip_to_a_cluster_job(load):
    settings = load(CLEAN)
    dumped = settings.model_dump(mode="json")
    assert Settings.model_validate(dumped).model_dump(mode="json") == dumped


def test_every_key_is_documented(checkout, load):
    manual = (checkout / "config/README.md").read_text()
    settings = load("datasets: {twin: {kind: derived, of: audio, transform: matched_noise}}")
    sections = [settings.transfer, settings.controls, settings.report, *settings.datasets.values()]
    sections += [settings.worth, settings.worth.search]
    keys = {key for section in [settings, *sections] for key in type(section).model_fields}
    assert {key for key in keys if f"`{key}`" not in manual} == set()


@pytest.mark.parametrize(
    ("keys", "optimiser", "rates", "gain"),
    [
        ("optimiser: SGD, activation: sigmoid", "sgd", 3, 0.1),
        ("schedules: [joint, layerwise]", "sgd", 3, 0.1),
        ("optimiser: adam", "adam", 1, 4),
        ("activation: gelu", "sgd", 1, 1),
        ("schedules: [Joint], activation: gelu", "adam", 1, 1),
        ("schedules: joint, optimiser: sgd", "sgd", 1, 4),
        ("module: 'model.py:Net'", "adam", 1, 4),
        ("layer: rbm", "sgd", 1, 0.25),
    ],
)
def test_rates_are_inherited_only_by_their_way_of_training(load, keys, optimiser, rates, gain):
    found = load(f"transfer: {{{keys}}}").transfer
    assert (found.optimiser, len(set(found.learning_rate)) > 1, found.init_gain) == (
        optimiser,
        rates > 1,
        gain,
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("module: model.py", "a file and a class"),
        ("module: 'model.py:Net', schedules: layerwise", "needs `schedules: joint`"),
        ("learner: forest", "should be one of module, stack"),
        ("metric: best", "should be one of stack, stack_clean, top_layer"),
        ("layer: rbm, corruption: 0.3", "corruption: 0"),
        ("layer: rbm, schedules: joint", "interleaved or layerwise"),
        ("schedules: joint, fine_tune_epochs: 2", "interleaved or layerwise"),
        ("schedules: joint, learning_rate: [1, 2, 3]", "should be one value"),
    ],
)
def test_training_keys_that_would_be_ignored_are_refused(load, keys, message):
    with pytest.raises(InputError, match=message):
        load(f"transfer: {{{keys}}}")
