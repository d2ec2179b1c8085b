"""How a run's cores are shared out when it has fewer jobs than cores."""

from math import ceil

_MOST_FOR_A_SEED = 4  # within one network's step, each further thread gains less
_MOST_ON_A_CLUSTER = 5


def share_of(cores: int | None, jobs: int, seeds: int = 1) -> int:
    """For each of `jobs` that can run side by side, and whose `seeds` can too.

    A cluster, which has no `cores`, is asked for a thread a seed.
    """
    share = min(seeds, _MOST_ON_A_CLUSTER) if cores is None else max(1, cores // jobs)
    if share >= seeds:
        return seeds * min(share // seeds, _MOST_FOR_A_SEED)
    rounds = ceil(seeds / share)
    return ceil(seeds / rounds)  # more would only wait for the last round
