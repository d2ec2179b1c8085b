"""One run of Snakemake: its settings, frozen when it starts, and its locks.

A cluster job loads the workflow again when its turn comes. It gets what the main process saw, so
that editing the config cannot change a job that is waiting in the queue.
"""

import atexit
import json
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
from crosswire.storage import file_lock

_FOLDER = Path(".snakemake/runs")
# The variables that lead jobs to their run's file: one for each use of the workflow as a module.
VARIABLES = (f"CROSSWIRE_RUN_{use}" for use in count())


def begin(layers: Sequence[Mapping[str, Any]]) -> str:
    """Check the sources, and write the run's file. A lock beside it is held while the run lives."""
    checked = Sources(resolve(layers), {}, list(variants(layers)))
    checked.check()
    _FOLDER.mkdir(parents=True, exist_ok=True)
    path = _FOLDER / f"{uuid4().hex}.json"
    frozen = to_jsonable_python([checked.settings, checked.digests, checked.variants])
    path.write_text(json.dumps(frozen))
    _hold(path.with_suffix(".lock"))
    return str(path)


def sources(run: str) -> Sources:
    settings, digests, swept = json.loads(Path(run).read_bytes())
    varied = [Variant(section, Settings.model_validate(each)) for section, each in swept]
    return Sources(Settings.model_validate(settings), digests, varied)


def lock_folder() -> None:
    """Keep other runs out of this folder until this process ends, or refuse if one is live in it.

    Unlike Snakemake's lock, this one is freed however a run ends.
    """
    _hold(_FOLDER / "lock")


def require_alone(run: str) -> None:
    """Refuse if another run is live in this folder, even one that is still planning."""
    for path in set(_FOLDER.glob("*.lock")) - {Path(run).with_suffix(".lock")}:
        try:
            with file_lock(path, wait_seconds=0):
                pass
        except TimeoutError:
            raise InputError("a run is using this folder; try again when it has ended") from None
        except OSError:
            return  # as in `_hold`


def _hold(path: Path) -> None:
    lock = file_lock(path, wait_seconds=0)
    try:
        lock.acquire()
    except TimeoutError:
        raise InputError("this folder cannot be locked, since another run is using it") from None
    except OSError:
        return  # some cluster file systems have no locks
    atexit.register(lock.release)
