"""The quick study's Table 1, whole: the share of it that is start-up, and its time beside JAX's.

Start-up is the time of the same jobs with next to no data and two epochs. That still decodes every
source file, so it errs on the high side. Downloads and the one compilation of the kernels, which
`make` does, are not counted.

On one core, crosswire goes from the photos and recordings to the table. The JAX script gets the
whitened rows ready-made. It trains the eight experiments one by one, validates each epoch and takes
the three test errors, but makes no baselines and no table. It runs two seeds, and each further seed
is taken to last as long as the second.
"""

import json
import os
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.inputs import read_options
from benchmarks.pipeline import NO_WORK, TABLE, rule_times, run
from benchmarks.steps import THESIS_LAYERS, batches, call, write_result
from crosswire.settings.loading import read_config, resolve

QUICK = resolve([read_config(Path(__file__).parents[1] / "config/config.yaml")]).transfer


def jax_seeds(folders: dict[str, str]) -> list[float]:
    """The seconds of the first seed, with imports and compilation, and of the second."""
    started = time.perf_counter()
    import jax

    from benchmarks.peers import CORRUPTION, with_jax

    def encode(state: Any, rows: Any, key: Any = None) -> Any:
        if key is None:
            sums = rows @ ((1 - CORRUPTION) * state["encoder"])
        else:
            sums = (rows * (jax.random.uniform(key, rows.shape) >= CORRUPTION)) @ state["encoder"]
        return jax.nn.sigmoid(sums + state["above"])

    def decode(state: Any, code: Any) -> Any:
        sums = code @ state["decoder"] + state["below"]
        return sums if sums.shape[-1] == THESIS_LAYERS[0][0] else jax.nn.sigmoid(sums)

    @jax.jit
    def error(states: Any, rows: Any, key: Any = None) -> Any:
        states, signal = jax.tree.map(lambda x: x[0], states), rows[0]
        for state in states:
            signal = encode(state, signal, key)
        for state in states[::-1]:
            signal = decode(state, signal)
        return ((signal - rows[0]) ** 2).sum(1).mean()

    def sweep(name: str, epochs: int) -> None:
        """Codes are only recomputed when the layer below has moved."""
        train, valid = data[name]["train"], data[name]["valid"]
        for layer in layers:
            for _ in range(epochs):
                layer.train(train, order)
                errors.append(error([layer.state], valid, key))
            if layer is not layers[-1]:
                train, valid = layer.encode(train), layer.encode(valid)

    def score() -> None:
        states = [layer.state for layer in layers]
        for test in (splits["test"] for splits in data.values()):
            top = layers[1].encode(layers[0].encode(test))
            errors.extend([error(states, test, key), error(states, test)])
            errors.append(error(states[-1:], top, key))

    data = {
        name: {
            split: with_jax.array(np.load(f"{folder}/{split}.npy")[None])
            for split in ("train", "valid", "test")
        }
        for name, folder in folders.items()
    }
    order = with_jax.array(batches(1, data["images"]["train"].shape[1], QUICK.batch_size))
    # One stack serves all eight, so that JAX compiles once. The time is the same.
    layers = [with_jax.Autoencoder(1, *shape, shape[0] == 1024, False) for shape in THESIS_LAYERS]
    key, errors, ends = jax.random.key(0), [], [started]
    for _ in range(2):
        for phases in (curriculum.split("+") for curriculum in QUICK.curricula):
            epochs = QUICK.epochs_per_layer // len(phases)
            for name in phases:
                sweep(name, epochs)
            score()
            for name in np.repeat(phases, epochs):
                sweep(name, 1)
            score()
        jax.block_until_ready(errors)
        ends.append(time.perf_counter())
    return np.diff(ends).tolist()


def measure(scratch: Path) -> dict[str, Any]:
    def fresh(name: str) -> Path:
        return shutil.copytree(scratch / "resources", scratch / name / "resources").parent

    run(scratch, TABLE, *NO_WORK)
    cores = os.sched_getaffinity(0)
    idle = [run(fresh(f"idle{number}"), TABLE, *NO_WORK) for number in range(3)]
    start_up, table = sorted(idle, key=lambda times: times["seconds"])[1], run(fresh("all"), TABLE)

    os.sched_setaffinity(0, [max(cores)])
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")
    ours, results = run(fresh("one"), TABLE, "--cores", "1"), scratch / "one/results"
    datasets = json.loads((results / "study.json").read_bytes())["datasets"]
    first, second = call(jax_seeds, {n: str(results / d["prepared"]) for n, d in datasets.items()})
    theirs = first + (QUICK.seeds - 1) * second
    return {
        "cores": len(cores),
        "table1": table,
        "start_up": start_up,
        "start_up_share": start_up["seconds"] / table["seconds"],
        "one_core_seconds": {"crosswire": ours["seconds"], "jax": theirs},
        "one_core_speedup": theirs / ours["seconds"],
        "one_core_rules": rule_times(scratch / "one"),
    }


def main() -> None:
    read_options(__doc__)
    with TemporaryDirectory() as scratch:
        write_result("table1", measure(Path(scratch)))


if __name__ == "__main__":
    main()
