"""The rows of worth.csv and of the ranking of sources, from the scores alone."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosswire.report.savings import Paired, Values, fold_means, log_mean, savings
from crosswire.report.worth.scores import OF_A_SOURCE

RIVALS = ("linear", "statistics")  # beside `fresh`, the arms that `source` is held against
COLUMNS = [
    *("pair", "amount", "arm", "outcome", "estimate", "ci_low", "ci_high", "verdict"),
    *("data_multiple", "data_multiple_is", "updates_to_fresh", "fresh_updates", "statistics_share"),
    *(f"over_{rival}{part}" for rival in RIVALS for part in ("", "_low", "_high", "_verdict")),
    *(
        "error",
        "fresh_error",
        "valid_error",
        "fresh_valid_error",
        "probe_error",
        "fresh_probe_error",
    ),
    *("repeats", "folds", "groups", "validation_rows", "repeats_needed", "groups_needed", "note"),
]
SOURCE_COLUMNS = [
    *("target", "rank", "source", "estimate", "ci_low", "ci_high", "verdict", "ahead_of"),
    *("compressed_bits", "source_rows"),
]
BLIND = "the positive control failed, so the study could not have seen an effect"
_LEAST_ERROR = 1e-30

Family = dict[Hashable, Paired]


class Tables(NamedTuple):
    worth: pd.DataFrame
    sources: pd.DataFrame
    comparisons: int


class _Pair:
    """One pair's scores. Comparisons are named so that a target's own count only once."""

    def __init__(self, study: int, name: str, scores: pd.DataFrame) -> None:
        self.name, (self.source, self.target) = name, name.split("+")
        self.study, self.first = study, scores.iloc[0]
        self.cells = dict(iter(scores.sort_values("repeat").groupby(["amount", "arm"])))
        self.amounts = sorted(map(int, scores["amount"].unique()))
        self.arms = [arm for arm in scores["arm"].unique() if arm != "fresh"]

    def key(self, *about: Any) -> Hashable:
        own = any(each in OF_A_SOURCE for each in about)
        return self.study, self.target, self.source if own else "", *about

    def logs(self, amount: int, arm: str) -> Values:
        cell, least = self.cells[amount, arm], _LEAST_ERROR
        if self.first["outcome"] == "classification":
            least = 0.5 / cell["test_rows"].sum()  # no mistake at all counts as half of one
        return log_mean(cell["error"].to_numpy(float), self.first["folds"], least)

    def mean(self, amount: int, arm: str, column: str = "error") -> float:
        errors = self.cells[amount, arm][column].to_numpy(float)
        return float(fold_means(errors, self.first["folds"]).mean())

    def paired(self, gains: Values) -> Paired:
        return Paired(gains, int(self.first["folds"]), int(self.first["groups"]))

    def overall(self) -> Values:
        gains = [self.logs(n, "fresh") - self.logs(n, "source") for n in self.amounts]
        return np.asarray(np.mean(gains, 0))

    def family(self) -> Family:
        compared = [("fresh", arm) for arm in self.arms] + [(each, "source") for each in RIVALS]
        return {self.key("source"): self.paired(self.overall())} | {
            self.key(n, rival, arm): self.paired(self.logs(n, rival) - self.logs(n, arm))
            for n in self.amounts
            for rival, arm in compared
        }

    def rows(self, found: dict[Hashable, Any]) -> Iterator[dict[str, Any]]:
        control = found[self.key(self.amounts[0], "fresh", "own_kind")]["verdict"]
        for amount in self.amounts:
            for arm in self.arms:
                row = found[self.key(amount, "fresh", arm)] | self._measured(amount, arm)
                row["note"] = "" if control == "helps" else BLIND
                yield row | (self._against_rivals(amount, found) if arm == "source" else {})

    def _measured(self, amount: int, arm: str) -> dict[str, Any]:
        cell, fresh = self.cells[amount, arm], [self.mean(n, "fresh") for n in self.amounts]
        rows, bound = equal_amount(self.amounts, fresh, self.mean(amount, arm))
        updates = np.median(cell["updates_to_fresh"].to_numpy(float))
        return {
            **{"pair": self.name, "amount": amount, "arm": arm, "repeats": len(cell)},
            **{name: self.first[name] for name in ("outcome", "folds", "groups")},
            **{"data_multiple": rows / amount, "data_multiple_is": bound},
            "validation_rows": cell["validation_rows"].max(),
            "updates_to_fresh": updates if np.isfinite(updates) else np.nan,
            "fresh_updates": self.cells[amount, "fresh"]["updates_to_fresh"].median(),
            **{
                prefix + column: self.mean(amount, each, column)
                for column in ("error", "valid_error", "probe_error")
                for prefix, each in (("", arm), ("fresh_", "fresh"))
            },
        }

    def _against_rivals(self, amount: int, found: dict[Hashable, Any]) -> dict[str, Any]:
        parts = {"": "estimate", "_low": "ci_low", "_high": "ci_high", "_verdict": "verdict"}
        row = {
            f"over_{rival}{suffix}": found[self.key(amount, rival, "source")][column]
            for rival in RIVALS
            for suffix, column in parts.items()
        }
        own, stand_in = (found[self.key(amount, "fresh", arm)] for arm in OF_A_SOURCE[:2])
        if own["verdict"] == "helps":
            row["statistics_share"] = 100 * stand_in["estimate"] / own["estimate"]
        return row


def tables(studies: Sequence[pd.DataFrame], margin: float) -> list[Tables]:
    """For the scores of one study, or of each point of a sweep. All are one family of intervals."""
    pairs = [
        [_Pair(number, str(name), rows) for name, rows in scores.groupby("pair", sort=False)]
        for number, scores in enumerate(studies)
    ]
    family: Family = {}
    for study in pairs:
        for pair in study:
            family |= pair.family()
        for first, second in combinations(study, 2):
            if first.target == second.target:
                gains = first.overall() - second.overall()
                family[first.key("source", second.source)] = first.paired(gains)
    found = dict(zip(family, savings([*family.values()], margin).to_dict("records"), strict=True))
    whole = dict.fromkeys(["repeats_needed", "groups_needed"], "Int64")
    return [
        Tables(
            pd.DataFrame([r for p in study for r in p.rows(found)], columns=COLUMNS).astype(whole),
            _ranking(study, found),
            len(family),
        )
        for study in pairs
    ]


def equal_amount(amounts: Sequence[int], fresh: Sequence[float], error: float) -> tuple[float, str]:
    """The rows with which the fresh arm has this error, and whether that is only a bound."""
    # More rows are taken never to hurt, and between two amounts the error follows a power law.
    *logs, own = np.log(np.maximum([*fresh, error], _LEAST_ERROR))
    curve = np.minimum.accumulate(logs)
    rows = np.exp(np.interp(-own, -curve, np.log(amounts)))
    bound = "at least" if own < curve[-1] else "at most" if own > curve[0] else "about"
    return float(f"{rows:.6g}"), bound


def _ranking(study: Sequence[_Pair], found: dict[Hashable, Any]) -> pd.DataFrame:
    """Each target's sources, by what they save over all the amounts."""

    def is_ahead(pair: _Pair, other: _Pair) -> bool:
        if (key := pair.key("source", other.source)) in found:
            return bool(found[key]["verdict"] == "helps")
        return bool(found[other.key("source", pair.source)]["verdict"] == "hurts")

    rows = []
    for target in dict.fromkeys(pair.target for pair in study):
        own = [pair for pair in study if pair.target == target]
        own.sort(key=lambda pair: -found[pair.key("source")]["estimate"])
        for rank, pair in enumerate(own, start=1):
            facts = pair.cells[pair.amounts[0], "source"].iloc[0][SOURCE_COLUMNS[-2:]].to_dict()
            ahead = " ".join(other.source for other in own[rank:] if is_ahead(pair, other))
            about = {"target": target, "rank": rank, "source": pair.source, "ahead_of": ahead}
            rows.append(found[pair.key("source")] | facts | about)
    return pd.DataFrame(rows, columns=SOURCE_COLUMNS)
