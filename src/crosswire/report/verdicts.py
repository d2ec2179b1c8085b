"""What a table's contrasts say of a claim, in words."""

import pandas as pd

from crosswire.report import wording
from crosswire.report.contrasts import signs
from crosswire.report.scores import NOT_LEARNED, SCHEDULE_NAMES

NO_PAIRS = (
    "There is nothing to compare: transfer.curricula needs a data set alone and after another, "
    "as in images and audio+images."
)


def conclusion(rows: pd.DataFrame, support: pd.Series) -> str:
    """`support` is +1 for a row that is evidence for the claim, -1 against, and otherwise 0."""
    if rows.empty:
        return "not tested, since it needs both interleaved and layer-wise training."
    if obstacle := why_not_judged(rows):
        return obstacle
    support = support[rows.index][rows["learned"]]
    if (support > 0).any() and (support < 0).any():
        answer = "mixed"
    elif (support > 0).any():
        answer = "supported" if (support > 0).sum() == len(rows) else "partly supported"
    elif (support < 0).any():
        answer = "contradicted" if (support < 0).sum() == len(rows) else "partly contradicted"
    elif signs(rows)[rows["learned"]].any():
        answer = "not supported"  # there are differences, but of another cause than the claim's
    else:
        return "no evidence either way."
    return f"{answer}. {findings(rows, rows['verdict'])}"


def why_not_judged(rows: pd.DataFrame) -> str:
    if not rows["learned"].any():
        return f"cannot be judged, since the models do {NOT_LEARNED}."
    return "not tested, since one seed gives no p-value." if (rows["seeds"] == 1).all() else ""


def findings(rows: pd.DataFrame, words: pd.Series) -> str:
    """A sentence for each of the distinct `words`, with the contrasts of which it is said."""
    words = words.where(rows["learned"], NOT_LEARNED)
    words = words.sort_values(key=lambda each: each.str.startswith("no evidence"), kind="stable")
    return " ".join(
        f"{str(finding)[0].upper()}{str(finding)[1:]}: {_list_contrasts(group)}."
        for finding, group in rows.loc[words.index].groupby(words, sort=False)
    )


def _list_contrasts(rows: pd.DataFrame) -> str:
    parts = []
    for curriculum, schedules in rows.groupby("curriculum", sort=False)["schedule"]:
        names = [SCHEDULE_NAMES[name] for name in schedules if name]
        parts.append(wording.curriculum(str(curriculum)) + (f" ({', '.join(names)})" * bool(names)))
    return "; ".join(parts)
