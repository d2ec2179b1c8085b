import numpy as np
import pytest

from crosswire import compute
from crosswire.data.layout import Layout
from crosswire.data.whitening import Whitener
from crosswire.errors import InputError
from crosswire.models.autoencoder import Autoencoder
from crosswire.models.learner import Design, create
from crosswire.models.schedules import Turn
from crosswire.models.stack import layer_weights
from crosswire.models.trainer import Trainer, examples
from crosswire.settings.training import TrainingSettings
from crosswire.transfer import training
from crosswire.transfer.baselines import baselines
from crosswire.transfer.diagnostics import diagnose_block, diagnose_layer, structureless
from crosswire.transfer.plan import course_of
from crosswire.transfer.runs import Run, load_block
from crosswire.transfer.scoring import score_block

SETTINGS = TrainingSettings(hidden=[13, 7, 3], batch_size=5, learning_rate=[0.1, 0.5, 0.5])
WIDTH = 19


@pytest.fixture
def folders(tmp_path):
    generator = np.random.default_rng(0)
    for name, scale in [("a", 1), ("b", 0.5), ("wide", 9)]:
        (tmp_path / name).mkdir()
        for split, rows in [("train", 53), ("valid", 11), ("test", 17)]:
            values = scale * generator.random((rows, WIDTH), np.float32)
            np.save(tmp_path / name / f"{split}.npy", values)
        Whitener.fit(lambda rows=values: [rows], "none", 0).save(tmp_path / name / "whitener.npz")
        Layout((WIDTH,), "t").save(tmp_path / name)
    return tmp_path


def train(folders, curriculum, epochs=5, seeds=(0, 1), settings=SETTINGS, **options):
    course, start = course_of(curriculum, epochs, cut=settings.phases_can_be_cut), None
    for stop in range(1, len(course) + 1):
        output, data = folders / f"{stop}.npz", folders / course[stop - 1].dataset
        checkpoint = folders / "checkpoint"
        training.train_stage(
            course[:stop], seeds, settings, data, False, start, output, checkpoint, "cpu", **options
        )
        start = output
    return start


def train_alone(folders, schedule, phases, seed):
    """The schedule as the thesis words it, with nothing shared and nothing kept between epochs."""
    backend = compute.select("cpu")
    design, learned = Design(SETTINGS, schedule, (seed,), (WIDTH,), "sigmoid"), {}
    epochs_taken, losses = [0, 0, 0], []
    for name, epochs in phases:
        splits = [np.load(folders / name / f"{split}.npy") for split in ("train", "valid")]
        depths = [0, 1, 2] * epochs
        for depth in sorted(depths) if schedule == "layerwise" else depths:
            stack, noted = create(backend, design, learned), np.zeros((1, 3, 9, 2))
            data = (examples(backend, rows) for rows in splits)
            turn = Turn(schedule, depth, epochs_taken[depth], SETTINGS.learning_rates[depth])
            Trainer({schedule: stack}, {schedule: noted}, *data).take(turn)
            losses.append([depth + 1, *noted[0, depth, turn.epoch]])
            learned = stack.learned()
            epochs_taken[depth] += 1
    return layer_weights(learned), losses


@pytest.mark.parametrize("schedule", ["interleaved", "layerwise"])
@pytest.mark.parametrize(
    ("curriculum", "phases"),
    [
        ("a", [("a", 5)]),
        ("b+a", [("b", 2), ("a", 3)]),
        ("a+a", [("a", 2), ("a", 3)]),
        ("rest+a", [("a", 3)]),
        ("a+b+a", [("a", 1), ("b", 1), ("a", 3)]),
    ],
)
def test_shared_work_equals_a_run_alone_bit_for_bit(folders, schedule, curriculum, phases):
    run = load_block(train(folders, curriculum)).run(schedule, 1)
    weights, losses = train_alone(folders, schedule, phases, seed=1)
    np.testing.assert_equal(run.layers, [[values[0] for values in layer] for layer in weights])
    assert [[r["layer"], r["train_error"], r["valid_error"]] for r in run.curves()] == losses


@pytest.mark.parametrize("schedule", ["interleaved", "layerwise", "joint"])
@pytest.mark.parametrize(
    "keys", [{}, {"optimiser": "adam", "shrink": 0.5}, {"fine_tune_epochs": 1}]
)
@pytest.mark.parametrize("curriculum", ["a", "b+a"])
def test_a_schedule_does_not_depend_on_the_others(folders, schedule, keys, curriculum):
    keys = {"schedules": ("interleaved", "layerwise", "joint"), "learning_rate": (0.05,), **keys}
    every = SETTINGS.model_copy(update=keys)
    both = load_block(train(folders, curriculum, settings=every))
    tuning = every.fine_tune_epochs * (schedule != "joint")
    only = every.model_copy(update={"schedules": (schedule,), "fine_tune_epochs": tuning})
    alone = load_block(train(folders, curriculum, settings=only))
    np.testing.assert_equal(alone.losses[schedule], both.losses[schedule])
    np.testing.assert_equal(alone.states[schedule], both.states[schedule])


def test_a_seed_depends_neither_on_its_block_nor_on_the_threads(folders):
    alone = load_block(train(folders, "b+a", seeds=[2]))
    path, tests = train(folders, "b+a", seeds=range(5), threads=3), {"a": folders / "a"}
    among = load_block(path).of_seeds([2])
    np.testing.assert_equal((among.states, among.losses), (alone.states, alone.losses))
    assert score_block(path, tests, "cpu", threads=3) == score_block(path, tests, "cpu")


def test_seeds_that_are_done_keep_their_places(folders):
    whole = load_block(train(folders, "a+rest", seeds=range(3)))
    done = train(folders, "a+rest", seeds=[1, 7]).rename(folders / "done.npz")
    grown = load_block(train(folders, "a+rest", seeds=range(3), done=[done]))
    np.testing.assert_equal(vars(grown), vars(whole))


@pytest.mark.parametrize("turns_survived", [1, 7, 12, 15, 20])
def test_resuming_repeats_nothing_and_gives_the_same_bits(folders, monkeypatch, turns_survived):
    whole = load_block(train(folders, "a+rest", epochs=6))
    monkeypatch.setattr("crosswire.storage.CHECKPOINT_SECONDS", 0)
    real_epoch, calls = Trainer.take, []

    def epoch(*arguments):
        calls.append(arguments)
        if len(calls) == turns_survived + 1:
            raise KeyboardInterrupt
        return real_epoch(*arguments)

    monkeypatch.setattr(Trainer, "take", epoch)
    with pytest.raises(KeyboardInterrupt):
        train(folders, "a+rest", epochs=6)
    resumed = load_block(train(folders, "a+rest", epochs=6))
    np.testing.assert_equal((resumed.states, resumed.losses), (whole.states, whole.losses))
    assert len(calls) == 2 * 15 + 1
    assert not (folders / "checkpoint").exists()


@pytest.mark.parametrize("epoch_rows", [20, 53, 120])
def test_a_source_is_worked_through_in_epochs_of_the_targets_length(
    folders, monkeypatch, epoch_rows
):
    orders, train_epoch = [], Autoencoder.train

    def spy(layer, data, order, *rest):
        orders.append(order[0])
        return train_epoch(layer, data, order, *rest)

    monkeypatch.setattr(Autoencoder, "train", spy)
    train(folders, "b+a+b", 9, [0], TrainingSettings(hidden=[4]), epoch_rows=epoch_rows)
    assert [len(order) for order in orders] == [epoch_rows] * 9
    visits = np.concatenate(orders[:3] + orders[6:])  # both of b's phases
    assert sorted(visits[:53]) == list(range(53))
    np.testing.assert_array_equal(visits, np.resize(visits[:53], len(visits)))


@pytest.mark.parametrize(("scaled", "factor"), [(True, 0.7), (False, 1)])
def test_upper_layers_train_on_codes_that_are_scaled_or_not(folders, monkeypatch, scaled, factor):
    inputs, train_epoch = [], Autoencoder.train

    def spy(layer, data, *rest):
        inputs.append(data[0])
        return train_epoch(layer, data, *rest)

    monkeypatch.setattr(Autoencoder, "train", spy)
    settings = TrainingSettings(hidden=[4, 2], schedules="layerwise", scale_unmasked=scaled)
    first = load_block(train(folders, "a", 1, [0], settings)).run("layerwise", 0).layers[0]
    sums = factor * inputs[0] @ first.encoder + first.encoder_bias
    np.testing.assert_allclose(inputs[1], 1 / (1 + np.exp(-sums)), atol=1e-5)


def test_divergence_names_the_layer_and_rate_and_writes_nothing(folders):
    settings = TrainingSettings(hidden=[13], learning_rate=1e6)
    with pytest.raises(InputError, match=r"layer 1 .* learning rate 1e\+06"):
        train(folders, "wide", settings=settings)
    assert not list(folders.glob("*.npz"))


def test_the_output_follows_the_data(folders):
    gentle = TrainingSettings(hidden=[5])
    assert load_block(train(folders, "wide", settings=gentle)).output == "linear"
    with pytest.raises(InputError, match="output: linear"):
        train(folders, "a+wide", settings=gentle)
    with pytest.raises(InputError, match="cross_entropy"):
        train(folders, "wide", settings=TrainingSettings(hidden=[5], loss="cross_entropy"))


def test_a_run_survives_storage(folders):
    run = load_block(train(folders, "b+a")).run("layerwise", 1)
    run.save(folders / "run.npz")
    loaded = Run.load(folders / "run.npz")
    np.testing.assert_equal(loaded.layers, run.layers)
    assert (loaded.schedule, loaded.seed, loaded.curves()) == ("layerwise", 1, run.curves())


def test_every_model_is_scored_and_diagnosed(folders):
    path = train(folders, "a")
    rows = score_block(path, {name: folders / name for name in "ab"}, "cpu")
    assert len({tuple(row.values())[:-1] for row in rows}) == len(rows) == 2 * 2 * 2 * 3
    assert len(diagnose_block(path, folders / "a", "cpu")) == 2 * 2 * 3


def test_baselines_match_scikit_learn(folders):
    from sklearn.decomposition import PCA

    fit, test = (np.load(folders / "a" / f"{split}.npy") for split in ("train", "test"))
    pca = PCA(3).fit(fit)
    rows = baselines("a", folders / "a", SETTINGS, False, [0, 1], "cpu")
    errors = {row["baseline"]: row["error"] for row in rows}
    for name, guess in [
        ("mean_patch", fit.mean(0)),
        ("pca", pca.inverse_transform(pca.transform(test))),
    ]:
        assert errors[name] == pytest.approx(np.square(test - guess).sum(1).mean(), rel=1e-4)
    assert errors["untrained"] > errors["mean_patch"]


def test_diagnostics_count_planted_units():
    code = np.random.default_rng(0).random((5000, 4), np.float32)
    code[:, 0] = 0.99
    decoder = np.ones((9, 4), np.float32)
    decoder[:, 1] = 0
    measures = diagnose_layer(code, np.ones((9, 4), np.float32), decoder)
    expected = {"unused": 0.5, "saturated": 0.25, "weight_norm": 3, "effective_rank": 3}
    assert measures == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("shape", [(6, 6), (36,), (19,)])
def test_the_dct_keeps_the_terms_that_are_strongest_in_training(tmp_path, shape):
    from scipy.fft import idctn

    generator, axes = np.random.default_rng(0), range(1, 1 + len(shape))
    Layout(shape, "yx" if len(shape) == 2 else "t").save(tmp_path)
    strength = np.ones(np.prod(shape))
    strength[[1, 7, 8]] = 9
    terms = {"train": strength * generator.normal(size=(400, len(strength)))}
    terms["test"] = strength[::-1] * generator.normal(size=(50, len(strength)))
    for split, values in terms.items():
        rows = idctn(values.reshape(-1, *shape), axes=axes, norm="ortho")
        np.save(tmp_path / f"{split}.npy", np.float32(rows.reshape(len(rows), -1)))
    errors = {
        row["baseline"]: row["error"]
        for row in baselines("a", tmp_path, SETTINGS, True, [0], "cpu")
    }
    lost = (terms["test"] - terms["train"].mean(0))[:, strength == 1]
    assert errors["dct"] == pytest.approx(np.square(lost).sum(1).mean(), rel=1e-4)


def test_filters_without_spatial_correlation_are_counted():
    generator = np.random.default_rng(0)
    noise, stripes = generator.normal(size=(3000, 16, 16)), generator.normal(size=(1000, 16, 1))
    filters = np.concatenate([noise, noise[:1000] + stripes]).reshape(-1, 256).T
    assert structureless(filters, Layout((16, 16), "yx")) == pytest.approx(0.75, abs=0.02)
