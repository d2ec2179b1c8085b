"""The thesis's Table 1: paired contrasts, and a verdict on each hypothesis."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from crosswire import tidy
from crosswire.report import statistics
from crosswire.report.scores import NOT_LEARNED, SCHEDULE_NAMES, Scores, learning
from crosswire.report.statistics import mean_interval
from crosswire.report.tables import write_table, write_text
from crosswire.transfer.controls import (
    Experiment,
    compared,
    experiment_numbers,
    is_switch,
    target_of,
)

COLUMNS = [
    *("contrast", "estimate", "ci_low", "ci_high", "p_value", "p_holm", "seeds", "label"),
    *("verdict", "note", "learned", "hypothesis", "curriculum", "tested_on", "metric"),
]
CLAIMS = {
    1: "Hypothesis 1, that learning another data set first lowers the error",
    2: "Hypothesis 2, that layer-wise training gains more from the switch than interleaved",
}
NO_PAIRS = (
    "There is nothing to compare: transfer.curricula needs a data set alone and after another, "
    "as in images and audio+images."
)
TOP_LAYER_CAVEAT = (
    "The top_layer metric scores each network on its own codes, so it can fall while the "
    "reconstruction gets worse. Check a gain under the stack metric, which needs no new training."
)


def contrasts(scores: Scores, curricula: Sequence[str]) -> pd.DataFrame:
    """Single minus multi-modal error for each pair, then interleaved minus layer-wise of those."""
    numbers = experiment_numbers(curricula)
    first, second = [], []
    for switch in sorted(compared(curricula), key=lambda c: numbers[Experiment("interleaved", c)]):
        target = target_of(switch)
        pair = (target, switch)
        common = {"curriculum": switch, "tested_on": target, "metric": scores.metric}
        names, gains, shares = [], [], []
        for schedule in scores.schedules:
            single, multi = (scores.errors(schedule, c, target) for c in pair)
            names.append("-".join(str(numbers[Experiment(schedule, c)]) for c in pair))
            gains.append(single - multi)
            shares += [scores.share(schedule, c, target) for c in pair]
            label = f"{target} - {switch}, {SCHEDULE_NAMES[schedule]}"
            first.append(common | _row(1, names[-1], label, gains[-1], shares[-2:]))
        if len(gains) == 2:
            name, label = "({})-({})".format(*names), f"{target}: gain interleaved - layer-wise"
            second.append(common | _row(2, name, label, gains[0] - gains[1], shares))
    table = pd.DataFrame(first + second, columns=COLUMNS).astype({"estimate": float})
    table["p_holm"] = statistics.holm(table["p_value"])
    table["verdict"] = statistics.verdicts(table, "the switch helps", "the switch hurts").where(
        table["hypothesis"] == 1,
        statistics.verdicts(table, "interleaved gains more", "layer-wise gains more"),
    )
    return table


def _row(
    hypothesis: int, contrast: str, label: str, differences: pd.Series, shares: Sequence[float]
) -> dict[str, object]:
    names = {"hypothesis": hypothesis, "contrast": contrast, "label": label}
    return names | mean_interval(differences)._asdict() | learning(shares)


def hypothesis_verdicts(table: pd.DataFrame) -> list[str]:
    """One plain statement for each hypothesis."""
    switches = table.loc[[is_switch(curriculum) for curriculum in table["curriculum"]]]
    if switches.empty:
        return [NO_PAIRS]
    return [
        f"{CLAIMS[number]}: {conclusion(switches[switches['hypothesis'] == number], expected)}"
        for number, expected in ((1, +1), (2, -1))
    ]


def conclusion(rows: pd.DataFrame, expected: int) -> str:
    """What the contrasts in `rows` say of a claim that predicts the sign `expected`."""
    if rows.empty:
        return "not tested, since it needs both schedules."
    if not rows["learned"].any():
        return f"cannot be judged, since the models do {NOT_LEARNED}."
    if (rows["seeds"] == 1).all():
        return "not tested, since one seed gives no p-value."
    signs = statistics.signs(rows)[rows["learned"]] * expected
    if (signs > 0).any() and (signs < 0).any():
        answer = "mixed"
    elif (signs > 0).any():
        answer = "supported" if (signs > 0).sum() == len(rows) else "partly supported"
    elif (signs < 0).any():
        answer = "contradicted" if (signs < 0).sum() == len(rows) else "partly contradicted"
    else:
        return "no evidence either way."
    rows = rows.sort_values("verdict", key=lambda words: words == "no evidence", kind="stable")
    findings = rows["verdict"].where(rows["learned"], NOT_LEARNED)
    details = [
        f"{str(finding).capitalize()}: {_list_contrasts(group)}."
        for finding, group in rows.groupby(findings, sort=False)
    ]
    return " ".join([f"{answer}.", *details])


def _list_contrasts(rows: pd.DataFrame) -> str:
    groups = rows.groupby("tested_on", sort=False)["contrast"]
    return "; ".join(f"{', '.join(names)} on {target}" for target, names in groups)


def scope(seeds: int, sources: Mapping[str, Path]) -> str:
    """What the intervals do and do not cover. `sources` holds each target's sources.csv."""
    counts = []
    for name, path in sources.items():
        files = len({row["file"] for row in tidy.read_csv(path) if row["split"] == "test"})
        counts.append(f"{name}: {files} test file{'s' * (files != 1)}")
    covered = "The intervals cover training's randomness on" if seeds > 1 else "The errors are for"
    return (
        f"{statistics.method(seeds)} {covered} this one split of the data ({'; '.join(counts)}), "
        "and say nothing of other data."
    )


def write_table1(
    path: Path, verdict: Path, scores: Scores, curricula: Sequence[str], sources: Mapping[str, Path]
) -> None:
    table = contrasts(scores, curricula)
    shown = pd.DataFrame(
        {
            "Contrast": list(table["contrast"]),
            "Compares": list(table["label"]),
            **statistics.readable(table),
        }
    )
    if scores.seeds == 1:
        table["note"] = (table["note"] + "; one seed gives no p-value").str.removeprefix("; ")
    title = f"Table 1. Single-modal minus multi-modal test error (metric: {scores.metric})"
    notes = [*hypothesis_verdicts(table), scope(scores.seeds, sources)]
    if scores.metric == "top_layer":
        notes.append(TOP_LAYER_CAVEAT)
    write_table(path, table, title, notes, shown)
    write_text(verdict, "\n".join(notes) + "\n")
