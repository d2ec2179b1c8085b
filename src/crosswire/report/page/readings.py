"""Each study's result in three short parts, for a reader who knows nothing of the project."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from crosswire.report import wording
from crosswire.report.contrasts import signs
from crosswire.report.scores import NOT_LEARNED
from crosswire.report.tables import read_table
from crosswire.report.verdicts import NO_PAIRS
from crosswire.report.worth.answer import AGAINST_LINEAR, interval

_ESTIMATES = ["estimate", "ci_low", "ci_high"]


class Reading(NamedTuple):
    answer: str
    against_pca: str = ""
    trust: str = ""

    def by_heading(self) -> dict[str, str]:
        headings = ("Answer", "Against PCA", "How far to trust it")
        return {heading: text for heading, text in zip(headings, self, strict=True) if text}


def read_worth(results: Path) -> pd.DataFrame:
    counts = ["amount", "repeats", "groups"]
    return read_table(results / "worth.csv", [*_ESTIMATES, *counts, "error", "fresh_error"])


def read_switches(results: Path) -> pd.DataFrame:
    """The rows of Table 1 in which a source comes before a target."""
    numbers = [*_ESTIMATES, "p_holm", "seeds", "percent", "percent_over_pca", "reference_error"]
    numbers += ["source_estimate", "source_percent", "source_p_holm"]
    table = read_table(results / "table1.csv", numbers)
    return table[(table["hypothesis"] == "1") & (table["sources"] != "")]


def of_worth(worth: pd.DataFrame) -> Reading:
    answers, rivals, sizes, blind = [], [], {}, {}
    for pair, rows in worth.groupby("pair", sort=False):
        source, target = map(wording.dataset, str(pair).split("+"))
        own, linear = (list(rows[rows["arm"] == arm].itertuples()) for arm in ("source", "linear"))
        answers.append(_effect(source, target, own))
        rivals.append(_against_linear(source, target, own[0], linear))
        sizes[target] = f"{own[0].groups:,} for {target}"
        if own[0].note:
            blind[target] = True
    trust = (
        f"The intervals cover {wording.counted(worth['repeats'].max(), 'repeat')}, and the choice "
        f"of files or groups to test on ({wording.joined(sizes.values())})."
    )
    if blind:
        trust += (
            f" For {wording.joined(blind)} the study could not have seen an effect: not even other "
            "examples of the same data are seen to help."
        )
    return Reading("\n".join(answers), "\n".join(rivals), trust)


def _effect(source: str, target: str, rows: Sequence[Any]) -> str:
    first, *later = rows
    effect = {
        "helps": "helps",
        "hurts": "hurts",
        "negligible": "makes no difference that matters",
        "undecided": "has an undecided effect",
    }[first.verdict]
    bounds = interval(first.ci_low, first.ci_high)
    text = (
        f"With {first.amount:,} training examples of {target}, learning {source} first {effect}: "
        f"it saves {first.estimate:z.1f}% of the error "
        f"({'' if pd.isna(first.ci_low) else 'interval '}{bounds})."
    )
    words = {"helps": "it helps", "hurts": "it hurts"}
    by_verdict: dict[str, list[str]] = {}
    for row in later:
        said = words.get(row.verdict, f"it is {row.verdict}")
        by_verdict.setdefault(said, []).append(f"{row.amount:,}")
    rest = "; ".join(f"with {wording.joined(each)} {said}" for said, each in by_verdict.items())
    return f"{text} {rest.capitalize()}." if rest else text


def _against_linear(source: str, target: str, own: Any, linear: Sequence[Any]) -> str:
    labelled, first, last = own.outcome == "classification", linear[0], linear[-1]
    method = (
        "a logistic regression, with or without PCA," if labelled else "PCA or a cosine transform"
    )
    ratio = (
        f"{last.fresh_error / last.error:.2f} times its error" if last.error else "no less error"
    )
    return (
        f"From {first.amount:,} examples of {target} alone, {method} saves {first.estimate:z.1f}%; "
        f"the network that learned {source} {AGAINST_LINEAR[own.over_linear_verdict]}. With "
        f"{last.amount:,}, a network that learns nothing first has {ratio}."
    )


def of_table1(switches: pd.DataFrame) -> Reading:
    if switches.empty:
        return Reading(NO_PAIRS)
    answers = map(_switch, (rows for _, rows in switches.groupby("curriculum", sort=False)))
    best = switches.groupby("tested_on", sort=False)["percent_over_pca"].min()
    gaps = (f"{abs(p):,.0f}% {'above' if p > 0 else 'below'} PCA's on {t}" for t, p in best.items())
    beaten = " So a linear method beats the networks that are compared." * bool((best > 0).all())
    seeds = int(switches["seeds"].max())
    trust = (
        f"The intervals cover the randomness of training, over {seeds} seeds, on one split of the "
        "data. They say nothing of other data."
    )
    return Reading(
        "\n".join(answers),
        f"The best network's error is {wording.joined(gaps)}.{beaten}",
        trust if seeds > 1 else wording.method(seeds),
    )


def _switch(rows: pd.DataFrame) -> str:
    first = rows.iloc[0]
    opening = f"Training on {wording.curriculum(first['curriculum'])}"
    if (rows["learned"] == "False").all():
        return f"{opening} cannot be judged, since the networks do {NOT_LEARNED}."
    total, source = (
        f"{_span(rows[f'{part}percent'])} ({_significance(signs(rows, part))})"
        for part in ("", "source_")
    )
    return (
        f"{opening} saves {total} of the error of {first['tested_on']} alone, of which the source "
        f"gives {source}."
    )


def _span(percents: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{p:+z.1f}%" for p in (percents.min(), percents.max())))


def _significance(found: pd.Series) -> str:
    if found.all() or not found.any():
        return "significant" if found.any() else "not significant"
    return "significant under some schedules"


def of_association(results: Path) -> Reading:
    studies = ("digits", "noise", "unpaired")
    files = (results / "association" / study / "verdict.txt" for study in studies)
    answer = "\n".join(file.read_text(encoding="utf-8").strip() for file in files)
    trust = "The intervals cover repeats of training, whose examples overlap, and not other data."
    return Reading(answer, trust=trust)
