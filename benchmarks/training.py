"""The thesis's layers and its eight experiments beside JAX and PyTorch, each on the same one core.

Compilation is not counted.
"""

import platform
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.inputs import read_options
from benchmarks.steps import (
    PEERS,
    THESIS_LAYERS,
    Case,
    batches,
    best_seconds,
    call,
    compare,
    contender,
    use_one_core,
    write_result,
)

SAMPLES, VALID_SAMPLES, EPOCHS, BATCH_SIZE = 80_000, 4_000, 2, 16
CURRICULA = ("images", "audio+images", "audio", "images+audio")
SHAPES = {
    "layer 1: 1024-256, batch 16": Case(1, 1024, 256, steps=1500),
    "layer 2: 256-64, batch 16": Case(1, 256, 64, steps=2000),
    "layer 3: 64-16, batch 16": Case(1, 64, 16, steps=2000),
    "1024-256, batch 1": Case(1, 1024, 256, 1, steps=1000),
    "1024-256, batch 50": Case(1, 1024, 256, 50, steps=100),
    "1024-256, batch 256": Case(1, 1024, 256, 256, steps=30),
    "1024-256, batch 2048": Case(1, 1024, 256, 2048, steps=4),
    "1024-256, batch 16, tied": Case(1, 1024, 256, steps=300, tied=True),
    "784-500, batch 16": Case(1, 784, 500, steps=200),
    "301-77, batch 7": Case(1, 301, 77, 7, steps=2000),
    "4096-1024, batch 64": Case(1, 4096, 1024, 64, steps=10),
    "4096-2048, batch 1": Case(1, 4096, 2048, 1, steps=30),
    "4096-2048, batch 128": Case(1, 4096, 2048, 128, steps=4),
    "100-3000, batch 600": Case(1, 100, 3000, 600, steps=20),
    "2048-1024, batch 256": Case(1, 2048, 1024, 256, steps=5),
    "2048-2048, batch 1024": Case(1, 2048, 2048, 1024, steps=3),
    **{
        f"four layers: {inputs}-{hidden}, batch 50": Case(1, inputs, hidden, 50, steps=200)
        for inputs, hidden in pairwise((1024, 400, 120, 40, 10))
    },
}


def sgemm_ceiling() -> tuple[float, str]:
    square = np.random.default_rng(0).random((2048, 2048), np.float32)
    # SciPy's wheel brings a BLAS of its own, and the list's order varies.
    blas = max(threadpool_info(), key=lambda library: "numpy.libs" in library["filepath"])
    kernel = f"{blas['internal_api']} {blas['version']}, {blas.get('architecture')}"
    return 2 * 2048**3 / best_seconds(lambda: square @ square, lambda: None) / 1e9, kernel


def generated(name: str, samples: int) -> Any:
    return np.random.default_rng([*name.encode(), samples]).standard_normal((samples, 1024), "f")


def our_study() -> float:
    """The six jobs of one seed, with their files and validation curves."""
    from crosswire.data.layout import Layout
    from crosswire.settings.training import TrainingSettings
    from crosswire.transfer.plan import course_of
    from crosswire.transfer.training import train_stage

    courses = [course_of(curriculum, EPOCHS) for curriculum in CURRICULA]
    jobs = dict.fromkeys(course[:stop] for course in courses for stop in (1, 2))
    with TemporaryDirectory() as folder:
        for name in ("images", "audio"):
            Path(folder, name).mkdir()
            Layout((32, 32), "yx").save(Path(folder, name))
            np.save(Path(folder, name, "train"), generated(name, SAMPLES))
            np.save(Path(folder, name, "valid"), generated(name, VALID_SAMPLES))
        files = {job: Path(folder, f"{index}.npz") for index, job in enumerate(jobs)}
        started = time.perf_counter()
        for job, output in files.items():
            data, start = Path(folder, job[-1].dataset), files.get(job[:-1])
            checkpoint = Path(folder, "checkpoint")
            train_stage(job, [0], TrainingSettings(), data, True, start, output, checkpoint, "cpu")
        return time.perf_counter() - started


def peer_study(name: str) -> float:
    """The eight experiments one by one. Codes are only recomputed when a layer below has moved."""
    library = contender(name)
    data = {each: library.array(generated(each, SAMPLES)[None]) for each in ("images", "audio")}
    order = library.array(batches(1, SAMPLES, BATCH_SIZE))
    # One stack serves all eight, so that JAX compiles once. The time is the same.
    layers = [library.Autoencoder(1, *shape, shape[0] == 1024, False) for shape in THESIS_LAYERS]

    def sweep(inputs: Any, epochs: int) -> None:
        for layer in layers:
            for _ in range(epochs):
                layer.train(inputs, order)
            inputs = layer.encode(inputs) if layer is not layers[-1] else None
        library.wait()

    sweep(data["images"], 1)
    started = time.perf_counter()
    for curriculum in CURRICULA:
        phases = curriculum.split("+")
        for phase in phases:
            epochs = EPOCHS // len(phases)
            sweep(data[phase], epochs)
            for _ in range(epochs):
                sweep(data[phase], 1)
    return time.perf_counter() - started


def main() -> None:
    read_options(__doc__)
    use_one_core()
    (ceiling, blas), shapes = call(sgemm_ceiling), compare(SHAPES)
    for label, case in SHAPES.items():
        work = shapes[label]["samples_per_second"]["crosswire"] * 10 * case.inputs * case.hidden
        shapes[label]["share_of_sgemm"] = work / 1e9 / ceiling
    study = {"crosswire": call(our_study)} | {peer: call(peer_study, peer) for peer in PEERS}
    write_result(
        "training",
        {
            "machine": platform.machine(),
            "blas": blas,
            "sgemm_gigaflops": ceiling,
            "shapes": shapes,
            "study_seconds": study,
            "study_speedup": min(study[peer] for peer in PEERS) / study["crosswire"],
        },
    )


if __name__ == "__main__":
    main()
