"""The worth study on the sample data, through Snakemake, and what a tenfold source adds to it."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.inputs import read_options
from benchmarks.pipeline import NO_WORK, TABLE, rule_times, run
from benchmarks.steps import write_result
from crosswire.report.tables import read_table

WORTH = "results/worth.csv"
ONE_REPEAT = "worth={pairs: images+audio, repeats: 1}"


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
    }


def main() -> None:
    read_options(__doc__)
    with TemporaryDirectory() as scratch:
        write_result("worth", measure(Path(scratch)))


if __name__ == "__main__":
    main()
