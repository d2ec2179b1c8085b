"""How near `crosswire plan` comes to the time, memory and disk that a run then takes.

The constants in src/crosswire/pipeline/timing.py were fitted to jobs on real data, which include
the quick study's. The three studies of generated arrays have other shapes, and played no part.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import yaml

from benchmarks.inputs import read_options
from benchmarks.pipeline import NO_WORK, TABLE, rule_times, run
from benchmarks.steps import write_result

COMMAND = [sys.executable, "-m", "crosswire"]
UNITS = {"s": 1, "min": 60, "h": 3600, "kB": 1e3, "MB": 1e6, "GB": 1e9}
ARRAYS = {
    name: {"kind": "array", "source": f"{name}.npy", "whitening": "zca"}
    for name in ("images", "audio")
}
# Each study's target, the shape of its generated arrays if it has any, and its config.
STUDIES: dict[str, tuple[str, tuple[int, int] | None, dict[str, Any]]] = {
    "small": (TABLE, (2000, 100), {"transfer": {"seeds": 3, "hidden": [40, 10]}}),
    "quick": (TABLE, None, {}),
    "end_to_end": (
        TABLE,
        (10_000, 600),
        {"transfer": {"seeds": 3, "schedules": "joint", "hidden": [400, 32], "batch_size": 48}},
    ),
    "worth": (
        "results/worth.csv",
        (6000, 400),
        {"worth": {"amounts": [50, 500], "repeats": 10, "hidden": [300, 100, 20]}},
    ),
}


def planned(folder: Path, target: str) -> tuple[dict[str, float], dict[str, float]]:
    """The totals that `crosswire plan` prints, and its seconds for each rule."""
    printed = subprocess.check_output([*COMMAND, "plan", target], cwd=folder, text=True)

    def figures(start: str) -> dict[str, float]:
        found = re.findall(rf"(?m)^{start} +([\d.]+) (\w+)", printed)
        return {name: float(value) * UNITS[unit] for name, value, unit in found}

    return figures("  (time|memory|disk)"), figures(r"(\w+) +\d+ +\d+")


def measured(folder: Path, target: str) -> dict[str, float]:
    """Memory is the highest sum of what the run's processes hold, sampled five times a second."""
    started, used, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    process = psutil.Popen([*COMMAND, "run", target], cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            tree = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in tree))
        time.sleep(0.2)
    if process.returncode:
        sys.exit(f"the run in {folder} failed")
    disk = sum(path.lstat().st_size for path in (folder / "results").rglob("*"))
    times = {"time": time.perf_counter() - started, "cpu_seconds": sum(os.times()[2:4]) - used}
    return times | {"memory": peak, "disk": disk}


def compare(folder: Path, name: str) -> dict[str, Any]:
    target, shape, config = STUDIES[name]
    if shape:
        config = config | {"datasets": ARRAYS}
        for seed, dataset in enumerate(ARRAYS.values()):
            normal = np.random.default_rng(seed).standard_normal
            rows = normal((shape[0], 30)) @ normal((30, shape[1])) + normal(shape)
            np.save(folder / dataset["source"], rows.astype(np.float32))
    (folder / "config").mkdir()
    (folder / "config/config.yaml").write_text(yaml.safe_dump(config))
    (plan, by_rule), taken = planned(folder, target), measured(folder, target)
    return {
        "planned": plan,
        "measured": taken,
        "planned_over_measured": {key: plan[key] / taken[key] for key in plan},
        "seconds_by_rule": {
            rule: {"planned": by_rule.get(rule), "measured": times["seconds"]}
            for rule, times in rule_times(folder).items()
        },
    }


def main() -> None:
    read_options(__doc__)
    with TemporaryDirectory() as scratch:
        warm, results = Path(scratch, "warm"), {}
        warm.mkdir()
        run(warm, TABLE, *NO_WORK)  # downloads, and compiles the kernels
        for name in STUDIES:
            shutil.copytree(warm / "resources", Path(scratch, name, "resources"))
            results[name] = compare(Path(scratch, name), name)
        write_result("plan", {"cores": len(os.sched_getaffinity(0)), "studies": results})


if __name__ == "__main__":
    main()
