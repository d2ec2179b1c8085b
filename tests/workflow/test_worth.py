"""The worth study and the sweeps, as a user runs them."""

import shutil

import numpy as np
import pandas as pd
import pytest

WORTH = {
    "pairs": ["kin+target"],
    "amounts": [4, 200, 5000],
    "repeats": 10,
    "repeats_per_job": 10,
    "hidden": [16, 4],
    "learning_rate": 0.01,
    "source_updates": 150,
    "search": {"updates": [5, 60], "tuned_up_to": 5},
    "second_fresh": True,
}
BRIEF = {"amounts": [12], "repeats": 2, "source_updates": 10, "search": {"updates": [3]}}


def arrays(study):
    """`kin` has the target's four causes, and `stranger` others."""
    generator = np.random.default_rng(0)
    own, other = generator.normal(size=(2, 4, 24))
    for name, mixing in {"target": own, "kin": own, "stranger": other}.items():
        causes = generator.normal(size=(1000, 4))
        rows = causes @ mixing + 0.5 * generator.normal(size=(1000, 24))
        np.savez(study / name, rows=rows, sign=causes[:, 0] > 0, subject=np.arange(1000) % 20)
        keys = {"kind": "array", "source": f"{name}.npz", "values": "rows", "groups": "subject"}
        study.configure(datasets={name: keys})


@pytest.fixture(scope="module")
def first(tmp_path_factory, study_in):
    study = study_in(tmp_path_factory.mktemp("worth")).start()
    arrays(study)
    study.configure(worth=WORTH)
    return study, study.run("results/worth.csv", "--cores", 2)


@pytest.fixture
def again(first, tmp_path, study_in):
    return study_in(shutil.copytree(first[0].path, tmp_path / "again", symlinks=True))


def test_the_controls_come_out_as_they_must(first):
    study, printed = first
    worth = pd.read_csv(study / "results/worth.csv")
    names = "pair,amount,arm,outcome,estimate,ci_low,ci_high,verdict,data_multiple"
    assert ",".join(worth.columns[:9]) == names and set(worth["amount"]) == {4, 200}
    fewest = worth[worth["amount"] == 4].set_index("arm")
    assert set(fewest["verdict"][["own_kind", "source", "statistics"]]) == {"helps"}
    assert fewest["verdict"]["shuffled"] != "helps" and fewest["data_multiple"]["source"] > 5
    twins = worth[worth["arm"] == "second_fresh"]
    assert not set(twins["verdict"]) & {"helps", "hurts"} and twins["estimate"].all()
    assert "The source helps at 4 rows" in printed and "could not have seen" not in printed
    assert "too few rows for 5,000" in printed and "up to 100 validation rows" in printed


def test_the_estimates_follow_from_the_scores(first):
    scores, worth = (pd.read_csv(first[0] / f"results/{n}.csv") for n in ("worth/scores", "worth"))
    assert ",".join(scores.columns[:6]) == "pair,amount,arm,outcome,repeat,error"
    assert len(scores) == 2 * 7 * 10
    means = scores.groupby(["amount", "arm"])["error"].mean()
    for row in worth.itertuples():
        saved = 100 * (1 - means[row.amount, row.arm] / means[row.amount, "fresh"])
        assert row.estimate == pytest.approx(saved)


def test_more_sources_are_ranked_and_train_only_their_own_arms(again):
    assert not again.plan("results/worth.csv")
    assert again.plan("results/worth.csv", "--config", "worth={margin: 5}") == {"worth": 1}
    again.configure(worth={"pairs": ["stranger+target", "dead_leaves+target", "kin+target"]})
    expected = {"patches": 1, "worth_starts": 2, "worth_search": 2, "worth": 1}
    assert again.plan("results/worth.csv") == expected
    assert "kin is ahead of" in again.run("results/worth.csv", "--cores", 2)
    ranked = pd.read_csv(again / "results/worth/sources.csv")
    assert ranked["source"][0] == "kin" and list(ranked["rank"]) == [1, 2, 3]
    assert ranked["compressed_bits"].between(1, 8.5).all()


def test_a_source_is_trained_once_for_targets_of_one_shape(again):
    again.configure(worth={"pairs": ["kin+target", "kin+stranger"]})
    assert again.plan("results/worth.csv")["worth_starts"] == 1  # the new target's own_kind


def test_labels_make_it_classification_and_a_source_loses_what_it_shares_with_the_target(again):
    rows = [np.load(again / f"{name}.npz")["rows"] for name in ("kin", "target")]
    np.savez(again / "kin", rows=np.vstack([rows[0][:100], rows[1]]), subject=np.arange(1100) % 20)
    again.configure(datasets={"target": {"labels": "sign"}}, worth=BRIEF)
    assert "could not have seen an effect" in again.run("results/worth.csv", "--cores", 2)
    scores = pd.read_csv(again / "results/worth/scores.csv")
    assert set(scores["outcome"]) == {"classification"} and scores["source_rows"].max() == 80
    assert scores.query("arm != 'linear'")[["error", "probe_error"]].stack().between(0, 1).all()


def test_a_sweep_shares_its_jobs_with_plain_runs(again):
    before = (again / "results/worth.csv").read_bytes()
    again.configure(worth={"sweep": {"weight_decay": [0.1, "1e-1", 30]}})
    expected = {"worth_starts": 2, "worth_search": 2, "worth_linear": 1, "worth_sweep": 1}
    assert again.plan("results/worth_sweep.csv") == expected
    printed = again.run("results/worth_sweep.csv", "--cores", 2)
    assert "0.1 for fresh in kin+target" in printed
    swept = pd.read_csv(again / "results/worth_sweep.csv")
    assert (
        swept.columns[0] == "weight_decay" and (again / "results/worth.csv").read_bytes() == before
    )
    plain = pd.read_csv(again / "results/worth.csv")
    assert list(swept.query("weight_decay == 0.1")["estimate"]) == list(plain["estimate"])
    assert again.plan("results/worth.csv", "--config", "worth={weight_decay: 30}") == {"worth": 1}


def test_a_sweep_of_table_1(built):
    built.configure(transfer={"sweep": {"hidden": [[8, 4], [6]], "corruption": 0.3}})
    assert built.plan("results/table1_sweep.csv")["train"] == 4  # those of [6] alone
    built.run("results/table1_sweep.csv", "--cores", 2)
    swept, scores = (pd.read_csv(built / f"results/{n}.csv") for n in ("table1_sweep", "scores"))
    assert list(swept["hidden"].unique()) == ["8 4", "6"] and len(swept) == 8
    own = scores.query("metric == 'stack_clean' and tested_on == 'images'")["error"]
    assert sorted(swept["error"][:4]) == sorted(own) and swept["valid_error"].nunique() > 3
    assert not (swept["valid_error"] == swept["error"]).any()
    assert not built.plan("results/table1.csv")
    assert "train" not in built.plan("results/scores.csv", "--config", "transfer={hidden: [6]}")


def test_an_empty_sweep_is_refused(study):
    assert "worth.sweep: is empty" in study.run("results/worth_sweep.csv", "-n", succeeds=False)
