"""The thesis's Table 1 as it is read: the contrasts, and a verdict on each hypothesis."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import urlsplit

import pandas as pd

from crosswire import catalogue
from crosswire.data.layout import Layout
from crosswire.data.row_tables import count_groups
from crosswire.data.screening import dropped
from crosswire.report import wording
from crosswire.report.contrasts import signs
from crosswire.report.scores import Scores
from crosswire.report.switches import source_words, support, switch_effects
from crosswire.report.tables import write_table
from crosswire.report.verdicts import NO_PAIRS, conclusion, findings, why_not_judged
from crosswire.storage import write_text

CLAIMS = {
    1: "Hypothesis 1, that learning another data set first lowers the error",
    2: "Hypothesis 2, that layer-wise training gains more from the switch than interleaved",
}
KEY = (
    "Percentages are of the error of the target alone, and positive is error saved. The effect is "
    "the sum of Fewer epochs (the target's phases alone, against the target throughout) and Source "
    "(what the source adds to those phases). These parts are corrected as a table of their own."
)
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

    source: str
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
    for name, (source, unit, folder) in datasets.items():
        count = count_groups(folder, "test")
        noun, _, field = unit.partition(" ")
        units = f"{noun}{'s' * (count != 1)} {field}".strip()
        text = f"{name} from {_short(source)}: {count:,} test {units}"
        lost = [
            f", {n:,} training rows dropped as {t} holds them out"
            for t, n in dropped(folder).items()
        ]
        described.append(text + "".join(lost))
    covered = "The intervals cover training's randomness on" if seeds > 1 else "The errors are for"
    return (
        f"{wording.method(seeds)} {covered} this one split of the data "
        f"({'; '.join(described)}), and say nothing of other data."
    )


def _short(source: str) -> str:
    """A source's last name, since the rest of a path or URL may be private."""
    if source in catalogue.CATALOGUE or not catalogue.downloads(source):
        return Path(source).name or source
    url = urlsplit(source)
    return PurePosixPath(url.path).name or str(url.hostname)


def write_table1(
    path: Path,
    verdict: Path,
    scores: Scores,
    curricula: Sequence[str],
    datasets: Mapping[str, Described],
    resized: Sequence[Sequence[str]] = (),
) -> None:
    table = switch_effects(scores, curricula)
    *estimate, words = wording.readable(table).items()
    percents = {"Effect": "", "Fewer epochs": "exposure_", "Source": "source_"}
    shown = pd.DataFrame(
        {
            "Contrast": list(table["contrast"]),
            "Compares": list(table["label"]),
            **dict(estimate),
            **{
                name: [f"{value:+.1f}%" for value in table[f"{prefix}percent"]]
                for name, prefix in percents.items()
            },
            **dict([words]),
        }
    )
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
    title = f"Table 1. Single-modal minus multi-modal test error (metric: {scores.metric})"
    write_table(path, table, title, [*notes, KEY] if len(table) else notes, shown)
    write_text(verdict, "\n".join(notes) + "\n")
