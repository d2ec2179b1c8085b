"""What surrounds every script: its settings, its log, its GPU and its errors."""

import atexit
import errno
import gc
import json
import logging
import resource
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from crosswire import catalogue
from crosswire.errors import InputError
from crosswire.pipeline.fingerprint import PACKAGE, digest, fingerprint
from crosswire.pipeline.gpus import exclusive_gpu, usable_gpus
from crosswire.pipeline.liveness import end_with_run

LAST_USED = "last-used"
SOURCE_INDEX = Path(".snakemake/source-index")
_FAILURE = "Error: "
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
logger = logging.getLogger("crosswire")


class Job:
    """The running job, as a script sees it."""

    def __init__(self, snakemake: Any, cleanup: ExitStack) -> None:
        self._snakemake = snakemake
        self._cleanup = cleanup
        self._recipe = Path(snakemake.input.recipe)
        recipe = json.loads(self._recipe.read_bytes())
        self.settings: dict[str, Any] = recipe["settings"]
        self._code: dict[str, str] = recipe["code"]
        # Found from the recipe, since a Snakemake module may put a prefix before every path.
        self.results = next(p for p in self._recipe.parents[::-1] if p.name == "recipes").parent

    @property
    def checkpoint(self) -> Path:
        """Where to keep work in progress. It is no output, since Snakemake would delete that."""
        key = digest([self._recipe.name, list(map(str, self._snakemake.output))])
        return self.results / "checkpoints" / f"{key}.npz"

    def device(self) -> str:
        """The device to compute on, once this job has a GPU to itself if there are any."""
        device = str(self._snakemake.resources.device)
        if device != "cpu":
            self._cleanup.enter_context(exclusive_gpu())
        return device

    def may_use_gpu(self) -> bool:
        """False where the device is known to be the CPU without loading a back end."""
        device = self._snakemake.resources.device
        return device == "cuda" or (device == "auto" and bool(usable_gpus()))

    def require_unchanged(self, source: str, kind: str, expected: str) -> None:
        """Fail if `source` no longer has the content that this job's key stands for."""
        from crosswire.data.digest import source_digest

        if source_digest(source, kind, SOURCE_INDEX) != expected:
            raise InputError(f"{source} changed during the run; run the same command again")

    def source_paths(self, source: str) -> list[Path]:
        return catalogue.locate(source, self.results.parent / "resources")

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A folder to fill, which becomes the job's output only when it is whole."""
        output = Path(self._snakemake.output[0])
        partial = output.with_name(f".{output.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        try:
            yield partial
            partial.replace(output)
        finally:
            shutil.rmtree(partial, ignore_errors=True)

    def _begin(self) -> None:
        """Refuse to store the work of edited code under the old key, and note the recipe in use."""
        planned = self._recipe.stat().st_mtime
        for name, expected in self._code.items():
            path = PACKAGE / name
            if path.stat().st_ctime >= planned and fingerprint(path) != expected:
                raise InputError(f"{path} changed during the run; run the same command again")
        self._recipe.with_name(LAST_USED).write_text(self._recipe.stem)


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Run a script's body, logging to the terminal and to the job's log."""
    _start_logging(Path(snakemake.log[0]))
    end_with_run()
    # Collecting garbage among Numba's imports, and again at exit, is a quarter of a short job.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    try:
        with ExitStack() as cleanup:
            job = Job(snakemake, cleanup)
            job._begin()
            yield job
        kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        logger.debug("Peak memory: %.2f GB", kilobytes * 1024 / 1e9)
    except Exception as error:
        if isinstance(error, InputError):
            logger.error("%s%s", _FAILURE, error)
        elif isinstance(error, OSError) and error.errno in _NO_ROOM:
            logger.error("%s%s. Make room and run the same command again.", _FAILURE, error)
        else:
            logger.exception("Unexpected failure")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def failures(logs: Path, since: float) -> list[str]:
    """The distinct messages with which jobs have stopped, each with a log that holds it."""
    found = {}
    for log in sorted(logs.rglob("*.log")):
        if log.stat().st_mtime >= since:
            _, failed, message = log.read_text(encoding="utf-8").partition(f" {_FAILURE}")
            if failed:
                found[message.strip()] = log
    return [f"{_FAILURE}{message}\n  (from {log})" for message, log in found.items()]


def _start_logging(log: Path) -> None:
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.INFO)
    title = "/".join(log.with_suffix("").parts[1:]).replace("%", "%%")
    terminal.setFormatter(logging.Formatter(f"[{title}] %(message)s"))
    file = logging.FileHandler(log, "w", encoding="utf-8", errors="backslashreplace")
    file.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(handlers=[terminal, file], force=True)
    logging.captureWarnings(True)
    logger.setLevel(logging.DEBUG)
