"""The fused kernels run only in place of the step that they were written for."""

import inspect
import sys

import numpy as np
import pytest

from crosswire.models import masked
from crosswire.models.network import Network
from crosswire.models.trainer import examples, train_phase


def test_the_fused_kernels_are_declared_for_the_present_step():
    assert masked.step_digest() == masked.FUSED_FOR, (
        "The step was edited, so training now avoids the fused kernels. Renew FUSED_FOR once "
        "tests/compute/test_autoencoder.py and test_cpu_kernels.py show that they agree with it."
    )


@pytest.mark.parametrize(
    ("keys", "fused"),
    [
        ({}, True),
        ({"tied": True, "falling_rate": True, "reshuffle": True}, True),
        ({"activation": "relu"}, False),
        ({"linear_code": True}, False),
        ({"optimiser": "momentum"}, False),
        ({"optimiser": "adam"}, False),
        ({"weight_decay": 0.1}, False),
        ({"warmup_steps": 3}, False),
        ({"layer": "rbm"}, False),
    ],
)
def test_only_the_thesiss_case_goes_to_its_kernel(build, cpu, rows, monkeypatch, keys, fused):
    calls = []
    monkeypatch.setattr(cpu, "denoising_epoch", lambda *arguments: calls.append(arguments))
    train_phase(build(hidden=[4], **keys), range(1), examples(cpu, rows))
    assert bool(calls) == fused


def test_an_edit_to_the_step_takes_effect(build, cpu, rows, monkeypatch):
    step, stack = Network.step, build()
    before = stack.learned()

    def standing_still(self, inputs, targets, objective, gates, optimiser, rate, total):
        step(self, inputs, targets, objective, gates, optimiser, 0 * rate, total)

    monkeypatch.setattr(Network, "step", standing_still)
    train_phase(stack, range(1), examples(cpu, rows))
    np.testing.assert_equal(stack.learned(), before)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"tied": True, "loss": "cross_entropy", "output": "sigmoid"},
        {"schedules": "joint", "optimiser": "adam", "activation": "gelu", "warmup_steps": 2},
    ],
)
def test_the_digest_covers_all_that_a_step_runs(build, cpu, rows, monkeypatch, keys):
    called, step = set(), masked.MaskedTraining.step
    listed = {function.__code__ for function in masked.step_functions()}

    def traced(*arguments, **named):
        sys.setprofile(lambda frame, event, _: event == "call" and called.add(frame.f_code))
        step(*arguments, **named)
        sys.setprofile(None)

    monkeypatch.setattr(masked.MaskedTraining, "step", traced)
    train_phase(build(**keys), range(1), examples(cpu, rows))
    folder = inspect.getfile(masked).removesuffix("masked.py")
    ours = {c for c in called if c.co_filename.startswith(folder) and "<" not in c.co_name}
    assert len(ours) > 8 and ours <= listed
