"""Test errors by model and seed, and whether the models learned anything."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from crosswire.report.contrasts import Contrast
from crosswire.report.tables import read_table
from crosswire.transfer.controls import Arm

# Under full whitening, networks that learn nothing settle within a hair of the mean patch, on
# either side of it. So a model must beat it by 1% to count as having learned.
LEARNED_BELOW = 0.99
NOT_LEARNED = "no better than the mean patch"
SCHEDULE_NAMES = {"interleaved": "interleaved", "layerwise": "layer-wise", "joint": "end to end"}


class Scores:
    """`rows` and `baselines` are laid out as scores.csv and baselines.csv.

    `shaped` names, for a curriculum, each data set that its networks take in another shape.
    """

    def __init__(
        self,
        rows: pd.DataFrame,
        baselines: pd.DataFrame,
        metric: str,
        shaped: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self.rows, self.baselines, self.metric = rows, baselines, metric
        self._shaped = shaped or {}
        self.schedules = [name for name in SCHEDULE_NAMES if name in set(rows["schedule"])]
        self.seeds = int(rows["seed"].nunique())
        by_seed = rows.set_index("seed").sort_index()
        groups = by_seed.groupby(["schedule", "curriculum", "tested_on", "metric"])["error"]
        self._errors = dict(iter(groups))
        self._baselines = baselines.set_index(["tested_on", "baseline"])["error"].to_dict()

    def errors(self, schedule: str, curriculum: str, tested_on: str, metric: str = "") -> pd.Series:
        """One error a seed, indexed by seed, so that subtracting pairs the runs."""
        return self._errors[schedule, curriculum, tested_on, metric or self.metric]

    def contrast(
        self, first: Arm, second: Arm, tested_on: str
    ) -> tuple[Contrast, dict[str, object]]:
        """The contrast of two arms' errors, and the columns that say whether they learned."""
        contrast = Contrast(self.errors(*first, tested_on), self.errors(*second, tested_on))
        return contrast, learning([self.share(*arm, tested_on) for arm in (first, second)])

    def share(self, schedule: str, curriculum: str, tested_on: str) -> float:
        """The mean `stack` error over the mean patch's. The other metrics have no baseline."""
        error = self.errors(schedule, curriculum, tested_on, "stack").mean()
        shaped = self._shaped.get(curriculum, {}).get(tested_on, tested_on)
        return float(error / self._baselines[shaped, "mean_patch"])

    def over_pca(self, schedule: str, curriculum: str, tested_on: str) -> float:
        """The percent by which the mean error without masks exceeds PCA's."""
        error = self.errors(schedule, curriculum, tested_on, "stack_clean").mean()
        pca = self._baselines[tested_on, "pca"]
        return float(100 * (error / pca - 1)) if pca else math.inf


def read_errors(*paths: str) -> pd.DataFrame:
    return pd.concat(read_table(Path(path), ["error"]) for path in paths)


def read_by_curriculum(paths: Mapping[str, str], numbers: Sequence[str]) -> pd.DataFrame:
    """Join one table for each curriculum. The files cannot name theirs: equal courses share one."""
    tables = (
        read_table(Path(path), numbers).assign(curriculum=name) for name, path in paths.items()
    )
    return pd.concat(tables, ignore_index=True)


def read_scores(
    files: Mapping[str, str],
    baselines: Sequence[str],
    metric: str,
    shaped: Mapping[str, Mapping[str, str]] | None = None,
) -> Scores:
    """The scores of any curricula, from the file of each."""
    return Scores(
        read_by_curriculum(files, ["seed", "error"]), read_errors(*baselines), metric, shaped
    )


def learning(shares: Sequence[float]) -> dict[str, object]:
    """The columns that say whether any of the compared models learned, and warn if not all did."""
    failed = sum(not share < LEARNED_BELOW for share in shares)
    note = ""
    if failed == len(shares):
        note = f"the models do {NOT_LEARNED}"
    elif failed:
        note = (
            f"{failed} of the {len(shares)} models {'do' if failed > 1 else 'does'} {NOT_LEARNED}"
        )
    return {"learned": failed < len(shares), "note": note}
