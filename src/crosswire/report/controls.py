"""What a switch's effect is made of, and whether layer-wise training beats interleaved."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from crosswire.report import wording
from crosswire.report.captions import Caption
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
    "reference_error",
]
STEPS = {
    "total": "the whole switch",
    "schedule": "restarting the schedule",
    "exposure": "fewer epochs on the target",
    "source": "the source",
    "statistics": "the source's statistics",
    "content": "the source's content",
}
SIGN = "Error saved is in percent of the error of the target alone, and above zero a step helps."
PARTS = (
    "A switch of data set changes three things, which add up to its whole effect: the schedule "
    "starts again half-way (which changes nothing under interleaving), the target gets half the "
    "epochs, and the source gets the other half. The source's part is in turn the sum of its "
    "statistics, which is what a scrambled stand-in for it gives, and its content, which is what "
    "the real source adds."
)

Compared = tuple[dict[str, str], Arm, Arm]  # a row's own columns, and its two arms


def measure(scores: Scores, compared: Sequence[Compared], untested: str = "") -> pd.DataFrame:
    """A row for each. All are corrected together, but for the contrasts named `untested`."""
    rows, contrasts = [], []
    for row, first, second in compared:
        target = target_of(row["curriculum"])
        contrast, found = Contrast(), dict[str, object](learned=False, note=row.get("obstacle"))
        if not row.get("obstacle"):
            contrast, found = scores.contrast(first, second, target)
            found["reference_error"] = scores.errors(first.schedule, target, target).mean()
        rows.append({**row, **found, "tested_on": target, "metric": scores.metric})
        contrasts.append(contrast._replace(in_family=row["contrast"] != untested))
    table = pd.DataFrame(pd.DataFrame(rows).join(compare(contrasts), how="right"), columns=COLUMNS)
    return table.assign(verdict=wording.verdicts(table, "helps", "hurts"))


def under_each_schedule(scores: Scores, planned: Sequence[Effect]) -> list[Compared]:
    return [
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


def _between_schedules(scores: Scores, curricula: Sequence[str]) -> Iterator[Compared]:
    """Interleaved minus layer-wise error: the contrasts 1-3, 2-4, 5-7 and 6-8."""
    numbers = experiment_numbers(curricula)
    for first in sorted(numbers, key=numbers.__getitem__):
        if first.schedule == GREEDY[0] and set(GREEDY) <= set(scores.schedules):
            second = first._replace(schedule=GREEDY[1])
            row = {
                "contrast": f"{numbers[first]}-{numbers[second]}",
                "label": "interleaved - layer-wise",
                "schedule": "",
                "curriculum": first.curriculum,
            }
            yield row, first, second


def control_effects(
    scores: Scores, curricula: Sequence[str], planned: Sequence[Effect]
) -> pd.DataFrame:
    """Each switch's steps, and then the rows that compare schedules, which have no `schedule`."""
    switches = [effect.switch for effect in planned]
    steps = sorted(
        under_each_schedule(scores, planned),
        key=lambda each: (switches.index(each[0]["curriculum"]), SCHEDULES.index(each[1].schedule)),
    )
    # Table 1 has tested the totals; a second correction could only contradict it.
    table = measure(scores, [*steps, *_between_schedules(scores, curricula)], untested="total")
    better = wording.verdicts(table, "layer-wise is better", "interleaved is better")
    words = table["verdict"].where(table["schedule"] != "", better)
    return table.assign(verdict=words.where(table["contrast"] != "total", "see Table 1"))


def _step(contrast: str) -> str:
    step, _, stand_in = contrast.partition("_")
    name = STEPS.get(step, "layer-wise in place of interleaved")
    return f"{name} (by {stand_in.replace('_', ' ')})" if stand_in else name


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
    table = control_effects(scores, curricula, planned)
    parts, schedules = table[table["schedule"] != ""], table[table["schedule"] == ""]
    claim = "The thesis's third finding, that layer-wise training beats interleaved"
    answer = conclusion(schedules, signs(schedules))
    verdicts = [f"{claim}: {answer}"] if experiment_numbers(curricula) else []
    verdicts += [explain(rows) for _, rows in parts.groupby("curriculum", sort=False)]
    shown = pd.DataFrame(
        {
            "Training": list(map(wording.curriculum, table["curriculum"])),
            "Schedule": [SCHEDULE_NAMES.get(name, "both") for name in table["schedule"]],
            "Step": list(map(_step, table["contrast"])),
            **wording.in_percent(table),
        }
    )
    key = [f"{SIGN} {wording.metric(scores.metric)}", PARTS, wording.method(scores.seeds)]
    title = "What a switch's effect is made of, and which schedule is better"
    write_table(path, table, Caption(title, key if verdicts else (), verdicts or [NO_PAIRS]), shown)
    write_text(verdict, "".join(f"{line}\n" for line in verdicts))
    _draw(parts[parts["seeds"] > 0], figure)


def _draw(parts: pd.DataFrame, path: Path) -> None:
    if parts.empty:
        return save_blank(path, "No controls: Table 1 has no switch of two phases")
    switches = parts.groupby("curriculum", sort=False)
    height = 0.9 + 0.28 * parts["contrast"].nunique()
    figure = new_figure(7, 0.3 + height * switches.ngroups)
    for place, (switch, rows) in enumerate(switches, start=1):
        axes = figure.add_subplot(switches.ngroups, 1, place)
        names = list(rows["contrast"].unique())
        for schedule, steps in rows.groupby("schedule"):
            kind = SCHEDULES.index(str(schedule))
            percent = 100 / steps["reference_error"]
            axes.errorbar(
                percent * steps["estimate"],
                [names.index(name) + 0.25 * kind - 0.25 for name in steps["contrast"]],
                xerr=percent * (steps["ci_high"] - steps["estimate"]),
                fmt="osD"[kind],
                markersize=4,
                color=COLOURS[kind],
                label=SCHEDULE_NAMES[str(schedule)],
            )
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.set_yticks(range(len(names)), list(map(_step, names)))
        axes.invert_yaxis()
        axes.set(title=wording.curriculum(str(switch)), xlabel="Error saved (%)")
        if place == 1:
            figure.legend(loc="outside lower center", ncols=3)
    key = [f"{SIGN} Each line is a 95% interval over seeds, not corrected for the others.", PARTS]
    save_figure(figure, path, Caption("The parts of each switch's effect", key))
