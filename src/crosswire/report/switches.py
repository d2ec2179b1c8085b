"""Table 1's rows: the effect of each switch, its two parts, and what they allow one to say.

A switch gives the target fewer epochs (exposure) and gives the others to a source (source). The
model that is trained on the target's phases alone lies between the two, and parts them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from crosswire.report import wording
from crosswire.report.contrasts import Contrast, compare, signs
from crosswire.report.scores import SCHEDULE_NAMES, Scores, learning
from crosswire.settings.training import GREEDY
from crosswire.transfer.controls import (
    Arm,
    compared,
    experiment_numbers,
    sources_of,
    target_of,
    without_sources,
)

PARTS = ("exposure", "source")
_PREFIXES = ("", *(f"{part}_" for part in PARTS))
COLUMNS = [
    *("contrast", "estimate", "ci_low", "ci_high", "p_value", "p_holm", "seeds", "label"),
    *("verdict", "note", "learned", "hypothesis", "curriculum", "tested_on", "metric"),
    *("sources", "percent", "percent_over_pca"),
    *(
        f"{part}_{column}"
        for part in PARTS
        for column in ("estimate", "ci_low", "ci_high", "p_value", "p_holm", "percent")
    ),
    *("schedule", "reference_error"),
]


def switch_effects(scores: Scores, curricula: Sequence[str]) -> pd.DataFrame:
    """Single minus multi-modal error for each pair, then interleaved minus layer-wise of those."""
    numbers = experiment_numbers(curricula)
    first, second = [], []
    for switch in sorted(compared(curricula), key=lambda c: numbers[Arm("interleaved", c)]):
        target = target_of(switch)
        names = {
            schedule: "-".join(str(numbers[Arm(schedule, c)]) for c in (target, switch))
            for schedule in scores.schedules
        }
        for schedule, name in names.items():
            label = f"{target} - {switch}, {SCHEDULE_NAMES[schedule]}"
            row = {"hypothesis": 1, "contrast": name, "label": label, "schedule": schedule}
            first.append(row | _measure(scores, switch, {schedule: +1}))
        if names.keys() >= set(GREEDY):
            label = f"{target}: gain interleaved - layer-wise"
            row = {"hypothesis": 2, "contrast": "({})-({})".format(*names.values()), "label": label}
            weights = {"interleaved": +1, "layerwise": -1}
            second.append(row | {"schedule": ""} | _measure(scores, switch, weights))
    rows: list[dict[str, Any]] = first + second
    effects = compare([Contrast(row["single"], row["multi"]) for row in rows])
    # The parts of the switches' effects are a family of their own.
    parts = compare(
        [
            Contrast(row[before], row[after], in_family=row["hypothesis"] == 1)
            for before, after in (("single", "unaided"), ("unaided", "multi"))
            for row in rows
        ]
    )
    table, wholes = pd.DataFrame(rows), np.array([row["reference_error"] for row in rows])
    for prefix, found in zip(
        _PREFIXES, (effects, parts[: len(rows)], parts[len(rows) :]), strict=True
    ):
        found = found.assign(percent=100 * found["estimate"] / wholes)
        table = pd.concat([table, found.reset_index(drop=True).add_prefix(prefix)], axis=1)
    table = pd.DataFrame(table, columns=COLUMNS).astype({"note": object})
    table["verdict"] = _verdicts(table)
    return table


def _measure(scores: Scores, switch: str, weights: dict[str, int]) -> dict[str, Any]:
    """A row's errors, as sums over some schedules with these `weights`, and its other columns."""
    target = target_of(switch)
    curricula = {"single": target, "unaided": without_sources(switch), "multi": switch}
    models = [(schedule, name, target) for schedule in weights for name in (target, switch)]
    return {
        **{
            role: sum(weight * scores.errors(s, name, target) for s, weight in weights.items())
            for role, name in curricula.items()
        },
        **learning([scores.share(*model) for model in models]),
        "reference_error": np.mean([scores.errors(s, target, target).mean() for s in weights]),
        "curriculum": switch,
        "tested_on": target,
        "metric": scores.metric,
        "sources": ", ".join(sources_of(switch)),
        "percent_over_pca": min(scores.over_pca(*model) for model in models),
    }


def support(table: pd.DataFrame) -> pd.Series:
    """+1 where a row is evidence for its hypothesis, -1 where against, and otherwise 0."""
    total = signs(table)
    # An effect counts only if the source is seen to cause it, and not just the fewer epochs.
    counts = total.where(signs(table, "source_") == total, 0)
    for place in table.index[table["hypothesis"] == 2]:
        # The schedule that fares better gains more only if it gains at all.
        better = _by_schedule(table, place).index[int(total[place] < 0)]
        counts[place] = -total[place] if counts[better] > 0 else 0
    return counts


def _by_schedule(table: pd.DataFrame, place: Any) -> pd.DataFrame:
    """The interleaved and layer-wise rows whose difference stands at `place`."""
    rows = table[(table["hypothesis"] == 1) & (table["curriculum"] == table["curriculum"][place])]
    return rows.iloc[: len(GREEDY)]


def _verdicts(table: pd.DataFrame) -> pd.Series:
    words = wording.verdicts(table, "the switch helps", "the switch hurts")
    total, exposure, source = (signs(table, prefix) for prefix in _PREFIXES)
    counts = support(table)
    for place in table.index:
        if table["hypothesis"][place] == 2 and total[place]:
            better = "interleaved" if total[place] > 0 else "layer-wise"
            if counts[place]:
                words[place] = f"{better} gains more"
            elif (_by_schedule(table, place)["estimate"] < 0).all():
                words[place] = f"both schedules lose, {better} less"
            else:
                words[place] = f"{better} fares better, with no evidence of a gain from the source"
        elif table["sources"][place] and (total[place] or exposure[place] or source[place]):
            clauses = [words[place]] if counts[place] else []
            if total[place] and not counts[place] and exposure[place] != total[place]:
                clauses.append(f"the error {'falls' if total[place] > 0 else 'rises'}")
            if exposure[place]:
                effect = "help" if exposure[place] > 0 else "hurt"
                clauses.append(f"fewer epochs on the target {effect}")
            words[place] = "; ".join([*clauses, source_words(source[place], total[place])])
    return words


def source_words(sign: float, total: float) -> str:
    """From the signs of the source's part and of the whole effect."""
    if sign < 0 <= total:  # any further training may raise a greedy stack's error
        return "the source's epochs hurt, but not measurably more than the target's own"
    if not sign:
        return "no evidence on the source itself"
    return f"the source itself {'helps' if sign > 0 else 'hurts'}"
