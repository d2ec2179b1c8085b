"""Recovery from `kill -9`, which leaves Snakemake's lock in place and its local jobs running.

A run holds a file lock for as long as it lives. The kernel frees that however the run ends.
"""

import atexit
import fcntl
import os
import threading
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

VARIABLE = "CROSSWIRE_RUN"
_RUNS = Path(".snakemake/runs")
_SNAKEMAKE_LOCKS = Path(".snakemake/locks")


def announce_run() -> None:
    """Mark this process as a live run, and unlock the folder if only dead runs have locked it."""
    # A file system without locks is left to `snakemake --unlock`.
    with suppress(OSError):
        _RUNS.mkdir(parents=True, exist_ok=True)
        others = list(_RUNS.iterdir())
        if others and not any(map(_is_alive, others)):
            for path in [*_SNAKEMAKE_LOCKS.glob("*.lock"), *others]:
                path.unlink()
        own = (_RUNS / uuid4().hex).absolute()
        descriptor = os.open(own, os.O_RDWR | os.O_CREAT)
        atexit.register(own.unlink, missing_ok=True)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        os.environ[VARIABLE] = str(own)


def end_with_run() -> None:
    """End this job when its run ends, lest it write beside the job that replaces it."""

    def wait(run: str) -> None:
        with suppress(FileNotFoundError), Path(run).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
        os._exit(1)

    if run := os.environ.get(VARIABLE):
        threading.Thread(target=wait, args=[run], daemon=True).start()


def _is_alive(run: Path) -> bool:
    with run.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
