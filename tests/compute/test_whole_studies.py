"""Everything above the primitives, on the CUDA back end against the CPU."""

import numpy as np
import pytest

from crosswire import storage
from crosswire.association.judge import train_judges
from crosswire.association.resuming import resumable
from crosswire.association.studies import STUDIES
from crosswire.data.digits import Digits
from crosswire.data.whitening import Whitener
from crosswire.models.draws import Draws
from crosswire.models.rbm import RBM
from crosswire.report.tables import read_table
from crosswire.settings.association import AssociationSettings, RBMSettings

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

    with pytest.raises(KeyboardInterrupt), resumable(card, tmp_path / "saved") as epochs:
        trained(Draws(card, [0, 1], epochs=epochs), 1)
        raise KeyboardInterrupt
    assert any((tmp_path / "saved").iterdir())
    with resumable(card, tmp_path / "saved") as epochs:
        resumed = trained(Draws(card, [0, 1], epochs=epochs), 4)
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
