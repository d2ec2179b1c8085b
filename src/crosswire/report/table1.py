"""The thesis's Table 1 as it is read: the contrasts, and a verdict on each hypothesis."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from crosswire.data.layout import Layout
from crosswire.data.row_tables import count_groups
from crosswire.data.screening import dropped
from crosswire.report import wording
from crosswire.report.captions import Caption
from crosswire.report.contrasts import signs
from crosswire.report.scores import SCHEDULE_NAMES, Scores
from crosswire.report.switches import source_words, support, switch_effects
from crosswire.report.tables import write_table
from crosswire.report.verdicts import NO_PAIRS, conclusion, findings, why_not_judged
from crosswire.storage import write_text

CLAIMS = {
    1: "Hypothesis 1, that learning another data set first lowers the error",
    2: "Hypothesis 2, that layer-wise training gains more from the switch than interleaved",
}
TITLE = "What learning another data set first does to the test error"
KEY = (
    "Each row compares two networks that train for equally long: one on the target alone, and one "
    "that switches to the target from another data set, its source. Error saved is in percent of "
    "the first one's error. Above zero, switching is better, as hypothesis 1 expects.",
    "Error saved is the sum of two parts: what the fewer epochs on the target do, and what the "
    "source adds in the other epochs. A verdict names a part that is significant; the parts' "
    "p-values are in the CSV, and are corrected among themselves.",
)
BETWEEN_SCHEDULES = (
    "A row for interleaved minus layer-wise subtracts two of the rows above it. There the good "
    "sign is the other one: hypothesis 2 expects a value below zero."
)
EXPERIMENTS = "Experiments are numbered as in Figure 6, which shows the error of each seed."
TOP_LAYER_CAVEAT = (
    "The top_layer metric scores each network on its own codes, so it can fall while the "
    "reconstruction gets worse. Check a gain under the stack metric, which needs no new training."
)


def hypothesis_verdicts(table: pd.DataFrame) -> list[str]:
    """One plain statement for each hypothesis."""
    switches = table[table["sources"] != ""]
    if switches.empty:
        return [NO_PAIRS]
    return [
        f"{claim}: {conclusion(switches[switches['hypothesis'] == number], support(table))}"
        for number, claim in CLAIMS.items()
    ]


def remarks(table: pd.DataFrame) -> Iterator[str]:
    """What the sources themselves do, and whether the networks are worth the question."""
    rows = table[(table["hypothesis"] == 1) & (table["sources"] != "")]
    if len(rows) and not why_not_judged(rows):
        found = signs(rows, "source_")
        said = found.combine(signs(rows), source_words)
        words = findings(rows, said) if found.any() else "No evidence either way."
        yield f"What does the source do, given equal epochs on the target? {words}"
    best = table.groupby("tested_on", sort=False)["percent_over_pca"].min()
    if losses := [f"{_excess(over)} on {name}" for name, over in best.items() if over > 0]:
        yield (
            "The networks lose to PCA with as many components as their top code: without masks, "
            f"the best one's error is {' and '.join(losses)}. The effects above are between "
            "networks that a linear method beats."
        )


def _excess(percent: float) -> str:
    return "over ten times PCA's" if percent > 900 else f"{percent:.3g}% above PCA's"


class Described(NamedTuple):
    """A data set, for the notes."""

    unit: str  # what is dealt to the splits, such as `file`
    folder: Path  # of its patches


def resizing(name: str, target: str, datasets: Mapping[str, Described]) -> str:
    """How a source was brought to its target's shape."""
    own, like = (Layout.load(datasets[each].folder) for each in (name, target))
    (have, *_), (want, *_) = own.plane_shape, like.plane_shape
    steps = ["resampled linearly"]
    if have > 1 and not own.is_trace and (like.is_trace or want == 1):
        steps.append("with its channels averaged")
    elif have != want and own.is_trace == like.is_trace:
        steps.append("with its channels taken in turn")
    if own.is_trace != like.is_trace:
        steps.append("with a channel of the trace as a line of the picture")
    first, second = (" x ".join(map(str, each.shape)) for each in (own, like))
    return f"Before {target}, {name} goes from {first} to {second} values: {', '.join(steps)}."


def scope(seeds: int, datasets: Mapping[str, Described]) -> str:
    """What the intervals do and do not cover."""
    described = []
    for name, (unit, folder) in datasets.items():
        count = count_groups(folder, "test")
        noun, _, field = unit.partition(" ")
        text = f"{name}: {wording.counted(count, f'test {noun}')} {field}".strip()
        lost = [
            f", {n:,} training rows dropped as {t} holds them out"
            for t, n in dropped(folder).items()
        ]
        described.append(text + "".join(lost))
    covered = "The intervals cover training's randomness on" if seeds > 1 else "The errors are for"
    return (
        f"{covered} this one split of the data ({'; '.join(described)}), and say nothing of other "
        "data."
    )


def compared(table: pd.DataFrame) -> dict[str, list[str]]:
    """The columns that tell a reader what each row compares."""
    return {
        "Training": list(map(wording.curriculum, table["curriculum"])),
        "Schedule": [
            SCHEDULE_NAMES.get(s, "interleaved minus layer-wise") for s in table["schedule"]
        ],
        "Experiments": list(map(_experiments, table["contrast"])),
    }


def _experiments(contrast: str) -> str:
    """`1-2` is "1 vs 2", and `(1-2)-(3-4)` is "1, 2 vs 3, 4"."""
    sides = contrast.strip("()").split(")-(") if "(" in contrast else contrast.split("-")
    return " vs ".join(side.replace("-", ", ") for side in sides)


def write_table1(
    path: Path,
    verdict: Path,
    scores: Scores,
    curricula: Sequence[str],
    datasets: Mapping[str, Described],
    resized: Sequence[Sequence[str]] = (),
) -> None:
    table = switch_effects(scores, curricula)
    *estimate, words = wording.in_percent(table).items()
    parts = {
        name: [f"{value:+z.2f}%" for value in table[f"{part}_percent"]]
        for name, part in (("By fewer epochs", "exposure"), ("By the source", "source"))
    }
    shown = pd.DataFrame(compared(table) | dict(estimate) | parts | dict([words]))
    notes = [*hypothesis_verdicts(table), *remarks(table), scope(scores.seeds, datasets)]
    notes += [resizing(name, target, datasets) for name, target in resized]
    if scores.metric == "top_layer":
        notes.append(TOP_LAYER_CAVEAT)
    # The shown table says these once, below it. A row of the CSV has to stand alone.
    for applies, note in [
        (table["percent_over_pca"] > 0, "the networks lose to PCA"),
        (table["seeds"] == 1, "one seed gives no p-value"),
    ]:
        table.loc[applies, "note"] = (table["note"] + f"; {note}").str.removeprefix("; ")
    key = [
        *KEY,
        *[BETWEEN_SCHEDULES] * int((table["hypothesis"] == 2).any()),
        f"{wording.metric(scores.metric)} {wording.schedules(scores.schedules)}",
        f"{wording.method(scores.seeds)} {EXPERIMENTS}",
    ]
    write_table(path, table, Caption(TITLE, key if len(table) else (), notes, "Table 1"), shown)
    write_text(verdict, "\n".join(notes) + "\n")
