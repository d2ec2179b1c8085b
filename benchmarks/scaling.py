"""Time and memory at the quick size, the thesis's and ten times that.

Through Snakemake: every rule that works on the patches, for one seed and two epochs a layer.
Through Python: the estimators on the same photo patches. The largest size needs 25 GB of disk.
"""

import json
import re
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.pipeline import rule_times, run
from benchmarks.steps import call, wall_seconds, write_result

SIZES = (10_000, 100_000, 1_000_000)
TARGETS = [
    *(f"results/{table}.csv" for table in ("table1", "controls", "diagnostics")),
    *(f"results/figures/figure{number}.png" for number in (4, 7, 9)),
]


def peak_gigabytes(folder: Path) -> dict[str, float]:
    """Each rule's hungriest job, from the jobs' logs."""
    peaks: dict[str, float] = defaultdict(float)
    for log in set(folder.glob("logs/**/*.log")) - set(folder.glob("logs/runs/*")):
        rule = log.relative_to(folder / "logs").parts[0].removesuffix(".log")
        peaks[rule] = max(peaks[rule], float(re.findall(r"memory: (\S+) GB", log.read_text())[-1]))
    return peaks


def time_estimators(path: str) -> dict[str, float]:
    from crosswire.estimators.autoencoder import StackedAutoencoder
    from crosswire.estimators.rbm import RBM
    from crosswire.estimators.whitener import Whitener

    rows, times = np.load(path), {}
    for model in (Whitener(), StackedAutoencoder(epochs=1), RBM(epochs=1)):
        model.set_params(device="cpu").fit(rows[:100])  # loads the kernels
        for method in ("fit", "transform"):
            times[f"{type(model).__name__}.{method}"] = wall_seconds(getattr(model, method), rows)
    return times


def time_encoding(study: str, files: dict[str, str]) -> dict[str, float]:
    from crosswire.estimators.trained import load_run

    trained = load_run(study, "audio+images", device="cpu")
    return {
        name: min(wall_seconds(trained.encode, file) for _ in range(2))
        for name, file in files.items()
    }


def main() -> None:
    options = inputs.read_options(__doc__)
    result: dict[str, Any] = {"real": bool(options.photos and options.speech)}
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        sources = {
            "images": inputs.small_photos(options, work),
            "audio": inputs.speech(options, work),
        }
        files = {
            "12 MP photo": str(inputs.large_photos(work, 1) / "0.jpg"),
            "10-minute MP3": str(inputs.long_mp3s(work, 1) / "0.mp3"),
        }
        for patches in SIZES:
            study = work / str(patches)
            study.mkdir()
            config = {
                "device": "cpu",
                "datasets": {n: {"source": str(s), "patches": patches} for n, s in sources.items()},
                "transfer": {
                    "seeds": 1,
                    "epochs_per_layer": 2,
                    "curricula": ["images", "audio+images"],
                },
            }
            (study / "study.json").write_text(json.dumps(config))
            whole = run(study, *TARGETS, "--configfile", "study.json")
            peaks = peak_gigabytes(study)
            result[str(patches)] = whole | {
                "rules": {
                    rule: times | {"peak_gigabytes": peaks[rule]}
                    for rule, times in rule_times(study).items()
                },
                "python": call(time_estimators, str(study / "results/data/images/train.npy")),
            }
        result["encode"] = call(time_encoding, str(study), files)
    write_result("scaling", result)


if __name__ == "__main__":
    main()
