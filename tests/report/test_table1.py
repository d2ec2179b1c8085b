import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crosswire import tidy
from crosswire.report.scores import Scores
from crosswire.report.table1 import contrasts, hypothesis_verdicts, write_table1
from crosswire.transfer.controls import experiment_numbers, target_of

THESIS_CONTRASTS = ["1-2", "3-4", "5-6", "7-8", "(1-2)-(3-4)", "(5-6)-(7-8)"]


@pytest.fixture
def write(tmp_path):
    def write(scores, curricula):
        sources = tmp_path / "sources.csv"
        files = [("a.jpg", "test"), ("b.jpg", "test"), ("c.jpg", "train")]
        tidy.write_csv(sources, ["file", "split"], [{"file": f, "split": s} for f, s in files])
        write_table1(
            tmp_path / "table1.csv",
            tmp_path / "verdict.txt",
            scores,
            curricula,
            {"images": sources},
        )
        return pd.read_csv(tmp_path / "table1.csv"), (tmp_path / "table1.md").read_text()

    return write


@pytest.mark.skipif("CROSSWIRE_SHARED" not in os.environ, reason="needs the author's scores")
def test_the_authors_scores_give_the_thesis_table(curricula, simulate):
    rows = pd.read_csv(Path(os.environ["CROSSWIRE_SHARED"]) / "reference/thesis-scores.csv")
    experiments = pd.DataFrame(
        {"experiment": number, **experiment._asdict(), "tested_on": target_of(experiment[1])}
        for experiment, number in experiment_numbers(curricula).items()
    )
    rows = rows.query("seed <= 12").merge(experiments).assign(metric="stack")
    table = contrasts(Scores(rows, simulate(curricula).baselines, "stack"), curricula)
    assert list(table["contrast"]) == THESIS_CONTRASTS
    published = [-0.36072, -0.30021, 3.44677, 2.38968, -0.06051, 1.05709]
    assert list(table["estimate"].round(5)) == published


def test_contrasts_agree_with_a_paired_t_test_and_holms_rule(curricula, simulate):
    scores = simulate(curricula, {"audio+images": -0.1})
    table = contrasts(scores, curricula)
    single, multi = (scores.errors("layerwise", c, "audio") for c in ("audio", "images+audio"))
    expected = stats.ttest_rel(single, multi)
    row = table.set_index("contrast").loc["7-8"]
    assert row["p_value"] == pytest.approx(expected.pvalue)
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(expected.confidence_interval())
    ranked = table.sort_values("p_value")
    by_hand = np.maximum.accumulate(ranked["p_value"] * np.arange(6, 0, -1)).clip(upper=1)
    assert list(ranked["p_holm"]) == pytest.approx(list(by_hand))


def test_without_an_effect_intervals_cover_zero_and_there_is_no_evidence(curricula, simulate):
    tables = [contrasts(simulate(curricula, seeds=5, draw=n), curricula) for n in range(150)]
    rows = pd.concat(tables)
    assert ((rows["ci_low"] < 0) & (rows["ci_high"] > 0)).mean() == pytest.approx(0.95, abs=0.025)
    quiet = [all("no evidence" in line for line in hypothesis_verdicts(t)) for t in tables]
    assert np.mean(quiet) >= 0.915  # 95%, less two standard errors


@pytest.mark.parametrize(
    ("shifts", "first", "second"),
    [
        ({"audio+images": -1, "images+audio": -1}, ": supported", ": no evidence"),
        ({"audio+images": 1, "images+audio": 1}, ": contradicted", ": no evidence"),
        ({"audio+images": 1, "images+audio": -1}, ": mixed", ": no evidence"),
        ({("layerwise", "images+audio"): -1}, ": partly supported", ": partly supported"),
        ({("interleaved", "images+audio"): -1}, ": partly supported", ": partly contradicted"),
    ],
)
def test_a_planted_effect_is_found_with_its_sign(curricula, simulate, shifts, first, second):
    table = contrasts(simulate(curricula, shifts), curricula)
    one, two = hypothesis_verdicts(table)
    assert first in one
    assert second in two
    planted = -shifts.get("audio+images", 0)
    assert table["estimate"][0] == pytest.approx(planted, abs=0.2)


def test_one_seed_gives_no_p_value_and_says_why(curricula, simulate, write):
    table, text = write(simulate(curricula, seeds=1), curricula)
    assert table[["ci_low", "ci_high", "p_value", "p_holm"]].isna().all(axis=None)
    assert table["estimate"].notna().all()
    assert table["note"].str.contains("one seed").all()
    assert "no spread" in text


def test_a_difference_between_models_that_learned_nothing_is_no_finding(curricula, simulate, write):
    scores = simulate(curricula, {"audio+images": -0.2}, level=100, noise=0.001)
    table, text = write(scores, curricula)
    assert table["p_holm"][0] < 0.001
    assert table["note"].str.contains("no better than the mean patch").all()
    assert text.count("cannot be judged") == 2


def test_only_the_top_layer_metric_carries_its_caveat(curricula, simulate, write):
    scores = simulate(curricula)
    rows = pd.concat([scores.rows, scores.rows.assign(metric="top_layer")])
    assert "its own codes" in write(Scores(rows, scores.baselines, "top_layer"), curricula)[1]
    assert "its own codes" not in write(scores, curricula)[1]


def test_one_model_that_learned_nothing_is_flagged(curricula, simulate):
    table = contrasts(simulate(curricula, {"images+audio": 60}), curricula)
    assert list(table["note"] != "") == [False, False, True, True, False, True]
    assert table["learned"].all()


def test_verdicts_state_the_test_files_and_what_the_intervals_cover(curricula, simulate, write):
    _, text = write(simulate(curricula), curricula)
    assert "images: 2 test files" in text
    assert "training's randomness on this one split" in text


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (["images+audio", "audio", "audio+images", "images"], THESIS_CONTRASTS),
        (["audio", "images+audio"], ["5-6", "7-8", "(5-6)-(7-8)"]),
        (["NA", "b+NA", "b", "NA+b"], THESIS_CONTRASTS),
        (["b+images", "images", "audio+images"], ["1-2", "3-4", "1-6", "3-8"]),
    ],
)
def test_experiments_keep_the_thesis_numbers(simulate, listed, expected):
    table = contrasts(simulate(listed, datasets=["images", "audio", "NA", "b"]), listed)
    assert list(table["contrast"])[: len(expected)] == expected


def test_one_schedule_leaves_the_second_hypothesis_untested(curricula, simulate):
    table = contrasts(simulate(curricula, schedules=["layerwise"]), curricula)
    assert list(table["contrast"]) == ["3-4", "7-8"]
    assert "needs both schedules" in hypothesis_verdicts(table)[1]


def test_curricula_without_a_pair_give_an_empty_table_that_says_why(simulate, write):
    table, text = write(simulate(["images"]), ["images"])
    assert table.empty
    assert "nothing to compare" in text


def test_a_missing_run_never_reaches_the_table(curricula, simulate):
    scores = simulate(curricula)
    rows = scores.rows.query("not (curriculum == 'audio' and seed == 3)")
    with pytest.raises(ValueError, match="missing"):
        contrasts(Scores(rows, scores.baselines, "stack"), curricula)
