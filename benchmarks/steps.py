"""Times training steps for crosswire or a peer, each in a process of its own."""

import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

PEERS = ("jax", "torch")
RESULTS = Path(__file__).parent / "results"
THESIS_LAYERS = ((1024, 256), (256, 64), (64, 16))


class Case(NamedTuple):
    seeds: int
    inputs: int
    hidden: int
    batch_size: int = 16
    steps: int = 500
    tied: bool = False
    rbm: bool = False
    upper: Sequence[int] | None = None  # the further layers of a `Deep`, which may be ()


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Run a function of the benchmarks in a fresh process. Arguments and result travel as JSON."""
    module = f"benchmarks.{Path(function.__code__.co_filename).stem}"
    program = (
        f"import json, sys; from {module} import {function.__name__} as function;"
        "print(json.dumps(function(*json.load(sys.stdin))))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        input=json.dumps(arguments),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def use_one_core() -> None:
    """For this process and those that it starts."""
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")


def contender(name: str) -> Any:
    return importlib.import_module(f"benchmarks.peers.with_{name}")


def timed(clock: Callable[[], float], work: Callable[..., object], *arguments: Any) -> float:
    started = clock()
    work(*arguments)
    return clock() - started


wall_seconds, cpu_seconds = partial(timed, time.perf_counter), partial(timed, time.process_time)


def best_seconds(work: Callable[[], object], wait: Callable[[], None], repeats: int = 3) -> float:
    """The best of several runs, after two that compile and record."""
    seconds = []
    for _ in range(2 + repeats):
        started = time.perf_counter()
        kept = work()  # a lazy library must not be allowed to drop the result
        wait()
        seconds.append(time.perf_counter() - started)
        del kept
    return min(seconds[2:])


def best_in_turn(works: Mapping[Any, Callable[[], object]], repeats: int = 3) -> dict[Any, float]:
    """The best seconds of each, over rounds in which they take turns. The first round compiles."""
    rounds = [
        {name: wall_seconds(work) for name, work in works.items()} for _ in range(1 + repeats)
    ]
    return {name: min(each[name] for each in rounds[1:]) for name in works}


def batches(seeds: int, samples: int, batch_size: int) -> Any:
    orders = [np.random.default_rng(seed).permutation(samples) for seed in range(seeds)]
    return np.array(orders, np.int32).reshape(seeds, -1, batch_size)


def time_cases(name: str, cases: Sequence[Sequence[Any]]) -> list[dict[str, float]]:
    """For each case, the seconds of one step and of encoding one sample, for all its seeds."""
    library = contender(name)
    return [_time_case(library, Case(*case)) for case in cases]


def compare(cases: Mapping[str, Case]) -> dict[str, dict[str, Any]]:
    """Everyone's samples a second in each case, and crosswire's lead over the faster peer."""
    times = {name: call(time_cases, name, [*cases.values()]) for name in ("crosswire", *PEERS)}
    found = {}
    for index, (label, case) in enumerate(cases.items()):
        rates = {name: case.batch_size / each[index]["step"] for name, each in times.items()}
        speedup = rates["crosswire"] / max(rates[peer] for peer in PEERS)
        found[label] = {"samples_per_second": rates, "speedup": speedup}
    return found


def _time_case(library: Any, case: Case) -> dict[str, float]:
    samples = case.steps * case.batch_size
    data = library.array(np.random.default_rng(0).random((1, samples, case.inputs), np.float32))
    order = library.array(batches(case.seeds, samples, case.batch_size))
    if case.rbm:
        model = library.RBM(*case[:3])
    elif case.upper is not None:
        model = library.Deep(case.seeds, [case.inputs, case.hidden, *case.upper])
    else:
        model = library.Autoencoder(*case[:3], linear=case.inputs > 500, tied=case.tied)
    times = {"step": best_seconds(lambda: model.train(data, order), library.wait) / case.steps}
    if not case.rbm and case.upper is None:
        times["encode"] = best_seconds(lambda: model.encode(data), library.wait, 1) / samples
    return times


def write_result(name: str, result: Any) -> None:
    """Store and show a result, to four significant digits."""
    rounded = json.loads(json.dumps(result), parse_float=lambda text: float(f"{float(text):.4g}"))
    text = json.dumps(rounded, indent=2)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
