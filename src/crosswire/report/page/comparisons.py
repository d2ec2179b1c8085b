"""Table 1 beside the thesis's own, and its networks beside methods that need no training."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from crosswire.report import wording
from crosswire.report.captions import Caption
from crosswire.report.scores import SCHEDULE_NAMES, Scores
from crosswire.report.table1 import compared
from crosswire.report.tables import evenly, read_table, write_table
from crosswire.transfer.controls import THESIS_SWITCHES, target_of

# Nifong (2013), Table 1, where every p-value is printed as < .0001.
PUBLISHED = {
    "1-2": (-0.36072, "the switch hurts"),
    "3-4": (-0.30021, "the switch hurts"),
    "5-6": (3.44677, "the switch helps"),
    "7-8": (2.38968, "the switch helps"),
    "(1-2)-(3-4)": (-0.06051, "layer-wise gains more"),
    "(5-6)-(7-8)": (1.05709, "interleaved gains more"),
}
_PUBLISHED_KEY = (
    "A number is the error on the target alone minus that after the switch, so above zero the "
    "switch helps. For interleaved minus layer-wise, above zero interleaved gains more.",
    "Compare directions, not sizes. The author's program (github.com/nhnifong/deep-planning) "
    "scored the top layer's cross-entropy, on other data. It also kept the image score of "
    "experiments 6 and 8, so the published rows for audio subtract an error on images from an "
    "error on audio. Here both models of a pair are always scored on the same test set.",
)
_BASELINES = {
    "mean_patch": "the mean patch",
    "pca": "PCA",
    "dct": "cosine transform",
}


def beside_the_thesis(path: Path, table1: Path) -> list[Path]:
    """Write it to `path`, and return that, if Table 1 has any of the thesis's rows."""
    table = read_table(table1, ["estimate"])
    table = table[table["contrast"].isin(PUBLISHED) & table["curriculum"].isin(THESIS_SWITCHES)]
    if table.empty:
        return []
    published, readings = zip(*table["contrast"].map(PUBLISHED), strict=True)
    shown = compared(table) | {
        "Here": evenly(table["estimate"], "+"),
        "Verdict here": list(table["verdict"]),
        "Published": [f"{value:+.5f}" for value in published],
        "Published verdict": list(readings),
    }
    table = table[["contrast", "label", "estimate", "verdict"]].assign(published=published)
    caption = Caption("Beside the thesis's Table 1", _PUBLISHED_KEY)
    write_table(path, table, caption, pd.DataFrame(shown))
    return [path]


def against_baselines(path: Path, scores: Scores, curricula: Sequence[str]) -> Path:
    baselines = scores.baselines.assign(model=scores.baselines["baseline"].map(_BASELINES))
    trained = pd.DataFrame(
        {
            "tested_on": target_of(name),
            "model": f"{wording.curriculum(name)} ({SCHEDULE_NAMES[schedule]})",
            "error": scores.errors(schedule, name, target_of(name), "stack_clean").mean(),
        }
        for schedule in scores.schedules
        for name in curricula
    )
    # `untrained` is scored with masks, and the rest of this table without.
    table = pd.concat([baselines[baselines["baseline"] != "untrained"][trained.columns], trained])
    table = table.sort_values("tested_on", kind="stable")
    floor = baselines[baselines["baseline"] == "mean_patch"].set_index("tested_on")["error"]
    table["share"] = table["error"] / table["tested_on"].map(floor)
    shown = table.assign(share=table["share"].map("{:.3f}".format))
    shown = shown.set_axis(["Tested on", "Model", "Error", "Share of the mean patch's"], axis=1)
    key = (
        f"{wording.metric('stack_clean')} Lower is better, and a share of 1 means that nothing was "
        "learned. PCA and the cosine transform keep as many terms as the networks' code has units."
    )
    write_table(path, table, Caption("The networks against simple baselines", [key]), shown)
    return path
