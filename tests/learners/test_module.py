"""The user's own PyTorch module."""

import numpy as np
import pytest

from crosswire import tidy
from crosswire.errors import InputError
from crosswire.estimators.trained import load_run
from crosswire.models.trainer import examples, next_phase, train_phase

pytest.importorskip("torch")

NET = """\
import torch
from parts import WIDTHS

class Net(torch.nn.Module):
    def __init__(self, shape):
        super().__init__()
        hidden = torch.nn.LazyLinear(WIDTHS["code"])
        self.up = torch.nn.Sequential(torch.nn.Dropout(0.1), hidden, torch.nn.BatchNorm1d(3))
        self.down = torch.nn.Linear(WIDTHS["code"], shape[0])

    def encode(self, x):
        return self.up(x)

    def decode(self, code):
        return self.down(code)
"""


def write(folder, text=NET):
    (folder / "model.py").write_text(text, encoding="utf-8-sig")
    (folder / "parts.py").write_text('WIDTHS = {"code": 3}\n')
    return {"module": f"{folder}/model.py:Net", "schedules": "joint"}


@pytest.mark.parametrize("optimiser", ["sgd", "momentum", "adam"])
def test_a_module_resumes_bit_for_bit(build, cpu, rows, tmp_path, optimiser):
    keys, data = write(tmp_path) | {"optimiser": optimiser, "warmup_steps": 12}, examples(cpu, rows)
    whole, halted, resumed = (build((0, 1), **keys) for _ in range(3))
    losses = train_phase(whole, range(2), data)
    train_phase(halted, range(1), data)
    resumed.restore(halted.state())
    train_phase(resumed, range(1, 2), data)
    np.testing.assert_equal(resumed.state(), whole.state())
    alone = train_phase(build((1,), **keys), range(2), data)
    assert np.array_equal(alone[0], losses[1]) and not np.array_equal(*losses)


def test_a_module_trains_as_the_stack_of_its_shape_does(build, cpu, rows, tmp_path):
    linear = NET.replace("torch.nn.Dropout(0.1), hidden, torch.nn.BatchNorm1d(3)", "hidden")
    shared = {"optimiser": "adam", "weight_decay": 0.1, "warmup_steps": 5, "falling_rate": True}
    module = build(**write(tmp_path, linear), **shared)
    stack = build(schedules="joint", hidden=[3], linear_code=True, **shared)
    start = module.learned()
    stack.restore(
        {
            "layer1.encoder": start["module.up.0.weight"].mT,
            "layer1.encoder_bias": start["module.up.0.bias"],
            "layer1.decoder": start["module.down.weight"],
            "layer1.decoder_bias": start["module.down.bias"],
        }
    )
    data = examples(cpu, rows)
    curves = [train_phase(learner, range(4), data, data) for learner in (module, stack)]
    np.testing.assert_allclose(*curves, rtol=1e-5)
    np.testing.assert_allclose(module.error(data.rows), stack.error(data.rows), rtol=1e-5)


def test_a_switch_shrinks_parameters_and_not_running_statistics(build, cpu, tmp_path):
    module = build(**write(tmp_path), shrink=0.5)
    before = module.learned()
    for name, after in next_phase(cpu, module.design, before, 1).learned().items():
        np.testing.assert_equal(after, before[name] * (1 if "buffer" in name else 0.5))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("self.up(x)", "self.up(y)", r"model.py, line 12, in encode: `return self.up\(y\)`: NameE"),
        ("shape[0])", "shape[0]", r"cannot read .*model.py.*line 9"),
        ('"code"], shape', '"code"] + 1, shape', r"line 15, in decode.*cannot be multiplied"),
        ("shape[0]", "5", r"decode gives the shape \(2, 5\) for inputs of \(2, 12\)"),
        ("def decode", "def forward", "has no method decode"),
        ("self.up(x)", "self.up(x), x", "should give one tensor"),
        ("class Net", "class Network", "defines no Net"),
        (
            "import torch",
            "import torch, not_installed",
            "line 1, .*No module named 'not_installed'",
        ),
    ],
)
def test_a_mistake_is_reported_with_its_line(build, tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        build(**write(tmp_path, NET.replace(old, new)))


def test_a_study_of_a_module_has_its_tables_and_follows_its_files(study):
    write(study.path)
    study.configure(transfer={"module": "model.py:Net", "batch_size": 32})
    study.run("results/table1.csv", "results/figures/figure9.png", "--cores", 2)
    assert [row["contrast"] for row in tidy.read_csv(study / "results/table1.csv")] == ["9-10"]
    rows = np.load(study / "results/data/images/test.npy")
    model = load_run(study / "results", device="cpu")
    assert model.transform(rows).shape == (len(rows), 3)
    assert model.inverse_transform(model.transform(rows)).shape == rows.shape
    assert not study.plan()

    (study / "parts.py").write_text('WIDTHS = {"code": 4}\n')
    assert study.plan()["train"] == 4
    with pytest.raises(InputError, match="has changed since this model was trained"):
        load_run(study / "results", device="cpu")
    printed = study.run("results/runs/joint/images/seed0.npz", succeeds=False)
    assert "model.py, line 12, in encode" in printed and "Traceback" not in printed
