"""On a machine with a GPU: the GPU tests, the whole thesis through Snakemake, and the peers.

Needs no network. The study runs in full on generated data. The peers are timed on 500 steps of each
layer and extrapolated, with no start-up, compilation, validation or scoring counted against them.
"""

import json
import re
import shutil
import subprocess
import sys
import time
from functools import partial
from itertools import pairwise
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.steps import (
    PEERS,
    THESIS_LAYERS,
    Case,
    batches,
    best_seconds,
    call,
    time_cases,
    write_result,
)

SEEDS, EXPERIMENTS, EPOCHS, PATCHES, SAMPLES, BATCH_SIZE = 20, 8, 166, 100_000, 80_000, 16
LAYERS = [Case(SEEDS, *shape) for shape in THESIS_LAYERS]
# A peer may also stack all eight experiments, which suits the small layers.
ALL_AT_ONCE = [Case(EXPERIMENTS * SEEDS, *shape, steps=100) for shape in THESIS_LAYERS]
RBMS = [Case(repeats, 784, 500, 100, steps=200, rbm=True) for repeats in (4, 20)]
DEEP = [Case(seeds, 1024, 256, 64, steps=200, upper=(64, 16)) for seeds in (1, 5, 20, 100)]
STEPS = LAYERS + RBMS + DEEP

Times = list[dict[str, float]]


def describe_card() -> tuple[str, float, str]:
    import cupy

    source = cupy.random.random(2**29, dtype=np.float32)
    target = cupy.empty_like(source)
    copy = partial(target.data.copy_from_device, source.data, source.nbytes)
    seconds = best_seconds(copy, cupy.cuda.Device().synchronize)
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    return name, 2 * source.nbytes / seconds, cupy.__version__


def sanitized_steps() -> None:
    """What compute-sanitizer watches: every primitive, and a few steps of the timed models."""
    from benchmarks.peers import with_crosswire as ours

    for seeds, inputs, hidden, *_ in LAYERS:
        data = ours.array(np.ones((1, 48, inputs), np.float32))
        model = ours.Autoencoder(seeds, inputs, hidden, linear=inputs > 500, tied=False)
        model.train(data, ours.array(batches(seeds, 48, BATCH_SIZE)))
        model.encode(data)
    for repeats, visible, hidden, batch_size, *_ in RBMS:
        data = ours.array(np.ones((1, batch_size, visible), np.float32))
        order = ours.array(batches(repeats, batch_size, batch_size))
        ours.RBM(repeats, visible, hidden).train(data, order)
    data = ours.array(np.ones((1, 64, 1024), np.float32))
    ours.Deep(5, [1024, 256, 64, 16]).train(data, ours.array(batches(5, 64, 64)))
    ours.wait()


def run_checks() -> dict[str, Any]:
    """The GPU tests and compute-sanitizer, side by side."""
    tests = [sys.executable, "-m", "pytest", "-q", "-rP", "-n", "8", "-k", "cuda or gpu"]
    commands = {"tests": [*tests, "tests/compute"]}
    if shutil.which("compute-sanitizer"):
        watched = [sys.executable, "-c", "import benchmarks.gpu as g; g.sanitized_steps()"]
        for tool in ("memcheck", "racecheck", "synccheck"):
            commands[tool] = ["compute-sanitizer", "--tool", tool, "--error-exitcode=1", *watched]
    running = {
        name: subprocess.Popen(["timeout", "180", *command], stdout=subprocess.PIPE, text=True)
        for name, command in commands.items()
    }
    outputs = {name: process.communicate()[0] for name, process in running.items()}
    failed = [name for name, process in running.items() if process.returncode]
    for name in failed:
        print(outputs[name])
    differences = re.findall(r"^largest difference (\S+)", outputs["tests"], re.MULTILINE)
    summaries = {name: text.strip().split("\n")[-1].strip("= ") for name, text in outputs.items()}
    largest = max(map(float, differences), default=None)
    return summaries | {"largest_weight_difference_from_cpu": largest, "failed": failed}


def time_study() -> float:
    """Seconds from typing the command to Table 1."""
    generator, datasets = np.random.default_rng(0), {}
    with TemporaryDirectory() as folder:
        for name in ("images", "audio"):
            mixing = generator.normal(size=(64, 1024)).astype(np.float32)
            causes = generator.standard_normal((PATCHES, 64), np.float32)
            np.save(Path(folder, name), causes @ mixing + generator.random((PATCHES, 1024), "f"))
            datasets[name] = {"kind": "array", "source": f"{name}.npy", "patches": PATCHES}
            datasets[name]["whitening"] = "zca"
        transfer = {"seeds": SEEDS, "epochs_per_layer": EPOCHS, "learning_rate": 0.001}
        Path(folder, "study.json").write_text(
            json.dumps({"datasets": datasets, "transfer": transfer})
        )
        arguments = (
            "run results/table1.csv --profile profiles/gpu --configfile study.json --cores 8"
        )
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "crosswire", *arguments.split()], cwd=folder, check=True
        )
        return time.perf_counter() - started


def peer_study_seconds(by_experiment: Times, all_at_once: Times) -> float:
    steps = EPOCHS * SAMPLES // BATCH_SIZE
    training = sum(
        steps * min(EXPERIMENTS * alone["step"], together["step"])
        for alone, together in zip(by_experiment, all_at_once, strict=True)
    )
    # Interleaved experiments need fresh codes every epoch, and layer-wise ones once a phase.
    encodings = 4 * EPOCHS + 6
    return training + encodings * SAMPLES * sum(layer["encode"] for layer in by_experiment[:-1])


def main() -> None:
    card, bandwidth, cupy_version = call(describe_card)
    study_seconds = time_study()
    times = {"crosswire": call(time_cases, "crosswire", STEPS)}
    times |= {peer: call(time_cases, peer, STEPS + ALL_AT_ONCE) for peer in PEERS}
    peer_seconds = {peer: peer_study_seconds(times[peer][:3], times[peer][-3:]) for peer in PEERS}

    steps = []
    for index, case in enumerate(STEPS):
        seconds = {name: each[index]["step"] for name, each in times.items()}
        widths = [case.inputs, case.hidden, *case.upper]
        # Two matrices a layer (or one and its velocity), with any moments, read and written once.
        arrays = 6 if case.upper else 2
        floor = case.seeds * sum(map(prod, pairwise(widths))) * arrays * 8 / bandwidth
        kind = "RBM" if case.rbm else "end to end" if case.upper else "autoencoder"
        steps.append(
            {
                "model": f"{kind} {'-'.join(map(str, widths))}",
                "seeds": case.seeds,
                "microseconds": {name: 1e6 * value for name, value in seconds.items()},
                "speedup": min(seconds[peer] for peer in PEERS) / seconds["crosswire"],
                "bandwidth_floor_over_time": floor / seconds["crosswire"],
            }
        )
    checks = run_checks()
    write_result(
        "gpu",
        {
            "card": card,
            "study_seconds": study_seconds,
            "speedup_over_fastest_peer": min(peer_seconds.values()) / study_seconds,
            "peer_study_seconds_extrapolated": peer_seconds,
            "steps": steps,
            "copy_terabytes_per_second": bandwidth / 1e12,
            "cupy": cupy_version,
            "checks": checks,
        },
    )
    if checks["failed"]:
        sys.exit(f"Failed or timed out: {', '.join(checks['failed'])}")


if __name__ == "__main__":
    main()
