"""Whether the worth study's intervals hold, on simulated studies whose true effects are known.

Groups are dealt to the repeats by the study's own code. They differ in size and in difficulty. An
arm's error is changed by an effect of each group that is tested on and of each that is trained on,
and by the noise of the seed and of the test rows. Part of each is common to all the arms.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from benchmarks.steps import write_result
from crosswire.report.savings import ALPHA, Paired, fold_means, log_mean, percent, savings
from crosswire.report.worth.scores import read_scores
from crosswire.report.worth.table import tables
from crosswire.worth.folds import Groups

STUDIES, ARMS, MARGIN = 1000, 20, 2
FULL_RUNS = sorted((Path(__file__).parents[1] / "docs/results").glob("worth-*/scores.csv"))


class Scenario(NamedTuple):
    groups: int
    repeats: int
    effects: float = 0.05  # the deviation of the groups' effects, as a share of the error
    tied: float = 0  # their correlation with the groups' difficulty


SCENARIOS = {
    "5 groups, 20 repeats": Scenario(5, 20),
    "12 groups, 5 repeats": Scenario(12, 5),
    "10 groups with large effects that follow their difficulty": Scenario(10, 10, 0.3, 0.6),
}
_DIFFICULTY = 0.5  # the deviation of the log of a group's error


def simulate(scenario: Scenario, generator: np.random.Generator) -> list[Paired]:
    """One study in which every arm has the fresh arm's error, on average over all groups."""

    def normal(count: int) -> Any:
        values = generator.standard_normal((count, ARMS + 1))
        return 0.75**0.5 * values[:, 1:] + 0.5 * values[:, :1]

    def factors(draws: Any, spread: float) -> Any:
        return np.exp(spread * draws - spread**2 / 2)

    count, repeats, effects, tied = scenario
    owners = np.repeat(np.arange(count), 5 + generator.lognormal(3, 1, count).astype(int))
    groups, hardness = Groups(owners, np.zeros_like(owners)), generator.standard_normal((count, 1))
    fresh = factors(hardness, _DIFFICULTY)[owners]
    tested = factors(
        tied * (hardness - _DIFFICULTY) + np.sqrt(1 - tied**2) * normal(count), effects
    )
    arms = fresh * tested[owners] * factors(normal(len(owners)), 0.2)
    trained, seeds = factors(normal(count), 0.03)[owners], factors(normal(repeats), 0.02)
    deals, folds = [groups.deal(repeat, 10, 10) for repeat in range(repeats)], groups.folds(10)
    errors = seeds * [arms[d.test].mean(0) * trained[d.pool[:30]].mean(0) for d in deals]
    baseline = log_mean(np.array([fresh[deal.test].mean() for deal in deals]), folds)
    return [Paired(baseline - log_mean(each, folds), folds, count) for each in errors.T]


def calibrate(scenario: Scenario, studies: int) -> dict[str, float]:
    generator, found = np.random.default_rng(0), []
    for _ in range(studies):
        family, truth = simulate(scenario, generator), generator.uniform(-0.2, 0.4, ARMS)
        moved = [p._replace(gains=p.gains + t) for p, t in zip(family, truth, strict=True)]
        low, high = savings(moved, MARGIN)[["ci_low", "ci_high"]].to_numpy().T
        gains = np.array([each.gains for each in family])
        plain = stdtrit(scenario.repeats - 1, 1 - ALPHA / 2) * gains.std(1, ddof=1)
        found.append(
            {
                "all_covered": ((low <= percent(truth)) & (percent(truth) <= high)).all(),
                "false_verdict": savings(family, MARGIN)["verdict"].isin(["helps", "hurts"]).any(),
                "all_covered_by_plain_t": (abs(gains.sum(1)) / scenario.repeats**0.5 < plain).all(),
            }
        )
    return dict(pd.DataFrame(found).mean())


def power(scores: pd.DataFrame, studies: int) -> dict[str, dict[int, float]]:
    """By target and amount, how often a planted 10% is found at the noise of a run's sources."""
    generator, comparisons = np.random.default_rng(0), tables([scores], MARGIN)[0].comparisons
    found: dict[str, dict[int, list[float]]] = {}
    for (pair, amount), cell in scores.groupby(["pair", "amount"], sort=False):
        errors = cell.pivot(index="repeat", columns="arm", values="error")
        folds, groups = (int(cell[name].iloc[0]) for name in ("folds", "groups"))
        fresh, source = (log_mean(errors[arm].to_numpy(), folds) for arm in ("fresh", "source"))
        means = fold_means(fresh - source, folds)
        planted = generator.normal(-np.log(0.9), means.std(ddof=1), (studies, len(means)))
        rows = savings([Paired(each, folds, groups) for each in planted], MARGIN, comparisons)
        shares = found.setdefault(pair.split("+")[1], {}).setdefault(int(amount), [])
        shares.append((rows["verdict"] == "helps").mean())
    return {t: {n: float(np.mean(s)) for n, s in each.items()} for t, each in found.items()}


def main() -> None:
    coverage = {name: calibrate(each, STUDIES) for name, each in SCENARIOS.items()}
    found = {t: each for path in FULL_RUNS for t, each in power(read_scores(path), 500).items()}
    write_result("calibration", {"studies": STUDIES, "coverage": coverage, "power": found})


if __name__ == "__main__":
    main()
