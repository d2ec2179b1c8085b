"""The state of every layer at the end of every phase."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from crosswire.report import wording
from crosswire.report.captions import Caption
from crosswire.report.scores import SCHEDULE_NAMES, read_by_curriculum
from crosswire.report.tables import write_table
from crosswire.transfer.controls import phases_of

PLACE = ["curriculum", "schedule", "phase", "trained_on", "layer"]
MEASURES = ["unused", "saturated", "weight_norm", "effective_rank", "structureless"]
KEY = (
    "Means over seeds, on the validation split of the phase's data set. An unused unit barely "
    "varies, or barely reaches the decoder; a saturated one stays near 0 or 1. Weight norm is the "
    "mean length of a unit's incoming weights, and effective rank is about how many independent "
    "directions the layer's code uses.",
    "A structureless filter of layer 1 has no spatial correlation. By eye, the thesis reckons that "
    "about half of layer 1's filters are so, and up to 60% for audio, and calls those unused.",
)


def write_diagnostics(path: Path, curricula: Sequence[str], measured: Mapping[str, str]) -> None:
    """`measured` holds a file for each curriculum that stops at the end of a phase."""
    phases = pd.DataFrame(
        {"curriculum": c, "phase": p.number, "trained_on": p.dataset, "so_far": p.so_far}
        for c in curricula
        for p in phases_of(c)
    )
    rows = read_by_curriculum(measured, ["seed", "layer", *MEASURES])
    table = phases.merge(rows.rename(columns={"curriculum": "so_far"}), on="so_far")
    table = table[[*PLACE, "seed", *MEASURES]].sort_values([*PLACE, "seed"])
    shown = table.groupby(PLACE, as_index=False)[MEASURES].mean()
    shown["schedule"] = shown["schedule"].map(SCHEDULE_NAMES)
    shown["curriculum"] = shown["curriculum"].map(wording.curriculum)
    for share in ("unused", "saturated", "structureless"):
        shown[share] = shown[share].map("{:.1%}".format, na_action="ignore").fillna("")
    shown.columns = [column.replace("_", " ").capitalize() for column in shown.columns]
    shown = shown.rename(columns={"Curriculum": "Training", "Phase": "After phase"})
    write_table(path, table, Caption("Diagnostics for each layer and phase", KEY), shown)
