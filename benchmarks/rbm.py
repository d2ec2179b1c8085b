"""RBMs on one core: training beside scikit-learn, and annealed importance sampling beside JAX."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.neural_network import BernoulliRBM

from benchmarks.inputs import read_options
from benchmarks.steps import best_in_turn, call, contender, use_one_core, write_result
from crosswire import compute
from crosswire.data.digits import read_digits
from crosswire.estimators.rbm import RBM
from crosswire.models import likelihood, rbm
from crosswire.models.draws import Draws
from crosswire.settings.memory import RBMSettings

AS_IN_SCIKIT_LEARN = {"persistent": True, "momentum": 0, "weight_decay": 0}
ANNEALED = [(500, 100), (2000, 100), (100, 10), (20, 1000)]  # hidden units, and chains
ANNEALING_STEPS = 200


def digits_from(folder: str | None) -> Any:
    if folder:
        return read_digits([Path(folder)]).rows(np.arange(10_000))
    # As many inked pixels as MNIST has.
    return (np.random.default_rng(0).random((10_000, 784)) < 0.19).astype(np.float32)


def training_speeds(folder: str | None) -> dict[str, float]:
    """Samples a second for 784-500 at batch 100: scikit-learn's algorithm, and the studies'."""
    digits, draws, epochs = digits_from(folder), Draws(compute.select("cpu"), [0]), 3

    def ours(**own: Any) -> Callable[[], object]:
        settings = RBMSettings(epochs=epochs, batch_size=100, learning_rate=0.1, **own)
        return lambda: rbm.RBM.initial(draws, 784, 500).fit(digits[None], settings, draws)

    fits = {
        "scikit-learn, PCD": lambda: BernoulliRBM(500, batch_size=100, n_iter=epochs).fit(digits),
        "crosswire, PCD": ours(**AS_IN_SCIKIT_LEARN),
        "crosswire, CD-1 with momentum and decay": ours(momentum=0.9),
    }
    return {name: epochs * len(digits) / time for name, time in best_in_turn(fits).items()}


def speedups_without_zeros() -> dict[str, float]:
    """`fit` against scikit-learn's, by its algorithm, on data with no zeros to skip."""
    rows, speedups = np.random.default_rng(0).random((6000, 784), np.float32), {}
    for hidden, batch_size in product((100, 500), (10, 100, 300, 3000)):
        shared = {"n_components": hidden, "batch_size": batch_size, "learning_rate": 0.01}
        models = {
            "theirs": BernoulliRBM(n_iter=1, **shared),
            "ours": RBM(epochs=1, visible="binary", device="cpu", **AS_IN_SCIKIT_LEARN, **shared),
        }
        seconds = best_in_turn({name: partial(each.fit, rows) for name, each in models.items()})
        speedups[f"784-{hidden}, batch {batch_size}"] = seconds["theirs"] / seconds["ours"]
    return speedups


def annealing(digits: Any, hidden: int, chains: int) -> dict[str, Any]:
    """Both anneal the same trained machine, so their estimates should be close."""
    model = RBM(hidden, epochs=2, device="cpu", random_state=0, **AS_IN_SCIKIT_LEARN).fit(digits)
    machine, estimates = model._machine(), {}
    keys = machine.backend.keys([0])
    ours = likelihood.Annealing(machine, model.visible_mean_, keys, ANNEALING_STEPS)
    arrays = [array[0] for array in (*machine.values().values(), ours.base)]
    theirs = partial(contender("jax").log_partition, *arrays, ours.heats)
    seconds = best_in_turn(
        {
            "crosswire": lambda: estimates.update(crosswire=ours.log_partition(chains)),
            "jax": lambda: estimates.update(jax=float(theirs(chains))),
        }
    )
    return {
        "steps_per_second": {name: ANNEALING_STEPS / time for name, time in seconds.items()},
        "speedup": seconds["jax"] / seconds["crosswire"],
        "log_partition": estimates,
    }


def annealings(folder: str | None) -> dict[str, Any]:
    contender("jax").jax.config.update("jax_threefry_partitionable", True)  # faster here
    digits = np.float32(digits_from(folder) > 0.5)
    return {f"784-{units}, {n} chains": annealing(digits, units, n) for units, n in ANNEALED}


def main() -> None:
    digits = read_options(__doc__).digits
    use_one_core()
    speeds = call(training_speeds, digits and str(digits))
    write_result(
        "rbm",
        {
            "digits": "MNIST" if digits else "generated",
            "samples_per_second": speeds,
            "speedup": speeds["crosswire, PCD"] / speeds["scikit-learn, PCD"],
            "speedups_without_zeros": call(speedups_without_zeros),
            "annealing": call(annealings, digits and str(digits)),
        },
    )


if __name__ == "__main__":
    main()
