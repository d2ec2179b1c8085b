"""End-to-end steps against finite differences, and each optimiser against PyTorch's."""

from itertools import product

import numpy as np
import pytest
from scipy.special import expit, log_softmax

from crosswire.models.trainer import examples, train_phase
from crosswire.murmur import murmur_order

UNITS = {
    "sigmoid": expit,
    "relu": lambda z: np.maximum(z, 0),
    "gelu": lambda z: z / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (z + 0.044715 * z**3))),
}
CORRUPTION = [0.3, 0.2]


def gates(cpu, epoch, samples):
    keys = cpu.row_keys(cpu.keys([0], "train", -1, epoch), samples)
    return [cpu.uniform(keys, n, depth)[0] >= CORRUPTION[depth] for depth, n in enumerate((12, 7))]


def forward(values, inputs, masks, unit, linear_code, tied):
    """The stack's equations, for NumPy or PyTorch: the outputs' sums, and the top code."""
    decoders = [values[f"layer{n}.{'encoder' if tied else 'decoder'}"].T for n in (1, 2)]
    first = unit(inputs * masks[0] @ values["layer1.encoder"] + values["layer1.encoder_bias"])
    code = first * masks[1] @ values["layer2.encoder"] + values["layer2.encoder_bias"]
    code = code if linear_code else unit(code)
    back = unit(code @ decoders[1] + values["layer2.decoder_bias"])
    return back @ decoders[0] + values["layer1.decoder_bias"], code


@pytest.mark.parametrize(
    ("activation", "linear_code", "task"),
    list(product(UNITS, (False, True), ("squared", "tied", "cross_entropy", "labels"))),
)
def test_a_joint_step_follows_finite_differences(build, cpu, rows, activation, linear_code, task):
    keys = {"loss": task, "output": "sigmoid"} if task == "cross_entropy" else {}
    stack = build(
        classes=3 * (task == "labels"),
        schedules="joint",
        activation=activation,
        linear_code=linear_code,
        tied=task == "tied",
        corruption=CORRUPTION,
        batch_size=len(rows),
        learning_rate=1,
        init_gain=1,
        **keys,
    )
    # Biases of zero would put masked ReLUs on their kink.
    stack.restore({name: v + 0.1 for name, v in stack.learned().items() if "bias" in name})
    before = {name: values[0].astype(float) for name, values in stack.learned().items()}
    labels, order = np.eye(3)[np.arange(len(rows)) % 3], murmur_order(range(len(rows)), 0)
    masks, x = gates(cpu, 0, len(rows)), rows[order]

    def loss():
        sums, code = forward(before, x, masks, UNITS[activation], linear_code, task == "tied")
        if task == "labels":
            scores = code @ before["classifier.weights"] + before["classifier.bias"]
            return -(labels[order] * log_softmax(scores, 1)).sum(1).mean()
        each = np.logaddexp(0, sums) - x * sums if keys else np.square(sums - x)
        return each.sum(1).mean()

    reported = train_phase(stack, range(1), examples(cpu, rows, labels))[0, 0, 0, 0]
    assert reported == pytest.approx(loss(), rel=1e-5)
    for name, after in stack.learned().items():
        if task == "tied" and name.endswith("decoder"):
            continue
        values, slopes = before[name], np.empty_like(before[name])
        for index in np.ndindex(values.shape):
            values[index] += 1e-6
            above = loss()
            values[index] -= 2e-6
            slopes[index] = (above - loss()) / 2e-6
            values[index] += 1e-6
        np.testing.assert_allclose(values - after[0], slopes, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    ("optimiser", "pace"), [("sgd", True), ("momentum", False), ("adam", False), ("adam", True)]
)
def test_54_steps_agree_with_pytorch(build, cpu, rows, optimiser, pace, tied):
    torch = pytest.importorskip("torch")
    rate, decay, epochs, warmup = 0.01, 0.1, 6, 12 * pace
    stack = build(
        schedules="joint",
        activation="gelu",
        tied=tied,
        corruption=CORRUPTION,
        optimiser=optimiser,
        learning_rate=rate,
        weight_decay=decay,
        warmup_steps=warmup,
        falling_rate=pace,
    )
    start = {k: v[0] for k, v in stack.learned().items() if not (tied and k.endswith("decoder"))}
    values = {name: torch.tensor(array, requires_grad=True) for name, array in start.items()}
    groups = [{"params": [v], "weight_decay": decay * (v.ndim > 1)} for v in values.values()]
    if optimiser == "adam":
        theirs = torch.optim.AdamW(groups)
    else:
        theirs = torch.optim.SGD(groups, momentum=0.9 * (optimiser == "momentum"))
    unit, x, steps = torch.nn.GELU("tanh"), torch.tensor(rows[murmur_order(range(43), 0)]), 0
    for epoch in range(epochs):
        masks = [torch.tensor(gate).split(5) for gate in gates(cpu, epoch, len(rows))]
        for batch, *own in zip(x.split(5), *masks, strict=True):
            steps += 1
            for group in theirs.param_groups:
                group["lr"] = rate * (min(1, steps / warmup) * (1 - epoch / epochs) if pace else 1)
            theirs.zero_grad()
            sums, _ = forward(values, batch, own, unit, True, tied)
            (sums - batch).square().sum(1).mean().backward()
            theirs.step()

    train_phase(stack, range(epochs), examples(cpu, rows))
    assert steps == 54
    for name, value in values.items():
        assert abs(value.detach().numpy() - start[name]).max() > 0.003
        np.testing.assert_allclose(stack.learned()[name][0], value.detach(), atol=5e-6)
