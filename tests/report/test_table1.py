import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crosswire import tidy
from crosswire.data.origins import Record
from crosswire.data.row_tables import write_lines
from crosswire.report.scores import Scores
from crosswire.report.switches import switch_effects
from crosswire.report.table1 import Described, hypothesis_verdicts, write_table1
from crosswire.transfer.controls import experiment_numbers, target_of

THESIS_CONTRASTS = ["1-2", "3-4", "5-6", "7-8", "(1-2)-(3-4)", "(5-6)-(7-8)"]


@pytest.fixture
def write(tmp_path):
    def write(scores, curricula):
        sources = tmp_path / "sources.csv"
        files = [("a.jpg", "test"), ("b.jpg", "test"), ("c.jpg", "train")]
        tidy.write_csv(sources, Record._fields, [Record(*file)._asdict() for file in files])
        write_lines(tmp_path, "test", [f"{name},,{name}\n" for name in "aab"])
        write_table1(
            tmp_path / "table1.csv",
            tmp_path / "verdict.txt",
            scores,
            curricula,
            {"images": Described("file", tmp_path)},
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
    rows = rows.query("seed <= 12").merge(experiments).assign(metric="top_layer")
    # He published neither other metrics nor the half-trained models, so these are made up.
    others = simulate(curricula, seeds=13)
    halves = others.rows.query("curriculum.str.startswith('rest') and metric == 'stack'")
    rows = pd.concat([rows, others.rows, halves.assign(metric="top_layer")])
    table = switch_effects(Scores(rows, others.baselines, "top_layer"), curricula)
    assert list(table["contrast"]) == THESIS_CONTRASTS
    published = [-0.36072, -0.30021, 3.44677, 2.38968, -0.06051, 1.05709]
    assert list(table["estimate"].round(5)) == published


def test_contrasts_agree_with_a_paired_t_test_and_holms_rule(curricula, simulate):
    scores = simulate(curricula, {"audio+images": -0.1})
    table = switch_effects(scores, curricula)
    single, multi = (scores.errors("layerwise", c, "audio") for c in ("audio", "images+audio"))
    expected = stats.ttest_rel(single, multi)
    row = table.set_index("contrast").loc["7-8"]
    assert row["p_value"] == pytest.approx(expected.pvalue)
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(expected.confidence_interval())
    ranked = table.sort_values("p_value")
    by_hand = np.maximum.accumulate(ranked["p_value"] * np.arange(6, 0, -1)).clip(upper=1)
    assert list(ranked["p_holm"]) == pytest.approx(list(by_hand))


def test_without_an_effect_intervals_cover_zero_and_there_is_no_evidence(
    curricula, simulate, monkeypatch
):
    monkeypatch.setattr("gc.collect", int)  # statsmodels collects in each correction, slowly
    tables = [switch_effects(simulate(curricula, seeds=5, draw=n), curricula) for n in range(150)]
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
    table = switch_effects(simulate(curricula, shifts), curricula)
    one, two = hypothesis_verdicts(table)
    assert first in one
    assert second in two
    planted = -shifts.get("audio+images", 0)
    assert table["estimate"][0] == pytest.approx(planted, abs=0.2)


def test_a_loss_from_the_halved_epochs_is_not_blamed_on_the_switch(curricula, simulate, write):
    halved = dict.fromkeys(["rest+images", "audio+images", "rest+audio", "images+audio"], 5)
    table, text = write(
        simulate(curricula, halved | {"images+audio": 3}, noise=0.01, draw=1), curricula
    )
    assert "switch hurts" not in text and "lowers the error: not supported" in text
    rows = table.set_index("contrast").loc[["1-2", "5-6"]]
    assert list(rows["verdict"]) == [
        "fewer epochs on the target hurt; no evidence on the source itself",
        "fewer epochs on the target hurt; the source itself helps",
    ]
    assert list(rows["sources"]) == ["audio", "images"]
    percents = rows[["percent", "exposure_percent", "source_percent"]].to_numpy()
    np.testing.assert_allclose(percents, [[-10, -10, 0], [-6, -10, 4]], atol=0.1)
    assert "The source itself helps: images, then audio (interleaved, layer-wise)." in text


def test_a_gain_from_the_halved_epochs_is_not_credited_to_the_source(curricula, simulate, write):
    halved = dict.fromkeys(["rest+images", "audio+images", "rest+audio", "images+audio"], -5)
    _, text = write(simulate(curricula, halved), curricula)
    assert "switch helps" not in text and "lowers the error: not supported" in text


def test_a_source_that_does_harm_is_named(curricula, simulate):
    table = switch_effects(simulate(curricula, {"audio+images": 5}), curricula)
    assert table["verdict"][0] == "the switch hurts; the source itself hurts"


def test_losing_less_is_not_gaining_more(curricula, simulate):
    shifts = {"audio+images": 5, "images+audio": 5}
    shifts |= {("layerwise", switch): -2 for switch in shifts}
    table = switch_effects(simulate(curricula, shifts), curricula)
    assert set(table["verdict"][4:]) == {"both schedules lose, layer-wise less"}
    assert "interleaved: not supported." in hypothesis_verdicts(table)[1]


def test_networks_that_lose_to_pca_are_said_to(curricula, simulate, write):
    table, text = write(simulate(curricula, noise=0.001, pca=40), curricula)
    assert "lose to PCA" in text and "25% above PCA's on images" in text
    assert list(table["percent_over_pca"]) == pytest.approx([25] * 6, abs=0.1)
    assert table["note"].str.contains("lose to PCA").all()
    assert "PCA" not in write(simulate(curricula, pca=60), curricula)[1]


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
    rows = pd.concat(
        [scores.rows, scores.rows.query("metric == 'stack'").assign(metric="top_layer")]
    )
    assert "its own codes" in write(Scores(rows, scores.baselines, "top_layer"), curricula)[1]
    assert "its own codes" not in write(scores, curricula)[1]


def test_one_model_that_learned_nothing_is_flagged(curricula, simulate):
    table = switch_effects(simulate(curricula, {"images+audio": 60}), curricula)
    assert list(table["note"] != "") == [False, False, True, True, False, True]
    assert table["learned"].all()


def test_an_interval_clear_of_zero_beside_no_evidence_is_explained(curricula, simulate, write):
    table, text = write(simulate(curricula, draw=8), curricula)
    rows = table.query("ci_low * ci_high > 0 and verdict == 'no evidence'")
    assert text.count("| no evidence after correction") == len(rows) > 0
    assert "an interval can leave out zero and still be no evidence" in text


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
    table = switch_effects(simulate(listed, datasets=["images", "audio", "NA", "b"]), listed)
    assert list(table["contrast"])[: len(expected)] == expected


def test_one_schedule_leaves_the_second_hypothesis_untested(curricula, simulate):
    table = switch_effects(simulate(curricula, schedules=["layerwise"]), curricula)
    assert list(table["contrast"]) == ["3-4", "7-8"]
    assert "needs both interleaved and layer-wise" in hypothesis_verdicts(table)[1]


def test_curricula_without_a_pair_give_an_empty_table_that_says_why(simulate, write):
    table, text = write(simulate(["images"]), ["images"])
    assert table.empty
    assert "nothing to compare" in text


def test_a_missing_run_never_reaches_the_table(curricula, simulate):
    scores = simulate(curricula)
    rows = scores.rows.query("not (curriculum == 'audio' and seed == 3)")
    with pytest.raises(ValueError, match="missing"):
        switch_effects(Scores(rows, scores.baselines, "stack"), curricula)


def test_a_source_is_not_blamed_for_what_any_further_training_does(simulate, curricula, write):
    table, text = write(simulate(curricula, {"rest+images": -5}), curricula)
    assert "not measurably more than the target's own" in table["verdict"][0]
    assert "source itself hurts" not in text
