"""How long work takes. Every constant that was fitted to measured runs is in this file.

`python -m benchmarks.plan` shows, rule by rule, how well they still fit.
"""

import time
import timeit
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Operations for each weight: for each row, and again for each update. They count what a large
# matrix product would do in the same time, and so include the kernel's inefficiency.
STEP = {
    "layer": (11, 30),  # of one layer under plain SGD, whose decoder's weights are not counted
    "network": (5.5, 80),  # end to end
    "fit": (6.5, 100),  # of the memories and their rivals, with dropout and distortions
    "module": (70, 240),  # unknown; a small convolutional network does ten times a stack's work
    "rbm": (14, 100),
    "forward": (3, 0),
}
WHITENING = {"none": 0, "zca": 4, "pca": 4, "ica": 2000}  # for each row and pair of values
DECOMPOSING = 20  # for the cube of a matrix's width

# Seconds on the reference machine.
LOADING = 1.5  # of Snakemake and the workflow
SCHEDULING = 0.03  # Snakemake's own work for each job
STARTING = {"": 0.16, "compute/": 0.36, "report/": 1.15}  # for a job with any code from there
FIGURE = 0.8
VALUE = 3e-8  # to cut, check and store one value of a patch
SOURCE_BYTE, SOURCE_FILE = 4e-8, 5e-4
UPDATE = {"cpu": 3e-6, "cuda": 4e-6}
FIT_UPDATE = 5e-4  # the Python around an update of a memory or of its rivals
TRIAL = 2e-3  # to set up one run of the worth study's search
LINEAR_FIT = 0.02  # of the worth study's linear arm, and ten times that with labels

THREADING = 0.75  # a job with N threads is N to this power times as fast
PROCESS_BYTES = 2e8  # the interpreter and its libraries

# A cluster's limit. Its node may be slow or busy, and a job may have to compile the kernels first.
LIMIT_FACTOR, LIMIT_SECONDS = {"cpu": 5, "cuda": 50}, 90


@dataclass(frozen=True)
class Effort:
    operations: float = 0
    updates: float = 0  # steps that follow each other, however many models take them together
    seconds: float = 0  # of any other work, on the reference machine

    def __add__(self, other: "Effort") -> "Effort":
        return Effort(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))

    def __rmul__(self, count: float) -> "Effort":
        return Effort(*(count * part for part in vars(self).values()))

    def stacked(self, models: int) -> "Effort":
        return Effort(models * self.operations, self.updates, models * self.seconds)


def descent(kind: str, weights: float, rows: float, batch_size: int = 1) -> Effort:
    """Of training `weights` on so many `rows`, counting each visit."""
    a_row, an_update = STEP[kind]
    updates = rows / batch_size * bool(an_update)
    return Effort(weights * (a_row * rows + an_update * updates), updates)


class Machine(NamedTuple):
    """The defaults are the reference machine's: one core of an AMD EPYC."""

    operations_a_second: float = 95e9
    chore_seconds: float = 2.07e-3  # to compress some text, which stands for all other work
    device: str = "cpu"

    def seconds(self, effort: Effort) -> float:
        other = effort.seconds * self.chore_seconds / Machine().chore_seconds
        products = effort.operations / self.operations_a_second
        return products + effort.updates * UPDATE[self.device] + other

    def with_gpu(self) -> "Machine":
        """An H200 that trains 20 networks at once."""
        return self._replace(operations_a_second=50e12, device="cuda")


def this_machine(cores: int) -> Machine:
    """One core's speed while `cores` are busy, which may share hardware. It takes about 50 ms."""
    from threadpoolctl import threadpool_limits

    square, text = np.ones((512, 512), np.float32), str(list(range(10_000))).encode()

    def typical(work: Callable[[], object]) -> float:
        def times(_: int) -> list[float]:
            return timeit.repeat(work, timer=time.thread_time, number=1, repeat=7)

        with ThreadPoolExecutor(cores) as pool:
            return float(np.median(list(pool.map(times, range(cores)))))

    with threadpool_limits(1):
        product = typical(lambda: square @ square)
    return Machine(2 * len(square) ** 3 / product, typical(lambda: zlib.compress(text)))
