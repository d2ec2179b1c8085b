"""How a job shares out the work on its block of seeds."""

from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

from crosswire.compute.backend import Backend

Result = TypeVar("Result")


def over_seeds(
    backend: Backend, seeds: Sequence[int], work: Callable[[list[int]], Result], threads: int = 1
) -> list[Result]:
    """A GPU takes all the seeds together. A CPU takes each alone, in up to `threads` at a time.

    So on a CPU a seed's numbers depend neither on its block nor on the threads.
    """
    groups = [[seed] for seed in seeds] if backend.name == "cpu" else [list(seeds)] * bool(seeds)
    if (workers := min(threads, len(groups))) <= 1:
        return list(map(work, groups))
    # Unlike an executor's threads, this pool's do not hold up the exit after an interruption.
    with backend.threads(threads // workers), ThreadPool(workers) as pool:
        return list(pool.imap(work, groups))
