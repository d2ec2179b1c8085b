"""End-to-end training with Adam beside JAX and PyTorch on one core, a user's module beside their
own loop, and what the estimators gain from every core. Compilation is not counted.
"""

import os
import pickle
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.inputs import read_options
from benchmarks.steps import Case, best_in_turn, call, compare, use_one_core, write_result

# Widths from the input to the code, and the batch.
SHAPES = [
    ((1024, 256, 64, 16), 64),
    ((1024, 256, 64, 16), 1),
    ((1024, 256, 64, 16), 16),
    ((1024, 256, 64, 16), 1024),
    ((784, 500, 250, 30), 100),
    ((301, 77, 13), 7),
    ((64, 16, 4), 16),
    ((20, 10, 2), 256),
    ((384, 128, 32, 8), 32),
    ((100, 3000), 600),
    ((3072, 512, 128), 200),
    ((4096, 1024, 256), 128),
    ((4096, 2048), 2),
]
_MULTIPLICATIONS_TIMED = 6e9
LINEAR_MODULE = """
from torch import nn

class Net(nn.Module):
    def __init__(self, shape):
        super().__init__()
        self.encode = nn.Sequential(nn.Flatten(), nn.Linear(1024, 16))
        self.decode = nn.Sequential(nn.Linear(16, 1024), nn.Unflatten(1, shape))
"""


def case_of(widths: tuple[int, ...], batch_size: int) -> Case:
    work = 6 * sum(a * b for a, b in pairwise(widths)) * (batch_size + 8)
    steps = int(np.clip(_MULTIPLICATIONS_TIMED // work, 3, 1000))
    return Case(1, *widths[:2], batch_size, steps, upper=widths[2:])


def module_over_plain_loop(module: str, batch_size: int, steps: int) -> float:
    """The time of a module's epoch in crosswire, over that of the loop its author would write."""
    import torch

    from crosswire import compute
    from crosswire.models.learner import Design, create
    from crosswire.models.trainer import examples, train_phase
    from crosswire.models.user_code import load_class
    from crosswire.settings.training import TrainingSettings

    rows = np.random.default_rng(0).standard_normal((steps * batch_size, 1024), np.float32)
    settings = TrainingSettings(
        module=module, schedules="joint", optimiser="adam", batch_size=batch_size, reshuffle=True
    )
    backend = compute.select("cpu")
    learner = create(backend, Design(settings, "joint", (0,), (32, 32), "linear"))
    net, data = load_class(module)((32, 32)), torch.from_numpy(rows).reshape(-1, 32, 32)
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0, fused=True)

    def plain_loop() -> None:
        for picks in torch.randperm(len(data)).split(batch_size):
            clean = data[picks]
            noisy = clean * (torch.rand_like(clean) >= settings.corruption[0])
            loss = (net.decode(net.encode(noisy)) - clean).square().sum() / len(clean)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

    ours = partial(train_phase, learner, range(1), examples(backend, rows))
    seconds = best_in_turn({"ours": ours, "plain": plain_loop})
    return seconds["ours"] / seconds["plain"]


def modules() -> dict[str, float]:
    convolutional = Path(__file__).parents[1] / "config/convolutional.py"
    with TemporaryDirectory() as folder:
        (linear := Path(folder, "linear.py")).write_text(LINEAR_MODULE)
        cases = [(convolutional, 64, 50), (linear, 64, 500), (linear, 4, 1000)]
        return {
            f"{file.stem}, batch {size}": module_over_plain_loop(f"{file}:Net", size, steps)
            for file, size, steps in cases
        }


def spare_cores() -> dict[str, Any]:
    """For each `fit`: how much faster it is on every core than on one, and whether it is equal."""
    from crosswire.estimators.autoencoder import StackedAutoencoder
    from crosswire.estimators.rbm import RBM

    draw = np.random.default_rng(0).standard_normal
    rows = np.float32(draw((10_000, 8)) @ draw((8, 1024)) > 2.4)  # a fifth are ones
    alike = {"epochs": 2, "device": "cpu", "random_state": 0}
    models = {
        "StackedAutoencoder": StackedAutoencoder(**alike),
        "StackedAutoencoder, joint": StackedAutoencoder(
            schedule="joint", activation="gelu", batch_size=64, **alike
        ),
        "RBM, 500 units": RBM(500, **alike),
    }
    cores, found = len(os.sched_getaffinity(0)), {}
    for name, model in models.items():
        fitted = {}

        def fit(threads: int, model: Any = model, fitted: Any = fitted) -> None:
            with threadpool_limits(threads):
                fitted[threads] = pickle.dumps(model.fit(rows))

        fits: dict[Any, Callable[[], None]] = {n: partial(fit, n) for n in (1, cores)}
        seconds = best_in_turn(fits)
        found[name] = {"speedup": seconds[1] / seconds[cores], "equal": fitted[1] == fitted[cores]}
    return {"cores": cores, "fits": found}


def main() -> None:
    read_options(__doc__)
    threads = call(spare_cores)
    use_one_core()
    cases = {
        f"{'-'.join(map(str, widths))}, batch {size}": case_of(widths, size)
        for widths, size in SHAPES
    }
    result = {"shapes": compare(cases), "module_over_plain_loop": call(modules)}
    write_result("end_to_end", result | {"spare_cores": threads})


if __name__ == "__main__":
    main()
