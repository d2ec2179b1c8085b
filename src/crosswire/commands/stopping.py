"""Ctrl-C and SIGTERM end a run at once. Left to itself, Snakemake waits for the running jobs."""

import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

_TIDYING_SECONDS = 1.0


class Stopping:
    """`last_words` is called just before the process ends."""

    def __init__(self, last_words: Callable[[], None]) -> None:
        self.last_words, self.signal, self.on_cluster = last_words, 0, False
        self._ending = threading.Lock()
        self.listen()

    def listen(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)

    def end(self) -> NoReturn:
        with self._ending:
            try:
                _kill_jobs()
                self.last_words()
            finally:
                os._exit(128 + self.signal)

    def _stop(self, number: int, _frame: object) -> None:
        if self.signal:
            return
        self.signal = number
        earlier = set(psutil.Process().children())
        if not self.on_cluster:  # where a command may be submitting a job, or asking after some
            _kill_jobs()
        threading.Thread(target=self._end_soon, args=[earlier], daemon=True).start()
        raise KeyboardInterrupt  # at which Snakemake cancels a cluster's jobs, and tidies up

    def _end_soon(self, earlier: set[psutil.Process]) -> None:
        time.sleep(_TIDYING_SECONDS)
        # A command that began after the signal is cancelling a cluster's jobs.
        while self.on_cluster and any(map(_is_working, {*psutil.Process().children()} - earlier)):
            time.sleep(0.05)
        self.end()


def _is_working(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False


def _kill_jobs() -> None:
    """Nothing is lost by that: files appear whole or not at all, and training has checkpoints."""
    for job in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            job.kill()
