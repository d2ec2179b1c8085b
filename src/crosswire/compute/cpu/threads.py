"""How the threads of a kernel share its work.

An epoch is a numbered list of tasks, which the shapes alone fix. Each thread claims the next task,
waits until the tasks that it builds on are finished, and does it. So a result does not depend on
how many threads there are, or on which of them does what.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from threadpoolctl import ThreadpoolController

from crosswire.compute.cpu.jit import inlined

# Where the two counts of tasks lie in a tally: on cache lines of their own.
_CLAIMED, _FINISHED, _TALLY = 0, 16, 32
# In multiplications. A thread with less to do in each step, or in all, costs more than it gives.
_LEAST_IN_A_STEP, _LEAST_IN_ALL = 2_000_000, 10_000_000

given: list[int] = []  # by `Backend.threads`, the innermost last
_give_way = types.ExternalFunction("sched_yield", types.intc())


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def threads_for(work_in_a_step: int, steps: int) -> int:
    """As many as pay, up to those `given` or else BLAS's, which follow OMP_NUM_THREADS."""
    useful = min(work_in_a_step // _LEAST_IN_A_STEP, work_in_a_step * steps // _LEAST_IN_ALL)
    if useful < 2:
        return 1
    if given:
        return min(useful, given[-1])
    return int(min(useful, min((each.num_threads for each in _blas().lib_controllers), default=1)))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork does not inherit threads."""
    return ThreadPoolExecutor()


def together(threads: int, kernel: Callable[..., None], *arguments: Any) -> None:
    """Call `kernel(*arguments, tally)` in each of some threads, with one new tally for them all."""
    arguments = *arguments, np.zeros(_TALLY, np.int64)
    others = [_pool(os.getpid()).submit(kernel, *arguments) for _ in range(threads - 1)]
    kernel(*arguments)
    for other in others:
        if not other.cancel():
            other.result()


def _count(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
    tally = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(tally.data, [arguments[1]])


@intrinsic
def _increment(_: Any, tally: Any, place: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, *rest: Any) -> ir.Value:
        count = _count(context, builder, *rest)
        return builder.atomic_rmw("add", count, ir.IntType(64)(1), "acq_rel")

    return types.int64(tally, types.intp), generate


@intrinsic
def _read(_: Any, tally: Any, place: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, *rest: Any) -> ir.Value:
        return builder.load_atomic(_count(context, builder, *rest), "acquire", 8)

    return types.int64(tally, types.intp), generate


@inlined
def claim(tally: Any) -> int:
    """The number of a task that no other thread has."""
    return _increment(tally, _CLAIMED)  # type: ignore[no-any-return]


@inlined
def wait_for(tally: Any, tasks: int) -> None:
    """Until the first `tasks` are finished. All that follow them must wait for as many."""
    while _read(tally, _FINISHED) < tasks:
        _give_way()


@inlined
def finish(tally: Any) -> None:
    _increment(tally, _FINISHED)
