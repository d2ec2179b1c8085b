"""Everything above the primitives, on the CUDA back end against the CPU."""

from types import SimpleNamespace

import numpy as np
import pytest

from crosswire import storage
from crosswire.association.general import train_channel, train_memories
from crosswire.association.judge import train_judges
from crosswire.association.norms import Norms
from crosswire.association.pairing import Splits
from crosswire.association.senses import Sense
from crosswire.association.studies import STUDIES
from crosswire.data.digits import Digits
from crosswire.data.layout import Layout
from crosswire.data.whitening import Whitener
from crosswire.models.draws import Draws
from crosswire.models.learner import Design, create
from crosswire.models.likelihood import Annealing, exact_log_partition
from crosswire.models.loop import resumable
from crosswire.models.rbm import RBM
from crosswire.models.trainer import examples, train_phase
from crosswire.report.tables import read_table
from crosswire.settings.association import AssociationSettings
from crosswire.settings.memory import GeneralSettings, RBMSettings
from crosswire.settings.training import TrainingSettings
from crosswire.settings.worth import WorthSettings
from crosswire.worth.contest import Contest
from crosswire.worth.search import Entry, Trial
from crosswire.worth.starts import Start
from crosswire.worth.target import Part, Sample

# A loop runs its first epoch, records the second and replays the third.
BRIEF = {"batch_size": 8, "epochs": 3}
MEMORY = {"hidden": [4], "top_units": 4, "channel": BRIEF, "top": BRIEF, "backfit": BRIEF}
NETWORK = {"hidden": [4], **BRIEF}
MEMORIES = {"dla": MEMORY, "dla_tuned": MEMORY}
EXAMPLES = {"examples": {"train": 2, "valid": 2, "test": 2}}
COMPARISON = {"models": {**MEMORIES, "backprop": NETWORK, "backprop_tuned": NETWORK}, **EXAMPLES}
SETTINGS = AssociationSettings(
    **COMPARISON,
    pairs=[[0, 1]],
    judges={"judge": NETWORK, "second_judge": NETWORK},
    noise=COMPARISON,
    unpaired={"examples": 2, "dla": MEMORY},
    speech=MEMORIES | EXAMPLES,
    senses={"few": 2, "examples": {"train": 3, "valid": 2, "test": 2}, "dla": MEMORY},
)


def prepare(backend, folder):
    """Two made-up digits in each sense, and their judges."""
    data, place = {}, np.arange(48)
    for seed, kind in enumerate(("writing", "speech")):
        pictures = np.random.default_rng(seed).integers(256, size=(48, 4, 4), dtype=np.uint8)
        speakers = np.array(["a", "b", "c"])[place % 3]
        digits = Digits(pictures, (place % 2).astype(np.uint8), place < 8, speakers)
        data[kind], data[f"{kind}_judges"] = folder / f"{kind}.npz", folder / kind
        digits.save(data[kind])
        train_judges(digits, kind, SETTINGS.judges, Draws(backend, [0]), folder / kind)
    return data


@pytest.fixture(scope="module")
def prepared(card, cpu, tmp_path_factory):
    return {each: prepare(each, tmp_path_factory.mktemp("digits")) for each in (card, cpu)}


@pytest.mark.parametrize("study", STUDIES)
def test_an_association_study_scores_as_on_the_cpu(prepared, study, tmp_path):
    tables = []
    for backend, data in prepared.items():
        STUDIES[study](SETTINGS, data, Draws(backend, [0, 1]), tmp_path / backend.name)
        tables.append(read_table(tmp_path / backend.name / "scores.csv", ["value"]))
    found, expected = tables
    assert found.drop(columns="value").equals(expected.drop(columns="value"))
    np.testing.assert_allclose(found["value"], expected["value"], rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("gaussian", [False, True])
def test_persistent_chains_resume_and_match_the_cpu(card, cpu, gaussian, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "CHECKPOINT_SECONDS", 0)
    rows = np.random.default_rng(0).random((1, 11, 6))

    def trained(draws, epochs):
        settings = RBMSettings(
            epochs=epochs, learning_rate=0.05, batch_size=8, gibbs_steps=2, persistent=True
        )
        machine = RBM.initial(draws, 6, 5, gaussian).fit(draws.backend.array(rows), settings, draws)
        return draws.backend.host(machine.weights)

    with pytest.raises(KeyboardInterrupt), resumable(tmp_path / "saved") as loop:
        trained(Draws(card, [0, 1], loop=loop), 1)
        raise KeyboardInterrupt
    assert any((tmp_path / "saved").iterdir())
    with resumable(tmp_path / "saved") as loop:
        resumed = trained(Draws(card, [0, 1], loop=loop), 4)
    np.testing.assert_allclose(resumed, trained(Draws(cpu, [0, 1]), 4), atol=1e-5)


@pytest.mark.parametrize("method", ["zca", "pca", "ica"])
def test_whitening_matches_the_cpu(card, method):
    generator = np.random.default_rng(0)
    rows = np.float32(generator.laplace(size=(3000, 6)) @ generator.normal(size=(6, 6)))
    found, expected = (
        Whitener.fit(lambda: np.array_split(rows, 2), method, 0.01, xp).transform(rows)
        for xp in (card.xp, np)
    )
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize(
    "keys",
    [
        {"schedules": "joint", "activation": "gelu", "optimiser": "adam", "warmup_steps": 50},
        {"schedules": "joint", "activation": "relu", "optimiser": "momentum", "tied": True},
        {"layer": "rbm", "linear_code": True, "fine_tune_epochs": 1, "fine_tune_optimiser": "adam"},
        {"classes": 3, "fine_tune_epochs": 1, "falling_rate": True},
    ],
)
def test_each_way_to_train_a_stack_matches_the_cpu(card, cpu, keys, monkeypatch):
    monkeypatch.setattr("crosswire.compute.cuda.replay.STEPS_A_REPLAY", 2)  # 3 stretches an epoch
    rows, labels = np.random.default_rng(0).random((26, 6)), np.eye(3)[np.arange(26) % 3]
    own = {key: value for key, value in keys.items() if key != "classes"}
    settings = TrainingSettings(hidden=[5, 3], batch_size=4, learning_rate=0.01, **own)
    design = Design(settings, settings.schedules[0], (0, 1), (6,), "linear", keys.get("classes", 0))
    found, expected = learners = [create(backend, design) for backend in (card, cpu)]
    losses = [
        train_phase(each, range(2), examples(each.backend, rows, labels)) for each in learners
    ]
    np.testing.assert_allclose(*losses, rtol=1e-4)
    for name, values in expected.learned().items():
        np.testing.assert_allclose(found.learned()[name], values, atol=2e-5, err_msg=name)


def test_a_module_on_the_cuda_back_end_matches_the_cpu(card, cpu, checkout):
    pytest.importorskip("torch")
    module = f"{checkout}/config/convolutional.py:Net"
    settings = TrainingSettings(module=module, schedules="joint", batch_size=4, learning_rate=1e-4)
    rows, design = (
        np.random.default_rng(0).random((10, 64)),
        Design(settings, "joint", (0,), (8, 8), "linear"),
    )
    losses = [train_phase(create(b, design), range(2), examples(b, rows)) for b in (card, cpu)]
    np.testing.assert_allclose(*losses, rtol=1e-3)


def test_matching_and_likelihoods_match_the_cpu(card, cpu):
    rows, found = np.random.default_rng(0).random((12, 6), np.float32), []
    settings = GeneralSettings(**MEMORY, tuning=BRIEF, matching={"units": 3, **BRIEF})
    senses = [Sense(name, "values", (6,)) for name in "ab"]
    for backend in (card, cpu):
        draws, data = Draws(backend, [0]), backend.array(rows)[None]
        channels = [train_channel(sense, rows, settings, draws) for sense in senses]
        splits = [Splits(data, data, data)] * 2
        memory = train_memories(senses, channels, splits, settings, draws)["dla_tuned"]
        annealing = Annealing(memory.top, np.full(8, 0.5), draws.keys(), steps=3)
        totals = exact_log_partition(memory.top), annealing.log_partition(2)
        confidence = Norms.of(memory, [data, data]).agreements[:, 50]
        found.append([*backend.host(memory.signature(data, 0, data)).ravel(), *totals, *confidence])
    np.testing.assert_allclose(*found, atol=0.01)


@pytest.mark.parametrize("classes", [0, 2])
def test_a_worth_contest_matches_the_cpu(card, cpu, classes):
    # Paired weights have gradients of zero at first, whose rounding Adam would magnify.
    generator = np.random.default_rng(0)
    settings = WorthSettings(hidden=[6, 2], init="uniform").training
    target = SimpleNamespace(layout=Layout((5,), "t"), classes=classes)

    def part(count):
        rows = generator.standard_normal((count, 5), np.float32)
        return Part(rows, np.intp(rows[:, 0] > 0) * (classes > 0))

    samples = {n: Sample(part(9), part(4), part(6 + n), np.ones(5, np.float32)) for n in (0, 1)}
    designs = [Design(settings, "joint", (n,), (5,), "linear", classes) for n in samples]
    states = [{k: a[0] for k, a in create(cpu, each).learned().items()} for each in designs]
    starts = [Start("fresh", n, n, state) for n, state in enumerate(states)]
    entries = [Entry(0, (0, 0, 0, 1)), Entry(1, (1, -1, 2, 1)), Entry(1, (1, 0, 0, 0))]
    found = []
    for backend in (card, cpu):
        contest = Contest(backend, settings, 0.3, target, samples, starts)
        valid = contest(5, entries)
        # Only one of start 1's two runs leads and is kept, so the other is run again.
        found.append([*valid, *(contest.test_error(Trial(s, 5, p, 0)) for s, p in entries)])
    np.testing.assert_allclose(*found, rtol=1e-3)
