"""One GPU for each job. Snakemake counts GPUs, but does not tell a local job which is its own."""

import importlib.util
import logging
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from crosswire.storage import file_lock

_RETRY_SECONDS = 0.05


def usable_gpus() -> list[str]:
    """The UUIDs of the GPUs that this process may use, found without starting CUDA."""
    if not (shutil.which("nvidia-smi") and importlib.util.find_spec("cupy")):
        return []
    query = ["nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    if answer.returncode:
        return []  # A broken driver is for compute.select to explain.
    by_index = dict(line.split(", ") for line in answer.stdout.splitlines())
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return list(by_index.values())
    names = (by_index.get(name.strip(), name.strip()) for name in visible.split(","))
    return [name for name in names if name.startswith(("GPU-", "MIG-"))]


@contextmanager
def exclusive_gpu() -> Iterator[None]:
    """Wait for a GPU that no other job holds, and hide the others. Without a GPU, do nothing."""
    gpus = usable_gpus()
    if not gpus:
        yield
        return
    folder = Path(tempfile.gettempdir()) / f"crosswire-gpus-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    for attempt in count():
        for gpu in gpus:
            with ExitStack() as held:
                try:
                    held.enter_context(file_lock(folder / gpu.replace("/", "-"), wait_seconds=0))
                except TimeoutError:
                    continue
                # A lone GPU may be a scheduler's choice, in the scheduler's own numbering.
                if len(gpus) > 1:
                    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
                yield
                return
        if attempt == 0:
            logging.getLogger(__name__).info("waiting for a free GPU")
        time.sleep(_RETRY_SECONDS)
