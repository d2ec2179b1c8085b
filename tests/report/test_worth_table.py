"""The worth study's derived figures and words, on scores that follow known curves."""

import numpy as np
import pandas as pd
import pytest

from crosswire.report.worth import answer
from crosswire.report.worth.scores import COLUMNS, scores_of
from crosswire.report.worth.table import BLIND, equal_amount, tables

AMOUNTS = (10, 100, 1000)


def study(**ratios):
    """The fresh arm's error is 1 / sqrt(rows). `ratios` are the others', by amount."""
    usual = {"source": (0.5, 0.9, 1), "statistics": (0.75, 0.9, 1), "own_kind": (0.4, 0.8, 1)}
    ratios = {"fresh": (1, 1, 1), **usual, "linear": (0.7, 0.8, 1)} | ratios
    noise = np.random.default_rng(0)
    rows = [
        {"amount": amount, "arm": arm, "repeat": repeat}
        | {"error": ratio / amount**0.5 * (1 + repeat) * noise.normal(1, 0.001)}
        for arm, each in ratios.items()
        for amount, ratio in zip(AMOUNTS, each, strict=True)
        for repeat in range(10)
    ]
    about = {"folds": 10, "groups": 10, "test_rows": 50, "validation_rows": 20}
    table = pd.DataFrame(rows).assign(pair="a+b", outcome="reconstruction", **about)
    return table.reindex(columns=COLUMNS)


def test_the_answer_has_each_figure():
    (found,) = tables([study()], 2)
    first = found.worth.iloc[0]
    assert (first["estimate"], first["data_multiple"]) == pytest.approx((50, 4), rel=0.01)
    assert first["statistics_share"] == pytest.approx(50, rel=0.01)
    (text,) = answer.answers(found)
    for part in [
        "helps at 10 rows (50.0% saved",
        "about 4 times the data",
        "From 1,000 rows on it does not matter",
        "give 50% of the gain at 10 rows; the source has more to give",
        "beats it at 10 rows; loses to it at 100 rows; matches it at 1,000 rows",
    ]:
        assert part in text


def test_a_failed_control_is_said_first_and_on_every_row():
    (found,) = tables([study(own_kind=(1, 1, 1))], 2)
    assert set(found.worth["note"]) == {BLIND}
    assert next(answer.answers(found)).split(". ")[1].startswith("This study could not have seen")


def test_a_targets_own_arms_count_once_among_its_pairs():
    other = study(source=(0.8, 1, 1)).assign(pair="c+b")
    one, two = (tables([each], 2)[0] for each in (study(), pd.concat([other, study()])))
    assert (one.comparisons, two.comparisons) == (3 * 6 + 1, 3 * 10 + 3)
    assert two.sources[["source", "ahead_of"]].to_numpy().tolist() == [["a", "c"], ["c", ""]]


def test_a_target_without_mistakes_has_nothing_to_save():
    (found,) = tables([study().assign(outcome="classification", error=0.0)], 2)
    assert set(found.worth["verdict"]) == {"negligible"}


@pytest.mark.parametrize(
    ("error", "expected"), [(2, (100, "about")), (0.5, (1000, "at least")), (9, (10, "at most"))]
)
def test_an_equal_amount_is_not_extrapolated(error, expected):
    assert equal_amount([10, 1000], [4, 1], error) == expected


def test_updates_are_counted_to_the_fresh_arms_final_error():
    curves = {"fresh": [9, 5, 2], "own_kind": [1, 1, 1], "source": [8, 3, 1], "shuffled": [9, 8, 7]}
    rows = [
        {"arm": arm, "updates": updates, "valid_error": error, "error": 1 if updates > 9 else None}
        for arm, errors in curves.items()
        for updates, error in zip([0, 9, 999], errors, strict=True)
    ]
    trials = pd.DataFrame(rows).assign(start="a", target="b", amount=10, repeat=0)
    scores = scores_of(trials.reindex(columns=["start", "target", *COLUMNS[1:]]), [["a", "b"]])
    found = dict(zip(scores["arm"], scores["updates_to_fresh"], strict=True))
    assert found == {"fresh": 999, "own_kind": 0, "source": 99, "shuffled": np.inf}
