"""The worth study on the sample data: through Snakemake, and on one core beside a JAX script.

Both sides pre-train and search photos before speech. Neither's time has the linear arm, which is
the same for both, or imports or compilation.
"""

import os
import shutil
import time
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.inputs import read_options
from benchmarks.pipeline import NO_WORK, TABLE, rule_times, run
from benchmarks.steps import call, use_one_core, write_result
from crosswire import compute
from crosswire.data.rows import Rows
from crosswire.learners.stack import Stack
from crosswire.models.loop import TrainingLoop
from crosswire.report.tables import read_table
from crosswire.settings.worth import WorthSettings
from crosswire.worth.arms import Arms
from crosswire.worth.sources import source_rows
from crosswire.worth.starts import Pretraining
from crosswire.worth.target import Target

WORTH = "results/worth.csv"
ONE_REPEAT = "worth={pairs: images+audio, repeats: 1}"
SETTINGS, REPEATS_BESIDE_JAX = WorthSettings(), range(2)


def source_and_target(study: str) -> tuple[Rows, Target]:
    data, groups = Path(study, "results/data"), Path(study, "results/worth/groups")
    about = False, SETTINGS.folds, SETTINGS.validation_rows
    target = Target(next(data.glob("audio/patches-*")), next(groups.glob("audio.*.npz")), *about)
    most = SETTINGS.source_updates * SETTINGS.batch_size
    return source_rows(next(data.glob("images/patches-*")), most, target.layout, None), target


def in_crosswire(study: str) -> dict[str, Any]:
    """What the jobs of `worth_starts` and `worth_search` do."""
    (source, target), repeats = source_and_target(study), REPEATS_BESIDE_JAX
    about, loop = (compute.select("cpu"), SETTINGS.training), TrainingLoop()
    train, training = Stack.train, []

    def timed_train(*arguments: Any) -> Any:
        started = time.perf_counter()
        losses = train(*arguments)
        training.append(time.perf_counter() - started)
        return losses

    with TemporaryDirectory() as folder, patch.object(Stack, "train", timed_train):
        files = [Path(folder, name) for name in ("source.npz", "own.npz")]
        started = time.perf_counter()
        pretraining = Pretraining(*about, SETTINGS.source_updates, SETTINGS.spread, loop)
        pretraining.save_source(source, target.layout, repeats, files[0])
        pretraining.save_own_kind(target, repeats, files[1])
        for file in files:
            arms = Arms(*about, SETTINGS.spread, target, SETTINGS.amounts, repeats, file, False)
            arms.write_trials(file.with_suffix(".csv"), SETTINGS.search, loop)
        seconds = time.perf_counter() - started
        tables = [read_table(file.with_suffix(".csv"), ["error"]) for file in files]
    best = (row for table in tables for row in table.dropna(subset="error").itertuples())
    errors = {f"{row.repeat} {row.arm} {row.amount}": row.error for row in best}
    return {"seconds": seconds, "seconds_in_updates": sum(training), "errors": errors}


def in_jax(study: str) -> dict[str, Any]:
    from benchmarks.peers.worth_in_jax import Study

    script, data = Study(SETTINGS), source_and_target(study)
    started = time.perf_counter()
    errors = script.errors(*data, REPEATS_BESIDE_JAX)
    seconds = time.perf_counter() - started - script.seconds["compiling"]
    return {"seconds": seconds, "seconds_in_updates": script.seconds["train"], "errors": errors}


def beside_jax(study: Path) -> dict[str, Any]:
    """The speed-up is the kernel's, in the same updates, times that of all the rest: the plan's."""
    use_one_core()
    ours, theirs = call(in_crosswire, str(study)), call(in_jax, str(study))
    our_errors, their_errors = ours.pop("errors"), theirs.pop("errors")
    speedup, kernel = (theirs[key] / ours[key] for key in ("seconds", "seconds_in_updates"))
    ratios = [their_errors[name] / error for name, error in our_errors.items()]
    return {
        "repeats": len(REPEATS_BESIDE_JAX),
        "crosswire": ours,
        "jax": theirs,
        "speedup": speedup,
        "speedup_of_the_kernel": kernel,
        "speedup_of_the_plan": speedup / kernel,
        "jax_error_over_ours": {
            "geometric_mean": geometric_mean(ratios),
            "lowest": min(ratios),
            "highest": max(ratios),
        },
    }


def measure(scratch: Path) -> dict[str, Any]:
    warm, study, usual, tenfold = (scratch / name for name in ("warm", "study", "usual", "tenfold"))
    warm.mkdir()
    run(warm, TABLE, *NO_WORK)
    for folder in (study, usual, tenfold):
        shutil.copytree(warm / "resources", folder / "resources")
    times = run(study, WORTH)
    rows = read_table(study / WORTH, ["amount", "error", "fresh_error"])
    linear, control = (rows[rows["arm"] == arm] for arm in ("linear", "own_kind"))
    return {
        "cores": len(os.sched_getaffinity(0)),
        "both_directions": times,
        "rules": rule_times(study),
        "nothing_to_do": run(study, WORTH),
        "one_repeat": run(usual, WORTH, "--config", ONE_REPEAT),
        "one_repeat_with_a_tenfold_source": run(
            tenfold, WORTH, "--config", ONE_REPEAT, "datasets={images: {patches: 100000}}"
        ),
        "fresh_over_linear": {
            f"{row.pair} {row.amount}": row.fresh_error / row.error for row in linear.itertuples()
        },
        "positive_control": dict(control.groupby("pair")["verdict"].first()),
        "beside_jax": beside_jax(usual),  # last, since it keeps this process to one core
    }


def main() -> None:
    read_options(__doc__)
    with TemporaryDirectory() as scratch:
        write_result("worth", measure(Path(scratch)))


if __name__ == "__main__":
    main()
