from itertools import permutations

import numpy as np
import pytest

from crosswire.association import contenders
from crosswire.association.memory_file import StoredMemory, save_memories
from crosswire.association.pairing import pair_templates
from crosswire.association.router import train_router
from crosswire.association.scoring import Scoreboard, template_judges
from crosswire.association.templates import TEMPLATES
from crosswire.settings.association import NoiseSettings

SETTINGS = NoiseSettings(flipped=0.05)
TRIPLES = [[1, 2, 3], [4, 5, 6], [7, 0, 9]]


@pytest.fixture(scope="module")
def trained(draws):
    own = draws(0, 1)
    pairing = pair_templates(TRIPLES, SETTINGS, own)
    dla, tied = contenders.paper_memory(pairing, SETTINGS.models.dla, own)
    tuned = contenders.tuned_memory(pairing, SETTINGS.models.dla_tuned, own)
    return pairing, {"dla": dla, "dla_tuned": tuned}, tied


@pytest.mark.parametrize("name", ["dla", "dla_tuned"])
def test_any_of_three_channels_recalls_the_others(trained, name):
    pairing, memories, _ = trained
    for source, target in permutations(range(3), 2):
        recalled = memories[name].recall(pairing.splits[source].test, source, target)
        wanted = np.tile(TEMPLATES[pairing.digits[:, target]].reshape(3, -1), (20, 1))
        assert (recalled.round() == wanted).all(-1).mean() > 0.9


def test_backfitting_moves_only_the_recognition_weights_into_the_top(trained):
    _, memories, tied = trained
    moved = [
        not np.array_equal(after.weights, before.weights)
        for after, before in zip(memories["dla"].paths[0].layers, tied.paths[0].layers, strict=True)
    ]
    assert moved == [False, False, True, False]
    assert np.array_equal(memories["dla"].top.weights[:, :50], tied.paths[0].layers[2].weights)


def test_a_stored_memory_recalls_as_its_repeat_did(trained, draws, tmp_path):
    pairing, memories, _ = trained
    save_memories(
        tmp_path, memories, train_router(pairing, draws(0, 1)), pairing, SETTINGS.models, 0
    )
    cue = pairing.splits[1].test
    for name, memory in memories.items():
        stored = StoredMemory.load(tmp_path / f"{name}.npz", draws().backend)
        assert np.array_equal(stored.memory.recall(cue[:1], 1, 2), memory.recall(cue, 1, 2)[:1])
        assert (stored.router(cue[:1]) == 1).mean() > 0.9


def test_metrics_of_known_outputs(draws):
    pairing = pair_templates([[1, 2], [3, 4]], SETTINGS, draws())
    board = Scoreboard(draws(), [template_judges(draws().backend)] * 2)

    def faded_first_digit(cue, source, target):
        return np.broadcast_to(
            0.75 * TEMPLATES[pairing.digits[0, target]].ravel(), cue.shape
        ).copy()

    board.add("faded", faded_first_digit, pairing)
    board.add("copy", contenders.nearest_neighbour(pairing, draws().backend), pairing)
    board.add_real(pairing)
    found = {(row["model"], row["direction"], row["metric"]): row["value"] for row in board.rows}
    expected = {
        ("faded", "1->2", "accuracy"): 1,
        ("faded", "3->4", "accuracy"): 0,
        ("faded", "2->1", "grey"): 0.25,
        ("faded", "2->1", "diversity"): 0,
        ("faded", "1->2", "rmse"): 0.25 * np.sqrt(TEMPLATES[2].mean()),
        ("faded", "1->2", "rmse_thresholded"): 0,
        ("copy", "4->3", "nearest_training"): 0,
        ("real", "4->3", "diversity"): 1,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)
