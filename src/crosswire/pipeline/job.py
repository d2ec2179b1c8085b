"""What surrounds every script: its settings, its log, its GPU and its errors."""

import json
import logging
import os
import platform
import resource
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crosswire import catalogue
from crosswire.errors import NO_ROOM, InputError
from crosswire.pipeline.events import LOG_FORMAT
from crosswire.pipeline.fingerprint import PACKAGE, digest, digest_of
from crosswire.pipeline.gpus import exclusive_gpu, usable_gpus
from crosswire.storage import atomic, file_lock, write_text

if TYPE_CHECKING:
    from crosswire.settings.training import TrainingSettings

LAST_USED = "last-used"
SOURCE_INDEX = Path(".snakemake/source-index")
_UNWATCHED_SECONDS = 1  # a shorter job is spared loading the library of locks
logger = logging.getLogger("crosswire")


def checkpoint_of(key: str, outputs: Iterable[object]) -> Path:
    return Path("results/checkpoints", digest([key, list(map(str, outputs))]))


class Job:
    """The running job, as a script sees it."""

    def __init__(self, snakemake: Any, cleanup: ExitStack) -> None:
        self._snakemake, self._cleanup = snakemake, cleanup
        recipe, root, run = snakemake.params[0]
        self.settings: dict[str, Any] = recipe["settings"]
        self._root = Path(root)
        # Not an output, since Snakemake deletes those when a job fails.
        self.checkpoint = self._root / checkpoint_of(recipe["key"], snakemake.output)
        if run:
            watch = threading.Timer(_UNWATCHED_SECONDS, _end_with, [Path(run)])
            watch.daemon = True
            watch.start()
        for name, expected in recipe["code"].items():
            if digest_of(PACKAGE / name) != expected:
                raise InputError(f"{name} changed during the run; run the same command again")
        folder = self._root / "results/recipes" / recipe["name"]
        self._record = folder / f"{recipe['key']}.json"
        write_text(self._record, json.dumps(recipe, indent=1))
        if recipe["fixed"]:
            write_text(folder / LAST_USED, recipe["key"])

    def device(self) -> str:
        """The device to compute on. The job's threads go to the kernels from here on.

        BLAS keeps one, since its last bits depend on their number.
        """
        from threadpoolctl import threadpool_limits

        from crosswire import compute

        device = self.claim_device()
        if (threads := self._snakemake.threads) > 1:
            # The variables are for a BLAS that is yet to be loaded, such as SciPy's.
            os.environ.update({name: "1" for name in os.environ if name.endswith("_NUM_THREADS")})
            threadpool_limits(1)
            self._cleanup.enter_context(compute.select(device).threads(threads))
        return device

    def claim_device(self) -> str:
        """A job that uses a GPU has it to itself."""
        from crosswire import compute

        device, used = str(self._snakemake.resources.device), f"the CPU ({platform.machine()})"
        if device != "cpu":
            with ExitStack() as lock:
                lock.enter_context(exclusive_gpu())
                if compute.select(device).name != "cpu":
                    self._cleanup.push(lock.pop_all())
                    used = compute.select(device).description
        write_text(self._record.with_suffix(".device"), used)
        return device

    def devices_of(self, recipes: Iterable[str]) -> list[str]:
        """What the jobs of these recipes, each `NAME/KEY`, computed on."""
        notes = (self._root / f"results/recipes/{recipe}.device" for recipe in recipes)
        return sorted({note.read_text(encoding="utf-8") for note in notes if note.exists()})

    def may_use_gpu(self) -> bool:
        """False where the device is known to be the CPU without loading a back end."""
        device = self._snakemake.resources.device
        return device == "cuda" or (device == "auto" and bool(usable_gpus()))

    def require_unchanged(self, source: str, kind: str, expected: str) -> None:
        """Fail if `source` no longer has the content that this job's key stands for."""
        from crosswire.data.digest import source_digest

        if source_digest(source, kind, SOURCE_INDEX) != expected:
            raise InputError(f"{source} changed during the run; run the same command again")

    def training(self) -> "TrainingSettings":
        """The training settings, once a module is seen to be the one that the key stands for."""
        from crosswire.models.user_code import texts
        from crosswire.settings.training import TrainingSettings

        settings = TrainingSettings(**self.settings["training"])
        if texts(settings.module) != self.settings.get("module", {}):
            raise InputError(
                f"{settings.module} changed during the run; run the same command again"
            )
        return settings

    def source_paths(self, source: str) -> list[Path]:
        return catalogue.locate(source, self._root / "resources")

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A folder to fill, whose files reach the job's output only when all are whole."""
        with atomic(Path(self._snakemake.output[0])) as partial:
            partial.mkdir()
            yield partial


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Run a script's body, logging to the terminal and to the job's log."""
    _start_logging(Path(snakemake.log[0]))
    try:
        with ExitStack() as cleanup:
            yield Job(snakemake, cleanup)
        kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        logger.debug("Peak memory: %.2f GB", kilobytes * 1024 / 1e9)
    except Exception as error:
        if isinstance(error, InputError):
            logger.error("Error: %s", error)
        elif isinstance(error, OSError) and error.errno in NO_ROOM:
            logger.error("Error: %s. Make room and run the same command again.", error)
        else:
            logger.exception("Unexpected failure")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _end_with(run: Path) -> None:
    """End this job when its run is killed, which frees the run's lock."""
    with suppress(OSError), file_lock(run.with_suffix(".lock")):
        os._exit(1)


def _start_logging(log: Path) -> None:
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    title = "/".join(log.with_suffix("").parts[1:]).replace("%", "%%")
    terminal.setFormatter(logging.Formatter(f"[{title}] %(message)s"))
    file = logging.FileHandler(log, "w", encoding="utf-8", errors="backslashreplace")
    file.setFormatter(logging.Formatter(LOG_FORMAT, "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[terminal, file], force=True)
    logging.captureWarnings(True)
    logger.setLevel(logging.DEBUG)
