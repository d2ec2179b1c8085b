"""What a switch's effect is made of, and whether layer-wise training beats interleaved."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from crosswire.report import wording
from crosswire.report.contrasts import Contrast, compare, signs
from crosswire.report.scores import NOT_LEARNED, SCHEDULE_NAMES, Scores
from crosswire.report.style import COLOURS, GREY, new_figure, save_blank, save_figure
from crosswire.report.tables import write_table
from crosswire.report.verdicts import NO_PAIRS, conclusion
from crosswire.settings.training import GREEDY, SCHEDULES
from crosswire.storage import write_text
from crosswire.transfer.controls import Arm, Effect, experiment_numbers, target_of

COLUMNS = [
    *("contrast", "estimate", "ci_low", "ci_high", "p_value", "p_holm", "seeds", "label"),
    *("verdict", "note", "learned", "schedule", "curriculum", "tested_on", "metric"),
]
KEY = (
    "A positive estimate means that the second model has the lower error. The total is the sum of "
    "schedule (starting the schedule again half-way, which changes nothing under interleaving), "
    "exposure (half the epochs on the target) and source (the other half spent on the source). "
    "The source's part is the sum of statistics (what a stand-in for the source gives) and "
    "content (what the real source adds). The numbered contrasts are corrected as a table of "
    "their own."
)


def _table(
    scores: Scores, compared: Sequence[tuple[dict[str, str], Arm, Arm]], apart: str = ""
) -> pd.DataFrame:
    """A row for each pair of arms, with its own columns. Those named `apart` get no verdict."""
    rows, contrasts = [], []
    for row, first, second in compared:
        target = target_of(row["curriculum"])
        contrast, learned = Contrast(), dict[str, object](learned=False, note=row.get("obstacle"))
        if not row.get("obstacle"):
            contrast, learned = scores.contrast(first, second, target)
        rows.append({**row, **learned, "tested_on": target, "metric": scores.metric})
        contrasts.append(contrast._replace(in_family=row["contrast"] != apart))
    return pd.DataFrame(pd.DataFrame(rows).join(compare(contrasts), how="right"), columns=COLUMNS)


def measure(scores: Scores, planned: Sequence[Effect], apart: str = "") -> pd.DataFrame:
    """One row for each effect and schedule."""
    compared = [
        (
            {
                "contrast": name,
                "label": f"{reference} - {model}",
                "schedule": schedule,
                "curriculum": switch,
                "obstacle": obstacle,
            },
            Arm(schedule, reference),
            Arm(schedule, model),
        )
        for switch, name, reference, model, obstacle in planned
        for schedule in scores.schedules
    ]
    table = _table(scores, compared, apart)
    return table.assign(verdict=wording.verdicts(table, "helps", "hurts"))


def split_effects(scores: Scores, planned: Sequence[Effect]) -> pd.DataFrame:
    # Table 1 has tested the totals; a second correction could only contradict it.
    table = measure(scores, planned, apart="total")
    table["verdict"] = table["verdict"].where(table["contrast"] != "total", "see Table 1")
    table["place"] = table.groupby(["curriculum", "schedule"], sort=False).ngroup()
    return table.sort_values("place", kind="stable").drop(columns="place")


def compare_schedules(scores: Scores, curricula: Sequence[str]) -> pd.DataFrame:
    """Interleaved minus layer-wise error: the contrasts 1-3, 2-4, 5-7 and 6-8."""
    numbers = experiment_numbers(curricula)
    compared = []
    for first in sorted(numbers, key=numbers.__getitem__):
        if first.schedule == GREEDY[0] and set(GREEDY) <= set(scores.schedules):
            second = first._replace(schedule=GREEDY[1])
            row = {
                "contrast": f"{numbers[first]}-{numbers[second]}",
                "label": "interleaved - layer-wise",
                "schedule": "",
                "curriculum": first.curriculum,
            }
            compared.append((row, first, second))
    table = _table(scores, compared)
    table["verdict"] = wording.verdicts(table, "layer-wise is better", "interleaved is better")
    return table


def explain(rows: pd.DataFrame) -> str:
    """What one switch's source does, in words."""
    switch, target = rows.iloc[0][["curriculum", "tested_on"]]
    source = switch.removesuffix(f"+{target}")
    questions = {
        "source": f"What does learning {source} first do, given equal epochs on {target}?",
        "content": "And its content, beyond its statistics?",
    }
    return " ".join(
        f"{question} {_answer(steps)}."
        for name, question in questions.items()
        if not (steps := rows[rows["contrast"] == name]).empty
    )


def _answer(rows: pd.DataFrame) -> str:
    if not rows["seeds"].any():
        return f"Not measured: {rows['note'].iloc[0]}"
    findings = rows["verdict"].where(rows["learned"], f"the models do {NOT_LEARNED}")
    if findings.nunique() > 1:
        findings += " when " + rows["schedule"].map(SCHEDULE_NAMES)
    return ", ".join(findings.unique()).capitalize()


def write_controls(
    path: Path,
    verdict: Path,
    figure: Path,
    scores: Scores,
    curricula: Sequence[str],
    planned: Sequence[Effect],
) -> None:
    parts, schedules = split_effects(scores, planned), compare_schedules(scores, curricula)
    table = pd.concat([parts, schedules], ignore_index=True)
    claim = "The thesis's third finding, that layer-wise training beats interleaved"
    answer = conclusion(schedules, signs(schedules))
    verdicts = [f"{claim}: {answer}"] if experiment_numbers(curricula) else []
    verdicts += [explain(rows) for _, rows in parts.groupby("curriculum", sort=False)]
    shown = pd.DataFrame(
        {
            "Curriculum": list(table["curriculum"]),
            "Schedule": [SCHEDULE_NAMES.get(name, "both") for name in table["schedule"]],
            "Contrast": list(table["contrast"]),
            "Compares": list(table["label"]),
            **wording.readable(table),
        }
    )
    notes = [*verdicts, KEY, wording.method(scores.seeds)] if verdicts else [NO_PAIRS]
    title = f"Controls: differences in test error (metric: {scores.metric})"
    write_table(path, table, title, notes, shown)
    write_text(verdict, "".join(f"{line}\n" for line in verdicts))
    _draw(parts[parts["seeds"] > 0], figure)


def _draw(parts: pd.DataFrame, path: Path) -> None:
    if parts.empty:
        return save_blank(path, "No controls: Table 1 has no switch of two phases")
    switches = parts.groupby("curriculum", sort=False)
    height = 0.9 + 0.28 * parts["contrast"].nunique()
    figure = new_figure(7, 0.5 + height * switches.ngroups)
    figure.suptitle("What a switch's effect is made of")
    for place, (switch, rows) in enumerate(switches, start=1):
        axes = figure.add_subplot(switches.ngroups, 1, place)
        names = list(rows["contrast"].unique())
        for schedule, steps in rows.groupby("schedule"):
            kind = SCHEDULES.index(str(schedule))
            axes.errorbar(
                steps["estimate"],
                [names.index(name) + 0.25 * kind - 0.25 for name in steps["contrast"]],
                xerr=steps["ci_high"] - steps["estimate"],
                fmt="osD"[kind],
                markersize=4,
                color=COLOURS[kind],
                label=SCHEDULE_NAMES[str(schedule)],
            )
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set_yticks(range(len(names)), names)
        axes.invert_yaxis()
        axes.set(title=switch, xlabel="Error saved, with its 95% interval (positive helps)")
        if place == 1:
            figure.legend(loc="outside lower center", ncols=3)
    save_figure(figure, path)
