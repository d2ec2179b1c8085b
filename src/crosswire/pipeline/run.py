"""One run of Snakemake: its settings, frozen when it starts, and its locks.

A cluster job loads the workflow again when its turn comes. It gets what the main process saw, so
that editing the config cannot change a job that is waiting in the queue.
"""

import fcntl
import json
import os
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic_core import to_jsonable_python

from crosswire.errors import InputError
from crosswire.pipeline.sources import Sources
from crosswire.settings.loading import Variant, resolve, variants
from crosswire.settings.study import Settings

_FOLDER = Path(".snakemake/runs")
# The variables that lead jobs to their run's file: one for each use of the workflow as a module.
VARIABLES = (f"CROSSWIRE_RUN_{use}" for use in count())


def begin(layers: Sequence[Mapping[str, Any]]) -> str:
    """Check the sources, and write the run's file. It stays locked for as long as the run lives."""
    checked = Sources(resolve(layers), {}, list(variants(layers)))
    checked.check()
    _FOLDER.mkdir(parents=True, exist_ok=True)
    path = _FOLDER / f"{uuid4().hex}.json"
    frozen = to_jsonable_python([checked.settings, checked.digests, checked.variants])
    path.write_text(json.dumps(frozen))
    _hold(path)
    return str(path)


def sources(run: str) -> Sources:
    settings, digests, swept = json.loads(Path(run).read_bytes())
    varied = [Variant(section, Settings.model_validate(each)) for section, each in swept]
    return Sources(Settings.model_validate(settings), digests, varied)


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
