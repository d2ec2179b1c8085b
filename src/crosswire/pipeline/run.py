"""One run of Snakemake: its settings, frozen when it starts, and its locks.

A cluster job loads the workflow again when its turn comes. It gets what the main process saw, so
that editing the config cannot change a job that is waiting in the queue.
"""

import fcntl
import json
import os
from itertools import count
from pathlib import Path
from uuid import uuid4

from crosswire.errors import InputError
from crosswire.pipeline.sources import Sources
from crosswire.settings.study import Settings

_FOLDER = Path(".snakemake/runs")
# The variables that lead jobs to their run's file: one for each use of the workflow as a module.
VARIABLES = (f"CROSSWIRE_RUN_{use}" for use in count())


def begin(settings: Settings) -> str:
    """Check the sources, and write the run's file. It stays locked for as long as the run lives."""
    checked = Sources(settings, {})
    checked.check()
    _FOLDER.mkdir(parents=True, exist_ok=True)
    path = _FOLDER / f"{uuid4().hex}.json"
    path.write_text(json.dumps([settings.model_dump(mode="json"), checked.digests]))
    _hold(path)
    return str(path)


def sources(run: str) -> Sources:
    settings, digests = json.loads(Path(run).read_bytes())
    return Sources(Settings.model_validate(settings), digests)


def lock_folder() -> None:
    """Unlike Snakemake's lock, the kernel's is freed however a run ends."""
    _hold(_FOLDER / "lock")


def _hold(path: Path) -> None:
    try:
        fcntl.flock(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError("this folder cannot be locked, since another run is using it") from None
    except OSError:
        pass  # some cluster file systems have no locks
