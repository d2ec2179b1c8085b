"""From the jobs' runs to one score for each pair, amount, arm and repeat."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from crosswire.errors import InputError
from crosswire.report.tables import read_table

ARMS = ["fresh", "source", "statistics", "shuffled", "own_kind", "linear", "second_fresh"]
OF_A_SOURCE = ARMS[1:4]
COLUMNS = [
    *("pair", "amount", "arm", "outcome", "repeat", "error", "valid_error", "probe_error"),
    *("updates", "rate", "scale", "spread", "corruption", "method", "updates_to_fresh"),
    *("folds", "groups", "validation_rows", "test_rows", "source_rows", "compressed_bits"),
]
_TEXT = ["pair", "start", "target", "arm", "outcome", "method"]
_WHOLE = ["amount", "repeat", "updates", "folds", "groups", "source_rows"]
_WHOLE += ["validation_rows", "test_rows"]
_RUN = ["target", "amount", "repeat"]
_ARM = ["start", "arm", *_RUN]


def read_scores(path: Path) -> pd.DataFrame:
    """Of a stored worth/scores.csv."""
    return _typed(read_table(path).reindex(columns=COLUMNS))


def read_trials(files: Iterable[str], starts: Sequence[Sequence[str]]) -> pd.DataFrame:
    """`starts` has each file's start and target."""
    tables = (
        read_table(Path(file)).assign(start=start, target=target)
        for file, (start, target) in zip(files, starts, strict=True)
    )
    columns = [c for c in COLUMNS[1:] if c not in ("probe_error", "updates_to_fresh")]
    return _typed(
        pd.concat(tables, ignore_index=True).reindex(columns=["start", "target", *columns])
    )


def scores_of(trials: pd.DataFrame, pairs: Sequence[Sequence[str]]) -> pd.DataFrame:
    """A target's own arms stand under each of its pairs. Amounts that some repeat lacks do not."""
    probes = trials["method"] == "probe"
    runs = trials[~probes & (trials["arm"] != "linear")]
    if np.isinf(runs.groupby(_ARM)["valid_error"].min()).any():
        raise InputError("worth.learning_rate: every run of some arm diverged. Lower it.")
    chosen = trials[~probes & trials["error"].notna()].set_index(_ARM)
    chosen["probe_error"] = trials[probes].set_index(_ARM)["error"]
    chosen["updates_to_fresh"] = _updates_to_fresh(runs)
    chosen = chosen.reset_index()
    repeats = chosen.groupby(["target", "amount"])["repeat"].transform("nunique")
    chosen = chosen[repeats == repeats.max()]
    chosen = chosen.assign(place=chosen["arm"].map(ARMS.index))
    chosen = chosen.sort_values(["amount", "place", "repeat"])
    tables = (
        chosen[(chosen["target"] == target) & chosen["start"].isin([source, target])].assign(
            pair=f"{source}+{target}"
        )
        for source, target in pairs
    )
    return pd.concat(tables, ignore_index=True)[COLUMNS]


def _updates_to_fresh(runs: pd.DataFrame) -> pd.Series:
    """The updates with which an arm's validation error reaches the fresh arm's lowest, if ever."""
    goals = runs[runs["arm"] == "fresh"].groupby(_RUN)["valid_error"].min()
    curves = runs.groupby([*_ARM, "updates"])["valid_error"].min()

    def reached(curve: pd.Series) -> float:
        goal, lengths = (
            goals[curve.name[2:]],
            curve.index.get_level_values("updates").to_numpy(float),
        )
        errors = np.minimum.accumulate(curve.to_numpy())
        if errors[-1] > goal:
            return np.inf
        first = int(np.argmax(errors <= goal))
        around = [first, max(0, first - 1)]
        # Between two lengths, the error is taken to fall with the log of the length.
        return round(float(np.expm1(np.interp(goal, errors[around], np.log1p(lengths[around])))), 1)

    return curves.groupby(_ARM).apply(reached)


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    numbers = {name: pd.to_numeric(table[name]) for name in table.columns.difference(_TEXT)}
    return table.assign(**numbers).astype(dict.fromkeys(_WHOLE, "Int64"))
