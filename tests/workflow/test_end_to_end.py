import csv
import json

import numpy as np
import pytest
import soundfile
from PIL import Image

from crosswire.transfer.runs import Run, load_block


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_photos_and_recordings_give_the_six_contrasts(tmp_path, study_in):
    generator = np.random.default_rng(0)
    for folder in ("my photos", "talks"):
        (tmp_path / folder).mkdir()
    for number in range(6):
        coarse = Image.fromarray(generator.integers(0, 256, (8, 8), dtype=np.uint8))
        coarse.resize((64, 64)).save(tmp_path / f"my photos/{number}.png")
        soundfile.write(tmp_path / f"talks/{number}.wav", generator.normal(0, 0.1, 48_000), 24_000)
    (tmp_path / "my photos/broken.jpg").write_bytes(b"not a photo")

    outside = study_in(tmp_path)
    outside.command[-1] = "init"
    outside.run("new study", "--images", "my photos", "--audio", "talks")
    study = study_in(tmp_path / "new study")
    small = {"patches": 100, "size": 8}
    study.configure(
        datasets={"images": {**small, "crop": 16}, "audio": small},
        transfer={"seeds": 2, "seeds_per_job": 2, "hidden": [8, 4], "epochs_per_layer": 2},
    )
    study.stream = study.forked = False
    printed = study.run("results/table1.csv", "--cores", 2)

    table = rows(study / "results/table1.csv")
    contrasts = ["1-2", "3-4", "5-6", "7-8", "(1-2)-(3-4)", "(5-6)-(7-8)"]
    assert [row["contrast"] for row in table] == contrasts
    assert all(0 <= float(row["p_value"]) <= float(row["p_holm"]) <= 1 for row in table)
    assert "Hypothesis 1" in printed and "Hypothesis 2" in printed
    assert printed.count("Skipped 1 file") == 1 and len(printed.splitlines()) < 100
    scores = rows(study / "results/scores.csv")
    assert len(scores) == 2 * 4 * 2 * 2 * 3  # schedules, curricula, seeds, data sets, metrics
    skipped = [row for row in rows(study / "results/data/images/sources.csv") if row["skipped"]]
    assert [row["file"] for row in skipped] == ["broken.jpg"]

    (tmp_path / "my photos").rename(tmp_path / "moved")
    study.configure(datasets={"images": {"source": "../moved"}})
    assert study.plan().keys() <= {"gather_scores", "table1"}

    nested = tmp_path / "moved/2026/june/new.png"
    nested.parent.mkdir(parents=True)
    (tmp_path / "moved/0.png").rename(nested)
    moved = study.plan()
    assert (moved["patches"], moved["train"]) == (1, 4)  # the two audio-only jobs stay


def test_outputs_have_the_documented_names(first_run):
    study, _ = first_run
    assert list(rows(study / "results/scores.csv")[0]) == [
        *("schedule", "curriculum", "seed", "tested_on", "metric", "error")
    ]
    baselines = {(r["tested_on"], r["baseline"]) for r in rows(study / "results/baselines.csv")}
    assert baselines == {
        (name, baseline)
        for name in ("images", "audio")
        for baseline in ("mean_patch", "pca", "dct", "untrained")
    }
    splits = [np.load(study / f"results/data/images/{s}.npy") for s in ("train", "test", "valid")]
    assert [len(split) for split in splits] == [160, 32, 8]
    assert {path.suffix for path in (study / "results/runs").rglob("*") if path.is_file()} == {
        ".npz"
    }


def test_one_experiment_and_seed_trains_alone_to_the_same_bits(study, first_run):
    target = "results/runs/layerwise/images/seed0.npz"
    assert study.plan(target) == {"patches": 1, "whiten": 1, "train": 2, "export_run": 1}
    study.run(target)

    shared, _ = first_run
    (block,) = json.loads((shared / "results/study.json").read_text())["models"]["images"]
    expected = load_block(shared / "results" / block).run("layerwise", 0)
    for layer, other in zip(Run.load(study / target).layers, expected.layers, strict=True):
        np.testing.assert_array_equal(layer.encoder, other.encoder)
    assert len(rows((study / target).with_suffix(".csv"))) == 2 * 2  # layers, epochs


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"transfer": {"learnig_rate": 0.1}}, "transfer.learnig_rate"),
        ({"datasets": {"audio": {"source": "absent.npy"}}}, "datasets.audio.source"),
        ({"datasets": {"audio": {"labels": "species"}}}, "datasets.audio"),
    ],
)
def test_a_wrong_config_gives_one_message_and_no_job(study, change, key):
    study.configure(**change)
    printed = study.run("results/table1.csv", succeeds=False)
    (message,) = [line for line in printed.splitlines() if "Error" in line]
    assert key in message
    assert "Traceback" not in printed
    assert not (study / "results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--configfile", "absent.yaml"], "cannot read the config file absent.yaml"),
        (["--configfile", "notepad.yaml"], "notepad.yaml is not UTF-8"),
        (["--config", "transfer.seeds=2"], "transfer={seeds: 3}"),
    ],
)
def test_a_wrong_command_line_gives_one_message(study, arguments, message):
    (study / "notepad.yaml").write_text("transfer: {seeds: 2}", encoding="utf-16")
    (line,) = study.run(*arguments, succeeds=False).splitlines()
    assert message in line


def test_each_layer_of_config_lies_over_those_before_it(study):
    study.configure(transfer={"seeds": 7, "seeds_per_job": 7})
    windows = "transfer:\r\n  seeds: 5\r\n  seeds_per_job: 1\r\n  learning_rate: 1e-3\r\n"
    (study / "more.yaml").write_bytes(windows.encode("utf-8-sig"))
    layers = ["--configfile", "more.yaml", "--config", "transfer={seeds: 2, tied: false}"]
    assert study.plan("results/table1.csv", *layers)["train"] == 4 * 2


def test_a_target_beyond_the_seeds_names_the_key(study):
    printed = study.run("results/runs/layerwise/images/seed7.npz", succeeds=False)
    assert printed.splitlines()[-1].startswith("Error: transfer.seeds")


def test_a_jobs_refusal_ends_the_run_with_its_message(built):
    built.configure(transfer={"learning_rate": 1e9})
    printed = built.run("results/table1.csv", "--cores", 1, succeeds=False)
    assert "Traceback" not in printed
    ending = printed[printed.rindex("\nError: ") :]
    assert "learning" in ending and "logs/train/" in ending
