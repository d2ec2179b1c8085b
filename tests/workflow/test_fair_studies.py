"""Studies whose data sets differ in size, share rows, or come in unusual curricula."""

import numpy as np
import pandas as pd

from crosswire.estimators.trained import load_run

TABLE = "results/table1.csv"


def test_a_larger_source_of_the_same_kind_brings_no_more_updates(study):
    generator = np.random.default_rng(0)
    rows = generator.random((2500, 3)) @ generator.random((3, 16)) / 3
    np.save(study / "images.npy", rows[:125])
    np.save(study / "audio.npy", rows[125:])
    unwhitened = {"whitening": "none"}
    study.configure(
        datasets={"images": unwhitened, "audio": unwhitened},
        transfer={"epochs_per_layer": 4, "learning_rate": 0.05, "schedules": "layerwise"},
    )
    study.run(TABLE)
    alone, switched = (
        load_run(study / "results", name, device="cpu").run.block.losses["layerwise"][0, 0, -1, 1]
        for name in ("images", "audio+images")
    )
    assert 0.9 < switched / alone < 1.1
    (row,) = pd.read_csv(study / TABLE).to_dict("records")
    assert abs(row["percent"]) < 5 < row["source_percent"]


def test_a_source_drops_what_the_target_holds_out_and_says_how_much(built):
    held = np.load(built / "results/data/images/test.npy")
    np.save(built / "audio.npy", np.concatenate([np.load(built / "audio.npy"), held / 2, held]))
    built.configure(transfer={"curricula": ["rest+images", "audio+images"]})
    printed = built.run("results/data/audio/train.npy")
    train = np.load(built / "results/data/audio/train.npy")
    assert not set(map(bytes, train)) & set(map(bytes, held))
    assert len(train) < 211 and f"Dropped {211 - len(train)} of 211" in printed


def test_a_stand_in_can_be_a_source(study):
    study.configure(transfer={"curricula": ["audio", "images_phase_scrambled+audio"]})
    assert study.plan("results/report.html")["controls"] == 1


def test_a_curriculum_of_42_phases(study):
    curricula = ["images", "+".join(["audio", "images"] * 21)]
    study.configure(transfer={"curricula": curricula, "epochs_per_layer": 42})
    assert study.plan("results/scores.csv")["train"] == 2 + 42
    assert study.plan("results/plasticity.csv", TABLE)["table1"] == 1
