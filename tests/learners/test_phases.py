"""Rates, orders, switches and resuming, for every way to train."""

import numpy as np
import pytest

from crosswire.models.loop import resumable
from crosswire.models.schedules import WHOLE, phase_turns
from crosswire.models.trainer import Trainer, examples, next_phase, train_phase
from crosswire.settings.training import TrainingSettings

MODERN = {"warmup_steps": 20, "falling_rate": True, "reshuffle": True, "weight_decay": 0.01}
WAYS = {
    "joint": {"schedules": "joint", "activation": "gelu", "optimiser": "adam", **MODERN},
    "greedy": {"activation": "relu", "optimiser": "momentum", "tied": True, **MODERN},
    "fine-tuned": {"fine_tune_epochs": 2, "fine_tune_optimiser": "adam"},
    "rbm": {"layer": "rbm", "linear_code": True, "optimiser": "momentum", "fine_tune_epochs": 2},
    "classifier": {"classes": 3, "fine_tune_epochs": 3, "optimiser": "adam"},
}


@pytest.mark.parametrize("way", WAYS)
def test_resuming_after_every_turn_gives_the_same_bits(
    build, cpu, rows, way, tmp_path, monkeypatch
):
    data, whole = examples(cpu, rows, np.eye(3)[np.arange(43) % 3]), build((0, 1), **WAYS[way])
    expected = train_phase(whole, range(3), data)
    take, taken = Trainer.take, []

    def one_turn_a_life(trainer, turn):
        if taken and taken[-1][0] is trainer:
            raise KeyboardInterrupt
        taken.append((trainer, turn))
        take(trainer, turn)

    monkeypatch.setattr("crosswire.storage.CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Trainer, "take", one_turn_a_life)
    losses = None
    while losses is None:
        try:
            with resumable(tmp_path / "checkpoint") as loop:
                losses = train_phase(
                    resumed := build((0, 1), **WAYS[way]), range(3), data, loop=loop
                )
        except KeyboardInterrupt:
            assert len({turn for _, turn in taken}) == len(taken)
    assert len(taken) >= 3
    np.testing.assert_equal((resumed.state(), losses), (whole.state(), expected))


@pytest.mark.parametrize("way", WAYS)
def test_a_seed_trains_as_it_would_alone(build, cpu, rows, way):
    data = examples(cpu, rows, np.eye(3)[np.arange(43) % 3])
    both, alone = (train_phase(build(s, **WAYS[way]), range(2), data) for s in ((0, 1), (1,)))
    np.testing.assert_equal(both[1], alone[0])


def test_each_phase_has_its_own_fall_and_fine_tuning():
    keys = {"fine_tune_epochs": 2, "fine_tune_rate": 0.5, "falling_rate": True}
    settings = TrainingSettings(hidden=[3, 2], learning_rate=[1, 4], **keys)
    turns = [turn[1:] for turn in phase_turns(settings, "interleaved", range(6, 8), 1)]
    assert turns == [
        (0, 6, 1),
        (1, 6, 4),
        (0, 7, 0.5),
        (1, 7, 2),
        (WHOLE, 2, 0.5),
        (WHOLE, 3, 0.25),
    ]


@pytest.mark.parametrize("reshuffle", [False, True])
def test_every_pass_visits_every_row_and_may_take_a_new_order(build, cpu, rows, reshuffle):
    data = examples(cpu, rows)
    trainer = Trainer({"": build(reshuffle=reshuffle)}, {}, data, data, epoch_rows=30)
    passes = np.hstack([trainer.order(epoch) for epoch in range(5)])[0, :129].reshape(3, 43)
    assert (np.sort(passes) == np.arange(43)).all()
    assert len(np.unique(passes, axis=0)) == (3 if reshuffle else 1)


def test_a_switch_shrinks_and_perturbs(build, cpu):
    stack = build(hidden=[200], shrink=0.4, perturb=0.1)
    learned = stack.learned()
    np.testing.assert_equal(next_phase(cpu, stack.design, learned, 0).learned(), learned)
    before, after = (
        state["layer1.encoder"].ravel()
        for state in (learned, next_phase(cpu, stack.design, learned, 1).learned())
    )
    added = after - 0.4 * before
    assert added.std() == pytest.approx(0.1 * before.std(), rel=0.05)
    assert abs(np.corrcoef(added, before)[0, 1]) < 0.08


def test_rbm_layers_stay_tied_until_fine_tuning(build, cpu, rows):
    for epochs in (0, 1):
        stack = build(layer="rbm", fine_tune_epochs=epochs)
        train_phase(stack, range(2), examples(cpu, rows))
        weights = stack.layers[1].weights
        assert np.array_equal(weights.encoder, weights.decoder) == (not epochs)


@pytest.mark.parametrize("activation", ["gelu", "relu"])
def test_paired_weights_start_as_a_random_projection(build, cpu, rows, activation):
    stack = build(hidden=[8, 6, 2], activation=activation, init="paired", corruption=0)
    inputs = cpu.array(rows)[None]
    through = lambda signal: stack.decode(stack.encode(signal))  # noqa: E731
    once = through(inputs)
    np.testing.assert_allclose(through(-3 * inputs), -3 * once, atol=1e-5)
    np.testing.assert_allclose(through(once), once, atol=1e-5)
    assert np.linalg.matrix_rank(once[0], 1e-4) == 2
