"""What the workflow itself costs: every rule's time, and runs that have nothing to do.

Downloads and the one compilation of the kernels, which `make` does, are not counted.
"""

import io
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL import Image

from benchmarks.inputs import read_options
from benchmarks.steps import write_result

TABLE = "results/table1.csv"
SOURCE_FILES = 100_000
NO_WORK = [
    "--config",
    "datasets={images: {patches: 100, size: 8}, audio: {patches: 100, size: 8}}",
    "transfer={epochs_per_layer: 2}",
]


def run(folder: Path, *arguments: str) -> dict[str, float]:
    """The wall and CPU seconds of one `crosswire run`."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started, used = time.perf_counter(), cpu()
    command = [sys.executable, "-m", "crosswire", "run", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return {"seconds": time.perf_counter() - started, "cpu_seconds": cpu() - used}


def best(folder: Path, *arguments: str) -> dict[str, float]:
    return min((run(folder, *arguments) for _ in range(3)), key=lambda times: times["seconds"])


def rule_times(folder: Path) -> dict[str, dict[str, float]]:
    """Each rule's jobs and their summed wall time, from Snakemake's records."""
    jobs: dict[str, dict[int, float]] = defaultdict(dict)
    for path in filter(Path.is_file, (folder / ".snakemake/metadata").rglob("*")):
        record = json.loads(path.read_bytes())
        jobs[record["rule"]][record["job_hash"]] = record["endtime"] - record["starttime"]
    totals = {rule: {"jobs": len(t), "seconds": sum(t.values())} for rule, t in jobs.items()}
    return dict(sorted(totals.items(), key=lambda item: -item[1]["seconds"]))


def large_source(folder: Path) -> list[str]:
    """Fill `folder` with small photos, and return the arguments that make it the source."""
    photos = [io.BytesIO() for _ in range(100)]
    for photo in photos:
        Image.effect_noise((100, 100), 64).save(photo, "JPEG", quality=10)
    for number in range(SOURCE_FILES):
        path = folder / f"{number // 1000}/{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(photos[number % len(photos)].getvalue() + str(number).encode())
    time.sleep(2)  # files younger than this are not entered in the index of digests
    images = f"images: {{source: {folder}, patches: 100, size: 8}}"
    return [NO_WORK[0], f"datasets={{{images}, audio: {{patches: 100, size: 8}}}}", NO_WORK[2]]


def measure(scratch: Path) -> dict[str, Any]:
    warm, idle, study = (scratch / name for name in ("warm", "idle", "study"))
    warm.mkdir()
    run(warm, TABLE, "resources/mnist-5k/mnist-5k.zip", *NO_WORK)
    for folder in (idle, study):
        shutil.copytree(warm / "resources", folder / "resources")

    run(study, TABLE)
    thesis = ["--dry-run", "--configfile", "config/thesis.yaml"]
    many = large_source(scratch / "photos")
    return {
        "cores": len(os.sched_getaffinity(0)),
        "rest_of_report": run(study),
        "rules": rule_times(study),
        "nothing_to_do": best(study),
        "thesis_dry_run": best(idle, *thesis),
        "large_source_first_look": run(idle, TABLE, "--dry-run", *many),
        "large_source_build": run(idle, TABLE, *many),
        "large_source_nothing_to_do": best(idle, TABLE, *many),
        "large_source_thesis_dry_run": best(idle, *thesis, *many[:2]),
    }


def main() -> None:
    read_options(__doc__)
    with TemporaryDirectory() as scratch:
        write_result("pipeline", measure(Path(scratch)))


if __name__ == "__main__":
    main()
