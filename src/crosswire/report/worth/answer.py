"""The worth study in plain words, and the files that hold it."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from crosswire.report.captions import Caption
from crosswire.report.tables import write_rows, write_table
from crosswire.report.wording import joined
from crosswire.report.worth.figure import ARM_NAMES, ARMS, draw_worth
from crosswire.report.worth.table import Tables, tables
from crosswire.storage import write_text

AGAINST_LINEAR = {
    "helps": "beats it",
    "hurts": "loses to it",
    "negligible": "matches it",
    "undecided": "cannot be told from it",
}
TITLE = "What each start saves of a fresh network's test error"
KEY = (
    "Rows are the target's training rows. Error saved is in percent of the test error of a fresh "
    "network, which starts from random weights, so above zero a start helps. The error is that of "
    "rebuilding a row or, where the target has labels, the share of rows that are misclassified.",
    ARMS,
    "A verdict is read from its interval: undecided means that it holds both zero and effects that "
    "would matter. Data multiple is how many times the rows a fresh network needs for the same "
    "error.",
)


def write_worth(
    scores: pd.DataFrame,
    margin: float,
    amounts: Sequence[int],
    table: Path,
    sources: Path,
    verdict: Path,
    figure: Path,
) -> None:
    (found,) = tables([scores], margin)
    notes = [*answers(found), *scope(found, margin, amounts)]
    write_table(table, found.worth, Caption(TITLE, KEY, notes), shown(found.worth))
    write_rows(sources, found.sources)
    write_text(verdict, "\n".join(notes) + "\n")
    draw_worth(figure, found.worth)


def shown(worth: pd.DataFrame) -> pd.DataFrame:
    rows = list(worth.itertuples())
    columns = {
        "Training": [row.pair.replace("+", ", then ") for row in rows],
        "Rows": [f"{row.amount:,}" for row in rows],
        "Start": [ARM_NAMES[row.arm] for row in rows],
        "Error saved": [f"{row.estimate:+z.1f}%" for row in rows],
        "95% interval": [interval(row.ci_low, row.ci_high) for row in rows],
        "Verdict": [row.verdict for row in rows],
        "Data multiple": [
            f"{row.data_multiple_is} {row.data_multiple:,.2f}".removeprefix("about ")
            for row in rows
        ],
    }
    if worth["probe_error"].notna().any():
        for name, column in (("Mistakes", "error"), ("Before fine-tuning", "probe_error")):
            values = worth[column].where(worth["outcome"] == "classification")
            columns[name] = ["" if pd.isna(value) else f"{value:.1%}" for value in values]
    return pd.DataFrame(columns)


def interval(low: float, high: float) -> str:
    if pd.isna(low):
        return "no interval"
    return f"{low:z.1f} to {high:z.1f}" if low > -1000 else f"below -1000 to {high:z.1f}"


def answers(found: Tables) -> Iterator[str]:
    """A paragraph for each pair, and one for each target that has several sources."""
    for pair, rows in found.worth.groupby("pair", sort=False):
        source, target = str(pair).split("+")
        arms = {str(arm): list(each.itertuples()) for arm, each in rows.groupby("arm")}
        sentences = [*_control(arms["own_kind"][0]), *_effect(arms["source"]), *_rivals(arms)]
        yield f"{source} before {target}, by {rows['outcome'].iloc[0]}. {' '.join(sentences)}"
    for target, ranked in found.sources.groupby("target", sort=False):
        if len(ranked) > 1:
            yield _ranking(str(target), ranked)


def scope(found: Tables, margin: float, amounts: Sequence[int]) -> Iterator[str]:
    """What the intervals cover, and what the arms were given."""
    worth, described = found.worth, []
    for target, rows in worth.groupby(worth["pair"].str.split("+").str[1], sort=False):
        about, lacking = rows.iloc[0], sorted(set(amounts) - set(rows["amount"]))
        described.append(
            f"{target}: {min(about.repeats, about.folds)} of {about.folds} folds of "
            f"{about.groups:,} groups or files, and up to {about.validation_rows:,} validation "
            "rows on top of each amount"
            + (f"; too few rows for {joined(f'{n:,}' for n in lacking)}" if lacking else "")
        )
    yield (
        f"Each of the {worth['repeats'].max()} repeats draws new weights and rows, and tests on a "
        f"fold of groups that it never trains on ({'. '.join(described)}). An amount's rows come "
        f"from all its training groups. The intervals of all {found.comparisons} comparisons hold "
        f"together with 95% confidence. Negligible means within {margin:g}% either way."
    )


def remedy(row: Any) -> str:
    """What would settle an undecided row."""
    repeats, groups = row.repeats_needed, row.groups_needed
    if pd.isna(row.ci_low):
        return "one fold gives no interval, so raise worth.repeats"
    if pd.isna(repeats) and pd.isna(groups):
        return "not even 1,000 repeats or folds would settle it"
    more_groups = "" if pd.isna(groups) else f"about {groups:,} groups, in more folds"
    if pd.isna(repeats):
        return f"more repeats would not settle it, but {more_groups}, would"
    otherwise = f" if the noise is training's, or else {more_groups}" * bool(more_groups)
    return f"about {repeats:,} repeats would settle it{otherwise}"


def _control(own_kind: Any) -> Iterator[str]:
    if own_kind.verdict != "helps":
        why = f"; {remedy(own_kind)}" if own_kind.verdict == "undecided" else ""
        yield (
            "This study could not have seen an effect: its positive control, other rows of the "
            f"target itself, is not seen to help at {own_kind.amount:,} rows "
            f"({_saved(own_kind)}{why}). Read the rest with that in mind."
        )


def _effect(source: Sequence[Any]) -> Iterator[str]:
    by_verdict = {v: [row for row in source if row.verdict == v] for v in ("helps", "hurts")}
    for verdict, rows in by_verdict.items():
        if rows:
            parts = (f"{row.amount:,} rows ({_saved(row)})" for row in rows)
            yield f"The source {verdict} at {joined(parts)}."
    if by_verdict["helps"]:
        row = by_verdict["helps"][0]
        sooner = (
            f", and it reaches the fresh network's final error in {row.updates_to_fresh:,.0f} "
            f"updates against {row.fresh_updates:,.0f}"
        )
        yield (
            f"At {row.amount:,} rows that equals {_multiple(row)} times the data"
            f"{sooner * pd.notna(row.updates_to_fresh)}."
        )
    if rows := [row for row in source if row.verdict == "undecided"]:
        parts = (f"{row.amount:,} rows ({_saved(row)})" for row in rows)
        yield f"It is undecided at {joined(parts)}. At {rows[0].amount:,} rows, {remedy(rows[0])}."
    mattering = [row.amount for row in source if row.verdict != "negligible"]
    slight = [row.amount for row in source if row.verdict == "negligible"]
    if early := [n for n in slight if n < max(mattering, default=0)]:
        yield f"It is negligible at {_amounts(early)}."
    if late := slight[len(early) :]:
        yield f"From {late[0]:,} rows on it does not matter."
    elif source[-1].verdict != "undecided":
        yield "It still matters at the largest amount."


def _rivals(arms: dict[str, list[Any]]) -> Iterator[str]:
    if helped := [row for row in arms["source"] if row.verdict == "helps"]:
        row = helped[0]
        rest = {
            "helps": "the source has more to give than those",
            "hurts": "they do better than the source itself",
            "negligible": "the rest of the source adds nothing",
            "undecided": "whether the rest adds anything is undecided",
        }[row.over_statistics_verdict]
        yield (
            f"Its mean and covariance alone give {row.statistics_share:.0f}% of the gain at "
            f"{row.amount:,} rows; {rest}."
        )
    amounts = {
        text: [row.amount for row in arms["source"] if row.over_linear_verdict == verdict]
        for verdict, text in AGAINST_LINEAR.items()
    }
    parts = (f"{text} at {_amounts(each)}" for text, each in amounts.items() if each)
    first = arms["linear"][0]
    yield (
        f"A linear method with no source saves {first.estimate:.1f}% at {first.amount:,} rows; "
        f"the source {'; '.join(parts)}."
    )


def _ranking(target: str, ranked: pd.DataFrame) -> str:
    rows = list(ranked.itertuples())
    listed = "; ".join(
        f"{row.rank}. {row.source} ({_saved(row)}; {row.compressed_bits:.1f} bits a value)"
        for row in rows
    )
    leads = [
        f"{row.source} is ahead of {joined(row.ahead_of.split())}" for row in rows if row.ahead_of
    ]
    hardest = max(rows, key=lambda row: row.compressed_bits)
    return (
        f"Sources for {target}, over all amounts and with their compressed size: {listed}. "
        f"{'; '.join(leads) or 'None is clearly ahead of another'}. The least compressible, "
        f"{hardest.source}, ranks {hardest.rank} of {len(rows)}."
    )


def _saved(row: Any) -> str:
    return f"{row.estimate:z.1f}% saved, {interval(row.ci_low, row.ci_high)}"


def _multiple(row: Any) -> str:
    return f"{row.data_multiple_is} {float(f'{row.data_multiple:.2g}'):,g}"


def _amounts(amounts: Iterable[int]) -> str:
    return joined(f"{amount:,}" for amount in amounts) + " rows"
