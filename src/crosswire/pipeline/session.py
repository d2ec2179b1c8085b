"""The settings of one run of Snakemake, frozen when it starts.

A cluster job loads the workflow again when its turn comes. It gets what the main process saw, so
that editing the config cannot change a job that is waiting in the queue.
"""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from crosswire.pipeline.fingerprint import PACKAGE, digest
from crosswire.pipeline.recipes import write_json
from crosswire.pipeline.sources import Sources
from crosswire.settings.loading import read_config, resolve
from crosswire.settings.study import Settings

_FOLDER = Path(".snakemake/settings")


def variable_for(results: str) -> str:
    """The environment variable that leads jobs to their settings, one for each use as a module."""
    return f"CROSSWIRE_SETTINGS_{digest(results).upper()}"


def begin(layers: Iterable[Path | Mapping[str, Any]], variable: str) -> tuple[Settings, Sources]:
    """Resolve and check the config, and leave it for the jobs of this run."""
    settings = resolve(read_config(item) if isinstance(item, Path) else item for item in layers)
    sources = Sources()
    sources.check(settings)
    frozen = {"settings": settings.model_dump(mode="json"), "digests": sources.digests}
    path = _FOLDER / f"{digest(frozen)}.json"
    write_json(path, frozen)
    os.environ[variable] = str(path)
    return settings, sources


def rejoin(variable: str) -> tuple[Settings, Sources]:
    frozen = json.loads(Path(os.environ[variable]).read_bytes())
    return Settings.model_validate(frozen["settings"]), Sources(frozen["digests"])


def lend_package() -> None:
    """Let jobs in a conda environment import this very copy of crosswire, and nothing beside it."""
    folder = Path(".snakemake/package", digest(str(PACKAGE))).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / PACKAGE.name).symlink_to(PACKAGE)
    os.environ["PYTHONPATH"] = str(folder)
