"""The paper's open questions about three channels, as contrasts and in words."""

from collections.abc import Iterator
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosswire.report.association import MEAN, Results, spread
from crosswire.report.captions import Caption
from crosswire.report.contrasts import Contrast, compare
from crosswire.report.tables import write_table
from crosswire.report.wording import method, readable, verdicts
from crosswire.storage import write_text

SENSES = ("image", "template", "speech")
QUESTIONS = {
    "two_cues": "Do two cues recall the third sense better than either alone?",
    "other_pairs": "Do pairs between two senses help recall with the third?",
    "better_channel": "Does improving one channel help every recall that involves it?",
    "new_sense": "Does a trained memory take on speech from few triples better than a fresh one?",
}
_CONDITIONS = (
    "All memories are the paper's kind. few_triples has the few triples, and channels trained on "
    "the many. pairs_without_X adds the rest of the many as pairs of the other two senses. "
    "poor_channels has channels trained on the few, and better_X that of X trained on the many. "
    "new_sense is few_triples with a top RBM that first learnt the many images and templates."
)


class Asked(NamedTuple):
    question: str
    recall: str
    model: str
    against: str
    first: list[str]  # the directions whose mean is the outcome, for `model`
    second: list[str]


def _asked() -> Iterator[Asked]:
    def ways(source: str = "", target: str = "") -> list[str]:
        pairs = permutations(SENSES, 2)
        return [f"{a}->{b}" for a, b in pairs if source in ("", a) and target in ("", b)]

    for sense in SENSES:
        both = f"{'+'.join(other for other in SENSES if other != sense)}->{sense}"
        for way in ways(target=sense):
            recall = f"{both} against {way}".replace("->", " to ")
            yield Asked("two_cues", recall, "many_triples", "many_triples", [both], [way])
    for question, model, against, senses in [
        ("other_pairs", "pairs_without_{}", "few_triples", SENSES),
        ("better_channel", "better_{}", "poor_channels", SENSES),
        ("new_sense", "new_sense", "few_triples", SENSES[-1:]),
    ]:
        for sense in senses:
            for recall, own in ((f"from {sense}", ways(sense)), (f"to {sense}", ways("", sense))):
                yield Asked(question, recall, model.format(sense), against, own, own)


def write_questions(results: Results, folder: Path) -> None:
    def accuracy(model: str, directions: list[str]) -> np.ndarray:
        return np.asarray(
            100 * np.mean([results.values(model, "accuracy", d) for d in directions], 0)
        )

    asked = list(_asked())
    contrasts = [Contrast(accuracy(a.model, a.first), accuracy(a.against, a.second)) for a in asked]
    table = pd.DataFrame(asked).drop(columns=["first", "second"])
    table["accuracy"] = [np.asarray(contrast.first).mean() for contrast in contrasts]
    table = table.join(compare(contrasts))
    table["verdict"] = verdicts(table, "helps", "hurts")
    answers = [
        f"{text} {_answer(table[table['question'] == key])}" for key, text in QUESTIONS.items()
    ]
    key = [_CONDITIONS, method(results.repeats, "repeat", "association.senses.repeats")]
    caption = Caption("What three senses do for each other", [*key, *results.notes()], answers)
    shown = table[["recall", "model", "against", "accuracy"]].rename(columns=str.capitalize)
    shown = shown.assign(**readable(table, "Gain in points", 1))
    write_table(folder / "questions.csv", table, caption, shown)
    every = results.summary().loc[lambda rows: rows["direction"] != MEAN]
    wide = spread(every, ["model"], "direction", 100, ".1f")
    caption = Caption("Three senses: accuracy (%)", [_CONDITIONS])
    write_table(folder / "accuracy.csv", every, caption, wide)
    write_text(folder / "verdict.txt", "\n".join(answers) + "\n")


def _answer(rows: pd.DataFrame) -> str:
    found = rows.groupby("verdict")
    parts = (
        f"{verdict}: "
        + ", ".join(f"{row.recall} ({row.estimate:+.1f})" for row in own.itertuples())
        for verdict, own in found
    )
    helped = (rows["verdict"] == "helps").sum()
    otherwise = "No" if (rows["verdict"] == "hurts").any() else "Not as far as can be seen"
    opening = "Yes" if helped == len(rows) else "In part" if helped else otherwise
    return f"{opening}. In points, {'; '.join(parts)}."
