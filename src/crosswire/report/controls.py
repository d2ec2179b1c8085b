"""What a switch's effect is made of, and whether layer-wise training beats interleaved."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from crosswire.report import statistics
from crosswire.report.scores import NOT_LEARNED, SCHEDULE_NAMES, Scores, learning
from crosswire.report.statistics import Interval, mean_interval
from crosswire.report.style import COLOURS, GREY, new_figure, save_blank, save_figure
from crosswire.report.tables import write_table
from crosswire.report.verdicts import NO_PAIRS, conclusion
from crosswire.settings.transfer import SCHEDULES
from crosswire.storage import write_text
from crosswire.transfer.controls import Effect, Experiment, experiment_numbers, target_of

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


def measure(scores: Scores, planned: Sequence[Effect]) -> pd.DataFrame:
    """One row for each effect and schedule, without verdicts."""
    rows = []
    for effect in planned:
        target, pair = target_of(effect.switch), (effect.reference, effect.model)
        for schedule in scores.schedules:
            row: dict[str, object] = {
                "contrast": effect.name,
                "label": " - ".join(pair),
                "schedule": schedule,
                "curriculum": effect.switch,
                "tested_on": target,
                "metric": scores.metric,
            }
            if effect.obstacle:
                row |= Interval()._asdict() | {"learned": False, "note": effect.obstacle}
            else:
                reference, model = (scores.errors(schedule, c, target) for c in pair)
                row |= mean_interval(reference - model)._asdict()
                row |= learning([scores.share(schedule, c, target) for c in pair])
            rows.append(row)
    return pd.DataFrame(rows, columns=COLUMNS).astype({"estimate": float})


def split_effects(scores: Scores, planned: Sequence[Effect]) -> pd.DataFrame:
    table = measure(scores, planned)
    # Table 1 has tested the totals; a second correction could only contradict it.
    is_part = table["contrast"] != "total"
    table["p_holm"] = statistics.holm(table["p_value"].where(is_part))
    table["verdict"] = statistics.verdicts(table, "helps", "hurts").where(is_part, "see Table 1")
    table["place"] = table.groupby(["curriculum", "schedule"], sort=False).ngroup()
    return table.sort_values("place", kind="stable").drop(columns="place")


def compare_schedules(scores: Scores, curricula: Sequence[str]) -> pd.DataFrame:
    """Interleaved minus layer-wise error: the contrasts 1-3, 2-4, 5-7 and 6-8."""
    numbers = experiment_numbers(curricula)
    rows = []
    for schedule, curriculum in sorted(numbers, key=numbers.__getitem__):
        if schedule == SCHEDULES[0] and len(scores.schedules) == len(SCHEDULES):
            target = target_of(curriculum)
            interleaved, layerwise = (scores.errors(s, curriculum, target) for s in SCHEDULES)
            row: dict[str, object] = {
                "contrast": "-".join(str(numbers[Experiment(s, curriculum)]) for s in SCHEDULES),
                "label": "interleaved - layer-wise",
                "schedule": "",
                "curriculum": curriculum,
                "tested_on": target,
                "metric": scores.metric,
            }
            shares = [scores.share(s, curriculum, target) for s in SCHEDULES]
            rows.append(row | mean_interval(interleaved - layerwise)._asdict() | learning(shares))
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"estimate": float})
    table["p_holm"] = statistics.holm(table["p_value"])
    table["verdict"] = statistics.verdicts(table, "layer-wise is better", "interleaved is better")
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
    answer = conclusion(schedules, statistics.signs(schedules))
    verdicts = [f"{claim}: {answer}"] if experiment_numbers(curricula) else []
    verdicts += [explain(rows) for _, rows in parts.groupby("curriculum", sort=False)]
    shown = pd.DataFrame(
        {
            "Curriculum": list(table["curriculum"]),
            "Schedule": [SCHEDULE_NAMES.get(name, "both") for name in table["schedule"]],
            "Contrast": list(table["contrast"]),
            "Compares": list(table["label"]),
            **statistics.readable(table),
        }
    )
    notes = [*verdicts, KEY, statistics.method(scores.seeds)] if verdicts else [NO_PAIRS]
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
                [names.index(name) + 0.3 * kind - 0.15 for name in steps["contrast"]],
                xerr=steps["ci_high"] - steps["estimate"],
                fmt="os"[kind],
                markersize=4,
                color=COLOURS[kind],
                label=SCHEDULE_NAMES[str(schedule)],
            )
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set_yticks(range(len(names)), names)
        axes.invert_yaxis()
        axes.set(title=switch, xlabel="Error saved, with its 95% interval (positive helps)")
        if place == 1:
            figure.legend(loc="outside lower center", ncols=2)
    save_figure(figure, path)
